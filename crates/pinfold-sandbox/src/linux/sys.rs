//! Small helpers around system calls.

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use rustix::path::Arg;
use rustix::process::Pid;

use crate::Error;

/// Names the step that a failure belongs to.
pub trait Step<T> {
    /// `step` completes "the sandbox failed to".
    fn step(self, step: impl Display) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: impl Display) -> Result<T, Error> {
        self.map_err(|source| Error::Failed { step: step.to_string(), source: source.into() })
    }
}

/// Turns a C return value into a `Result`.
pub fn check<T: Default + PartialOrd>(value: T) -> Result<T, Errno> {
    if value < T::default() { Err(last_errno()) } else { Ok(value) }
}

/// Returns twice: with `None` in the child.
pub fn fork() -> Result<Option<Pid>, Errno> {
    // SAFETY: each caller has one thread, so the child finds no lock taken, and it never returns to
    // the caller's code.
    check(unsafe { libc::fork() }).map(Pid::from_raw)
}

pub fn last_errno() -> Errno {
    Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)
}

/// A handle that names a file without opening it.
pub fn handle(folder: impl AsFd, path: impl Arg, flags: OFlags) -> Result<OwnedFd, Errno> {
    fs::openat(folder, path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
}

/// The link in `/proc` that leads to what `file` has open.
pub fn proc_link(file: impl AsFd) -> String {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd())
}

pub fn read_link(folder: impl AsFd, path: impl Arg) -> Result<PathBuf, Errno> {
    Ok(OsString::from_vec(fs::readlinkat(folder, path, Vec::new())?.into_bytes()).into())
}

/// Where `file` is now, free of symlinks.
pub fn path_of(file: impl AsFd) -> Result<PathBuf, Errno> {
    read_link(fs::CWD, proc_link(&file))
}

pub fn is_on_read_only_mount(file: impl AsFd) -> Result<bool, Errno> {
    Ok(fs::fstatvfs(file)?.f_flag.contains(fs::StatVfsMountFlags::RDONLY))
}

pub fn lstat(folder: impl AsFd, path: impl Arg) -> Result<Stat, Errno> {
    fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW)
}

pub fn kind_of(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// Tells a file from every other.
pub type FileId = (u64, u64);

pub fn id_of(stat: &Stat) -> FileId {
    (stat.st_dev, stat.st_ino)
}

/// Lists folders through one buffer.
pub struct Lister(Vec<u8>);

impl Lister {
    pub fn new() -> Self {
        Self(Vec::with_capacity(32 * 1024))
    }

    /// Opens the folder `name`, and gives the name, kind and inode number of each entry to `visit`.
    pub fn list(
        &mut self,
        parent: impl AsFd,
        name: impl Arg,
        mut visit: impl FnMut(&std::ffi::OsStr, FileType, u64),
    ) -> Result<OwnedFd, Errno> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = fs::openat(parent, name, flags, Mode::empty())?;
        let mut entries = fs::RawDir::new(&folder, self.0.spare_capacity_mut());
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name == b"." || name == b".." {
                continue;
            }
            let kind = match entry.file_type() {
                FileType::Unknown => match lstat(&folder, name) {
                    Err(Errno::NOENT) => continue,
                    stat => kind_of(&stat?),
                },
                kind => kind,
            };
            visit(std::os::unix::ffi::OsStrExt::from_bytes(name), kind, entry.ino());
        }
        Ok(folder)
    }
}
