//! Finds the existing files that the rules guard, under all their names.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use pinfold_glob::PathSet;
use rustix::fs::FileType;

use super::anchors::Anchors;
use super::hard_links::HardLinks;
use super::layers::Marks;
use super::symlinks::Resolved;
use super::walk::Walk;
use crate::linux::rules::{Guard, Rules};

/// A link to one of these, such as `.netrc -> /dev/null`, leads to nothing that needs a guard.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// Hiding a folder with a virtual environment in it must not hide the system's Python.
const SYSTEM_FOLDERS: [&str; 7] = ["/bin", "/lib", "/lib64", "/nix", "/opt", "/sbin", "/usr"];

/// Marks what `rules` guard. Each round's symlinks give the rules for the next, and are returned.
pub fn mark_guarded(mut rules: Rules, anchors: &Anchors, marks: &mut Marks) -> Vec<Vec<PathBuf>> {
    let mut rounds = Vec::new();
    let mut hard_links = HardLinks::default();
    let mut targets = Targets::default();
    while !rules.is_empty() {
        let links = Walk::run(&rules, anchors, marks, &mut hard_links);
        if links.is_empty() {
            break;
        }
        rules = targets.follow(&rules, &links, anchors);
        rounds.push(links);
    }
    hard_links.mark_other_names(anchors, marks);
    for link in &targets.pinned {
        marks.at(link, FileType::Symlink);
    }
    rounds
}

/// `rules`, extended to where the symlinks of those rounds lead.
pub fn extend<'a>(mut rules: Rules<'a>, rounds: &[Vec<PathBuf>], anchors: &Anchors) -> Rules<'a> {
    let mut all = Rules::default();
    let mut targets = Targets::default();
    for links in rounds {
        let next = targets.follow(&rules, links, anchors);
        all.append(std::mem::replace(&mut rules, next));
    }
    all.append(rules);
    all.push(Guard::ReadOnly, PathSet::exactly(&targets.pinned));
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
    fn follow(&mut self, rules: &Rules, links: &[PathBuf], anchors: &Anchors) -> Rules<'static> {
        let mut next = Rules::default();
        let (mut hidden, mut read_only) = (BTreeSet::new(), BTreeSet::new());
        for link in links {
            let Some((folder, name)) = link.parent().zip(link.file_name()) else { continue };
            let target = Resolved::new(link);
            self.pinned.extend(target.links);
            let is_in = |folders: &[&str]| folders.iter().any(|it| target.path.starts_with(it));
            if is_in(&KERNEL_FOLDERS) && !is_in(&["/dev/shm"]) {
                continue;
            }
            let is_folder = target.kind.is_none_or(FileType::is_dir);
            for (guard, set, parent) in rules.each(&rules.at_folder(folder)) {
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
        next.push(Guard::Hidden, PathSet::exactly(&hidden));
        next.push(Guard::ReadOnly, PathSet::exactly(&read_only));
        next
    }
}
