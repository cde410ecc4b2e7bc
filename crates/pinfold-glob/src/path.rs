//! A pattern for absolute paths.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Case, NamePattern};

/// One step of a [`PathPattern`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Segment {
    /// One name.
    Name(NamePattern),
    /// `**`: any number of folders, or none. Never the last segment.
    AnyDepth,
}

/// A pattern for absolute paths. Matching a folder stands for all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct PathPattern {
    segments: Vec<Segment>,
    folders_only: bool,
}

impl PathPattern {
    /// The pattern that matches just this absolute path.
    pub fn exact(path: &Path) -> Self {
        let mut segments = Vec::new();
        for component in path.components() {
            match component {
                Component::Normal(name) => {
                    segments.push(Segment::Name(NamePattern::literal(
                        &name.to_string_lossy(),
                        Case::Exact,
                    )));
                }
                Component::ParentDir => drop(segments.pop()),
                _ => {}
            }
        }
        Self { segments, folders_only: false }
    }

    /// `pattern`, anchored at the folder `base`. A trailing `/` or `/**` matches only folders.
    pub fn under(base: &Path, pattern: &str, case: Case) -> Self {
        Self::exact(base).join(pattern, case)
    }

    /// `pattern`, anchored where this one ends. Many patterns can so share the names of one base.
    pub fn join(&self, pattern: &str, case: Case) -> Self {
        let mut segments = Vec::with_capacity(self.segments.len() + pattern.split('/').count());
        segments.extend_from_slice(&self.segments);
        for piece in pattern.split('/') {
            match piece {
                "" | "." => {}
                ".." => drop(segments.pop()),
                "**" if segments.last() == Some(&Segment::AnyDepth) => {}
                "**" => segments.push(Segment::AnyDepth),
                name => segments.push(Segment::Name(NamePattern::new(name, case))),
            }
        }
        let ends_open = segments.pop_if(|last| *last == Segment::AnyDepth).is_some();
        Self { segments, folders_only: ends_open || pattern.ends_with('/') }
    }

    /// The steps from the root down.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Whether a file that isn't a folder can't match.
    pub fn folders_only(&self) -> bool {
        self.folders_only
    }

    /// The path that the pattern spells out before its first wildcard, and whether that is all of it.
    pub fn fixed_prefix(&self) -> (PathBuf, bool) {
        let mut path = PathBuf::from("/");
        path.extend(self.fixed_names());
        (path, self.fixed_names().count() == self.segments.len())
    }

    /// The same pattern, with its fixed prefix replaced by `prefix`.
    pub fn moved_to(&self, prefix: &Path) -> Self {
        let mut segments = Self::exact(prefix).segments;
        segments.extend(self.segments.iter().skip(self.fixed_names().count()).cloned());
        Self { segments, folders_only: self.folders_only }
    }

    /// The segments from index `next` on, anchored at `folder`.
    pub(crate) fn rest_under(&self, folder: &Path, next: usize) -> Self {
        let mut segments = Self::exact(folder).segments;
        segments.extend(self.segments.iter().skip(next).cloned());
        Self { segments, folders_only: self.folders_only }
    }

    fn fixed_names(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().map_while(|segment| match segment {
            Segment::Name(name) => name.as_literal(),
            Segment::AnyDepth => None,
        })
    }
}
