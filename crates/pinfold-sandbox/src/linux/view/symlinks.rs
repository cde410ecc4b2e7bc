//! Resolves a path as the kernel does, noting each symlink on the way.

use std::path::{Component, Path, PathBuf};

use rustix::fs::{CWD, FileType};

use crate::linux::sys::{kind_of, lstat, read_link};

/// The kernel's limit.
const MOST_LINKS: usize = 40;

pub struct Resolved {
    /// Where the path leads, or would lead if what is missing were created.
    pub path: PathBuf,
    /// What is there, if anything.
    pub kind: Option<FileType>,
    pub links: Vec<PathBuf>,
}

impl Resolved {
    pub fn new(path: &Path) -> Self {
        let mut resolved =
            Self { path: "/".into(), kind: Some(FileType::Directory), links: Vec::new() };
        resolved.follow(path);
        resolved
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::ParentDir => drop(self.path.pop()),
                Component::CurDir => continue,
                _ => self.path.push(component),
            }
            self.kind = lstat(CWD, &self.path).ok().map(|stat| kind_of(&stat));
            // The links in /proc lead elsewhere for each process.
            if self.kind == Some(FileType::Symlink)
                && self.links.len() < MOST_LINKS
                && !self.path.starts_with("/proc")
                && let Ok(target) = read_link(CWD, &self.path)
            {
                self.links.push(self.path.clone());
                self.path.pop();
                self.follow(&target);
            }
        }
    }
}
