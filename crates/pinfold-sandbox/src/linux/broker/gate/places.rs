//! Decides what the mounts would: whether a path may be read or changed.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::FileType;
use rustix::io::Errno;

use crate::linux::broker::Broker;
use crate::linux::broker::blocks::MOST_BLOCKS;
use crate::linux::broker::lookup::Entry;
use crate::linux::rules::Guard;
use crate::linux::view::{Chart, Content};
use crate::{Attempt, Block};

pub struct Places {
    pub chart: Chart,
    blocks: RefCell<Vec<Block>>,
}

impl Places {
    pub(super) fn new(chart: Chart) -> Self {
        Self { chart, blocks: RefCell::default() }
    }

    pub(super) fn take_blocks(&self) -> Vec<Block> {
        self.blocks.take()
    }

    fn note(&self, attempt: Attempt, path: &Path) {
        // With namespaces these simply aren't there, and programs often try them in passing.
        if let (_, Content::Devices | Content::Processes) | (Attempt::Read, Content::Temp) =
            (attempt, self.chart.content(path))
        {
            return;
        }
        let (block, mut blocks) =
            (Block { attempt, path: path.to_owned() }, self.blocks.borrow_mut());
        if blocks.len() < MOST_BLOCKS && !blocks.contains(&block) {
            blocks.push(block);
        }
    }
}

impl Broker<'_> {
    /// Fails unless `attempt` may be made on the file that the kernel calls `path`.
    pub(in crate::linux::broker) fn admit(
        &self,
        attempt: Attempt,
        path: &Path,
        kind: FileType,
    ) -> Result<(), Errno> {
        let Some(places) = &self.places else { return Ok(()) };
        self.judge(attempt, path, kind).inspect_err(|_| places.note(attempt, path))
    }

    /// Fails unless the name `entry` may be made, moved or removed.
    pub(in crate::linux::broker) fn admit_entry(
        &self,
        entry: &Entry,
        kind: FileType,
    ) -> Result<(), Errno> {
        let Some(places) = &self.places else { return Ok(()) };
        let path = entry.path()?;
        self.admit(Attempt::Write, &path, kind)?;
        if path.parent().is_some_and(|it| places.chart.content(it) == Content::Writable) {
            return Ok(());
        }
        places.note(Attempt::Write, &path);
        Err(Errno::ROFS)
    }

    /// Like [`Self::admit`], but a refusal isn't reported.
    pub(in crate::linux::broker) fn judge(
        &self,
        attempt: Attempt,
        path: &Path,
        kind: FileType,
    ) -> Result<(), Errno> {
        let Some(places) = &self.places else { return Ok(()) };
        // A hidden file that is replaced while the command has a handle on it is still hidden.
        if let Some(former) = path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
            self.judge(attempt, OsStr::from_bytes(former).as_ref(), kind)?;
        }
        let content = places.chart.content(path);
        let guard = match (content, path.parent().zip(path.file_name())) {
            (Content::Devices | Content::Processes, _) | (_, None) => None,
            (_, Some((folder, name))) => self.names.guard(folder, name, kind.is_dir()),
        };
        match (attempt, content, guard) {
            (_, Content::Hidden, _) | (_, _, Some(Guard::Hidden)) => Err(Errno::ACCESS),
            (Attempt::Read, Content::Temp, _) => Err(Errno::ACCESS),
            (Attempt::Read, Content::Devices, _) if !kind.is_dir() => Err(Errno::ACCESS),
            (Attempt::Read, _, _) | (Attempt::Write, Content::Writable, None) => Ok(()),
            (Attempt::Write, _, _) => Err(Errno::ROFS),
        }
    }
}
