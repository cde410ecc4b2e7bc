//! Spares a search the listing of folders that haven't changed since an earlier run.
//!
//! Only names and kinds are remembered, which can't change without their folder's stamp. Link counts
//! and the targets of symlinks can, so a search looks at each entry that it cares about every time.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::Hash;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{self, FileType, OFlags};

use super::recheck;
use super::shelf::Shelf;
use super::tree::{Stamp, Tree};
use crate::linux::rules::Guard;
use crate::linux::sys::handle;
use crate::linux::view::layers::Marks;

/// Opening and listing an empty folder takes about as long as listing this many entries.
const COST_OF_FOLDER: usize = 8;
/// A search that lists fewer entries than this is too quick to gain from a memo.
const SMALL_SEARCH: usize = 2000;
/// Saving takes about as long as listing this many entries, and one more for every few nodes.
const COST_OF_SAVING: usize = 1000;
/// Change times come from a clock that ticks every 10 ms at worst. A folder that changed within
/// one tick of its listing could change again and keep its time.
const SETTLING_TIME: Duration = Duration::from_millis(50);
/// ext2 to ext4, XFS, Btrfs, tmpfs, F2FS, ZFS and bcachefs, where this kernel sets a folder's change
/// time with each change. NFS, FUSE and 9P report what a server or a cache says, FAT has no such
/// time, and an overlay's is that of one layer.
const TRUSTED_FILE_SYSTEMS: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

/// An entry of a folder.
pub struct Entry {
    pub name: OsString,
    pub kind: FileType,
    /// Its node in the earlier run's tree.
    earlier: Option<usize>,
}

impl Entry {
    pub fn new(name: impl Into<OsString>, kind: FileType) -> Self {
        Self { name: name.into(), kind, earlier: None }
    }
}

/// A folder that the search is in, from [`Memo::enter`] to [`Memo::leave`].
pub struct Visit {
    node: usize,
    earlier: Option<usize>,
}

/// One depth-first search. In a folder that it [stamps](Self::stamp) or [recalls](Self::recall), it
/// must enter every subfolder, and [note](Self::note) every other entry that matters to it.
pub struct Memo<Q> {
    /// All that decides which entries matter.
    question: Q,
    shelf: Option<Shelf>,
    earlier: Tree,
    /// For each earlier node, whether it still has its stamp.
    unchanged: Vec<bool>,
    tree: Tree,
    /// A change time before this can't be given again.
    settled_before: i64,
    /// Whether each device met so far has change times that can be trusted.
    devices: Vec<(u64, bool)>,
    /// The cost of all listings, and of those that the next run can be spared.
    listed: usize,
    learnt: usize,
}

impl<Q: Hash> Memo<Q> {
    pub fn load(store: Option<&Path>, question: Q) -> Self {
        let shelf = store.map(Shelf::in_store);
        let earlier = shelf.as_ref().and_then(|shelf| shelf.load(&question)).unwrap_or_default();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self {
            question,
            shelf,
            unchanged: recheck::unchanged(&earlier),
            earlier,
            tree: Tree::default(),
            settled_before: now.saturating_sub(SETTLING_TIME).as_nanos().try_into().unwrap_or(0),
            devices: Vec::new(),
            listed: 0,
            learnt: 0,
        }
    }

    /// The entry at which to start searching the folder at the absolute `path`.
    pub fn top(&self, path: &Path) -> Entry {
        let mut tops = self.earlier.children(None);
        let earlier =
            tops.find(|(_, node)| self.earlier.name(node) == path).map(|(index, _)| index);
        Entry { earlier, ..Entry::new(path, FileType::Directory) }
    }

    /// `None` if nothing was found at or below `folder`, and nothing there has changed.
    pub fn enter(&mut self, folder: &Entry) -> Option<Visit> {
        if let Some(index) = folder.earlier
            && self.earlier.nodes.get(index).is_some_and(|node| node.is_barren)
            && let Some(unchanged) = self.unchanged.get(index..self.earlier.inside(index).end)
            && !unchanged.contains(&false)
        {
            self.tree.graft(&self.earlier, index);
            return None;
        }
        let node = self.tree.push(&folder.name, folder.kind.as_raw_mode());
        Some(Visit { node, earlier: folder.earlier })
    }

    /// The folder's subfolders and noted entries, if it hasn't changed.
    pub fn recall(&mut self, visit: &Visit, parent: BorrowedFd) -> Option<(OwnedFd, Vec<Entry>)> {
        let index = visit.earlier.filter(|index| self.unchanged.get(*index) == Some(&true))?;
        let node = self.earlier.nodes.get(index)?;
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW;
        let folder = handle(parent, self.earlier.name(node), flags).ok()?;
        self.tree.nodes.get_mut(visit.node)?.stamp = node.stamp;
        let entries = self.earlier.children(Some(index)).map(|(index, node)| Entry {
            name: self.earlier.name(node).to_owned(),
            kind: FileType::from_raw_mode(node.kind),
            earlier: Some(index),
        });
        Some((folder, entries.collect()))
    }

    /// Ties entries that weren't recalled to what is remembered below them.
    pub fn recognise(&self, visit: &Visit, entries: &mut [Entry]) {
        if visit.earlier.is_none() {
            return;
        }
        let children = self.earlier.children(visit.earlier);
        let known: HashMap<_, _> =
            children.map(|(index, node)| (self.earlier.name(node), index)).collect();
        for entry in entries.iter_mut().filter(|entry| entry.kind.is_dir()) {
            entry.earlier = known.get(entry.name.as_os_str()).copied();
        }
    }

    /// Lets the next run recall `folder`, whose `length` entries have just been listed.
    pub fn stamp(&mut self, visit: &Visit, folder: &OwnedFd, length: usize) {
        let cost = COST_OF_FOLDER + length;
        self.listed += cost;
        let is_small = self.listed < SMALL_SEARCH && self.earlier.nodes.is_empty();
        if self.shelf.is_none() || is_small {
            return;
        }
        if let Some(stamp) = self.lasting_stamp(folder)
            && let Some(node) = self.tree.nodes.get_mut(visit.node)
        {
            node.stamp = Some(stamp);
            self.learnt += cost;
        }
    }

    /// Has an entry that isn't a folder recalled with its folder.
    pub fn note(&mut self, entry: &Entry) {
        self.tree.push(&entry.name, entry.kind.as_raw_mode());
    }

    pub fn leave(&mut self, visit: Visit) {
        let below = self.tree.nodes.len() - visit.node - 1;
        let Some(node) = self.tree.nodes.get_mut(visit.node) else { return };
        node.below = below;
        let is_barren = node.stamp.is_some()
            && self.tree.children(Some(visit.node)).all(|(_, child)| child.is_barren);
        if let Some(node) = self.tree.nodes.get_mut(visit.node) {
            node.is_barren = is_barren;
        }
    }

    /// Saves the tree, if that repays its cost. Without it the next run is only slower.
    pub fn save(self, marks: &mut Marks) {
        let nodes = self.tree.nodes.len();
        let dropped = self.earlier.nodes.len().saturating_sub(nodes);
        if let Some(shelf) = self.shelf
            && self.learnt + dropped > COST_OF_SAVING + nodes / 8
        {
            let _ = shelf.save(self.question, &self.tree);
            // It may be newer than the walk, and a command that could edit it could unhide files.
            if let Ok(folder) = shelf.folder.canonicalize() {
                marks.at(&folder, FileType::Directory).count(Guard::Hidden, 1);
            }
        }
    }

    /// The folder's stamp, if any change since the search began is sure to show in it.
    fn lasting_stamp(&mut self, folder: &OwnedFd) -> Option<Stamp> {
        let stat = fs::fstat(folder).ok()?;
        let stamp = Stamp::of(&stat);
        // Some formats keep whole seconds only.
        let is_settled = stamp.changed < self.settled_before && stat.st_ctime_nsec != 0;
        // Init can list a closed folder, but the supervisor must still find it closed.
        let is_open = stat.st_mode & 0o500 == 0o500;
        (is_settled && is_open && self.is_trusted(stat.st_dev, folder)).then_some(stamp)
    }

    fn is_trusted(&mut self, device: u64, folder: &OwnedFd) -> bool {
        if let Some((_, is_trusted)) = self.devices.iter().find(|(known, _)| *known == device) {
            return *is_trusted;
        }
        let is_trusted =
            fs::fstatfs(folder).is_ok_and(|it| TRUSTED_FILE_SYSTEMS.contains(&(it.f_type as u32)));
        self.devices.push((device, is_trusted));
        is_trusted
    }
}

#[cfg(test)]
mod tests {
    use rustix::fs::CWD;

    use super::*;

    #[test]
    fn a_folder_that_has_just_changed_gets_no_stamp() {
        let root = tempfile::tempdir_in("/dev/shm").unwrap();
        let folder = handle(CWD, root.path(), OFlags::DIRECTORY).unwrap();
        let mut begun_before = Memo::load(None, ());
        std::fs::write(root.path().join("new"), "").unwrap();
        std::thread::sleep(2 * SETTLING_TIME);
        assert!(begun_before.lasting_stamp(&folder).is_none());
        assert!(Memo::load(None, ()).lasting_stamp(&folder).is_some());
    }
}
