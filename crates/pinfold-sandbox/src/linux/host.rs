//! What the kernel offers, and what to tell a user whose host lacks something.

use std::fmt::Display;

use super::sys::check;
use crate::{Error, Plan};

/// The Landlock features in use. Where one is missing, the broker keeps its promise instead.
#[derive(Clone, Copy)]
pub struct Features {
    pub truncate: bool,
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
        Ok(Self { truncate: abi >= 3, scoped_signals: abi >= 6, scoped_unix_sockets: abi >= 9 })
    }
}

pub fn no_namespaces(cause: impl Display) -> Error {
    Error::Unsupported {
        missing: format!("this host withholds user namespaces or their capabilities ({cause})"),
        fix: "inside another sandbox, pinfold's too, run the command directly; on Ubuntu, give pinfold \
              an AppArmor profile with `userns,`; in a container, let its seccomp profile allow \
              them; elsewhere, raise the sysctl user.max_user_namespaces"
            .into(),
    }
}

pub fn no_private_proc() -> Error {
    Error::Unsupported {
        missing: "hiding other processes takes a new /proc, which the kernel refuses while parts \
                  of the present one are covered"
            .into(),
        fix: "start the container with `--security-opt systempaths=unconfined`".into(),
    }
}

pub fn listener_taken() -> Error {
    Error::Unsupported {
        missing: "protecting names takes a seccomp listener, and this process is already under one"
            .into(),
        fix: "run pinfold outside other sandboxes; on WSL2, switch mirrored networking off".into(),
    }
}
