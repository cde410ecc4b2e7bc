//! The thread whose call is being answered.
//!
//! If it dies and its id is reused, the broker reads from another process of the same sandbox,
//! which has the same rights. Landlock keeps it from reading any other.

use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use rustix::fs::{self, CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};

use super::call::CallerPath;
use crate::linux::seccomp::Notification;
use crate::linux::sys::{check, handle};

const PATH_MAX: usize = libc::PATH_MAX as usize;
/// Divides every page size, so a read up to a multiple of it never runs into an unmapped page.
const CHUNK: u64 = 512;

pub struct Caller {
    pub thread: i32,
    pub call_id: u64,
    /// What `/dev/shm` means to it, where no mount can say so.
    pub shared_memory: Option<Rc<Path>>,
}

impl Caller {
    pub fn new(notification: &Notification) -> Self {
        Self { thread: notification.pid as i32, call_id: notification.id, shared_memory: None }
    }

    pub fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0_u8; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the local vector is the buffer above, and the kernel checks the remote one.
        let read = check(unsafe { libc::process_vm_readv(self.thread, &local, 1, &remote, 1, 0) })?;
        if read as usize == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    pub fn read_path(&self, mut address: u64) -> Result<Vec<u8>, Errno> {
        let mut path = Vec::new();
        while path.len() < PATH_MAX {
            let length = CHUNK - address % CHUNK;
            let chunk = self.read(address, length as usize)?;
            path.extend(chunk.iter().take_while(|byte| **byte != 0));
            if chunk.contains(&0) && path.len() < PATH_MAX {
                return Ok(path);
            }
            address = address.wrapping_add(length);
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The path at `address`, which starts in the caller's folder `start`.
    pub fn path_at(&self, start: u64, address: u64) -> Result<CallerPath, Errno> {
        let mut text = self.read_path(address)?;
        if let Some((folder, name)) =
            self.shared_memory.as_ref().zip(text.strip_prefix(b"/dev/shm/"))
        {
            text = [folder.as_os_str().as_bytes(), b"/", name].concat();
        }
        Ok(CallerPath { start: start as RawFd, text })
    }

    pub fn process(&self) -> Result<i32, Errno> {
        Ok(self.status("Tgid:", 10)? as i32)
    }

    /// A handle on what the caller's descriptor leads to, or on its working folder for `AT_FDCWD`.
    pub fn handle(&self, descriptor: RawFd) -> Result<OwnedFd, Errno> {
        if descriptor == libc::AT_FDCWD {
            return handle(CWD, format!("/proc/{}/cwd", self.thread), OFlags::empty());
        }
        // That folder is closed if the caller has made itself undumpable.
        handle(CWD, format!("/proc/{}/fd/{descriptor}", self.thread), OFlags::empty())
            .or_else(|_| self.duplicate(descriptor))
    }

    pub fn duplicate(&self, descriptor: RawFd) -> Result<OwnedFd, Errno> {
        let leader = Pid::from_raw(self.process()?).ok_or(Errno::SRCH)?;
        let process = process::pidfd_open(leader, PidfdFlags::empty())?;
        process::pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
    }

    /// Takes on the caller's umask. Masking the mode instead would override default ACLs.
    pub fn lend_umask(&self) -> Result<(), Errno> {
        process::umask(Mode::from_raw_mode(self.status("Umask:", 8)?));
        Ok(())
    }

    /// One of the first few numbers in `/proc/*/status`.
    fn status(&self, field: &str, radix: u32) -> Result<u32, Errno> {
        let path = format!("/proc/{}/status", self.thread);
        let mut start = [0; 256];
        rustix::io::read(fs::open(path, OFlags::CLOEXEC, Mode::empty())?, &mut start)?;
        let mut lines = start.split(|byte| *byte == b'\n');
        let value =
            lines.find_map(|line| str::from_utf8(line.strip_prefix(field.as_bytes())?).ok());
        value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or(Errno::SRCH)
    }
}
