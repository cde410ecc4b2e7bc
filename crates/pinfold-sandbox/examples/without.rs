//! Runs a program as on a host that lacks something, for the tests.
//!
//!     without FEATURE PROGRAM [ARGUMENT]...
//!
//! | Feature | As on | What fails |
//! |---|---|---|
//! | `namespaces` | Docker | making a user namespace, and `pidfd_getfd` |
//! | `capabilities` | Ubuntu 24.04 | making other namespaces in that one, and mounting |
//! | `mounts` | a container with a covered `/proc` | making a file system |
//! | `listener` | WSL2 with mirrored networking | installing a seccomp listener |

#![allow(unsafe_code, reason = "a seccomp filter takes the feature away")]

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<()> {
    use std::os::unix::process::CommandExt;

    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [feature, program, arguments @ ..] = arguments.as_slice() else {
        return Err(std::io::Error::other("usage: without FEATURE PROGRAM [ARGUMENT]..."));
    };
    linux::take_away(&feature.to_string_lossy())?;
    Err(std::process::Command::new(program).args(arguments).exec())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::{Error, Result};

    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, c_long, sock_filter};

    pub fn take_away(feature: &str) -> Result<()> {
        let (mut filter, mut flags) = (Vec::new(), 0);
        match feature {
            "namespaces" => {
                filter.extend(refuse_flag(libc::SYS_clone, libc::CLONE_NEWUSER));
                filter.extend(refuse_flag(libc::SYS_unshare, libc::CLONE_NEWUSER));
                filter.extend(refuse(libc::SYS_clone3, libc::ENOSYS));
                filter.extend(refuse(libc::SYS_pidfd_getfd, libc::EPERM));
            }
            "capabilities" => {
                let calls = [libc::SYS_unshare, libc::SYS_mount_setattr, libc::SYS_fsopen];
                filter.extend(calls.into_iter().flat_map(|call| refuse(call, libc::EPERM)));
            }
            "mounts" => filter.extend(refuse(libc::SYS_fsmount, libc::EPERM)),
            "listener" => flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            _ => return Err(Error::other("unknown feature")),
        }
        filter.push(step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the kernel only reads the program.
        match unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        } {
            ..0 => return Err(Error::last_os_error()),
            0 => {}
            // The listener counts only while it is open.
            // SAFETY: the request takes an integer.
            listener => _ = unsafe { libc::fcntl(listener as i32, libc::F_SETFD, 0) },
        }
        Ok(())
    }

    fn refuse(call: c_long, errno: i32) -> [sock_filter; 3] {
        [
            step(BPF_LD | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, call as u32, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        ]
    }

    /// Refuses `call` if its first argument has `flag`.
    fn refuse_flag(call: c_long, flag: i32) -> [sock_filter; 5] {
        [
            step(BPF_LD | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, call as u32, 3),
            step(BPF_LD | BPF_ABS, 16, 0),
            step(BPF_JMP | BPF_JSET, flag as u32, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        ]
    }

    fn step(code: u32, k: u32, skipped_if_false: u8) -> sock_filter {
        sock_filter { code: code as u16, jt: 0, jf: skipped_if_false, k }
    }
}
