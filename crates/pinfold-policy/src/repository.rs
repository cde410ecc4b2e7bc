//! Finds git repositories from their files alone. Running git would run a repository's own programs.

use std::path::{Path, PathBuf};

use pinfold_shell::normalise;

use crate::files::{Files, Kind};
use crate::places::expand_home;

/// A git checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repository {
    /// The top of the checkout.
    pub root: PathBuf,
    /// The top of the main checkout. It differs from `root` in a linked worktree.
    pub main_root: PathBuf,
    /// The `.git` folder that all worktrees share.
    pub common_folder: PathBuf,
    /// The folder that holds this checkout's HEAD.
    pub own_folder: PathBuf,
}

impl Repository {
    /// The folder of hooks and the included files that the repository's configuration names.
    pub fn loaded_paths(&self, files: &dyn Files, home: &Path) -> Vec<PathBuf> {
        let config = files.read(&self.common_folder.join("config")).unwrap_or_default();
        let mut is_include = false;
        let named = config.lines().map(str::trim).filter_map(|line| {
            if line.starts_with('[') {
                is_include = line.to_ascii_lowercase().starts_with("[include");
            }
            let (key, value) = line.split_once('=')?;
            let base = match key.trim().to_ascii_lowercase().as_str() {
                "hookspath" => &self.root,
                "path" if is_include => &self.common_folder,
                _ => return None,
            };
            Some(normalise(&expand_home(value.trim().trim_matches('"'), home, base)))
        });
        named.filter(|path| !path.starts_with("/dev")).collect()
    }

    /// The checkout that holds the real folder `start`.
    pub fn around(files: &dyn Files, start: &Path) -> Option<Self> {
        let mut marked = start
            .ancestors()
            .filter_map(|folder| Some((folder, files.kind(&folder.join(".git"))?)));
        // A confined command can make a `.git` folder but not its `config`, so that can't cut a
        // subfolder off from the repository's settings.
        let is_real = |(folder, kind): &(&Path, Kind)| {
            *kind != Kind::Folder || files.kind(&folder.join(".git/config")).is_some()
        };
        let nearest = marked.next()?;
        let (root, kind) = [nearest].into_iter().chain(marked).find(is_real).unwrap_or(nearest);
        let own_folder = (kind == Kind::File).then(|| linked_folder(files, root)).flatten();
        let linked =
            own_folder.as_deref().and_then(|folder| folder.ancestors().nth(2)).map(Path::to_owned);
        let main_root =
            linked.as_deref().filter(|folder| folder.ends_with(".git")).and_then(Path::parent);
        Some(Self {
            root: root.to_owned(),
            main_root: main_root.unwrap_or(root).to_owned(),
            common_folder: linked.unwrap_or_else(|| root.join(".git")),
            own_folder: own_folder.unwrap_or_else(|| root.join(".git")),
        })
    }
}

/// The git folder of a linked worktree. Anyone can write a `.git` file that points at a trusted
/// repository, so it counts only if that repository points back.
fn linked_folder(files: &dyn Files, root: &Path) -> Option<PathBuf> {
    let marker = root.join(".git");
    let own_folder =
        normalise(&root.join(files.read(&marker).ok()?.strip_prefix("gitdir:")?.trim()));
    let back = normalise(&own_folder.join(files.read(&own_folder.join("gitdir")).ok()?.trim()));
    let worktrees =
        own_folder.parent().filter(|folder| folder.ends_with("worktrees") && back == marker)?;
    files.kind(&worktrees.parent()?.join("HEAD")).map(|_| own_folder.clone())
}

/// The folder whose configuration git would use in the real folder `start`, bare repositories included.
pub(crate) fn configuring_folder<'a>(files: &dyn Files, start: &'a Path) -> Option<&'a Path> {
    start
        .ancestors()
        .find(|folder| [".git", "HEAD"].iter().any(|name| files.kind(&folder.join(name)).is_some()))
}
