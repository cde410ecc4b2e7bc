//! An ordered list of path patterns, and the walk down a tree that it guides.

use std::ffi::OsStr;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::{NamePattern, PathPattern, Segment};

/// What a pattern does to the paths that it matches. Where several match one path, the last counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Effect {
    /// Puts the path, and all below it, in the set.
    Cover,
    /// gitignore's `!`: undoes an earlier match of the same path, but not of a folder above it.
    Except,
    /// Takes the path out of the set even inside a covered folder. A deeper match covers again.
    Reopen,
}

/// A set of absolute paths, given by patterns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct PathSet {
    entries: Vec<(PathPattern, Effect)>,
}

/// Where a walk stands in a [`PathSet`]. Below two equal cursors, the same names are covered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    /// The patterns that can still match, each with the index of its next segment, in order.
    live: Vec<(usize, usize)>,
    covered_by: Option<usize>,
}

impl Cursor {
    /// The index of the entry that covers this path, or a folder above it.
    pub fn covered_by(&self) -> Option<usize> {
        self.covered_by
    }
}

impl FromIterator<(PathPattern, Effect)> for PathSet {
    fn from_iter<T: IntoIterator<Item = (PathPattern, Effect)>>(entries: T) -> Self {
        Self { entries: entries.into_iter().collect() }
    }
}

impl PathSet {
    /// Covers each of these paths, with all that is below it.
    pub fn exactly(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        paths.into_iter().map(|path| (PathPattern::exact(path.as_ref()), Effect::Cover)).collect()
    }

    /// Adds an entry after the others.
    pub fn push(&mut self, pattern: PathPattern, effect: Effect) {
        self.entries.push((pattern, effect));
    }

    /// The entries, in order.
    pub fn entries(&self) -> &[(PathPattern, Effect)] {
        &self.entries
    }

    /// The index of the entry that covers the absolute, normalised `path`.
    pub fn covering(&self, path: &Path, is_folder: bool) -> Option<usize> {
        self.cursor_at(path, is_folder).covered_by
    }

    /// The cursor at `/`.
    pub fn root(&self) -> Cursor {
        let mut cursor = Cursor { live: Vec::with_capacity(self.entries.len()), covered_by: None };
        for (index, (pattern, effect)) in self.entries.iter().enumerate() {
            match (pattern.segments(), effect) {
                ([], Effect::Cover) => cursor.covered_by = Some(index),
                ([], _) => cursor.covered_by = None,
                _ => cursor.live.push((index, 0)),
            }
        }
        cursor
    }

    /// The cursor at the absolute, normalised `path`.
    pub fn cursor_at(&self, path: &Path, is_folder: bool) -> Cursor {
        let mut cursor = self.root();
        let mut components = path.components().peekable();
        while let Some(component) = components.next().filter(|_| !cursor.live.is_empty()) {
            if let Component::Normal(name) = component {
                cursor = self.step(&cursor, name, is_folder || components.peek().is_some());
            }
        }
        cursor
    }

    /// The cursor at the entry `name` of the folder where `at` stands.
    pub fn step(&self, at: &Cursor, name: &OsStr, is_folder: bool) -> Cursor {
        let mut live = Vec::with_capacity(if is_folder { at.live.len() } else { 0 });
        let covered_by = self.advance(at, name, is_folder, |position| {
            if is_folder && live.last() != Some(&position) {
                live.push(position);
            }
        });
        Cursor { live, covered_by }
    }

    /// Whether some path below `at` may be in the set while `at` isn't, or the other way round.
    pub fn may_differ_below(&self, at: &Cursor) -> bool {
        self.deciding(at).next().is_some()
    }

    /// The only names in the folder at `at` that can lead to such a path, or `None` if the folder
    /// has to be listed to find out.
    pub fn names_to_try(&self, at: &Cursor) -> Option<Vec<&str>> {
        let names = self.deciding(at).map(|segment| match segment {
            Segment::Name(name) => name.only_name(),
            Segment::AnyDepth => None,
        });
        let mut names = names.collect::<Option<Vec<_>>>()?;
        names.sort_unstable();
        names.dedup();
        Some(names)
    }

    /// Every name pattern that the next step from `at` tries. Names that match none step alike.
    pub fn next_names<'a>(&'a self, at: &Cursor) -> impl Iterator<Item = &'a NamePattern> {
        at.live.iter().filter_map(|&(index, next)| {
            first_name(self.entries.get(index)?.0.segments().get(next..)?).map(|(name, _)| name)
        })
    }

    /// Whether a covering pattern singles out the entry `name` as a folder on its way, as
    /// `**/.git/config` does `.git`. Being one of the folders of a first `**` doesn't count.
    pub fn leads_to_cover(&self, at: &Cursor, name: &OsStr) -> bool {
        let name = name.to_string_lossy();
        at.live.iter().any(|&(index, next)| {
            let Some((pattern, Effect::Cover)) = self.entries.get(index) else { return false };
            let Some((before, rest)) = pattern.segments().split_at_checked(next) else {
                return false;
            };
            (rest.first() == Some(&Segment::AnyDepth) && before.contains(&Segment::AnyDepth))
                || first_name(rest).is_some_and(|(wanted, last)| !last && wanted.matches(&name))
        })
    }

    /// The set that covers at and below `path` what this one covers at and below `at`.
    pub fn moved_below(&self, at: &Cursor, path: &Path) -> Self {
        let itself = at.covered_by.map(|_| (PathPattern::exact(path), Effect::Cover));
        let below = at.live.iter().filter_map(|&(index, next)| {
            let (pattern, effect) = self.entries.get(index)?;
            Some((pattern.rest_under(path, next), *effect))
        });
        itself.into_iter().chain(below).collect()
    }

    /// The next segment of each live pattern that would change the answer if it matched.
    pub fn deciding<'a>(&'a self, at: &Cursor) -> impl Iterator<Item = &'a Segment> {
        let wanted = if at.covered_by.is_some() { Effect::Reopen } else { Effect::Cover };
        at.live.iter().filter_map(move |&(index, next)| {
            let (pattern, effect) = self.entries.get(index)?;
            pattern.segments().get(next).filter(|_| *effect == wanted)
        })
    }

    fn advance(
        &self,
        at: &Cursor,
        name: &OsStr,
        is_folder: bool,
        mut keep: impl FnMut((usize, usize)),
    ) -> Option<usize> {
        let name = name.to_string_lossy();
        let mut covered_by = at.covered_by;
        for &(index, mut next) in &at.live {
            let Some((pattern, effect)) = self.entries.get(index) else { continue };
            let segments = pattern.segments();
            if segments.get(next) == Some(&Segment::AnyDepth) {
                keep((index, next));
                next += 1;
            }
            if !matches!(segments.get(next), Some(Segment::Name(wanted)) if wanted.matches(&name)) {
                continue;
            }
            if next + 1 < segments.len() {
                keep((index, next + 1));
            } else if is_folder || !pattern.folders_only() {
                covered_by = match effect {
                    Effect::Cover => Some(index),
                    Effect::Except => at.covered_by,
                    Effect::Reopen => None,
                };
            }
        }
        covered_by
    }
}

/// The first name in `segments`, and whether it is the last segment.
fn first_name(segments: &[Segment]) -> Option<(&NamePattern, bool)> {
    match segments {
        [Segment::Name(name), rest @ ..] | [Segment::AnyDepth, Segment::Name(name), rest @ ..] => {
            Some((name, rest.is_empty()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::{Cover, Except, Reopen};
    use super::*;
    use crate::Case;

    fn set(entries: &[(&str, Effect)]) -> PathSet {
        let pattern = |text| PathPattern::under(Path::new("/p"), text, Case::Exact);
        entries.iter().map(|(text, effect)| (pattern(text), *effect)).collect()
    }

    fn covers(set: &PathSet, file: &str) -> bool {
        set.covering(Path::new(file), false).is_some()
    }

    #[test]
    fn a_folder_covers_what_is_in_it() {
        let set = set(&[("**/secrets/**", Cover), ("conf/**/p.json", Cover), ("../x", Cover)]);
        for file in
            ["/p/secrets/a", "/p/a/secrets/b/c", "/p/conf/p.json", "/p/conf/a/b/p.json", "/x/y"]
        {
            assert!(covers(&set, file), "{file}");
        }
        for file in ["/p/secrets", "/secrets/a", "/p/a/conf/p.json", "/p/x"] {
            assert!(!covers(&set, file), "{file}");
        }
    }

    #[test]
    fn an_exception_does_not_reach_into_a_covered_folder() {
        let set = set(&[
            (".env.*", Cover),
            (".env.example", Except),
            ("keys", Cover),
            ("keys/a", Except),
        ]);
        assert!(covers(&set, "/p/.env.local") && covers(&set, "/p/keys/a"));
        assert!(!covers(&set, "/p/.env.example"));
    }

    #[test]
    fn the_deepest_of_cover_and_reopen_wins() {
        let set = set(&[("**/.claude/worktrees", Reopen), ("**/.claude", Cover)]);
        assert!(covers(&set, "/p/.claude/a") && covers(&set, "/p/.claude/worktrees/w/.claude/a"));
        assert!(!covers(&set, "/p/.claude/worktrees/w/a"));
    }

    #[test]
    fn a_folder_on_the_way_can_be_moved_elsewhere() {
        let set = set(&[("**/.git/config", Cover), ("**/.git/modules/**/config", Cover)]);
        let at = |path| set.cursor_at(Path::new(path), true);
        assert!(set.leads_to_cover(&at("/p/a"), OsStr::new(".git")));
        assert!(set.leads_to_cover(&at("/p/.git/modules"), OsStr::new("any")));
        assert!(!set.leads_to_cover(&at("/p/a"), OsStr::new("any")));
        let moved = set.moved_below(&at("/p/.git"), Path::new("/q"));
        assert!(covers(&moved, "/q/config") && !covers(&moved, "/q/HEAD"));
    }

    #[test]
    fn a_cursor_says_where_to_look() {
        let set = set(&[("a/b", Cover), ("a/b/open", Reopen), ("c/**/d", Cover)]);
        let at = |path| set.cursor_at(Path::new(path), true);
        assert_eq!(set.names_to_try(&at("/p")), Some(vec!["a", "c"]));
        assert_eq!(set.names_to_try(&at("/p/a/b")), Some(vec!["open"]));
        assert_eq!(set.names_to_try(&at("/p/c")), None);
        assert!(!set.may_differ_below(&at("/p/z")));
        assert_eq!(at("/p/c/x"), at("/p/c/y/z"));
    }
}
