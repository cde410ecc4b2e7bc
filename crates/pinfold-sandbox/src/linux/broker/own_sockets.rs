//! The Unix sockets bound in the sandbox, for kernels where Landlock doesn't know them.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;

use rustix::fs::{self, OFlags};
use rustix::io::Errno;

use super::lookup::Entry;
use crate::linux::sys::{FileId, handle, id_of};

/// Each holds a descriptor, and a process often has only 1,024. Past this, the oldest is forgotten.
const MOST_SOCKETS: usize = 512;

/// Each file is held open, or a host's socket could be given its inode number once it is removed.
#[derive(Default)]
pub struct OwnSockets(VecDeque<(FileId, OwnedFd)>);

impl OwnSockets {
    pub fn add(&mut self, entry: &Entry) -> Result<(), Errno> {
        if self.0.len() >= MOST_SOCKETS {
            self.0.retain(|(_, file)| fs::fstat(file).is_ok_and(|stat| stat.st_nlink > 0));
        }
        if self.0.len() >= MOST_SOCKETS {
            self.0.pop_front();
        }
        let file = handle(&entry.folder, &entry.name, OFlags::NOFOLLOW)?;
        self.0.push_back((id_of(&fs::fstat(&file)?), file));
        Ok(())
    }

    pub fn contains(&self, id: FileId) -> bool {
        self.0.iter().any(|(own, _)| *own == id)
    }
}
