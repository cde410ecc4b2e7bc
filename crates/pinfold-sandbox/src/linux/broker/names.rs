//! Decides whether a name may be made or moved. Every refusal of the broker's comes from here.

use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use rustix::fs::FileType;
use rustix::io::Errno;

use super::lookup::Entry;
use crate::linux::rules::{Position, Rules};
use crate::linux::sys::{Lister, path_of};

const REFUSED: Errno = Errno::ACCESS;
/// Bounds the recursion. A deeper tree whose meaning would change isn't moved.
const DEEPEST: usize = 256;

/// Fails unless something of this kind may be at `entry`.
pub fn check_name(rules: &Rules, entry: &Entry, kind: FileType) -> Result<(), Errno> {
    unguarded(rules, &position_of(rules, entry)?, &entry.name, kind).map(drop)
}

/// Fails if moving `from`, which is of this kind, takes anything out of or into a guarded place.
pub fn check_move(
    rules: &Rules,
    unsearched: &[PathBuf],
    from: &Entry,
    to: &Entry,
    kind: FileType,
) -> Result<(), Errno> {
    let before = unguarded(rules, &position_of(rules, from)?, &from.name, kind)?;
    let after = unguarded(rules, &position_of(rules, to)?, &to.name, kind)?;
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

fn position_of(rules: &Rules, entry: &Entry) -> Result<Position, Errno> {
    let path = path_of(&entry.folder)?;
    if path.is_absolute() { Ok(rules.at_folder(&path)) } else { Err(Errno::NOTDIR) }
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
