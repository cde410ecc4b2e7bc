//! The calls that make or move a name in the file system.

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::Broker;
use super::call::{CallerPath, OpenHow};
use super::caller::Caller;
use super::lookup::{Entry, Lookup, is_in_proc};
use super::names::{check_move, check_name};
use super::shared_files::make_own;
use crate::Attempt;
use crate::linux::seccomp::Reply;
use crate::linux::sys::{handle, is_on_read_only_mount, kind_of, path_of, proc_link};

impl Broker<'_> {
    pub(super) fn open(
        &self,
        caller: &Caller,
        path: &CallerPath,
        how: OpenHow,
    ) -> Result<Reply, Errno> {
        match self.file_to_open(caller, path, how)? {
            Some((entry, is_new)) => self.open_for(caller, &entry, how, is_new),
            None => Ok(Reply::Continue),
        }
    }

    /// The file that the broker is to open, and whether it is new.
    ///
    /// That is only ever a regular file in a writable folder. The kernel opens all else, so a
    /// FIFO can't block the broker, and nothing in `/proc` is opened with the broker's rights.
    pub(super) fn file_to_open(
        &self,
        caller: &Caller,
        path: &CallerPath,
        how: OpenHow,
    ) -> Result<Option<(Entry, bool)>, Errno> {
        let OpenHow { flags, resolve, .. } = how;
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) {
            return Ok(None);
        } else if !flags.contains(OFlags::CREATE) {
            if let Some(Ok(file)) = writes.then(|| Lookup::new(caller).follow(path))
                && !is_on_read_only_mount(&file)?
            {
                make_own(&path_of(&file)?)?;
            }
            return Ok(None);
        }
        let follows = resolve.is_empty() && !flags.contains(OFlags::NOFOLLOW);
        let mut lookup = Lookup::new(caller);
        let mut entry = if resolve.is_empty() {
            lookup.entry(path)?
        } else {
            lookup.restricted_entry(path, resolve)?
        };
        loop {
            match entry.kind()? {
                _ if entry.spelled != entry.name => return Err(Errno::ISDIR),
                None => {
                    check_name(&self.names, &entry, FileType::RegularFile)?;
                    return Ok(Some((entry, true)));
                }
                Some(_) if flags.contains(OFlags::EXCL) => return Err(Errno::EXIST),
                Some(FileType::Symlink) if follows && !is_in_proc(&entry.folder)? => {
                    entry = lookup.target(entry)?;
                }
                // Left to the kernel, this would fail if another process removed the file first.
                Some(FileType::RegularFile) if self.is_ordinary(&entry)? => {
                    if writes {
                        make_own(&path_of(&entry.folder)?.join(&entry.name))?;
                    }
                    return Ok(Some((entry, false)));
                }
                Some(_) => return Ok(None),
            }
        }
    }

    fn is_ordinary(&self, file: &Entry) -> Result<bool, Errno> {
        Ok(!is_on_read_only_mount(&file.folder)?
            && check_name(&self.names, file, FileType::RegularFile).is_ok())
    }

    pub(super) fn open_for(
        &self,
        caller: &Caller,
        entry: &Entry,
        how: OpenHow,
        is_new: bool,
    ) -> Result<Reply, Errno> {
        caller.lend_umask()?;
        let flags = how.flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = fs::openat(&entry.folder, &entry.name, flags, how.mode)?;
        let number = self.line.hand_over(caller.call_id, file, how.flags.contains(OFlags::CLOEXEC));
        // The kernel finds that no descriptor is free before it creates anything.
        if is_new && number == Err(Errno::MFILE) {
            fs::unlinkat(&entry.folder, &entry.name, AtFlags::empty())?;
        }
        Ok(Reply::Value(number?.into()))
    }

    pub(super) fn make_folder(
        &self,
        caller: &Caller,
        path: &CallerPath,
        mode: Mode,
    ) -> Result<(), Errno> {
        let entry = self.new_entry(&mut Lookup::new(caller), path, FileType::Directory)?;
        caller.lend_umask()?;
        fs::mkdirat(entry.folder, entry.spelled, mode)
    }

    pub(super) fn make_node(
        &self,
        caller: &Caller,
        path: &CallerPath,
        mode: u32,
    ) -> Result<(), Errno> {
        let kind = match FileType::from_raw_mode(mode) {
            _ if mode & libc::S_IFMT == 0 => FileType::RegularFile,
            kind @ (FileType::RegularFile | FileType::Fifo | FileType::Socket) => kind,
            _ => return Err(Errno::PERM),
        };
        let entry = self.new_entry(&mut Lookup::new(caller), path, kind)?;
        caller.lend_umask()?;
        fs::mknodat(entry.folder, entry.spelled, kind, Mode::from_raw_mode(mode), 0)
    }

    pub(super) fn symlink(
        &self,
        caller: &Caller,
        target: &[u8],
        path: &CallerPath,
    ) -> Result<(), Errno> {
        let entry = self.new_entry(&mut Lookup::new(caller), path, FileType::Symlink)?;
        fs::symlinkat(target, entry.folder, entry.spelled)
    }

    /// A guarded file is on a mount of its own, so the kernel refuses to link to it. Where there are
    /// no mounts, the broker gives the same answer.
    pub(super) fn link(
        &self,
        caller: &Caller,
        from: &CallerPath,
        to: &CallerPath,
        flags: AtFlags,
    ) -> Result<(), Errno> {
        if !(AtFlags::EMPTY_PATH | AtFlags::SYMLINK_FOLLOW).contains(flags) {
            return Err(Errno::INVAL);
        }
        let source = if from.text.is_empty() && flags.contains(AtFlags::EMPTY_PATH) {
            caller.handle(from.start)?
        } else if flags.contains(AtFlags::SYMLINK_FOLLOW) {
            Lookup::new(caller).follow(from)?
        } else {
            let entry = Lookup::new(caller).entry(from)?;
            handle(entry.folder, entry.spelled, OFlags::NOFOLLOW)?
        };
        let kind = kind_of(&fs::fstat(&source)?);
        let entry = self.new_entry(&mut Lookup::new(caller), to, kind)?;
        if self.places.is_some() {
            self.judge(Attempt::Write, &path_of(&source)?, kind).map_err(|_| Errno::XDEV)?;
        }
        fs::linkat(CWD, proc_link(&source), entry.folder, entry.spelled, AtFlags::SYMLINK_FOLLOW)
    }

    pub(super) fn rename(
        &mut self,
        caller: &Caller,
        from: &CallerPath,
        to: &CallerPath,
        flags: RenameFlags,
    ) -> Result<(), Errno> {
        let (from, to) = (Lookup::new(caller).entry(from)?, Lookup::new(caller).entry(to)?);
        let kind = from.kind()?.ok_or(Errno::NOENT)?;
        // `mv` tries this first, to learn that its last operand is a folder to move into.
        if flags.contains(RenameFlags::NOREPLACE) && to.kind()?.is_some() {
            return Err(Errno::EXIST);
        }
        if [&from, &to].iter().any(|entry| entry.name == "." || entry.name == "..") {
            return Err(Errno::BUSY);
        }
        self.admit_entry(&from, kind)?;
        let report = |_: &Errno| _ = self.admit_entry(&to, kind);
        if flags.is_empty() && self.save_git_config(&from, &to).inspect_err(report)? {
            return Ok(());
        }
        self.admit_entry(&to, kind)?;
        check_move(&self.names, self.unsearched, &from, &to, kind)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            check_move(&self.names, self.unsearched, &to, &from, to.kind()?.ok_or(Errno::NOENT)?)?;
        }
        let rename =
            || fs::renameat_with(&from.folder, &from.spelled, &to.folder, &to.spelled, flags);
        let Some(places) = &mut self.places else { return rename() };
        let (old, new) = (from.path()?, to.path()?);
        // As between mounts. Otherwise a guarded file could ride into the temp folder, and be removed with it.
        if places.chart.layer_around(&old) != places.chart.layer_around(&new) {
            return Err(Errno::XDEV);
        }
        rename()?;
        if flags.contains(RenameFlags::EXCHANGE) {
            places.chart.follow_moves(&[(&old, &new), (&new, &old)]);
        } else {
            places.chart.follow_moves(&[(&old, &new)]);
        }
        Ok(())
    }

    /// The entry at `path`, if it is free and something of this kind may be put there.
    pub(super) fn new_entry(
        &self,
        lookup: &mut Lookup,
        path: &CallerPath,
        kind: FileType,
    ) -> Result<Entry, Errno> {
        let entry = lookup.entry(path)?;
        if entry.kind()?.is_some() {
            return Err(Errno::EXIST);
        }
        self.admit_entry(&entry, kind)?;
        check_name(&self.names, &entry, kind)?;
        Ok(entry)
    }
}
