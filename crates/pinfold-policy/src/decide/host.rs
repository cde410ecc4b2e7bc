//! Answers the shell analysis's questions about the machine.

use std::path::{Path, PathBuf};

use pinfold_shell::{ANY, Host, Start};

use crate::{Kind, Policy};

impl Policy {
    pub(crate) fn start(&self) -> Start<'_> {
        Start {
            host: self,
            directory: &self.places.directory,
            home: &self.places.home,
            wrappers: &self.wrappers,
        }
    }
}

impl Host for Policy {
    fn names_in(&self, folder: &Path) -> Vec<String> {
        // A name that isn't text can't be looked up again, so it is unknown.
        let entries = self.files.list(folder).unwrap_or_default().into_iter();
        entries
            .map(|(name, _)| {
                name.to_string_lossy().replace(char::REPLACEMENT_CHARACTER, &ANY.to_string())
            })
            .collect()
    }

    fn exists(&self, path: &Path) -> bool {
        self.places.locate_entry(&*self.files, path).kind.is_some()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.places.real(&*self.files, path).1 == Some(Kind::Folder)
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        self.places.real(&*self.files, path).0
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.places.environment.variable(name)
    }
}
