//! Finds the other names of guarded files. A mount covers a name, not the file behind it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Stat};
use rustix::io::Errno;

use super::anchors::Anchors;
use super::layers::Marks;
use crate::linux::rules::Guard;
use crate::linux::sys::{Lister, lstat};

/// How many entries around a hidden file are searched beyond the working and writable folders.
/// Nothing short of reading the whole disk finds every name, and this runs at each start.
const WIDER_SEARCH: usize = 20_000;
/// Below this, an entry's path could be too long to examine or mount on.
const LONGEST_FOLDER_PATH: usize = 4096 - 257;

/// The guarded files that have names not yet found, by inode number and device.
#[derive(Default)]
pub struct HardLinks(BTreeMap<(u64, u64), Linked>);

struct Linked {
    guard: Guard,
    total: usize,
    names: BTreeSet<PathBuf>,
}

impl HardLinks {
    pub fn note(&mut self, path: &Path, stat: &Stat, guard: Guard) {
        if stat.st_nlink < 2 {
            return;
        }
        let new = || Linked { guard, total: stat.st_nlink as usize, names: BTreeSet::new() };
        let file = self.0.entry((stat.st_ino, stat.st_dev)).or_insert_with(new);
        file.guard = file.guard.max(guard);
        file.names.insert(path.to_owned());
    }

    /// Gives every name of a noted file the strictest guard that any of them has.
    pub fn mark_other_names(mut self, anchors: &Anchors, marks: &mut Marks) {
        let (mut searched, mut closed) = (BTreeSet::new(), Vec::new());
        for folder in anchors.writable.iter().chain([&anchors.working]) {
            self.search(folder, anchors, &mut searched, &mut closed, &mut { usize::MAX });
        }
        // The command could open a folder of its user's, and find one of the names there.
        let user = rustix::process::geteuid().as_raw();
        for folder in closed {
            if lstat(CWD, &folder).is_ok_and(|stat| stat.st_uid == user) {
                marks.at(&folder, FileType::Directory).count(Guard::Hidden, 1);
            }
        }
        let hidden =
            self.0.values().filter(|file| file.guard == Guard::Hidden && file.lacks_names());
        let starts: Vec<_> = hidden.filter_map(|file| file.names.first().cloned()).collect();
        let mut budget = WIDER_SEARCH;
        for folder in starts.iter().flat_map(|start| start.ancestors().skip(1)) {
            self.search(folder, anchors, &mut searched, &mut Vec::new(), &mut budget);
        }
        for file in self.0.values() {
            for name in &file.names {
                marks.at(name, FileType::RegularFile).count(file.guard, 1);
            }
        }
    }

    fn search(
        &mut self,
        top: &Path,
        anchors: &Anchors,
        searched: &mut BTreeSet<PathBuf>,
        closed: &mut Vec<PathBuf>,
        budget: &mut usize,
    ) {
        let mut incomplete = self.0.values().filter(|file| file.lacks_names()).count();
        let mut lister = Lister::new();
        let mut folders = VecDeque::from([top.to_owned()]);
        while let Some(folder) = folders.pop_front().filter(|_| incomplete > 0 && *budget > 0) {
            if anchors.replaced.contains(&folder)
                || folder == Path::new("/sys")
                || !searched.insert(folder.clone())
            {
                continue;
            }
            if folder.as_os_str().len() > LONGEST_FOLDER_PATH {
                closed.push(folder);
                continue;
            }
            // Opening `.` also fails in a folder that can be listed but not entered.
            let listed = lister.list(CWD, folder.join("."), |name, kind, inode| {
                *budget = budget.saturating_sub(1);
                if kind.is_dir() {
                    folders.push_back(folder.join(name));
                } else if self.0.range((inode, 0)..=(inode, u64::MAX)).next().is_some()
                    && let Ok(stat) = lstat(CWD, folder.join(name))
                    && let Some(file) = self.0.get_mut(&(stat.st_ino, stat.st_dev))
                    && file.names.insert(folder.join(name))
                    && file.names.len() == file.total
                {
                    incomplete -= 1;
                }
            });
            if listed.is_err_and(|errno| errno == Errno::ACCESS) {
                closed.push(folder);
            }
        }
    }
}

impl Linked {
    fn lacks_names(&self) -> bool {
        self.names.len() < self.total
    }
}
