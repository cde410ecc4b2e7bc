//! The Linux back end. Three processes take part:
//!
//! - the [`supervisor`] is the caller. It stays outside and stands in for the command;
//! - [`init`] is pid 1 of the new namespaces. It builds the [`view`] of the files, starts the
//!   command, and then serves it as the [`broker`];
//! - the command, bound by Landlock ([`access`]) and a [`seccomp`] filter.
//!
//! On a host without namespaces, the broker stands in for the mounts, and a [`keeper`] clears up.

mod access;
mod broker;
mod channel;
mod descriptors;
mod family;
mod host;
mod identity;
mod init;
mod keeper;
mod launch;
mod network;
mod order;
mod rules;
mod seccomp;
mod signals;
mod supervisor;
mod sys;
mod terminal;
mod view;

pub use supervisor::Supervisor;
