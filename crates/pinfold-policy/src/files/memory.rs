//! A file system held in memory, for trying settings that aren't installed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Files, Kind, resolve};

/// A file system held in memory. Paths are absolute, and folders appear as they are needed.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    /// Each entry with its text, or with its target if it is a link.
    entries: BTreeMap<PathBuf, (Kind, String)>,
}

impl MemoryFiles {
    /// Adds or replaces a file.
    pub fn add_file(&mut self, path: impl AsRef<Path>, text: &str) {
        self.add(path.as_ref(), Kind::File, text);
    }

    /// Adds or replaces a symbolic link.
    pub fn add_link(&mut self, path: impl AsRef<Path>, target: &str) {
        self.add(path.as_ref(), Kind::Link, target);
    }

    fn add(&mut self, path: &Path, kind: Kind, text: &str) {
        for folder in path.ancestors().skip(1) {
            self.entries.entry(folder.into()).or_insert((Kind::Folder, String::new()));
        }
        self.entries.insert(path.into(), (kind, text.into()));
    }

    fn real(&self, path: &Path) -> PathBuf {
        resolve(self, path, Path::new("/")).0
    }

    fn entry(&self, path: &Path) -> Option<&(Kind, String)> {
        self.entries
            .get(path)
            .or_else(|| self.entries.get(&self.real(path.parent()?).join(path.file_name()?)))
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<String> {
        match self.entries.get(&self.real(path)) {
            Some((Kind::File, text)) => Ok(text.clone()),
            Some(_) => Err(io::ErrorKind::IsADirectory.into()),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.entry(path).map(|(kind, _)| *kind)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.entry(path).filter(|(kind, _)| *kind == Kind::Link).map(|(_, target)| target.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let folder = self.real(folder);
        self.entries.get(&folder).ok_or(io::ErrorKind::NotFound)?;
        let below =
            self.entries.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        let children = below.filter(|(path, _)| path.parent() == Some(&folder));
        Ok(children
            .filter_map(|(path, (kind, _))| Some((path.file_name()?.to_owned(), *kind)))
            .collect())
    }
}
