//! The devices that every command may open: those that hold nothing, and its own terminals.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::fs::{self, FileType, Stat};
use rustix::io::Errno;

use crate::linux::broker::caller::Caller;
use crate::linux::family::Standing;
use crate::linux::sys::{check, id_of, kind_of};

/// `null`, `zero`, `full`, `random` and `urandom`.
const EMPTY: [(u32, u32); 5] = [(1, 3), (1, 5), (1, 7), (1, 8), (1, 9)];
const CONTROLLING_TERMINAL: (u32, u32) = (5, 0);
const NEW_TERMINAL: (u32, u32) = (5, 2);

/// A handle on each pty made in the sandbox. It loses its link when the pty's number is set free.
#[derive(Default)]
pub struct Terminals(Vec<OwnedFd>);

impl Terminals {
    pub fn is_harmless(&self, file: &Stat) -> bool {
        number_of(file).is_some_and(|number| {
            EMPTY.contains(&number)
                || [CONTROLLING_TERMINAL, NEW_TERMINAL].contains(&number)
                || self.find(|own| id_of(own) == id_of(file)).is_some()
        })
    }

    /// What `/dev/tty` is to the caller, if `file` is that and it isn't the same to the broker.
    pub fn meant_by(&self, caller: &Caller, file: &Stat) -> Result<Option<&OwnedFd>, Errno> {
        if number_of(file) != Some(CONTROLLING_TERMINAL) {
            return Ok(None);
        }
        let terminal = Standing::of(caller.thread)?.terminal;
        if terminal == Standing::of(std::process::id() as i32)?.terminal {
            return Ok(None);
        }
        self.find(|own| own.st_rdev == u64::from(terminal as u32)).map(Some).ok_or(Errno::NXIO)
    }

    /// Remembers the pty that opening `file` has made, if any.
    pub fn note(&mut self, opened: &OwnedFd, file: &Stat) -> Result<(), Errno> {
        if number_of(file) == Some(NEW_TERMINAL) {
            self.0.retain(|own| fs::fstat(own).is_ok_and(|stat| stat.st_nlink > 0));
            let flags = libc::O_PATH | libc::O_CLOEXEC;
            // SAFETY: the request takes its flags by value, and the new descriptor has no other owner.
            self.0.push(unsafe {
                let peer = check(libc::ioctl(opened.as_raw_fd(), libc::TIOCGPTPEER, flags))?;
                OwnedFd::from_raw_fd(peer)
            });
        }
        Ok(())
    }

    fn find(&self, wanted: impl Fn(&Stat) -> bool) -> Option<&OwnedFd> {
        self.0.iter().find(|own| fs::fstat(own).is_ok_and(|it| it.st_nlink > 0 && wanted(&it)))
    }
}

fn number_of(file: &Stat) -> Option<(u32, u32)> {
    (kind_of(file) == FileType::CharacterDevice)
        .then(|| (fs::major(file.st_rdev), fs::minor(file.st_rdev)))
}
