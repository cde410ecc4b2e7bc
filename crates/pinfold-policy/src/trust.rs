//! Workspace trust: whether a folder's own settings may grant anything.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Files, Places};

const FORMAT_VERSION: u32 = 1;

/// The folders that `pinfold trust` has recorded.
#[derive(Debug, Deserialize, Serialize)]
pub struct Store {
    version: u32,
    /// Each folder's real path.
    pub folders: BTreeSet<PathBuf>,
}

#[derive(Deserialize)]
struct ClientRecord {
    #[serde(default)]
    projects: HashMap<PathBuf, ClientProject>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientProject {
    #[serde(default)]
    has_trust_dialog_accepted: bool,
}

impl Store {
    /// The file that holds the store.
    pub fn path(places: &Places) -> PathBuf {
        places.state.join("trust.json")
    }

    /// Reads the store, which is empty if its file doesn't exist yet.
    pub fn read(files: &dyn Files, places: &Places) -> io::Result<Self> {
        let store = match files.read(&Self::path(places)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Self { version: FORMAT_VERSION, folders: BTreeSet::new() }
            }
            text => serde_json::from_str(&text?)?,
        };
        if store.version != FORMAT_VERSION {
            return Err(io::Error::other(format!(
                "it has format version {}, which needs a newer pinfold",
                store.version
            )));
        }
        Ok(store)
    }
}

/// Whether the person has accepted Claude Code's trust dialog for exactly this folder.
pub fn by_client(files: &dyn Files, places: &Places, folder: &Path) -> bool {
    places.read_client_record::<ClientRecord>(files).is_some_and(|record| {
        record.projects.get(folder).is_some_and(|project| project.has_trust_dialog_accepted)
    })
}

/// A record that can't be read trusts nothing.
pub(crate) fn covers(files: &dyn Files, places: &Places, folder: &Path) -> bool {
    Store::read(files, places).is_ok_and(|store| store.folders.contains(folder))
        || by_client(files, places, folder)
}
