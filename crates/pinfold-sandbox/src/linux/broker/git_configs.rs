//! Saves git's configuration for it, if only harmless keys change. The file is read-only to the command.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::Broker;
use super::lookup::Entry;
use crate::git_config::differs_harmlessly;
use crate::linux::sys::{path_of, proc_link};

const LARGEST: u64 = 8 << 20;

impl Broker<'_> {
    /// Stands in for git's renaming of `config.lock` to `config`. Returns false for any other rename.
    pub(super) fn save_git_config(&self, from: &Entry, to: &Entry) -> Result<bool, Errno> {
        if from.name != "config.lock" || from.kind()? != Some(FileType::RegularFile) {
            return Ok(false);
        }
        let path = path_of(&to.folder)?.join(&to.name);
        let Some((_, config)) = self.git_configs.iter().find(|(own, _)| *own == path) else {
            return Ok(false);
        };
        let flags = OFlags::CLOEXEC | OFlags::NONBLOCK;
        let lock = fs::openat(&from.folder, &from.name, flags | OFlags::NOFOLLOW, Mode::empty())?;
        let config = fs::open(proc_link(config), flags | OFlags::RDWR, Mode::empty())?;
        replace(&config.into(), &lock.into())
            .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::ACCESS))?;
        fs::unlinkat(&from.folder, &from.name, AtFlags::empty()).map(|()| true)
    }
}

/// Writes in place, since a new file wouldn't be under the read-only mount.
fn replace(config: &File, lock: &File) -> io::Result<()> {
    let (old, new) =
        (io::read_to_string(config.take(LARGEST))?, io::read_to_string(lock.take(LARGEST))?);
    let is_whole = old.len().max(new.len()) < LARGEST as usize;
    if !is_whole || config.metadata()?.nlink() == 0 || !differs_harmlessly(&old, &new) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // Padded, it is a valid file even if the run is killed before it is cut.
    let padding = "\n".repeat(old.len().saturating_sub(new.len()));
    config.write_all_at([new.as_str(), &padding].concat().as_bytes(), 0)?;
    config.set_len(new.len() as u64)
}
