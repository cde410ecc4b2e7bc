//! Notes what the command is refused. Nothing here decides anything, so it may be raced.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::{self, FileType, OFlags};
use rustix::io::Errno;

use super::Broker;
use super::call::{Call, CallerPath};
use super::caller::Caller;
use super::lookup::Lookup;
use crate::linux::rules::Guard;
use crate::linux::seccomp::Reply;
use crate::linux::sys::{is_on_read_only_mount, kind_of, path_of};
use crate::{Attempt, Block};

pub const MOST_BLOCKS: usize = 200;

impl Broker<'_> {
    /// Looks at a call that has failed, or that is left to the kernel.
    pub(super) fn note_blocks(&mut self, caller: &Caller, call: &Call, reply: &Reply) {
        if !matches!(reply, Reply::Continue | Reply::Error(Errno::ACCESS | Errno::ROFS)) {
            return;
        }
        let writes = OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE;
        let (attempt, paths) = match call {
            Call::Open { how, .. } if how.flags.contains(OFlags::PATH) => return,
            Call::Open { path, how } if !how.flags.intersects(writes) => {
                (Attempt::Read, vec![path])
            }
            Call::Open { path, .. }
            | Call::MakeFolder { path, .. }
            | Call::MakeNode { path, .. }
            | Call::Symlink { path, .. }
            | Call::Link { to: path, .. }
            | Call::Change { path } => (Attempt::Write, vec![path]),
            Call::Rename { from, to, .. } => (Attempt::Write, vec![from, to]),
            _ => return,
        };
        let (follows, has_failed) =
            (matches!(call, Call::Open { .. }), matches!(reply, Reply::Error(_)));
        for path in paths.into_iter().filter(|path| !path.text.starts_with(b"/dev/")) {
            let Ok((path, kind, is_read_only)) = locate(caller, path, follows) else { continue };
            let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
            let is_folder =
                kind == Some(FileType::Directory) || matches!(call, Call::MakeFolder { .. });
            let guard = self.names.guard(folder, name, is_folder);
            let is_stored = matches!(
                kind,
                Some(FileType::RegularFile | FileType::Directory | FileType::Symlink)
            );
            let is_blocked = match attempt {
                Attempt::Read => guard == Some(Guard::Hidden),
                Attempt::Write => guard.is_some() || is_read_only,
            };
            let block = Block { attempt, path };
            if is_blocked
                && (has_failed || is_stored)
                && self.blocks.len() < MOST_BLOCKS
                && !self.blocks.contains(&block)
            {
                self.blocks.push(block);
            }
        }
    }
}

/// Where the path leads, what is there, and whether that is on a read-only mount.
fn locate(
    caller: &Caller,
    path: &CallerPath,
    follows: bool,
) -> Result<(PathBuf, Option<FileType>, bool), Errno> {
    if let Some(Ok(file)) = follows.then(|| Lookup::new(caller).follow(path)) {
        return Ok((
            path_of(&file)?,
            Some(kind_of(&fs::fstat(&file)?)),
            is_on_read_only_mount(file)?,
        ));
    }
    let entry = Lookup::new(caller).entry(path).and_then(|entry| Ok((entry.kind()?, entry)));
    match entry {
        Ok((kind, entry)) => Ok((
            path_of(&entry.folder)?.join(entry.name),
            kind,
            is_on_read_only_mount(entry.folder)?,
        )),
        // A hidden folder on the way can't be entered.
        Err(Errno::ACCESS) => {
            let whole = path_of(caller.handle(path.start)?)?.join(OsStr::from_bytes(&path.text));
            Ok((whole.components().collect(), Some(FileType::RegularFile), false))
        }
        Err(errno) => Err(errno),
    }
}
