//! What the kernel offers, and what to tell a user whose host lacks something.

use rustix::io::Errno;

use super::sys::check;
use crate::{Error, Plan};

/// The Landlock features in use. Where one is missing, the broker keeps its promise instead.
#[derive(Clone, Copy)]
pub struct Features {
    pub truncate: bool,
    pub tcp_ports: bool,
    pub scoped_signals: bool,
    pub scoped_unix_sockets: bool,
}

impl Features {
    pub fn detect(plan: &Plan) -> Result<Self, Error> {
        const ASK_VERSION: libc::c_ulong = 1;
        // SAFETY: with this flag the call takes no attributes and only returns a number.
        let abi = check(unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION)
        });
        let abi = abi.unwrap_or(0).min(plan.landlock_abi_limit.unwrap_or(u32::MAX).into());
        if abi < 2 {
            return Err(Error::Unsupported {
                missing: "protecting names takes Landlock ABI 2, which this kernel lacks".into(),
                fix: "use Linux 6.1 or later, with `landlock` in its `lsm=` boot option".into(),
            });
        }
        Ok(Self {
            truncate: abi >= 3,
            tcp_ports: abi >= 4,
            scoped_signals: abi >= 6,
            scoped_unix_sockets: abi >= 9,
        })
    }
}

/// Whether a step of making the namespaces failed because the host withholds them. Ubuntu grants
/// them but no capabilities in them, and a container may cover parts of `/proc`, which forbids a new one.
pub fn withholds_namespaces(error: &Error) -> bool {
    let refusals =
        [libc::EPERM, libc::EACCES, libc::ENOSYS, libc::ENOSPC, libc::EINVAL, libc::EROFS];
    matches!(error, Error::Failed { source, .. }
        if source.raw_os_error().is_some_and(|errno| refusals.contains(&errno)))
}

/// Without namespaces the broker has no capability, so Yama must let an ancestor read memory.
pub fn check_callers_readable() -> Result<(), Error> {
    let scope = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if matches!(scope.first(), None | Some(b'0' | b'1')) {
        return Ok(());
    }
    Err(Error::Unsupported {
        missing: "without user namespaces, guarding files takes reading the command's system \
                  calls, which Yama forbids here"
            .into(),
        fix: "allow user namespaces, or set the sysctl kernel.yama.ptrace_scope to 1".into(),
    })
}

const FREE_THE_LISTENER: &str =
    "run pinfold outside other sandboxes; on WSL2, switch mirrored networking off";

pub fn neither_listener_nor_tracing(cause: Errno) -> Error {
    Error::Unsupported {
        missing: format!(
            "protecting names takes a seccomp listener or ptrace, but this process is already \
             under the first and can't use the second ({cause})"
        ),
        fix: FREE_THE_LISTENER.into(),
    }
}

pub fn neither_namespaces_nor_listener() -> Error {
    Error::Unsupported {
        missing: "guarding files takes user namespaces or a seccomp listener, but this host \
                  withholds the first and this process is already under the second"
            .into(),
        fix: format!("inside pinfold, run the command directly; otherwise, {FREE_THE_LISTENER}"),
    }
}
