//! Runs a command confined by a [`Plan`]. Knows nothing of settings.
//!
//! `docs/sandbox.md` says what holds, and how. `docs/macos.md` says how macOS differs.

#![allow(unsafe_code, reason = "this crate is the one layer that makes raw system calls")]

#[cfg(windows)]
compile_error!("pinfold doesn't run on Windows itself: build and run it in WSL2");

mod caches;
mod entry;
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[cfg_attr(target_os = "macos", expect(dead_code, reason = "git needs settings only for masks"))]
mod environment;
mod error;
mod exit;
#[cfg(target_os = "linux")]
mod git_config;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod outcome;
mod plan;
mod raw_paths;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;

use std::ffi::OsString;
use std::net::TcpListener;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use entry::enter;
pub use error::Error;
pub use exit::Exit;
pub use outcome::{Attempt, Block, Outcome};
pub use plan::{Cache, Plan};

/// A sandbox that is getting ready on another processor, while its caller works out the plan.
pub struct Sandbox {
    #[cfg(target_os = "linux")]
    supervisor: Result<linux::Supervisor, Error>,
    #[cfg(target_os = "macos")]
    listener: Result<TcpListener, Error>,
}

impl Sandbox {
    /// Starts what needs no plan. If that fails, [`Sandbox::run`] says so.
    ///
    /// The caller must have no other thread, because the sandbox starts as a fork of it. The command
    /// gets the environment and the descriptors that the caller has now.
    pub fn start() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            supervisor: linux::Supervisor::start(),
            #[cfg(target_os = "macos")]
            listener: macos::listen(),
        }
    }

    /// Runs `command`, a program and its arguments, and waits until it and all that it started are gone.
    ///
    /// The command's only way out is one TCP listener, which its proxy variables name. When the first
    /// connection arrives, `on_listener` gets that listener, in blocking mode, on a new thread.
    ///
    /// The calling thread stands in for the command: it passes signals on, and stops when the command
    /// does. Once the command has started, the caller's inherited pipes other than standard error lead
    /// to `/dev/null`, so that their other ends see the command close them.
    ///
    /// On macOS it waits only for the command itself, keeps the pipes, and reports no blocks.
    pub fn run(
        self,
        plan: &Plan,
        command: &[OsString],
        on_listener: impl FnOnce(TcpListener) + Send + 'static,
    ) -> Result<Outcome, Error> {
        caches::prepare(plan);
        #[cfg(target_os = "linux")]
        return self.supervisor?.run(plan, command, Box::new(on_listener));
        #[cfg(target_os = "macos")]
        return macos::run(self.listener?, plan, command, on_listener);
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        {
            let _ = (plan, command, on_listener);
            Err(Error::Unsupported {
                missing: "the sandbox runs only on Linux and macOS".into(),
                fix: "use a Linux virtual machine, or WSL2 on Windows".into(),
            })
        }
    }
}
