//! How a command ended.

use std::io::Write;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

impl Exit {
    /// Ends this process the same way. A shell stops a loop on Ctrl+C only if its child really died
    /// of the signal, so exiting with 128 plus its number isn't enough.
    pub fn pass_on(self) -> ! {
        let _ = std::io::stdout().flush();
        match self {
            Self::Code(code) => std::process::exit(code),
            Self::Signal(signal) => {
                #[cfg(unix)]
                raise_without_core_dump(signal);
                std::process::exit(128 + signal)
            }
        }
    }
}

#[cfg(unix)]
fn raise_without_core_dump(signal: i32) {
    // SAFETY: each pointer is to a local that outlives the call, and all zeros is a valid
    // `sigset_t`. No handler is installed.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // The limit doesn't bind dumps that are piped to a program.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        libc::raise(signal);
    }
}
