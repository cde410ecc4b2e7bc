//! Opens any file for the command.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{self, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::Gate;
use crate::Attempt;
use crate::linux::broker::call::{CallerPath, OpenHow};
use crate::linux::broker::caller::Caller;
use crate::linux::broker::line::Line;
use crate::linux::broker::lookup::{Lookup, check_process_file, is_in_proc};
use crate::linux::broker::names::check_name;
use crate::linux::broker::shared_files::make_own;
use crate::linux::seccomp::Reply;
use crate::linux::sys::{handle, id_of, kind_of, path_of, proc_link};

impl Gate<'_> {
    pub(super) fn open(
        &mut self,
        caller: &Caller,
        path: &CallerPath,
        how: OpenHow,
    ) -> Result<Option<Reply>, Errno> {
        let flags = how.flags;
        let mut lookup = Lookup::new(caller);
        if !flags.contains(OFlags::CREATE) {
            let file = lookup.file(path, !flags.contains(OFlags::NOFOLLOW))?;
            return self.reopen(caller, file, how, lookup.through_proc);
        }
        if flags.contains(OFlags::DIRECTORY) {
            return Err(Errno::INVAL);
        }
        let mut entry = lookup.entry(path)?;
        let file = loop {
            match entry.kind()? {
                _ if entry.spelled != entry.name => return Err(Errno::ISDIR),
                None => {
                    self.broker.admit_entry(&entry, FileType::RegularFile)?;
                    check_name(&self.broker.names, &entry, FileType::RegularFile)?;
                    return self.broker.open_for(caller, &entry, how, true).map(Some);
                }
                Some(_) if flags.contains(OFlags::EXCL) => return Err(Errno::EXIST),
                Some(FileType::Directory) => return Err(Errno::ISDIR),
                Some(FileType::Symlink) if !flags.contains(OFlags::NOFOLLOW) => {
                    if is_in_proc(&entry.folder)? {
                        break lookup.cross(entry.folder, entry.name.as_bytes())?;
                    }
                    entry = lookup.target(entry)?;
                }
                Some(_) => break handle(&entry.folder, &entry.name, OFlags::NOFOLLOW)?,
            }
        };
        self.reopen(caller, file, how, lookup.through_proc)
    }

    /// Opens the very file that the handle `file` names.
    fn reopen(
        &mut self,
        caller: &Caller,
        mut file: OwnedFd,
        OpenHow { flags, mode, .. }: OpenHow,
        through_proc: bool,
    ) -> Result<Option<Reply>, Errno> {
        let (stat, path) = (fs::fstat(&file)?, path_of(&file)?);
        let kind = kind_of(&stat);
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        let attempt = if writes { Attempt::Write } else { Attempt::Read };
        let is_device = matches!(kind, FileType::CharacterDevice | FileType::BlockDevice);
        if kind.is_symlink() {
            return Err(if flags.contains(OFlags::DIRECTORY) {
                Errno::NOTDIR
            } else {
                Errno::LOOP
            });
        }
        // The kernel lets the broker into its own files there, which hold the removed variables.
        if (path.starts_with("/proc") || stat.st_size == 0) && is_in_proc(&file)? {
            check_process_file(&path)?;
        }
        let is_given = !kind.is_dir()
            && (through_proc || is_device)
            && self.inherited.allows(id_of(&stat), flags);
        if !(is_given || is_nameless(&path, &stat) || self.terminals.is_harmless(&stat)) {
            let is_granted_device = is_device && path.starts_with("/dev");
            // Only a device that the plan makes writable may be opened at all.
            self.broker.admit(if is_device { Attempt::Write } else { attempt }, &path, kind)?;
            if is_device && !is_granted_device {
                return Err(Errno::ACCESS);
            }
            if writes && stat.st_nlink > 1 && make_own(&path)? {
                file = handle(fs::CWD, &path, OFlags::NOFOLLOW)?;
            }
        }
        if flags.contains(OFlags::TMPFILE) {
            caller.lend_umask()?;
        }
        let request = Request { call_id: caller.call_id, flags, mode };
        if kind == FileType::Fifo && !flags.intersects(OFlags::NONBLOCK | OFlags::RDWR) {
            // This waits for the other end, which the broker may have to open too.
            let line = Arc::clone(&self.broker.line);
            let wait = move || {
                let reply = request.open(&file).and_then(|it| request.give(&line, it));
                line.reply(request.call_id, reply.unwrap_or_else(Reply::Error));
            };
            return std::thread::Builder::new().spawn(wait).map(|_| None).map_err(|_| Errno::AGAIN);
        }
        let opened = request.open(self.terminals.meant_by(caller, &stat)?.unwrap_or(&file))?;
        self.terminals.note(&opened, &stat)?;
        request.give(&self.broker.line, opened).map(Some)
    }
}

#[derive(Clone, Copy)]
struct Request {
    call_id: u64,
    flags: OFlags,
    mode: Mode,
}

impl Request {
    fn open(self, file: &OwnedFd) -> Result<OwnedFd, Errno> {
        let flags = self.flags.difference(OFlags::CREATE | OFlags::NOFOLLOW);
        fs::open(proc_link(file), flags | OFlags::CLOEXEC | OFlags::NOCTTY, self.mode)
    }

    fn give(self, line: &Line, file: OwnedFd) -> Result<Reply, Errno> {
        let number = line.hand_over(self.call_id, file, self.flags.contains(OFlags::CLOEXEC));
        Ok(Reply::Value(number?.into()))
    }
}

/// A pipe, a socket or a file in memory, which only a process that has it open can lead to.
pub fn is_nameless(path: &Path, stat: &Stat) -> bool {
    let is_in_memory = stat.st_nlink == 0 && path.as_os_str().as_bytes().starts_with(b"/memfd:");
    is_in_memory
        || (path.is_relative() && matches!(kind_of(stat), FileType::Fifo | FileType::Socket))
}
