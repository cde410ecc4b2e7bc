//! A small made-up machine, and a one-line summary of what a command does on it.

use std::path::{Path, PathBuf};

use pinfold_shell::{ANY, Access, Effects, Host, NUMBER, Run, Start, WORD, analyse, normalise};

const PROJECT: &str = "/home/dev/project";
const FILES: &[&str] = &["README.md", ".env", ".git/HEAD", "src/main.js", "src/lib/util.js"];

struct Machine;

impl Machine {
    fn files() -> impl Iterator<Item = PathBuf> {
        FILES.iter().map(|file| Path::new(PROJECT).join(file))
    }
}

impl Host for Machine {
    fn names_in(&self, folder: &Path) -> Vec<String> {
        let name = |file: PathBuf| {
            Some(file.strip_prefix(normalise(folder)).ok()?.iter().next()?.to_str()?.to_owned())
        };
        Self::files().filter_map(name).collect()
    }

    fn exists(&self, path: &Path) -> bool {
        Self::files().any(|file| file.starts_with(normalise(path)))
    }

    fn is_folder(&self, path: &Path) -> bool {
        !self.names_in(path).is_empty()
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        normalise(path)
    }

    fn variable(&self, _: &str) -> Option<&str> {
        None
    }
}

pub fn effects(command: &str) -> Effects {
    analyse(
        command,
        Start {
            host: &Machine,
            directory: Path::new(PROJECT),
            home: Path::new("/home/dev"),
            wrappers: &[],
        },
    )
}

/// A run's words, with `…` for what isn't known.
pub fn words(run: &Run) -> String {
    run.words
        .iter()
        .map(|word| word.text())
        .collect::<Vec<_>>()
        .join(" ")
        .replace([ANY, WORD, NUMBER], "…")
}

/// Such as `read src/...`, for each file that the run is known to use.
pub fn files(run: &Run) -> Vec<String> {
    let describe = |file: &pinfold_shell::FileUse| {
        let path = normalise(Path::new(&file.path));
        let path = path
            .strip_prefix(PROJECT)
            .unwrap_or(&path)
            .to_string_lossy()
            .replace([ANY, WORD, NUMBER], "…");
        let access = format!("{:?}", file.access).to_lowercase();
        format!(
            "{access} {}{}",
            if path.is_empty() { "." } else { &path },
            if file.reach.is_some() { "/..." } else { "" }
        )
    };
    run.files.iter().filter(|file| file.access != Access::Mention).map(describe).collect()
}
