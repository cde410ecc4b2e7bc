//! Finds the existing files that the rules guard, under all their names.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use pinfold_glob::{Effect, PathPattern, PathSet};
use rustix::fs::FileType;

use super::anchors::Anchors;
use super::hard_links::HardLinks;
use super::layers::Marks;
use super::symlinks::Resolved;
use super::walk::{GuardedLink, Walk};
use crate::linux::rules::{Guard, Rules};

/// A link to one of these, such as `.netrc -> /dev/null`, leads to nothing that needs a guard.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// Hiding a folder with a virtual environment in it must not hide the system's Python.
const SYSTEM_FOLDERS: [&str; 7] = ["/bin", "/lib", "/lib64", "/nix", "/opt", "/sbin", "/usr"];

/// Marks what `rules` guard, and returns them extended to where their symlinks lead.
pub fn survey<'a>(mut rules: Rules<'a>, anchors: &Anchors, marks: &mut Marks) -> Rules<'a> {
    let mut all = Rules::default();
    let mut hard_links = HardLinks::default();
    let mut targets = Targets::default();
    while !rules.is_empty() {
        let links = Walk::run(&rules, anchors, marks, &mut hard_links);
        let next = targets.follow(&rules, &links, anchors);
        all.append(std::mem::replace(&mut rules, next));
    }
    hard_links.mark_other_names(anchors, marks);
    for link in &targets.pinned {
        marks.at(link, FileType::Symlink);
    }
    all.push(Guard::ReadOnly, exactly(&targets.pinned));
    all
}

/// Where guarded symlinks lead.
#[derive(Default)]
struct Targets {
    /// The links on the way, which must stay as they are.
    pinned: BTreeSet<PathBuf>,
    /// Ends the search when links form a circle.
    seen: HashSet<(Guard, PathSet)>,
}

impl Targets {
    /// The rules that guard the targets of `links` as `rules` guard the links.
    fn follow(
        &mut self,
        rules: &Rules,
        links: &[GuardedLink],
        anchors: &Anchors,
    ) -> Rules<'static> {
        let mut next = Rules::default();
        let (mut hidden, mut read_only) = (BTreeSet::new(), BTreeSet::new());
        for link in links {
            let Some(name) = link.path.file_name() else { continue };
            let target = Resolved::new(&link.path);
            self.pinned.extend(target.links);
            let is_in = |folders: &[&str]| folders.iter().any(|it| target.path.starts_with(it));
            if is_in(&KERNEL_FOLDERS) && !is_in(&["/dev/shm"]) {
                continue;
            }
            let is_folder = target.kind.is_none_or(FileType::is_dir);
            for (guard, set, parent) in rules.each(&link.parent) {
                let cursor = set.step(parent, name, is_folder);
                let covered = cursor.covered_by().is_some();
                let only_by_its_folder = covered && cursor.covered_by() == parent.covered_by();
                if !(covered || (is_folder && set.leads_to_cover(parent, name)))
                    || (only_by_its_folder
                        && (is_in(&SYSTEM_FOLDERS) || anchors.holds_work(&target.path)))
                {
                    continue;
                }
                let moved = set.moved_below(&cursor, &target.path);
                if !self.seen.insert((guard, moved.clone())) {
                    continue;
                }
                // Most targets are guarded whole. One set for them all keeps each step cheap.
                match guard {
                    _ if !covered || set.may_differ_below(&cursor) => next.push(guard, moved),
                    Guard::Hidden => drop(hidden.insert(target.path.clone())),
                    Guard::ReadOnly => drop(read_only.insert(target.path.clone())),
                }
            }
        }
        next.push(Guard::Hidden, exactly(&hidden));
        next.push(Guard::ReadOnly, exactly(&read_only));
        next
    }
}

fn exactly(paths: &BTreeSet<PathBuf>) -> PathSet {
    paths.iter().map(|path| (PathPattern::exact(Path::new(path)), Effect::Cover)).collect()
}
