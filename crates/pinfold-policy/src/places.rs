//! The folders that a session's rules are anchored in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pinfold_shell::normalise;
use serde::de::DeserializeOwned;

use crate::LoadError;
use crate::files::{self, Files, Kind};
use crate::repository::Repository;

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
const TEMP_FOLDERS: &[&str] = &["/tmp", "/var/tmp", "/dev/shm", "/private/tmp"];

/// Where a session starts.
#[derive(Clone, Debug)]
pub struct Environment {
    directory: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Environment {
    /// A session in the absolute folder `directory`, with these environment variables.
    pub fn new<T: Into<String>>(
        directory: impl Into<PathBuf>,
        variables: impl IntoIterator<Item = (T, T)>,
    ) -> Self {
        let variables =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { directory: directory.into(), variables }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// The variable's value, if it is an absolute path.
    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.variable(name).map(Path::new).filter(|path| path.is_absolute())
    }
}

/// The folders that matter to a session, with links resolved.
#[derive(Clone, Debug)]
pub struct Places {
    /// Where the session starts.
    pub directory: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// Claude Code's own folder: `~/.claude`, or `CLAUDE_CONFIG_DIR`.
    pub config: PathBuf,
    /// pinfold's own folder.
    pub state: PathBuf,
    pub(crate) managed: PathBuf,
    /// The file in which Claude Code keeps workspace trust.
    pub(crate) client_record: PathBuf,
    pub(crate) repository: Option<Repository>,
    pub(crate) environment: Environment,
}

/// A path, in each form that a rule may name it by.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    /// As written, made absolute and normalised.
    pub written: PathBuf,
    /// With links followed.
    pub real: PathBuf,
    /// What is at `real`.
    pub kind: Option<Kind>,
}

impl Located {
    pub fn forms(&self) -> impl Iterator<Item = &Path> {
        [self.written.as_path()]
            .into_iter()
            .chain((self.real != self.written).then_some(self.real.as_path()))
    }

    /// What doesn't exist yet may become a folder.
    pub fn may_be_folder(&self) -> bool {
        self.kind != Some(Kind::File)
    }
}

impl Places {
    /// Finds the folders for a session.
    pub fn find(files: &dyn Files, environment: Environment) -> Result<Self, LoadError> {
        let real = |path: &Path| files::resolve(files, path, Path::new("/")).0;
        let home = real(environment.path("HOME").ok_or(LoadError::NoHome)?);
        let directory = real(&environment.directory);
        let chosen_config =
            environment.variable("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
        let chosen_config =
            chosen_config.map(|folder| real(&expand_home(folder, &home, &directory)));
        let state = environment
            .path("XDG_STATE_HOME")
            .map_or_else(|| home.join(".local/state"), Path::to_owned);
        Ok(Self {
            client_record: chosen_config.as_ref().unwrap_or(&home).join(".claude.json"),
            config: chosen_config.unwrap_or_else(|| home.join(".claude")),
            state: files::resolve(files, &state.join("pinfold"), &home).0,
            managed: MANAGED.into(),
            repository: Repository::around(files, &directory),
            directory,
            home,
            environment,
        })
    }

    /// The folder that trust is recorded for: the main checkout, or else where the session starts.
    pub fn workspace(&self) -> &Path {
        self.repository.as_ref().map_or(&self.directory, |repository| &repository.main_root)
    }

    /// The part of Claude Code's record that `T` describes, if it can be read.
    pub(crate) fn read_client_record<T: DeserializeOwned>(&self, files: &dyn Files) -> Option<T> {
        let text = files.read(&self.client_record).ok()?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
    }

    /// `text` as an absolute path, where it may start with `~` or be relative to the starting folder.
    pub(crate) fn absolute(&self, text: &str) -> PathBuf {
        expand_home(text, &self.home, &self.directory)
    }

    pub(crate) fn real(&self, files: &dyn Files, path: &Path) -> (PathBuf, Option<Kind>) {
        let start = [&self.directory, &self.home].into_iter().find(|start| path.starts_with(start));
        files::resolve(files, path, start.map_or(Path::new("/"), |start| start))
    }

    pub(crate) fn locate(&self, files: &dyn Files, path: &Path) -> Located {
        let (real, kind) = self.real(files, path);
        let mut written = normalise(path);
        // Rules are anchored in real folders, while people and agents use the names that they know.
        for (variable, folder) in [("PWD", &self.directory), ("HOME", &self.home)] {
            let known =
                self.environment.path(variable).filter(|known| known != folder && written != real);
            let inside = known.and_then(|known| Some((known, written.strip_prefix(known).ok()?)));
            if let Some((_, rest)) =
                inside.filter(|(known, _)| self.real(files, known).0 == *folder)
            {
                written = normalise(&folder.join(rest));
            }
        }
        Located { written, real, kind }
    }

    /// As `locate`, for something done to a link itself rather than to what it points to.
    pub(crate) fn locate_entry(&self, files: &dyn Files, path: &Path) -> Located {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return self.locate(files, path);
        };
        let folder = self.locate(files, folder);
        let real = folder.real.join(name);
        Located { written: folder.written.join(name), kind: files.kind(&real), real }
    }

    /// Whether the real path is in a temp folder. A home folder or project that lies in one isn't.
    pub(crate) fn is_temporary(&self, path: &Path) -> bool {
        let mut folders = TEMP_FOLDERS.iter().map(Path::new).chain(self.environment.path("TMPDIR"));
        folders.any(|folder| {
            let is_own = |own: &Path| {
                own.starts_with(folder)
                    && own != folder
                    && (path.starts_with(own) || (own.starts_with(path) && path != folder))
            };
            path.starts_with(folder)
                && folder != self.home
                && !is_own(&self.home)
                && !is_own(self.workspace())
        })
    }
}

pub(crate) fn is_in_temp_folder(path: &Path) -> bool {
    TEMP_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(crate) fn expand_home(text: &str, home: &Path, base: &Path) -> PathBuf {
    match text.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            home.join(rest.trim_start_matches('/'))
        }
        _ => base.join(text),
    }
}
