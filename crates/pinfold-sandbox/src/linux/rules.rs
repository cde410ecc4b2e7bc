//! A plan's path sets taken together, and a position in all of them at once.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

use pinfold_glob::{Cursor, PathSet};

use crate::Plan;

/// What a set does to the paths that it covers, in order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Guard {
    ReadOnly,
    Hidden,
}

#[derive(Default)]
pub struct Rules<'a>(Vec<(Guard, Cow<'a, PathSet>)>);

/// One cursor for each set of some [`Rules`]. Below equal positions, the same names are guarded.
#[derive(Clone, PartialEq, Eq)]
pub struct Position(Vec<Cursor>);

impl<'a> Rules<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let hidden = plan.hidden.iter().map(|set| (Guard::Hidden, Cow::Borrowed(set)));
        let read_only = plan.read_only.iter().map(|set| (Guard::ReadOnly, Cow::Borrowed(set)));
        Self(hidden.chain(read_only).collect())
    }

    pub fn push(&mut self, guard: Guard, set: PathSet) {
        if !set.entries().is_empty() {
            self.0.push((guard, Cow::Owned(set)));
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at_folder(&self, path: &Path) -> Position {
        Position(self.0.iter().map(|(_, set)| set.cursor_at(path, true)).collect())
    }

    pub fn step(&self, at: &Position, name: &OsStr, is_folder: bool) -> Position {
        Position(self.each(at).map(|(_, set, cursor)| set.step(cursor, name, is_folder)).collect())
    }

    pub fn each<'s>(
        &'s self,
        at: &'s Position,
    ) -> impl Iterator<Item = (Guard, &'s PathSet, &'s Cursor)> {
        self.0.iter().zip(&at.0).map(|((guard, set), cursor)| (*guard, &**set, cursor))
    }

    /// The strictest guard on the path at `at`.
    pub fn guard(&self, at: &Position) -> Option<Guard> {
        let covering = self.each(at).filter(|(_, _, cursor)| cursor.covered_by().is_some());
        covering.map(|(guard, _, _)| guard).max()
    }

    pub fn may_differ_below(&self, at: &Position) -> bool {
        self.each(at).any(|(_, set, cursor)| set.may_differ_below(cursor))
    }

    /// Whether a symlink called `name` would decide what a guarded path leads to.
    pub fn leads_to_guard(&self, at: &Position, name: &OsStr) -> bool {
        self.each(at).any(|(_, set, cursor)| set.leads_to_cover(cursor, name))
    }
}
