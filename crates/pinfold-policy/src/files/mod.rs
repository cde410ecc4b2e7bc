//! The one way in which this crate sees the file system.

mod disk;
mod memory;
mod shell_view;

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

pub use disk::Disk;
pub use memory::MemoryFiles;
pub(crate) use shell_view::ShellView;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// What a directory entry is, without following it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Anything that is neither of the others.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
}

/// Read-only access to files.
pub trait Files: Send + Sync {
    /// The text of a regular file.
    fn read(&self, path: &Path) -> io::Result<String>;
    /// What is at the path, if anything. A link at its end isn't followed.
    fn kind(&self, path: &Path) -> Option<Kind>;
    /// What a link holds.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// The entries of a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Kind)>>;
}

/// Where the absolute `path` leads, and what is there. What doesn't exist is kept by the letter.
///
/// `real_start` is a folder known to hold no links, which saves looking at each of its names again.
pub(crate) fn resolve(
    files: &dyn Files,
    path: &Path,
    real_start: &Path,
) -> (PathBuf, Option<Kind>) {
    let (mut real, rest) = match path.strip_prefix(real_start) {
        Ok(rest) => (real_start.to_owned(), rest),
        Err(_) => (PathBuf::from("/"), path),
    };
    let kind = follow(files, &mut real, rest, &mut 0);
    (real, kind)
}

fn follow(files: &dyn Files, real: &mut PathBuf, rest: &Path, links: &mut usize) -> Option<Kind> {
    let mut kind = Some(Kind::Folder);
    for component in rest.components() {
        match component {
            Component::RootDir => *real = "/".into(),
            Component::ParentDir => {
                real.pop();
                kind = files.kind(real);
            }
            Component::Normal(name) => {
                real.push(name);
                kind = kind.and_then(|_| files.kind(real));
                if kind == Some(Kind::Link) && *links < MOST_LINKS {
                    *links += 1;
                    let target = files.link_target(real)?;
                    real.pop();
                    kind = follow(files, real, &target, links);
                }
            }
            Component::CurDir | Component::Prefix(_) => {}
        }
    }
    kind
}
