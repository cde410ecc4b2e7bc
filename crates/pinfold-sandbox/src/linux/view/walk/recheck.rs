//! Finds out which remembered folders are as they were, with one `stat` for each.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;
use std::thread;

use rustix::fs::{CWD, OFlags};
use rustix::thread::sched_getaffinity;

use super::tree::{Stamp, Tree};
use crate::linux::sys::{handle, lstat};

/// How many nodes a thread takes at a time.
const BATCH: usize = 256;
/// With fewer nodes than this for each, another thread costs more than it saves.
const NODES_PER_THREAD: usize = 1024;
const MOST_THREADS: usize = 4;

/// For each node, whether it is a folder that still has its stamp.
pub fn unchanged(tree: &Tree) -> Vec<bool> {
    let mut unchanged = vec![false; tree.nodes.len()];
    let batches = Mutex::new(unchanged.chunks_mut(BATCH).enumerate());
    let work = || {
        let mut way = Way { tree, folders: Vec::new(), next: 0 };
        while let Some((number, batch)) = batches.lock().ok().and_then(|mut rest| rest.next()) {
            for (index, unchanged) in (number * BATCH..).zip(batch) {
                *unchanged = way.has_its_stamp(index);
            }
        }
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads_for(tree)).filter_map(spawn).collect();
        work();
        // Unlike the scope's end, this waits until a thread can no longer be given a signal.
        others.into_iter().for_each(|other| drop(other.join()));
    });
    unchanged
}

fn threads_for(tree: &Tree) -> usize {
    let wanted = (tree.nodes.len() / NODES_PER_THREAD).min(MOST_THREADS);
    // Init has yet to confine itself, which it does for one thread only.
    if wanted < 2 || rustix::process::getpid().is_init() {
        return 1;
    }
    sched_getaffinity(None).map_or(1, |processors| wanted.min(processors.count() as usize))
}

/// The folders above a node, kept open so that each `stat` looks up a single name.
struct Way<'a> {
    tree: &'a Tree,
    /// `None` stands for one that can't be opened.
    folders: Vec<(usize, Option<OwnedFd>)>,
    /// The first node that hasn't been opened or passed.
    next: usize,
}

impl Way<'_> {
    /// Must be asked in rising order.
    fn has_its_stamp(&mut self, index: usize) -> bool {
        let tree = self.tree;
        let Some(node) = tree.nodes.get(index).filter(|node| node.stamp.is_some()) else {
            return false;
        };
        self.lead_to(index);
        let stat = self.innermost().and_then(|parent| lstat(parent, tree.name(node)).ok());
        stat.map(|stat| Stamp::of(&stat)) == node.stamp
    }

    fn lead_to(&mut self, index: usize) {
        let tree = self.tree;
        let is_above = |folder: usize| tree.inside(folder).contains(&index);
        while self.folders.pop_if(|(folder, _)| !is_above(*folder)).is_some() {}
        while let Some(node) = tree.nodes.get(self.next).filter(|_| self.next < index) {
            if is_above(self.next) {
                let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW;
                let open = |parent| handle(parent, tree.name(node), flags).ok();
                self.folders.push((self.next, self.innermost().and_then(open)));
                self.next += 1;
            } else {
                self.next = tree.inside(self.next).end;
            }
        }
    }

    fn innermost(&self) -> Option<BorrowedFd<'_>> {
        self.folders.last().map_or(Some(CWD), |(_, folder)| folder.as_ref().map(AsFd::as_fd))
    }
}
