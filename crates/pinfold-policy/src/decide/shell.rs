//! A shell command: its effects, and what restricts the files among them.

use std::path::Path;

use pinfold_shell::table::Nature;
use pinfold_shell::{ANY, Access, Effects, FileUse, Run, Start, is_unknown};

use super::paths::Use;
use super::{Judge, Weight};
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
    pub(super) fn shell(&mut self, line: &str, analyse: impl FnOnce(Start) -> Effects) {
        let mut effects = analyse(self.policy.start());
        if let Some(limit) = effects.limit {
            return self.invalid(format!("the command is past a limit: {limit}"));
        }
        self.cmdlets.append(&mut effects.cmdlets);
        self.restrict_cmdlets();
        self.restrict_commands(line, &effects.runs);
        let locations: Vec<Locations> =
            effects.runs.iter().map(|run| self.restrict_files(line, run)).collect();
        self.approve(line, &effects.runs, &locations);
        if self.is_confined {
            self.guard_moves(&effects.runs, &locations);
        }
        if self.is_auto() {
            self.stop_commands(&effects.runs, &locations);
        }
    }

    /// Asks before a file is moved from the project into the sandbox's temp folder for good.
    fn guard_moves(&mut self, runs: &[Run], locations: &[Locations]) {
        let is_private = |path: &Located| {
            !self.is_inside(&path.real)
                && self.policy.places.is_temporary(&path.real)
                && !self.policy.sandbox.writable.iter().any(|(kept, _)| path.real.starts_with(kept))
        };
        let uses = |(run, paths): (&Run, &Locations), access: Access, private: bool| {
            run.files.iter().zip(paths).any(|(file, path)| {
                file.access == access
                    && path.as_ref().is_some_and(|path| is_private(path) == private)
            })
        };
        let last_move = runs.iter().zip(locations).rfind(|run| {
            let comes_back = (uses(*run, Access::Move, true) || uses(*run, Access::Read, true))
                && uses(*run, Access::Write, false);
            comes_back || (uses(*run, Access::Move, false) && uses(*run, Access::Write, true))
        });
        if let Some((run, _)) = last_move.filter(|run| uses(*run, Access::Write, true)) {
            self.note(Weight::Asks, super::commands::subject(run), Cause::Discarded, None);
        }
    }

    fn restrict_files(&mut self, line: &str, run: &Run) -> Locations {
        let policy = self.policy;
        let is_opaque = run.nature == Nature::Unknown;
        let code = run.code.iter().map(|code| code.text.as_str()).filter(|code| !code.is_empty());
        for text in code.chain(is_opaque.then_some(line)) {
            self.doubt_paths(run, text);
            if let Some(fence) = policy.read_fence.as_ref().filter(|_| !self.is_confined) {
                self.note(
                    Weight::Asks,
                    super::commands::subject(run),
                    Cause::UnknownUnderFence,
                    Some(fence),
                );
            }
        }
        if self.is_confined {
            let program = run
                .words
                .first()
                .map(|program| program.text())
                .filter(|program| program.starts_with('/'));
            self.paths.extend(program.map(Into::into));
        }
        run.files.iter().map(|file| self.restrict_file(run, file)).collect()
    }

    fn restrict_file(&mut self, run: &Run, file: &FileUse) -> Option<Located> {
        if let Some(guess) = &file.guess {
            // The path is from the environment, so it may be a secret itself.
            self.restrict_known(run, file, guess, Some(&super::commands::subject(run)));
        }
        if file.path.contains(is_unknown) {
            self.restrict_unknown(run, file);
            return None;
        }
        Some(self.restrict_known(run, file, &file.path, None))
    }

    fn restrict_known(
        &mut self,
        run: &Run,
        file: &FileUse,
        text: &str,
        subject: Option<&str>,
    ) -> Located {
        let (places, files) = (&self.policy.places, &*self.policy.files);
        let is_on_entry = matches!(file.access, Access::Remove | Access::Move)
            && !text.ends_with('/')
            && !text.ends_with("/.");
        let mut path = if is_on_entry {
            places.locate_entry(files, Path::new(text))
        } else {
            places.locate(files, Path::new(text))
        };
        if self.is_confined && path.kind.is_some() && !file.access.changes() {
            self.paths.push(path.real.clone());
        }
        if file.access == Access::Mention && !is_plausible(text, &path, run) {
            return path;
        }
        // `ls *` and `wc -l *` pass over a denied folder without opening anything in it.
        let is_swept_up = file
            .pattern
            .as_deref()
            .and_then(|pattern| pattern.trim_end_matches('/').rsplit_once('/'))
            .is_some_and(|(_, name)| name == "*");
        let is_passed_over = file.access == Access::List
            || (file.access == Access::Read
                && (self.is_confined || (file.reach.is_none() && path.kind == Some(Kind::Folder))));
        if let Some(folder) = Path::new(text)
            .parent()
            .filter(|_| is_swept_up && is_passed_over && path.real == path.written)
        {
            let folder = places.locate(files, folder);
            if self.restrictions(file.access).all(|restriction| {
                restriction.weight == Weight::Denied
                    || restriction.rules.restricting(&path).is_none()
            }) {
                self.restrict_path(&Use {
                    access: file.access,
                    path: &folder,
                    subject: &describe(file, &folder.written),
                    by_shell: true,
                });
                return path;
            }
        }
        if file.access == Access::Write && path.kind.is_none() && run.reading.program == "mkdir" {
            path.kind = Some(Kind::Folder);
        }
        let subject = subject.map_or_else(|| describe(file, &path.written), str::to_owned);
        let used = Use { access: file.access, path: &path, subject: &subject, by_shell: true };
        self.restrict_path(&used);
        let unpacks = file.access == Access::Write
            && path.kind == Some(Kind::Folder)
            && run.reading.program != "mkdir";
        let may_change = unpacks || (file.access == Access::Mention && run.reading.rows.is_empty());
        if may_change
            && !self.is_confined
            && self.is_settings(&path, Access::Remove)
            && (unpacks || path.kind == Some(Kind::File))
        {
            self.note(Weight::Asks, &subject, Cause::Settings, None);
        }
        if file.access == Access::Remove && self.is_critical(file, &path) {
            self.note(Weight::Asks, super::commands::subject(run), Cause::Critical, None);
        }
        if let Some(reach) = file.reach.as_ref().filter(|_| path.kind == Some(Kind::Folder)) {
            self.restrict_tree(run, &used, reach);
        }
        path
    }

    /// A path with an unknown part: what is known of it may still name something restricted.
    fn restrict_unknown(&mut self, run: &Run, file: &FileUse) {
        let (policy, places) = (self.policy, &self.policy.places);
        let subject = super::commands::subject(run);
        if file.access == Access::Remove && super::critical::may_be_critical(file) {
            self.note(Weight::Asks, &subject, Cause::Critical, None);
        }
        let (start, _) = file.path.split_once(is_unknown).unwrap_or_default();
        let (_, end) = file.path.rsplit_once(is_unknown).unwrap_or_default();
        let folder = start
            .rsplit_once('/')
            .map(|(folder, _)| places.locate(&*policy.files, Path::new(&format!("{folder}/"))));
        let covering = |path: &Located| {
            self.restrictions(file.access)
                .find_map(|restriction| Some((restriction.rules.restricting(path)?, restriction)))
        };
        if let Some((rule, restriction)) = folder.as_ref().and_then(covering) {
            return self.note(restriction.weight, subject, restriction.cause, Some(rule));
        }
        let end = end.trim_start_matches('/');
        let ends = [&places.directory, &places.home]
            .map(|base| base.join(end))
            .into_iter()
            .filter(|_| !end.is_empty());
        let filled = ["", "x"]
            .map(|filler| file.path.replace(is_unknown, filler).into())
            .into_iter()
            .filter(|_| !start.is_empty());
        for path in ends.chain(filled) {
            self.doubt_path(&subject, &places.locate(&*policy.files, &path), file.access);
        }

        let fence = if file.access.changes() { &policy.write_fence } else { &policy.read_fence };
        // An unknown word below a known folder could only leave it by holding `..`.
        let stays_inside = folder.is_some_and(|folder| {
            let is_fenced = |inside: &std::path::PathBuf| folder.real.starts_with(inside);
            (policy.directories.fenced.iter().any(is_fenced) || places.is_temporary(&folder.real))
                && !file.path.contains(ANY)
        });
        if let Some(fence) = fence
            .as_ref()
            .filter(|_| !self.is_confined && !stays_inside && file.access != Access::Mention)
        {
            self.note(Weight::Asks, subject, Cause::UnknownUnderFence, Some(fence));
        }
    }

    /// Asks if text that can't be analysed names a restricted file.
    pub(super) fn doubt_paths(&mut self, run: &Run, text: &str) {
        let (places, files) = (&self.policy.places, &*self.policy.files);
        let directory = run.directory.as_deref().unwrap_or(&places.directory);
        let subject = super::commands::subject(run);
        let mut tokens: Vec<&str> = super::commands::tokens(text)
            .filter(|token| token.contains(['/', '.']) && token.len() > 2)
            .collect();
        tokens.sort_unstable();
        tokens.dedup();
        for token in tokens {
            // Code often joins the home folder to the rest of a path.
            let in_home =
                places.home.join(token.trim_start_matches("$HOME").trim_start_matches(['~', '/']));
            for path in
                [directory.join(token)].into_iter().chain(token.contains('/').then_some(in_home))
            {
                let path = places.locate(files, &path);
                if path.kind.is_some() || self.is_settings(&path, Access::Write) {
                    self.doubt_path(&subject, &path, Access::Move);
                }
            }
        }
    }

    fn doubt_path(&mut self, subject: &str, path: &Located, access: Access) {
        // Confined, the kernel keeps a denied file safe whatever the command turns out to do.
        let is_open = |weight: Weight| !self.is_confined || weight != Weight::Denied;
        let mut restrictions =
            self.restrictions(access).filter(|restriction| is_open(restriction.weight));
        if let Some(rule) = restrictions.find_map(|restriction| restriction.rules.restricting(path))
        {
            self.note(Weight::Asks, subject, Cause::Doubt, Some(rule));
        } else if access.changes()
            && !self.is_confined
            && (self.is_settings(path, Access::Write)
                || path.real.starts_with(&self.policy.places.state))
        {
            self.note(Weight::Asks, subject, Cause::Settings, None);
        }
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
