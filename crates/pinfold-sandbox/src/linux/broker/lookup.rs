//! Resolves a path as the kernel would for the caller, for whom `/proc/self` is someone else.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::call::CallerPath;
use super::caller::Caller;
use crate::linux::family;
use crate::linux::sys::{handle, kind_of, lstat, path_of, read_link};

/// The kernel's limit.
const MOST_LINKS: u32 = 40;

/// A name in an open folder. It need not exist.
pub struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
    /// The name with any slashes that followed it, which change what calls do with it.
    pub spelled: OsString,
}

impl Entry {
    pub fn path(&self) -> Result<PathBuf, Errno> {
        Ok(path_of(&self.folder)?.join(&self.name))
    }

    /// What is there, if anything. A symlink isn't followed.
    pub fn kind(&self) -> Result<Option<FileType>, Errno> {
        match lstat(&self.folder, &self.name) {
            Err(Errno::NOENT) => Ok(None),
            stat => Ok(Some(kind_of(&stat?))),
        }
    }
}

pub struct Lookup<'a> {
    caller: &'a Caller,
    /// Where relative paths start, if not at the folder that they name.
    fixed_start: Option<&'a OwnedFd>,
    links: u32,
    /// Whether a link in `/proc` was followed. The caller can change those at any moment.
    pub through_proc: bool,
}

impl<'a> Lookup<'a> {
    pub fn new(caller: &'a Caller) -> Self {
        Self { caller, fixed_start: None, links: 0, through_proc: false }
    }

    pub fn starting_at(caller: &'a Caller, folder: &'a OwnedFd) -> Self {
        Self { fixed_start: Some(folder), ..Self::new(caller) }
    }

    /// The last name of `path`, in its folder.
    pub fn entry(&mut self, path: &CallerPath) -> Result<Entry, Errno> {
        self.entry_from(self.start(path)?, &path.text)
    }

    /// Like [`Self::entry`], under the restrictions of an `openat2` call.
    pub fn restricted_entry(
        &self,
        path: &CallerPath,
        resolve: ResolveFlags,
    ) -> Result<Entry, Errno> {
        let (way, name, spelled) = split(&path.text)?;
        let start = if resolve.contains(ResolveFlags::IN_ROOT) {
            self.caller.handle(path.start)?
        } else {
            self.start(path)?
        };
        let way = if way.is_empty() { b"." } else { way };
        let folder = resolve_in_kernel(&start, way, resolve | ResolveFlags::NO_MAGICLINKS)?;
        Ok(Entry { folder, name, spelled })
    }

    /// The entry that the symlink `link` names.
    pub fn target(&mut self, link: Entry) -> Result<Entry, Errno> {
        self.count_link()?;
        let target = read_link(&link.folder, &link.name)?;
        self.entry_from(link.folder, target.as_os_str().as_bytes())
    }

    /// A handle on what `path` leads to, through every symlink.
    pub fn follow(&mut self, path: &CallerPath) -> Result<OwnedFd, Errno> {
        if path.text.is_empty() {
            return Err(Errno::NOENT);
        }
        self.walk(self.start(path)?, &path.text)
    }

    /// A handle on the file at `path`, which may be a symlink unless `follows`.
    pub fn file(&mut self, path: &CallerPath, follows: bool) -> Result<OwnedFd, Errno> {
        if follows || path.text.ends_with(b"/") {
            return self.follow(path);
        }
        let entry = self.entry(path)?;
        handle(entry.folder, entry.name, OFlags::NOFOLLOW)
    }

    fn start(&self, path: &CallerPath) -> Result<OwnedFd, Errno> {
        match self.fixed_start {
            _ if path.text.starts_with(b"/") => root(),
            Some(folder) => rustix::io::fcntl_dupfd_cloexec(folder, 0),
            None => self.caller.handle(path.start),
        }
    }

    fn entry_from(&mut self, start: OwnedFd, path: &[u8]) -> Result<Entry, Errno> {
        let (way, name, spelled) = split(path)?;
        Ok(Entry { folder: self.walk(start, way)?, name, spelled })
    }

    fn walk(&mut self, start: OwnedFd, path: &[u8]) -> Result<OwnedFd, Errno> {
        if path.is_empty() {
            return Ok(start);
        }
        match resolve_in_kernel(&start, path, ResolveFlags::NO_SYMLINKS) {
            Err(Errno::LOOP) => {}
            without_links => return without_links,
        }
        let mut at = if path.starts_with(b"/") { root()? } else { start };
        for name in path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()) {
            let next = handle(&at, name, OFlags::NOFOLLOW)?;
            at =
                if kind_of(&fs::fstat(&next)?).is_symlink() { self.cross(at, name)? } else { next };
        }
        Ok(at)
    }

    /// Follows the symlink `name` in `folder`.
    pub fn cross(&mut self, folder: OwnedFd, name: &[u8]) -> Result<OwnedFd, Errno> {
        self.count_link()?;
        if !is_in_proc(&folder)? {
            let target = read_link(&folder, name)?;
            return self.walk(folder, target.as_os_str().as_bytes());
        }
        self.through_proc = true;
        let (path, caller) = (path_of(&folder)?, self.caller);
        let target = match name {
            b"self" => caller.process()?.to_string().into(),
            b"thread-self" => format!("{}/task/{}", caller.process()?, caller.thread).into(),
            // Such as `mounts`, which leads through `self`.
            _ if path == Path::new("/proc") => read_link(&folder, name)?,
            _ => {
                check_process_file(&path)?;
                return handle(folder, name, OFlags::empty());
            }
        };
        self.walk(folder, target.as_os_str().as_bytes())
    }

    fn count_link(&mut self) -> Result<(), Errno> {
        self.links += 1;
        if self.links > MOST_LINKS { Err(Errno::LOOP) } else { Ok(()) }
    }
}

pub fn is_in_proc(file: &OwnedFd) -> Result<bool, Errno> {
    Ok(fs::fstatfs(file)?.f_type == fs::PROC_SUPER_MAGIC)
}

/// Fails if `path`, which is in a proc file system, belongs to a process outside the sandbox or to
/// the broker.
pub fn check_process_file(path: &Path) -> Result<(), Errno> {
    let top = path.strip_prefix("/proc").map_err(|_| Errno::ACCESS)?.iter().next();
    let top = top.map(OsStr::to_string_lossy).unwrap_or_default();
    if !top.starts_with(|initial: char| initial.is_ascii_digit()) {
        return Ok(());
    }
    family::check_member(top.parse().map_err(|_| Errno::NOENT)?).map_err(|_| Errno::ACCESS)
}

fn root() -> Result<OwnedFd, Errno> {
    handle(CWD, c"/", OFlags::empty())
}

fn resolve_in_kernel(start: &OwnedFd, path: &[u8], how: ResolveFlags) -> Result<OwnedFd, Errno> {
    fs::openat2(start, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), how)
}

/// The way to the last name, that name, and that name with the slashes after it.
fn split(path: &[u8]) -> Result<(&[u8], OsString, OsString), Errno> {
    let owned = |bytes| OsStr::from_bytes(bytes).to_owned();
    let Some(last) = path.iter().rposition(|byte| *byte != b'/') else {
        return if path.is_empty() {
            Err(Errno::NOENT)
        } else {
            Ok((path, owned(b"."), owned(b".")))
        };
    };
    let (trimmed, _) = path.split_at(last + 1);
    let start = trimmed.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    let (way, spelled) = path.split_at(start);
    Ok((way, owned(trimmed.split_at(start).1), owned(spelled)))
}
