//! Decides whether a name may be made or moved. Every refusal of the broker's comes from here.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::FileType;
use rustix::io::Errno;

use super::lookup::Entry;
use crate::linux::rules::{Guard, Position, Rules};
use crate::linux::sys::{Lister, path_of};

const REFUSED: Errno = Errno::ACCESS;
/// Bounds the recursion. A deeper tree whose meaning would change isn't moved.
const DEEPEST: usize = 256;

/// The rules, with their position in the folders that were used lately. Finding one steps every pattern from the root.
pub struct Names<'a> {
    pub rules: Rules<'a>,
    recent: RefCell<HashMap<PathBuf, Rc<Position>>>,
}

impl<'a> Names<'a> {
    const MOST_FOLDERS: usize = 1024;

    pub fn new(rules: Rules<'a>) -> Self {
        Self { rules, recent: RefCell::default() }
    }

    pub fn at_folder(&self, path: &Path) -> Rc<Position> {
        let mut recent = self.recent.borrow_mut();
        if let Some(known) = recent.get(path) {
            return Rc::clone(known);
        }
        if recent.len() == Self::MOST_FOLDERS {
            recent.clear();
        }
        Rc::clone(recent.entry(path.to_owned()).or_insert(self.rules.at_folder(path).into()))
    }

    /// The strictest guard on the entry `name` of `folder`.
    pub fn guard(&self, folder: &Path, name: &OsStr, is_folder: bool) -> Option<Guard> {
        self.rules.guard(&self.rules.step(&self.at_folder(folder), name, is_folder))
    }
}

/// Fails unless something of this kind may be at `entry`.
pub fn check_name(names: &Names, entry: &Entry, kind: FileType) -> Result<(), Errno> {
    unguarded(&names.rules, &*position_of(names, entry)?, &entry.name, kind).map(drop)
}

/// Fails if moving `from`, which is of this kind, takes anything out of or into a guarded place.
pub fn check_move(
    names: &Names,
    unsearched: &[PathBuf],
    from: &Entry,
    to: &Entry,
    kind: FileType,
) -> Result<(), Errno> {
    let rules = &names.rules;
    let before = unguarded(rules, &*position_of(names, from)?, &from.name, kind)?;
    let after = unguarded(rules, &*position_of(names, to)?, &to.name, kind)?;
    if !kind.is_dir() {
        return Ok(());
    }
    // The next run wouldn't find the guarded files in it there.
    let is_unsearched = |entry: &Entry| {
        let path = path_of(&entry.folder)?.join(&entry.name);
        Ok::<_, Errno>(
            unsearched.iter().any(|folder| path.starts_with(folder) || folder.starts_with(&path)),
        )
    };
    if is_unsearched(to)? && !is_unsearched(from)? {
        return Err(REFUSED);
    }
    let mut check = MoveCheck { rules, lister: Lister::new() };
    check.folder(from.folder.as_fd(), &from.name, &before, &after, DEEPEST)
}

fn position_of(names: &Names, entry: &Entry) -> Result<Rc<Position>, Errno> {
    let path = path_of(&entry.folder)?;
    if path.is_absolute() { Ok(names.at_folder(&path)) } else { Err(Errno::NOTDIR) }
}

fn unguarded(
    rules: &Rules,
    at: &Position,
    name: &OsStr,
    kind: FileType,
) -> Result<Position, Errno> {
    let (position, redirects) = step(rules, at, name, kind);
    if redirects || rules.guard(&position).is_some() { Err(REFUSED) } else { Ok(position) }
}

/// The position of an entry, and whether it is a symlink on the way to a guarded path.
fn step(rules: &Rules, at: &Position, name: &OsStr, kind: FileType) -> (Position, bool) {
    let position = rules.step(at, name, kind.is_dir() || kind.is_symlink());
    (position, kind.is_symlink() && rules.leads_to_guard(at, name))
}

struct MoveCheck<'a> {
    rules: &'a Rules<'a>,
    lister: Lister,
}

impl MoveCheck<'_> {
    fn folder(
        &mut self,
        parent: BorrowedFd,
        name: &OsStr,
        before: &Position,
        after: &Position,
        depth_left: usize,
    ) -> Result<(), Errno> {
        let rules = self.rules;
        // The mounts on guarded files move along with their folder.
        if before == after || !(rules.may_differ_below(before) || rules.may_differ_below(after)) {
            return Ok(());
        }
        let depth_left = depth_left.checked_sub(1).ok_or(REFUSED)?;
        let mut entries = Vec::new();
        let folder = self
            .lister
            .list(parent, name, |name, kind, _| entries.push((name.to_owned(), kind)))?;
        for (name, kind) in entries {
            let (before, redirected) = step(rules, before, &name, kind);
            let (after, redirects) = step(rules, after, &name, kind);
            if redirected != redirects || rules.guard(&before) != rules.guard(&after) {
                return Err(REFUSED);
            }
            if kind.is_dir() {
                self.folder(folder.as_fd(), &name, &before, &after, depth_left)?;
            }
        }
        Ok(())
    }
}
