//! Reads a system call's arguments, and folds its variants into one.

use std::os::fd::RawFd;

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags, ResolveFlags};
use rustix::io::Errno;

use super::caller::Caller;
use super::sockets::Address;
use crate::linux::seccomp::Notification;

#[cfg(target_arch = "x86_64")]
pub const SYS_RENAMEAT: libc::c_long = libc::SYS_renameat;
/// The kernel has it, but the `libc` crate doesn't list it.
#[cfg(target_arch = "aarch64")]
pub const SYS_RENAMEAT: libc::c_long = 38;

/// A path, and the caller's descriptor of the folder where it starts.
pub struct CallerPath {
    pub start: RawFd,
    pub text: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct OpenHow {
    pub flags: OFlags,
    pub mode: Mode,
    pub resolve: ResolveFlags,
}

pub enum Call {
    Open {
        path: CallerPath,
        how: OpenHow,
    },
    MakeFolder {
        path: CallerPath,
        mode: Mode,
    },
    MakeNode {
        path: CallerPath,
        mode: u32,
    },
    Symlink {
        target: Vec<u8>,
        path: CallerPath,
    },
    Link {
        from: CallerPath,
        to: CallerPath,
        flags: AtFlags,
    },
    Rename {
        from: CallerPath,
        to: CallerPath,
        flags: RenameFlags,
    },
    /// A removal or a change of mode, which is only reported.
    Change {
        path: CallerPath,
    },
    Bind {
        socket: RawFd,
        address: Address,
    },
    Connect {
        socket: RawFd,
        address: Address,
    },
    SignalOwnGroup {
        signal: i32,
    },
}

impl Call {
    pub fn read(caller: &Caller, notification: &Notification) -> Result<Self, Errno> {
        let (number, [a, b, c, d, e, _]) = with_folder_arguments(notification);
        let at = |start, text| caller.path_at(start, text);
        Ok(match number {
            libc::SYS_openat => Self::Open { path: at(a, b)?, how: OpenHow::new([c, d, 0]) },
            libc::SYS_openat2 => Self::Open { path: at(a, b)?, how: OpenHow::read(caller, c, d)? },
            libc::SYS_mkdirat => {
                Self::MakeFolder { path: at(a, b)?, mode: Mode::from_raw_mode(c as u32) }
            }
            libc::SYS_mknodat => Self::MakeNode { path: at(a, b)?, mode: c as u32 },
            libc::SYS_symlinkat => Self::Symlink { target: caller.read_path(a)?, path: at(b, c)? },
            libc::SYS_linkat => {
                let flags = AtFlags::from_bits_retain(e as u32);
                Self::Link { from: at(a, b)?, to: at(c, d)?, flags }
            }
            libc::SYS_renameat2 => {
                let flags = RenameFlags::from_bits_retain(e as u32);
                Self::Rename { from: at(a, b)?, to: at(c, d)?, flags }
            }
            libc::SYS_fchmodat | libc::SYS_unlinkat => Self::Change { path: at(a, b)? },
            libc::SYS_bind => {
                Self::Bind { socket: a as RawFd, address: Address::read(caller, b, c)? }
            }
            libc::SYS_connect => {
                Self::Connect { socket: a as RawFd, address: Address::read(caller, b, c)? }
            }
            libc::SYS_kill => Self::SignalOwnGroup { signal: b as i32 },
            _ => return Err(Errno::NOSYS),
        })
    }
}

/// Rewrites an older call as the `*at` call that replaced it.
fn with_folder_arguments(notification: &Notification) -> (libc::c_long, [u64; 6]) {
    #[cfg(target_arch = "x86_64")]
    const HERE: u64 = libc::AT_FDCWD as u64;
    let arguments @ [a, b, c, d, _, _] = notification.data.args;
    match notification.data.nr.into() {
        SYS_RENAMEAT => (libc::SYS_renameat2, [a, b, c, d, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => (libc::SYS_openat, [HERE, a, b, c, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_creat => {
            let flags = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;
            (libc::SYS_openat, [HERE, a, flags as u64, b, 0, 0])
        }
        #[cfg(target_arch = "x86_64")]
        libc::SYS_mkdir => (libc::SYS_mkdirat, [HERE, a, b, 0, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_mknod => (libc::SYS_mknodat, [HERE, a, b, c, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_symlink => (libc::SYS_symlinkat, [a, HERE, b, 0, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => (libc::SYS_linkat, [HERE, a, HERE, b, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_rename => (libc::SYS_renameat2, [HERE, a, HERE, b, 0, 0]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod | libc::SYS_rmdir | libc::SYS_unlink => {
            (libc::SYS_unlinkat, [HERE, a, 0, 0, 0, 0])
        }
        number => (number, arguments),
    }
}

impl OpenHow {
    fn new([flags, mode, resolve]: [u64; 3]) -> Self {
        Self {
            flags: OFlags::from_bits_retain(flags as u32),
            mode: Mode::from_raw_mode(mode as u32),
            resolve: ResolveFlags::from_bits_retain(resolve),
        }
    }

    /// Reads a `struct open_how`. Fields that a later kernel adds must be unused.
    fn read(caller: &Caller, address: u64, size: u64) -> Result<Self, Errno> {
        if size > 4096 {
            return Err(Errno::TOOBIG);
        }
        let bytes = caller.read(address, size as usize)?;
        match bytes.as_chunks().0 {
            [flags, mode, resolve, rest @ ..] if rest.iter().all(|field| *field == [0; 8]) => {
                Ok(Self::new([*flags, *mode, *resolve].map(u64::from_ne_bytes)))
            }
            [_, _, _, ..] => Err(Errno::TOOBIG),
            _ => Err(Errno::INVAL),
        }
    }
}
