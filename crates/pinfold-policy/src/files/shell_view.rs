//! Files as a shell sees them: `/proc/self` is that shell, not pinfold.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use pinfold_shell::NUMBER;

use super::{Files, Kind};

pub(crate) struct ShellView<'a> {
    pub files: &'a dyn Files,
    /// Where the shell stands, if that is known.
    pub directory: Option<&'a Path>,
}

impl ShellView<'_> {
    /// What stands at a path in `/proc`, if it is the shell's own: a link with its target, or something else.
    fn own_entry(&self, path: &Path) -> Option<(Option<Kind>, Option<PathBuf>)> {
        let link = |target: &Path| (Some(Kind::Link), Some(target.to_owned()));
        Some(match path.to_str()?.strip_prefix("/proc")? {
            "" | "/self" => (Some(Kind::Folder), None),
            "/self/cwd" => self.directory.map_or((None, None), link),
            "/self/root" => link(Path::new("/")),
            "/self/fd" | "/self/task" => (None, None),
            name if name == "/thread-self" || name.strip_suffix(NUMBER) == Some("/") => {
                link(Path::new("self"))
            }
            _ => return None,
        })
    }
}

impl Files for ShellView<'_> {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.files.read(path)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        self.own_entry(path).map_or_else(|| self.files.kind(path), |(kind, _)| kind)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.own_entry(path).map_or_else(|| self.files.link_target(path), |(_, target)| target)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.files.list(folder)
    }
}
