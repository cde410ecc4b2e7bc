//! The sandbox's promises, tried on the real kernel through the `confine` and `probe` examples.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a failed step of a test should end it")]

mod files;
mod isolation;
mod ordinary_work;
mod process;
mod without_listener;
mod without_namespaces;
mod world;
