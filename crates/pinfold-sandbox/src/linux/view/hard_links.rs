//! Finds the other names of guarded files. A mount covers a name, not the file behind it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Stat};
use rustix::io::Errno;

use super::anchors::Anchors;
use super::layers::Marks;
use super::walk::{Entry, Memo, Visit};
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
        if self.incomplete() > 0 {
            self.search_work(anchors, marks);
            self.search_around_hidden(anchors);
        }
        for file in self.0.values() {
            for name in &file.names {
                marks.at(name, FileType::RegularFile).count(file.guard, 1);
            }
        }
    }

    /// Searches the whole of the writable and working folders.
    fn search_work(&mut self, anchors: &Anchors, marks: &mut Marks) {
        let inodes: Vec<_> = self.0.keys().map(|(inode, _)| *inode).collect();
        let mut search = WorkSearch {
            incomplete: self.incomplete(),
            files: self,
            anchors,
            inodes: &inodes,
            memo: Memo::load(anchors.store.as_deref(), ("hard links", &inodes)),
            lister: Lister::new(),
            tops: anchors.writable.iter().chain([&anchors.working]).map(Path::new).collect(),
            closed: Vec::new(),
        };
        for top in search.tops.clone() {
            search.folder(CWD, &search.memo.top(top), top);
        }
        search.memo.save(marks);
        if search.incomplete == 0 {
            return;
        }
        // The command could open a folder of its user's, and find one of the names there.
        let user = rustix::process::geteuid().as_raw();
        for folder in search.closed {
            if lstat(CWD, &folder).is_ok_and(|stat| stat.st_uid == user) {
                marks.at(&folder, FileType::Directory).count(Guard::Hidden, 1);
            }
        }
    }

    /// Searches outwards from each hidden file, nearest folders first.
    fn search_around_hidden(&mut self, anchors: &Anchors) {
        let hidden =
            self.0.values().filter(|file| file.guard == Guard::Hidden && file.lacks_names());
        let starts: Vec<_> = hidden.filter_map(|file| file.names.first().cloned()).collect();
        let work = || anchors.writable.iter().chain([&anchors.working]);
        let mut searched: BTreeSet<_> = work().cloned().collect();
        let (mut budget, mut incomplete) = (WIDER_SEARCH, self.incomplete());
        let mut lister = Lister::new();
        let tops = starts.iter().flat_map(|start| start.ancestors().skip(1));
        let was_searched = |folder: &Path| {
            let mut above = folder.ancestors().take_while(|above| is_searchable(above, anchors));
            above.any(|above| work().any(|top| top == above))
        };
        for top in tops.filter(|top| !was_searched(top)) {
            let mut folders = VecDeque::from([top.to_owned()]);
            while let Some(folder) = folders.pop_front().filter(|_| incomplete > 0 && budget > 0) {
                if !is_searchable(&folder, anchors) || !searched.insert(folder.clone()) {
                    continue;
                }
                let _ = lister.list(CWD, &folder, |name, kind, inode| {
                    budget = budget.saturating_sub(1);
                    if kind.is_dir() {
                        folders.push_back(folder.join(name));
                    } else if self.0.range((inode, 0)..=(inode, u64::MAX)).next().is_some() {
                        incomplete -= usize::from(self.add_name(folder.join(name)));
                    }
                });
            }
        }
    }

    /// Adds `path` to the names of its file, if that is noted. Returns whether it was the last one.
    fn add_name(&mut self, path: PathBuf) -> bool {
        let stat = lstat(CWD, &path).ok();
        let file = stat.and_then(|stat| self.0.get_mut(&(stat.st_ino, stat.st_dev)));
        file.is_some_and(|file| file.names.insert(path) && file.names.len() == file.total)
    }

    fn incomplete(&self) -> usize {
        self.0.values().filter(|file| file.lacks_names()).count()
    }
}

struct WorkSearch<'a> {
    files: &'a mut HardLinks,
    anchors: &'a Anchors,
    /// The inode numbers of `files`, in order.
    inodes: &'a [u64],
    memo: Memo<(&'a str, &'a [u64])>,
    lister: Lister,
    tops: BTreeSet<&'a Path>,
    /// The folders that couldn't be searched.
    closed: Vec<PathBuf>,
    incomplete: usize,
}

impl WorkSearch<'_> {
    fn folder(&mut self, parent: BorrowedFd, entry: &Entry, path: &Path) {
        let Some(visit) = self.memo.enter(entry) else { return };
        // A top inside another one has its own turn.
        let has_own_turn = entry.name != path && self.tops.contains(path);
        if self.incomplete > 0
            && !has_own_turn
            && is_searchable(path, self.anchors)
            && let Some((folder, entries)) = self.entries(parent, entry, path, &visit)
        {
            for entry in entries {
                let path = path.join(&entry.name);
                if entry.kind.is_dir() {
                    self.folder(folder.as_fd(), &entry, &path);
                } else {
                    self.memo.note(&entry);
                    self.incomplete -= usize::from(self.files.add_name(path));
                }
            }
        }
        self.memo.leave(visit);
    }

    /// The subfolders, and the files with one of the inode numbers.
    fn entries(
        &mut self,
        parent: BorrowedFd,
        folder: &Entry,
        path: &Path,
        visit: &Visit,
    ) -> Option<(OwnedFd, Vec<Entry>)> {
        if path.as_os_str().len() > LONGEST_FOLDER_PATH {
            self.closed.push(path.to_owned());
            return None;
        }
        if let Some(recalled) = self.memo.recall(visit, parent) {
            return Some(recalled);
        }
        let (mut entries, mut length) = (Vec::new(), 0);
        // Opening `.` also fails in a folder that can be listed but not entered.
        let itself = Path::new(&folder.name).join(".");
        let listed = self.lister.list(parent, itself, |name, kind, inode| {
            length += 1;
            if kind.is_dir() || self.inodes.binary_search(&inode).is_ok() {
                entries.push(Entry::new(name, kind));
            }
        });
        match listed {
            Ok(folder) => {
                self.memo.stamp(visit, &folder, length);
                self.memo.recognise(visit, &mut entries);
                Some((folder, entries))
            }
            Err(Errno::NOENT | Errno::NOTDIR) => None,
            Err(_) => {
                self.closed.push(path.to_owned());
                None
            }
        }
    }
}

fn is_searchable(folder: &Path, anchors: &Anchors) -> bool {
    folder != Path::new("/sys") && !anchors.replaced.iter().any(|replaced| replaced == folder)
}

impl Linked {
    fn lacks_names(&self) -> bool {
        self.names.len() < self.total
    }
}
