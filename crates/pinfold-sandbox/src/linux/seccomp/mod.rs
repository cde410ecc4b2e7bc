//! The command's system call filter, and the listener for the calls that go to the broker.

mod bpf;
mod filter;
mod listener;

pub use filter::filter;
pub use listener::{Listener, Notification, Reply};
