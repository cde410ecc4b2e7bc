//! What the analysis asks about the machine.

use std::path::{Component, Path, PathBuf};

/// The facts that a command's meaning depends on: what a glob matches, whether a `cd` can work.
pub trait Host {
    /// The names in a folder, or none if it can't be listed.
    fn names_in(&self, folder: &Path) -> Vec<String>;
    /// Whether there is anything at the path, even a dangling link.
    fn exists(&self, path: &Path) -> bool;
    /// Whether the path leads to a folder.
    fn is_folder(&self, path: &Path) -> bool;
    /// The path with its links followed as far as it exists.
    fn real_path(&self, path: &Path) -> PathBuf;
    /// A variable of the environment that the command is likely to get.
    fn variable(&self, name: &str) -> Option<&str>;
}

/// The absolute `path` with `.` and `..` worked out by the letter, as `cd` does.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}
