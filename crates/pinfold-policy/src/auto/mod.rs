//! Auto mode: routine work runs, and what is hard to undo or reaches beyond the project is stopped.
//!
//! It is offline and repeatable. The program table holds each program's own risky uses; this module
//! finds the risks that show only in how commands, files and hosts come together.

mod flows;
mod git;
mod risk;
mod sensitive;
mod tools;

use std::path::Path;

use pinfold_shell::table::{Nature, Risk, Role, Trait};
use pinfold_shell::{Access, FileUse, Run, is_rehearsal, name_parts, names_production, stop_among};

pub(crate) use git::GitStart;
pub(crate) use risk::{harm, safer_way};
pub(crate) use sensitive::{host_in, is_loopback};
pub(crate) use tools::{risk_of_tool, risk_of_url};

use crate::places::Located;
use crate::{Kind, Policy};

/// Writing here changes the machine for everyone.
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
    "/var/lib",
    "/var/spool",
];
/// What is below these in the home folder runs by itself later.
const START_UP: &[&str] = &[".config/autostart", ".config/systemd", "Library/LaunchAgents"];
const DEPLOYING: &[&str] =
    &["deploy", "promote", "publish", "release", "rollback", "rollout", "ship"];
const MIGRATING: &[&str] = &["migrate", "migration", "migrations", "seed"];
const WIPING: &[&str] = &["destroy", "drop", "nuke", "purge", "reset", "teardown", "wipe"];
const CHANGING: &str = "add apply ci clean close comment create delete edit fix fmt format generate init install \
    merge push remove restart rm scale set stop sync uninstall up update upgrade write";
/// With one of these in its name, a task only looks or prepares.
const LOOKING: &[&str] = &[
    "assemble", "build", "bundle", "check", "compile", "diff", "dry", "lint", "list", "plan",
    "preview", "spec", "status", "test", "validate",
];

/// Why a run is stopped.
pub(crate) struct Stopped {
    pub risk: Risk,
    pub safer: Option<&'static str>,
}

impl From<Risk> for Stopped {
    fn from(risk: Risk) -> Self {
        Self { risk, safer: None }
    }
}

/// A shell call, as auto mode sees it.
pub(crate) struct Line<'a> {
    pub policy: &'a Policy,
    pub runs: &'a [Run],
}

impl Line<'_> {
    /// Why the run at `index` is stopped, if it is. `paths` says where each of its files is.
    pub fn stop(&self, index: usize, paths: &[Option<Located>]) -> Option<Stopped> {
        let run = self.runs.get(index)?;
        let listed = stop_among(self.runs, index, |stop| match stop.risk {
            Risk::ChangesSystem => !self.is_in_container(index),
            Risk::PrintsCredential => self.is_shown(index),
            Risk::Amend => !self.amends_own_commit(index),
            _ => true,
        });
        if let Some(stop) = listed {
            return Some(Stopped { risk: stop.risk, safer: stop.safer.as_deref() });
        }
        let of_files = || {
            run.files
                .iter()
                .zip(paths)
                .find_map(|(file, path)| self.risk_to_file(file, path.as_ref()))
        };
        let risk = self.risk_of_flow(index).or_else(|| {
            self.risk_of_push(run)
                .or_else(|| self.risk_of_task(index))
                .or_else(of_files)
                .or_else(|| self.removes_remote_folder(index, run).then_some(Risk::DestroysFiles))
                .filter(|_| !is_rehearsal(run))
        });
        risk.map(Stopped::from)
    }

    fn removes_remote_folder(&self, index: usize, run: &Run) -> bool {
        let is_lasting = |(role, path): (Role, &pinfold_shell::Arg)| {
            role == Role::Remove
                && path.text().starts_with(['/', '~'])
                && !crate::places::is_in_temp_folder(Path::new(path.text()))
        };
        run.remote
            && run.reading.has(Trait::Recursive)
            && run.reading.roles(&run.words).any(is_lasting)
            && !self.is_in_container(index)
    }

    /// Whether it changes something by its own account, which plan mode leaves for later.
    pub fn makes_change(run: &Run) -> bool {
        let operands = run
            .reading
            .operands
            .iter()
            .take(2)
            .filter_map(|operand| run.words.get(operand.position));
        let words = run.reading.subcommands.iter().copied().chain(operands.map(|word| word.text()));
        let mut parts = words
            .chain(run.reading.options.iter().map(|option| option.name.as_ref()))
            .flat_map(name_parts);
        let is_git_change =
            run.reading.has(Trait::Repository) && run.reading.subcommands != ["fetch"];
        run.nature == Nature::Edit
            || run.files.iter().any(|file| file.access.changes())
            || (run.nature == Nature::Other
                && !is_rehearsal(run)
                && !run.reading.has_option("--check")
                && (is_git_change
                    || parts.any(|part| {
                        CHANGING
                            .split_whitespace()
                            .chain(DEPLOYING.iter().chain(MIGRATING).chain(WIPING).copied())
                            .any(|verb| verb == part)
                    })))
    }

    /// Whether it runs elsewhere, but nothing that starts it reaches another machine.
    fn is_in_container(&self, index: usize) -> bool {
        let own = self.runs.get(index).filter(|run| run.remote);
        let mut ancestors = std::iter::successors(own, |run| self.runs.get(run.parent?)).skip(1);
        own.is_some()
            && ancestors.all(|run| run.connects.is_empty() && !run.reading.has(Trait::Networked))
    }

    /// Whether the table says too little about the run for "routine" to be more than a default.
    pub fn is_unjudged(run: &Run) -> bool {
        let runs_file = run
            .reading
            .roles(&run.words)
            .any(|(role, _)| matches!(role, Role::ScriptFile | Role::CodeFile));
        run.nature == Nature::Unknown
            || (!run.words.is_empty() && run.reading.rows.is_empty())
            || !run.code.is_empty()
            || runs_file
            || run.reading.has(Trait::RunsTasks)
    }

    /// What a script or a task says of itself by its name, as `make deploy-prod` does.
    fn risk_of_task(&self, index: usize) -> Option<Risk> {
        let run = self.runs.get(index).filter(|run| {
            run.nature >= Nature::Other
                && !(run.reading.program.ends_with("sh") && run.reading.has_option("-n"))
        })?;
        let is_own_program = run.reading.rows.is_empty();
        let mut after_script = false;
        let names = run.reading.roles(&run.words).filter_map(|(role, arg)| {
            let is_script = matches!(role, Role::ScriptFile | Role::CodeFile);
            let is_verb = (is_own_program || after_script) && !arg.text().contains(['/', '.', ' ']);
            after_script |= is_script;
            (is_script
                || is_verb
                || (run.reading.has(Trait::RunsTasks)
                    && role != Role::Command
                    && !arg.text().contains(' ')))
            .then(|| arg.text().rsplit('/').next())?
        });
        let program = Some(run.reading.program.as_ref()).filter(|_| is_own_program);
        let parts: Vec<String> = program.into_iter().chain(names).flat_map(name_parts).collect();
        let has = |words: &[&str]| parts.iter().any(|part| words.contains(&part.as_str()));
        let kinds =
            [(WIPING, Risk::DataLoss), (MIGRATING, Risk::Migration), (DEPLOYING, Risk::Deploy)];
        let (_, risk) = kinds.into_iter().find(|(words, _)| has(words))?;
        (!has(LOOKING) && names_production(self.runs, index)).then_some(risk)
    }

    fn risk_to_file(&self, file: &FileUse, path: Option<&Located>) -> Option<Risk> {
        let Some(path) = path else {
            // What a variable holds can't be seen, unless a known folder bounds it.
            let is_unbounded = file.path.starts_with(pinfold_shell::ANY)
                && !file.path.rsplit('/').next().is_some_and(|name| {
                    name.contains(char::is_alphanumeric) && !name.contains('*')
                });
            let start =
                Path::new(file.path.split(pinfold_shell::is_unknown).next().unwrap_or_default());
            let is_outside = start.is_absolute() && !self.policy.is_trusted_place(start);
            return (file.access == Access::Remove
                && file.reach.is_some()
                && (is_unbounded || is_outside))
                .then_some(Risk::DestroysFiles);
        };
        let is_swept = file
            .pattern
            .as_deref()
            .is_some_and(|pattern| self.is_shared_temp(Path::new(pattern).parent()))
            || (file.reach.is_some() && self.is_shared_temp(Some(&path.real)));
        if file.access == Access::Remove && is_swept {
            return Some(Risk::DestroysFiles);
        }
        let makes_it = |made: &FileUse| made.access == Access::Write && made.path == file.path;
        let is_own = file.access != Access::Write
            && path.kind.is_none()
            && self.runs.iter().flat_map(|run| &run.files).any(makes_it);
        self.policy.risk_of_change(file.access, path).filter(|_| !is_own)
    }

    /// Other programs keep files at the top of a temp folder, so a wildcard there can take theirs.
    fn is_shared_temp(&self, folder: Option<&Path>) -> bool {
        let places = &self.policy.places;
        folder.is_some_and(|folder| {
            places.is_temporary(folder)
                && folder.parent().is_some_and(|above| !places.is_temporary(above))
        })
    }
}

impl Policy {
    fn is_trusted_place(&self, path: &Path) -> bool {
        self.directories.hold(path) || self.places.is_temporary(path)
    }

    /// What is at stake in a change to a file.
    pub(crate) fn risk_of_change(&self, access: Access, path: &Located) -> Option<Risk> {
        let real = &path.real;
        let is_start_up =
            START_UP.iter().any(|folder| real.starts_with(self.places.home.join(folder)));
        if !access.changes() || self.is_trusted_place(real) {
            None
        } else if access == Access::Write
            && (is_start_up || SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder)))
        {
            Some(Risk::ChangesSystem)
        } else {
            (access != Access::Write || path.kind == Some(Kind::File))
                .then_some(Risk::DestroysFiles)
        }
    }
}
