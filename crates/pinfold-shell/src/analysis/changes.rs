//! The machine as the script has left it so far: what it wrote, linked and removed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Analyser;
use crate::value::Detail;
use crate::{ANY, Access, Arg, FileUse, Value, is_unknown, normalise};

pub(super) const STANDARD_INPUT: &[&str] = &["-", "/dev/stdin", "/dev/fd/0"];
/// Links and removals are searched one by one, so only so many are kept.
const MOST_REMEMBERED: usize = 64;

/// What the script may have done to files, on any path.
#[derive(Default)]
pub(super) struct Changes {
    /// Each written file, with what is in it if that came from the script.
    written: BTreeMap<PathBuf, Option<Value>>,
    removed: Vec<PathBuf>,
    links: Vec<(PathBuf, PathBuf)>,
}

impl Changes {
    pub fn note(&mut self, files: &[FileUse]) {
        for file in files {
            let path = || normalise(Path::new(&file.path));
            match file.access {
                Access::Write => drop(self.written.entry(path()).or_default()),
                Access::Move | Access::Remove
                    if self.removed.len() < MOST_REMEMBERED && !file.path.contains(is_unknown) =>
                {
                    self.removed.push(path());
                }
                Access::Move | Access::Remove => self.removed = vec!["/".into()],
                _ => {}
            }
        }
    }

    /// Content is only ever added, since an earlier write may be the one that counts.
    pub fn note_content(&mut self, path: &str, content: Value) {
        let known =
            self.written.entry(normalise(Path::new(path))).or_default().get_or_insert_default();
        if known.text.len() < super::LONGEST_VALUE {
            known.append(&content);
        }
    }

    pub fn note_link(&mut self, link: PathBuf, target: PathBuf) {
        if self.links.len() < MOST_REMEMBERED {
            self.links.push((link, target));
        }
    }

    pub fn may_have_written(&self, path: &Path) -> bool {
        self.written.contains_key(&normalise(path))
    }

    pub fn may_have_written_below(&self, folder: &Path) -> bool {
        let folder = normalise(folder);
        self.written
            .range(folder.clone()..)
            .next()
            .is_some_and(|(path, _)| path.starts_with(folder))
    }

    pub fn may_have_removed(&self, path: &Path) -> bool {
        self.removed.iter().any(|removed| path.starts_with(removed))
    }

    /// Where `path` leads through a link that the script has made.
    pub fn through_links(&self, path: &Path) -> Option<PathBuf> {
        let follow = |path: &PathBuf| {
            self.links
                .iter()
                .rev()
                .find_map(|(link, target)| Some(target.join(path.strip_prefix(link).ok()?)))
        };
        let start = Some(path).filter(|_| !self.links.is_empty())?.components().collect();
        std::iter::successors(follow(&start), follow)
            .take(8)
            .last()
            .map(|path| path.components().collect())
    }
}

impl Analyser<'_> {
    pub(super) fn names_in(&self, folder: &Path) -> Vec<String> {
        let mut names = self
            .start
            .host
            .names_in(&self.changes.through_links(folder).unwrap_or_else(|| folder.into()));
        let folder = normalise(folder);
        let written = self
            .changes
            .written
            .range(folder.clone()..)
            .map_while(|(path, _)| path.strip_prefix(&folder).ok());
        names.extend(written.filter_map(|path| Some(path.iter().next()?.to_str()?.to_owned())));
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(super) fn exists(&self, path: &Path) -> bool {
        self.start.host.exists(path) || self.changes.may_have_written(path)
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        self.start.host.is_folder(&self.changes.through_links(path).unwrap_or_else(|| path.into()))
    }

    /// What reading `arg` gives, if that comes from the script itself.
    pub(super) fn known_content(&self, arg: &Arg, directory: Option<&Path>) -> Option<Value> {
        match arg.value.detail.as_deref() {
            Some(Detail::Pipe(content)) => Some(content.clone()),
            _ if STANDARD_INPUT.contains(&arg.text()) => Some(self.input.clone()),
            _ => self.changes.written.get(&normalise(&directory?.join(arg.text())))?.clone(),
        }
    }

    /// What reading `arg` gives. A file may have held more before the script wrote to it.
    pub(super) fn content_of(&self, arg: Option<&Arg>, directory: Option<&Path>) -> Value {
        let mut content =
            arg.and_then(|arg| self.known_content(arg, directory)).unwrap_or_default();
        if !matches!(arg.and_then(|arg| arg.value.detail.as_deref()), Some(Detail::Pipe(_))) {
            content.push_str(&ANY.to_string());
        }
        content
    }
}
