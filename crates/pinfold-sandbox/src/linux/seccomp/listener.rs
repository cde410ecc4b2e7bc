//! The kernel's interface for answering another process's system calls: `seccomp_unotify(2)`.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::io::Errno;

use crate::linux::sys::check;

pub type Notification = libc::seccomp_notif;

#[derive(Clone, Copy)]
pub enum Reply {
    /// The kernel runs the call, with whatever its arguments point to by then. So this is only for
    /// calls that Landlock and the mounts make safe without any check.
    Continue,
    Value(i64),
    Error(Errno),
}

pub struct Listener(OwnedFd);

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Binds the calling thread, and all that it starts, to a filter that needs no listener.
pub fn install_alone(filter: &[libc::sock_filter]) -> Result<(), Errno> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program.
    check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) })
        .map(drop)
}

impl Listener {
    /// Binds the calling thread, and all that it starts, to `filter`.
    pub fn install(filter: &[libc::sock_filter]) -> Result<Self, Errno> {
        const SYNC_WAKE_UP: libc::c_ulong = 1;
        let program =
            libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        // Once the broker has taken a call, a signal must not restart it: it would then find its
        // own file in the way.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the kernel only reads the program, and the new descriptor has no other owner.
        // The ioctl takes its flags by value.
        unsafe {
            let mode = libc::SECCOMP_SET_MODE_FILTER;
            let listener = check(libc::syscall(libc::SYS_seccomp, mode, flags, &program))? as i32;
            // Hands the processor straight over. Kernels before 6.6 refuse, and are just slower.
            libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP);
            Ok(Self(OwnedFd::from_raw_fd(listener)))
        }
    }

    /// Whether this thread is already under a listener. Leaves it under a filter that allows all.
    pub fn is_taken() -> bool {
        let allow = libc::sock_filter {
            code: libc::BPF_RET as u16,
            jt: 0,
            jf: 0,
            k: libc::SECCOMP_RET_ALLOW,
        };
        let _ = rustix::thread::set_no_new_privs(true);
        Self::install(&[allow]).is_err_and(|errno| errno == Errno::BUSY)
    }

    /// Fails if the caller has died or been interrupted meanwhile.
    pub fn receive(&self) -> Result<Notification, Errno> {
        // SAFETY: the record is all integers, and the request fills in one such record.
        unsafe {
            let mut call: Notification = std::mem::zeroed();
            check(libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call))?;
            Ok(call)
        }
    }

    /// Gives `file` to the caller, and returns its number there.
    ///
    /// The kernel could reply in the same step. But the caller might then write and run the file
    /// before the broker has closed it, and get ETXTBSY.
    pub fn hand_over(&self, id: u64, file: OwnedFd, close_on_exec: bool) -> Result<i32, Errno> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the request reads one such record.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
    }

    /// A caller that has died needs no reply.
    pub fn reply(&self, id: u64, reply: Reply) {
        let mut response = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        match reply {
            Reply::Continue => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Reply::Value(value) => response.val = value,
            Reply::Error(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: the request reads one such record.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }
}
