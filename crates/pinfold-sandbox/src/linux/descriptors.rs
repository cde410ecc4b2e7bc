//! Inherited descriptors. They were opened on the host's mounts, where nothing is hidden or
//! read-only, so each that would lead around the sandbox is swapped for one opened inside it.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use rustix::fs::{self, FileType, Mode, OFlags, SeekFrom, Stat};
use rustix::io::{self, Errno, FdFlags};
use rustix::net::{self, AddressFamily, SocketType, sockopt};

use super::sys::{FileId, Lister, Step, check, id_of, kind_of, path_of};
use crate::Error;

const STANDARD_ERROR: RawFd = 2;
/// The major number of `/dev/null` and its kin.
const MEMORY_DEVICES: u32 = 1;

/// Every descriptor that was open when the run began.
pub struct Descriptors {
    inherited: Vec<Inherited>,
    /// The caller's own, which `execve` closes.
    private: Vec<RawFd>,
}

struct Inherited {
    descriptor: BorrowedFd<'static>,
    flags: OFlags,
    stat: Stat,
    treatment: Treatment,
}

enum Treatment {
    Keep,
    /// A file given for reading, which `/proc/self/fd` or `fchmod` could otherwise change.
    ReopenReadOnly(PathBuf),
    /// A folder or bare handle, through which other files could be reached, or a device node that
    /// the user owns.
    ReopenInside(PathBuf),
    /// A socket that could be pointed at the host's network.
    Close,
}

/// A file that the command reads through a new descriptor.
pub struct Reopened {
    original: OwnedFd,
    replacement: OwnedFd,
}

impl Reopened {
    /// Lets the next reader go on where the command stopped, as in `(head -1; cat) < file`.
    pub fn hand_offset_back(&self) {
        let _ = copy_offset(&self.replacement, &self.original);
    }
}

impl Descriptors {
    pub fn survey() -> Result<Self, Error> {
        let mut numbers = Vec::new();
        let listing = Lister::new().list(fs::CWD, "/proc/self/fd", |name, _, _| {
            numbers.extend(name.to_str().and_then(|name| name.parse::<RawFd>().ok()));
        });
        let listing = listing.step("list /proc/self/fd")?;
        let mut descriptors = Self { inherited: Vec::new(), private: Vec::new() };
        for number in numbers.into_iter().filter(|number| *number != listing.as_raw_fd()) {
            // SAFETY: it was just listed, no other thread can close it, and this module replaces
            // inherited descriptors but never closes them.
            let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
            if io::fcntl_getfd(descriptor).is_ok_and(|flags| flags.contains(FdFlags::CLOEXEC)) {
                descriptors.private.push(number);
                continue;
            }
            let inherited =
                Inherited::new(descriptor).step(format_args!("examine descriptor {number}"))?;
            if matches!(inherited.treatment, Treatment::Close) && number <= STANDARD_ERROR {
                return Err(Error::Unenforceable {
                    missing: format!(
                        "descriptor {number} is a socket that could reach the host's network"
                    ),
                    fix: "pass it through a pipe, as with `| cat`".into(),
                });
            }
            descriptors.inherited.push(inherited);
        }
        Ok(descriptors)
    }

    pub fn open_for_writing(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let writing = |file: &&Inherited| file.flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        self.inherited.iter().filter(writing).map(|file| file.descriptor)
    }

    /// Whether this file was inherited with all the access that `flags` ask for.
    pub fn allows(&self, id: FileId, flags: OFlags) -> bool {
        let reads = |flags: OFlags| flags & OFlags::ACCMODE != OFlags::WRONLY;
        let writes = |flags: OFlags| flags.intersects(OFlags::ACCMODE | OFlags::TRUNC);
        self.inherited.iter().any(|file| {
            id_of(&file.stat) == id
                && !file.flags.contains(OFlags::PATH)
                && (reads(file.flags) || !reads(flags))
                && (writes(file.flags) || !writes(flags))
        })
    }

    /// Where the terminal of the standard streams is on the host.
    pub fn terminal(&self) -> Option<PathBuf> {
        let terminal = self.inherited.iter().take(3).find(|file| {
            kind_of(&file.stat) == FileType::CharacterDevice
                && rustix::termios::isatty(file.descriptor)
        })?;
        [path_of(terminal.descriptor).ok()?, "/dev/console".into()]
            .into_iter()
            .find(|path| fs::stat(path).is_ok_and(|stat| id_of(&stat) == id_of(&terminal.stat)))
    }

    /// To be called while the host's files are all visible and all read-only.
    pub fn reopen_files(&self) -> Result<Vec<Reopened>, Errno> {
        let mut reopened = Vec::new();
        for file in &self.inherited {
            let Treatment::ReopenReadOnly(path) = &file.treatment else { continue };
            let Some(replacement) = file.reopen(path) else { continue };
            let original = io::fcntl_dupfd_cloexec(file.descriptor, 0)?;
            // Some files have no offset.
            let _ = copy_offset(&original, &replacement);
            file.replace(&replacement, 0)?;
            reopened.push(Reopened { original, replacement });
        }
        Ok(reopened)
    }

    /// To be called once the view is complete.
    pub fn reopen_rest(&self) -> Result<(), Errno> {
        for file in &self.inherited {
            let replacement = match &file.treatment {
                Treatment::Keep | Treatment::ReopenReadOnly(_) => continue,
                Treatment::ReopenInside(path) => file.reopen(path),
                Treatment::Close => None,
            };
            match replacement {
                Some(replacement) => file.replace(replacement, 0)?,
                None if file.is_own_device() => {}
                None => file.replace(null()?, libc::O_CLOEXEC)?,
            }
        }
        Ok(())
    }

    /// Lets go of the supervisor's pipe ends, which would delay an end of file or a SIGPIPE.
    pub fn release_pipes(&self) {
        self.release(|file| {
            file.descriptor.as_raw_fd() != STANDARD_ERROR
                && matches!(kind_of(&file.stat), FileType::Fifo | FileType::Socket)
        });
    }

    /// Lets go of all that init got from the supervisor.
    pub fn release_all(&self) {
        self.release(|_| true);
        for number in &self.private {
            // SAFETY: the owner is in the supervisor's code, to which init never returns.
            unsafe { libc::close(*number) };
        }
    }

    fn release(&self, wanted: impl Fn(&&Inherited) -> bool) {
        let Ok(null) = null() else { return };
        for file in self.inherited.iter().filter(wanted) {
            let _ = file.replace(&null, 0);
        }
    }
}

impl Inherited {
    fn new(descriptor: BorrowedFd<'static>) -> Result<Self, Errno> {
        let (flags, stat) = (fs::fcntl_getfl(descriptor)?, fs::fstat(descriptor)?);
        let mut file = Self { descriptor, flags, stat, treatment: Treatment::Keep };
        let kind = kind_of(&stat);
        if kind == FileType::Directory || flags.contains(OFlags::PATH) || file.is_own_device() {
            file.treatment = Treatment::ReopenInside(path_of(descriptor)?);
        } else if kind == FileType::RegularFile && !flags.intersects(OFlags::WRONLY | OFlags::RDWR)
        {
            file.treatment = Treatment::ReopenReadOnly(path_of(descriptor)?);
        } else if kind == FileType::Socket && !has_fixed_peer(descriptor) {
            file.treatment = Treatment::Close;
        }
        Ok(file)
    }

    fn is_own_device(&self) -> bool {
        kind_of(&self.stat) == FileType::CharacterDevice
            && fs::major(self.stat.st_rdev) == MEMORY_DEVICES
            && self.stat.st_uid == rustix::process::geteuid().as_raw()
    }

    /// Opens `path` the same way, if it still is the same file.
    fn reopen(&self, path: &Path) -> Option<OwnedFd> {
        let is_same = |stat: Stat| id_of(&stat) == id_of(&self.stat);
        fs::stat(path).is_ok_and(is_same).then_some(())?;
        let file = fs::open(path, self.flags | OFlags::CLOEXEC, Mode::empty()).ok()?;
        fs::fstat(&file).is_ok_and(is_same).then_some(file)
    }

    fn replace(&self, with: impl AsFd, flags: i32) -> Result<(), Errno> {
        // SAFETY: the number stays open, and nothing in this process relies on what it leads to.
        check(unsafe { libc::dup3(with.as_fd().as_raw_fd(), self.descriptor.as_raw_fd(), flags) })
            .map(drop)
    }
}

/// Only a connected Unix stream can never be connected elsewhere. TCP can, through `AF_UNSPEC`.
fn has_fixed_peer(socket: BorrowedFd) -> bool {
    sockopt::socket_domain(socket) == Ok(AddressFamily::UNIX)
        && sockopt::socket_type(socket).is_ok_and(|kind| kind != SocketType::DGRAM)
        && net::getpeername(socket).is_ok()
}

fn copy_offset(from: &OwnedFd, to: &OwnedFd) -> Result<u64, Errno> {
    fs::seek(to, SeekFrom::Start(fs::tell(from)?))
}

fn null() -> Result<OwnedFd, Errno> {
    fs::open("/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())
}
