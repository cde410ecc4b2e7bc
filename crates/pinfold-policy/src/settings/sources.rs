//! Which files hold settings, and what their paths are relative to.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Scope;
use crate::{Files, LoadError, Options, Places};

const LARGEST_SETTINGS: usize = 8 << 20;

/// One settings file, or the text given to `--settings`.
pub(crate) struct Source {
    pub scope: Scope,
    pub name: Arc<str>,
    pub path: Option<PathBuf>,
    /// The text, or why it can't be read. A file that doesn't exist is empty.
    pub text: Result<String, String>,
    /// What `/x` in a rule, and a relative sandbox path, start from.
    pub anchor: PathBuf,
    /// Claude Code doesn't load this file, so it grants nothing.
    pub only_restricts: bool,
}

impl Source {
    fn file(files: &dyn Files, scope: Scope, path: PathBuf, anchor: &Path) -> Self {
        let text = match files.read(&path) {
            Ok(text) if text.len() > LARGEST_SETTINGS => Err("it is larger than 8 MiB".to_owned()),
            Ok(text) => Ok(text),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                match files.kind(&path) {
                    Some(_) => Err("it is a link to a file that doesn't exist".to_owned()),
                    None => Ok(String::new()),
                }
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err("it isn't saved as UTF-8".to_owned())
            }
            Err(error) => Err(error.to_string()),
        };
        let name = path.to_string_lossy().into();
        Self {
            scope,
            name,
            path: Some(path),
            text,
            anchor: anchor.to_owned(),
            only_restricts: false,
        }
    }
}

/// Every source, from the lowest precedence to the highest.
pub(crate) fn find_sources(
    files: &dyn Files,
    places: &Places,
    options: &Options,
) -> Result<Vec<Source>, LoadError> {
    let here = places.directory.as_path();
    let is_wanted = |scope| options.sources.as_ref().is_none_or(|wanted| wanted.contains(&scope));
    // A home folder kept in git doesn't make everything below it one project.
    let repository =
        places.repository.as_ref().filter(|repository| repository.main_root != places.home);
    let user_file = places.config.join("settings.json");

    let mut sources = Vec::new();
    if is_wanted(Scope::User) {
        sources.push(Source::file(files, Scope::User, user_file.clone(), &places.config));
    }
    if is_wanted(Scope::Project) {
        if let Some(root) =
            repository.map(|repository| &repository.root).filter(|root| *root != here)
        {
            let source =
                Source::file(files, Scope::Project, root.join(".claude/settings.json"), root);
            sources.push(Source { only_restricts: true, ..source });
        }
        let project_file = Some(here.join(".claude/settings.json"))
            .filter(|file| *file != user_file || !is_wanted(Scope::User));
        sources.extend(project_file.map(|file| Source::file(files, Scope::Project, file, here)));
    }
    if is_wanted(Scope::Local) {
        let root = repository
            .map(|repository| repository.main_root.as_path())
            .filter(|root| *root != here);
        for folder in [here].into_iter().chain(root) {
            sources.push(Source::file(
                files,
                Scope::Local,
                folder.join(".claude/settings.local.json"),
                here,
            ));
        }
    }
    if let Some(given) = &options.settings {
        sources.push(from_command_line(files, places, given)?);
    }
    sources.extend(managed(files, places));
    Ok(sources)
}

fn from_command_line(files: &dyn Files, places: &Places, given: &str) -> Result<Source, LoadError> {
    if given.trim_start().starts_with('{') {
        let (name, text, anchor) =
            ("--settings".into(), Ok(given.to_owned()), places.directory.clone());
        return Ok(Source {
            scope: Scope::CommandLine,
            name,
            path: None,
            text,
            anchor,
            only_restricts: false,
        });
    }
    let path = pinfold_shell::normalise(&places.absolute(given));
    if files.kind(&path).is_none() {
        return Err(LoadError::NoSettingsFile(path));
    }
    let anchor = places.real(files, path.parent().unwrap_or(&path)).0;
    Ok(Source::file(files, Scope::CommandLine, path, &anchor))
}

fn managed(files: &dyn Files, places: &Places) -> Vec<Source> {
    let file = |path| Source::file(files, Scope::Managed, path, &places.directory);
    let folder = places.managed.join("managed-settings.d");
    let mut sources = vec![file(places.managed.join("managed-settings.json"))];
    match files.list(&folder) {
        Ok(entries) => {
            let is_drop_in = |name: &str| name.ends_with(".json") && !name.starts_with('.');
            let mut names: Vec<_> = entries
                .into_iter()
                .map(|(name, _)| name)
                .filter(|name| is_drop_in(&name.to_string_lossy()))
                .collect();
            names.sort_unstable();
            sources.extend(names.into_iter().map(|name| file(folder.join(name))));
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
        Err(error) => sources.push(Source { text: Err(error.to_string()), ..file(folder) }),
    }
    sources
}
