//! What restricts the files that a shell command is known to use.

use std::path::Path;

use pinfold_shell::{Access, FileUse, Run, is_unknown};

use super::commands::subject;
use super::paths::Use;
use super::{Judge, Weight};
use crate::files::ShellView;
use crate::places::Located;
use crate::{Cause, Kind};

/// A run's files, each with where it is if that is known.
pub(super) type Locations = Vec<Option<Located>>;

/// Such as `read /etc/hosts`.
pub(super) fn describe(file: &FileUse, path: &Path) -> String {
    let verb = match file.access {
        Access::Mention => "use",
        Access::Enter => "enter",
        Access::List => "list",
        Access::Read => "read",
        Access::Write => "write",
        Access::Move => "move",
        Access::Remove => "remove",
    };
    format!("{verb} {}", path.display())
}

impl Judge<'_> {
    pub(super) fn restrict_files(&mut self, line: &str, run: &Run) -> Locations {
        self.doubt_files(line, run);
        if self.is_confined {
            let program = run.words.first().map(|program| program.text());
            self.needs
                .paths
                .extend(program.filter(|program| program.starts_with('/')).map(Into::into));
        }
        let locate = |file| (!self.is_late()).then(|| self.restrict_file(line, run, file))?;
        run.files.iter().map(locate).collect()
    }

    fn restrict_file(&mut self, line: &str, run: &Run, file: &FileUse) -> Option<Located> {
        let text = file.pattern.as_deref().unwrap_or(&file.path);
        let is_followed_later =
            file.access == Access::Enter || file.pattern.is_some() || text.contains("/task/");
        if is_followed_later
            && text
                .split_once("/proc/")
                .is_some_and(|(_, rest)| rest.contains("/cwd") || rest.contains("/root"))
        {
            let note = Some("where a process's links lead isn't known yet");
            self.note(Weight::Asks, subject(run), Cause::Unapproved { note, rule: None }, None);
        }
        if let Some(guess) = &file.guess {
            // The path is from the environment, so it may be a secret itself.
            self.restrict_known(run, file, guess, Some(&subject(run)));
        }
        if file.path.contains(is_unknown) {
            self.restrict_unknown(line, run, file);
            return None;
        }
        Some(self.restrict_known(run, file, &file.path, None))
    }

    fn locate(&self, run: &Run, access: Access, text: &str) -> Located {
        let places = &self.policy.places;
        let files = &ShellView { files: &*self.policy.files, directory: run.directory.as_deref() };
        let is_on_entry = matches!(access, Access::Remove | Access::Move)
            && !text.ends_with('/')
            && !text.ends_with("/.");
        if is_on_entry {
            places.locate_entry(files, Path::new(text))
        } else {
            places.locate(files, Path::new(text))
        }
    }

    fn restrict_known(
        &mut self,
        run: &Run,
        file: &FileUse,
        text: &str,
        shown: Option<&str>,
    ) -> Located {
        let mut path = self.locate(run, file.access, text);
        if self.is_confined && path.kind.is_some() && !file.access.changes() {
            self.needs.paths.push(path.real.clone());
        }
        if file.access == Access::Mention && !is_plausible(text, &path, run) {
            return path;
        }
        if let Some(folder) = Path::new(text).parent().filter(|_| self.is_passed_over(file, &path))
        {
            let folder = self.policy.places.locate(&*self.policy.files, folder);
            let subject = &describe(file, &folder.written);
            self.restrict_path(&Use {
                access: file.access,
                path: &folder,
                subject,
                by_shell: true,
            });
            return path;
        }
        let makes_folders = run.reading.has(pinfold_shell::table::Trait::MakesFolders);
        if file.access == Access::Write && path.kind.is_none() && makes_folders {
            path.kind = Some(Kind::Folder);
        }
        let shown = shown.map_or_else(|| describe(file, &path.written), str::to_owned);
        let used = Use { access: file.access, path: &path, subject: &shown, by_shell: true };
        self.restrict_path(&used);
        let may_change = match (file.access, path.kind) {
            (Access::Write, Some(Kind::Folder)) => !makes_folders,
            (Access::Mention, Some(Kind::File)) => run.reading.rows.is_empty(),
            _ => false,
        };
        if may_change && !self.is_confined && self.is_settings(&path, Access::Remove) {
            self.note(Weight::Asks, &shown, Cause::Settings, None);
        }
        if file.access == Access::Remove && self.is_critical(file, &path) {
            self.note(Weight::Asks, subject(run), Cause::Critical, None);
        }
        if let Some(reach) = &file.reach {
            self.restrict_tree(run, &used, reach);
        }
        path
    }

    /// `ls *` and `wc -l *` pass over a denied folder without opening anything in it.
    fn is_passed_over(&self, file: &FileUse, path: &Located) -> bool {
        let pattern = file.pattern.as_deref().map(|pattern| pattern.trim_end_matches('/'));
        let opens_nothing = match file.access {
            Access::Read => {
                self.is_confined || (file.reach.is_none() && path.kind == Some(Kind::Folder))
            }
            access => access == Access::List,
        };
        pattern.is_some_and(|pattern| pattern.ends_with("/*"))
            && opens_nothing
            && path.real == path.written
            && self.restrictions(file.access).all(|restriction| {
                restriction.weight == Weight::Denied
                    || restriction.rules.restricting(path).is_none()
            })
    }
}

/// Whether an argument of an unknown kind is likely the file that it could name. A bare word that
/// happens to be a folder's name, as in `vault secrets list`, isn't.
fn is_plausible(text: &str, path: &Located, run: &Run) -> bool {
    let is_bare_word = || {
        Path::new(text).parent() == run.directory.as_deref()
            && run
                .words
                .iter()
                .any(|word| Path::new(text).file_name() == Some(word.text().as_ref()))
    };
    match path.kind {
        Some(Kind::Folder) => !is_bare_word(),
        kind => kind.is_some(),
    }
}
