//! What a search remembers of the folders that it went through.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

/// Tells one state of one folder from every other. Adding, removing or renaming an entry moves the
/// change time, and no call sets it back.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub struct Stamp {
    device: u64,
    inode: u64,
    /// In nanoseconds since 1970.
    pub changed: i64,
}

impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        let changed = stat.st_ctime.saturating_mul(1_000_000_000);
        let changed = changed.saturating_add(stat.st_ctime_nsec as i64);
        Self { device: stat.st_dev, inode: stat.st_ino, changed }
    }
}

/// A folder, or another entry that the search has to look at each time.
#[derive(Clone, Deserialize, Serialize)]
pub struct Node {
    name: Range<usize>,
    /// Its kind, as the bits of a mode.
    pub kind: u32,
    /// How many nodes lie below it. They follow it directly.
    pub below: usize,
    /// While the folder has this stamp, its children are all that a listing would add.
    pub stamp: Option<Stamp>,
    /// It and all below it are folders with a stamp, so the search found nothing there.
    pub is_barren: bool,
}

/// Nodes in the order of a depth-first walk. The name of a topmost one is an absolute path.
#[derive(Default, Deserialize, Serialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
    names: Vec<u8>,
}

impl Tree {
    pub fn push(&mut self, name: &OsStr, kind: u32) -> usize {
        let name = self.keep(name);
        self.nodes.push(Node { name, kind, below: 0, stamp: None, is_barren: false });
        self.nodes.len() - 1
    }

    /// Adds a node of `other`, and all below it.
    pub fn graft(&mut self, other: &Self, index: usize) {
        for node in other.nodes.get(index..other.inside(index).end).unwrap_or_default() {
            let name = self.keep(other.name(node));
            self.nodes.push(Node { name, ..*node });
        }
    }

    pub fn name(&self, node: &Node) -> &OsStr {
        OsStr::from_bytes(self.names.get(node.name.clone()).unwrap_or_default())
    }

    /// The indices of all that is below a node.
    pub fn inside(&self, index: usize) -> Range<usize> {
        let below = self.nodes.get(index).map_or(0, |node| node.below);
        index + 1..(index + 1).saturating_add(below)
    }

    /// The nodes directly below `parent`, or the topmost ones.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Node)> {
        let mut rest = parent.map_or(0..self.nodes.len(), |parent| self.inside(parent));
        std::iter::from_fn(move || {
            let index = rest.next()?;
            rest.start = self.inside(index).end;
            Some((index, self.nodes.get(index)?))
        })
    }

    fn keep(&mut self, name: &OsStr) -> Range<usize> {
        let start = self.names.len();
        self.names.extend_from_slice(name.as_bytes());
        start..self.names.len()
    }
}
