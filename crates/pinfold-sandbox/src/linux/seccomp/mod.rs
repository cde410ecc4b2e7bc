//! The command's system call filter, and the listener for the calls that go to the broker.

mod bpf;
mod filter;
mod gated;
mod listener;

pub use filter::{Brokering, filter};
pub use listener::{Listener, Notification, Reply, install_alone};
