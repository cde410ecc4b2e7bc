//! What approves each command of a shell call. If each would be approved alone, so is the call.

use std::path::Path;

use pinfold_shell::table::{Nature, Role, Trait};
use pinfold_shell::{Access, Arg, Run, is_safe_to_pass};

use super::commands::subject;
use super::own_files::Ownership;
use super::paths::{Use, is_network};
use super::shell_files::{Locations, describe};
use super::{Judge, Weight};
use crate::repository::{Repository, configuring_folder};
use crate::rules::{CommandPattern, Rule};
use crate::{Cause, Mode, trust};

/// What the commands that a run starts still need.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inner {
    Approval,
    /// A rule covers a wrapper, but a file command in it still has to stay in the working directories.
    Scope,
    Nothing,
}

impl<'a> Judge<'a> {
    pub(super) fn approve(&mut self, line: &str, runs: &[Run], locations: &[Locations]) {
        let (line, policy) = (line.trim(), self.policy);
        if let Some(rule) = self.tool_rule(&policy.allow).filter(|_| !self.is_auto()) {
            return self.note(Weight::Approved, line, Cause::AllowRule, Some(rule));
        }
        let line_rule = self.line_rule(line, runs);
        let mut inner = Vec::with_capacity(runs.len());
        for (run, paths) in runs.iter().zip(locations) {
            if self.is_late() {
                return;
            }
            let needs =
                run.parent.and_then(|parent| inner.get(parent).copied()).unwrap_or(Inner::Approval);
            inner.push(match needs {
                Inner::Approval if !run.covers_inner => self.approve_run(run, paths, line_rule),
                Inner::Scope => {
                    self.check_scope_under_rule(run, paths);
                    if is_plain_wrapper(run) { Inner::Scope } else { Inner::Nothing }
                }
                _ => Inner::Nothing,
            });
        }
    }

    fn approve_run(&mut self, run: &Run, paths: &Locations, line_rule: Option<&'a Rule>) -> Inner {
        let is_redirection = run.files.iter().any(|file| file.redirect);
        if is_redirection {
            self.check_scope(run, paths, line_rule.is_none(), true);
        }
        let has_safe_variables = run.words.is_empty() || unsafe_assignments(run).is_empty();
        let in_other_repository = run.reading.has(Trait::Repository)
            && self.is_other_repository(run.directory.as_deref());
        let cause = match run.nature {
            _ if !has_safe_variables || in_other_repository => None,
            Nature::ReadOnly => Some(Cause::ReadOnly),
            Nature::Edit if self.mode >= Mode::AcceptEdits => Some(Cause::Mode(self.mode)),
            _ => None,
        };
        let has_inner_only = run.nature == Nature::Wrapper && has_safe_variables;
        if let Some(cause) = cause.filter(|_| !run.needs_exact_rule || self.run_rule(run).is_none())
        {
            let is_in_scope = is_redirection || self.is_in_scope(run, paths);
            // Options such as `git -C` may lead outside under a rule, but not without one.
            if is_in_scope || self.run_rule(run).or(line_rule).is_none() {
                if !is_redirection {
                    self.check_scope(run, paths, false, true);
                }
                if is_in_scope && !run.words.is_empty() {
                    self.note(Weight::Approved, subject(run), cause, None);
                }
                return if line_rule.is_some() { Inner::Nothing } else { Inner::Approval };
            }
        }

        let Some(rule) = self.run_rule(run).or(line_rule) else {
            if has_inner_only {
                return Inner::Approval;
            }
            let note = match () {
                () if in_other_repository => {
                    Some("git would use another repository's configuration")
                }
                () if !has_safe_variables => {
                    Some("it sets a variable that can change what the program does")
                }
                () => run.note,
            };
            let rule = (!run.words.is_empty() && run.nature != Nature::Unknown)
                .then(|| format!("Bash({})", run.written()))
                .filter(|rule| !rule.contains(['*', '\n']) && rule.len() < 200);
            self.unapproved(subject(run), note, rule);
            return Inner::Nothing;
        };
        let has_moved = run.reading.has(Trait::Repository)
            && self.is_other_repository(run.shell_directory.as_deref());
        if has_moved
            && !run
                .shell_directory
                .as_deref()
                .is_some_and(|folder| self.is_in_trusted_repository(folder))
        {
            self.unapproved(
                subject(run),
                Some("git would use the configuration of a repository that isn't trusted"),
                None,
            );
        } else if !is_redirection {
            self.note(Weight::Approved, subject(run), Cause::AllowRule, Some(rule));
        }
        self.check_scope_under_rule(run, paths);
        if is_plain_wrapper(run) { Inner::Scope } else { Inner::Nothing }
    }

    /// The rule that names the whole line, or each command of a chain in turn.
    fn line_rule(&self, line: &str, runs: &[Run]) -> Option<&'a Rule> {
        let commands = || {
            runs.iter().filter(|run| {
                run.parent.is_none()
                    && (!run.words.is_empty()
                        || run.nature != Nature::ReadOnly
                        || !run.files.is_empty())
            })
        };
        let names_chain = |pieces: Vec<CommandPattern>| {
            pieces.len() == commands().count()
                && pieces
                    .iter()
                    .zip(commands())
                    .all(|(piece, run)| grants(piece, run, &letters(run)))
        };
        let is_chain = line.contains("&&");
        let names_line = |pattern: &CommandPattern| {
            (pattern.text() == line && pattern.is_exact())
                || (is_chain && pattern.chain().is_some_and(names_chain))
        };
        let mut rules = self.policy.allow.commands.iter().filter(|_| self.tool != "PowerShell");
        rules.find(|(pattern, _)| names_line(pattern)).map(|(_, rule)| rule)
    }

    fn run_rule(&self, run: &Run) -> Option<&'a Rule> {
        if self.is_auto() {
            self.narrow_rule(run)
        } else {
            self.granting(run).next().map(|(_, rule)| rule)
        }
    }

    /// The allow rule for a run, leaving out one whose wildcard stands for any code: auto mode drops those.
    pub(super) fn narrow_rule(&self, run: &Run) -> Option<&'a Rule> {
        let is_code = |role| {
            matches!(
                role,
                Role::Code | Role::CodeFile | Role::Script | Role::ScriptFile | Role::Command
            )
        };
        let runs_code = run.reading.has(Trait::RunsTasks)
            || run.reading.roles(&run.words).any(|(role, _)| is_code(role));
        // `Bash(npm run build *)` and `Bash(python tool.py *)` name the code that they allow.
        let first_operand =
            run.reading.operands.first().map_or(usize::MAX, |operand| operand.position);
        let names_code = |pattern: &CommandPattern| {
            pattern.text().split(' ').take_while(|word| !word.contains('*')).count() > first_operand
        };
        self.granting(run)
            .find(|(pattern, _)| !runs_code || pattern.is_exact() || names_code(pattern))
            .map(|(_, rule)| rule)
    }

    pub(super) fn granting(&self, run: &Run) -> impl Iterator<Item = &'a (CommandPattern, Rule)> {
        let allow = &self.policy.allow;
        let (rules, commands) = match self.tool {
            "PowerShell" => (&allow.powershell, self.powershell_letters(run)),
            _ if allow.commands.is_empty() => (&allow.commands, Vec::new()),
            _ => (&allow.commands, vec![letters(run)]),
        };
        rules.iter().filter(move |(pattern, _)| {
            commands.iter().all(|letters| grants(pattern, run, letters))
        })
    }

    fn check_scope_under_rule(&mut self, run: &Run, paths: &Locations) {
        if run.reading.is_file_command() {
            self.check_scope(run, paths, false, false);
        }
    }

    /// Notes each file that lies where the run may not go. A redirection's target needs an edit's approval.
    fn check_scope(
        &mut self,
        run: &Run,
        paths: &Locations,
        needs_edit_approval: bool,
        counts_mentions: bool,
    ) {
        for (file, path) in run
            .files
            .iter()
            .zip(paths)
            .filter(|(file, _)| counts_mentions || file.access != Access::Mention)
        {
            let Some(path) = path else {
                if file.access != Access::Mention {
                    self.unapproved(subject(run), Some("a path in it isn't known yet"), None);
                }
                continue;
            };
            let needs_rule =
                needs_edit_approval && file.access.changes() && self.mode < Mode::AcceptEdits;
            if self.may_use(file.access, path, needs_rule) {
                if file.redirect && file.access.changes() {
                    let rule = self.path_grant(path, file.access, false);
                    self.note(
                        Weight::Approved,
                        describe(file, &path.written),
                        rule.map_or(Cause::Mode(self.mode), |_| Cause::AllowRule),
                        rule,
                    );
                }
            } else {
                self.unapproved_path(&Use {
                    access: file.access,
                    path,
                    subject: &describe(file, &path.written),
                    by_shell: true,
                });
            }
        }
    }

    fn is_in_scope(&self, run: &Run, paths: &Locations) -> bool {
        run.files.iter().zip(paths).all(|(file, path)| {
            path.as_ref().map_or(file.access == Access::Mention, |path| {
                self.may_use(file.access, path, false)
            })
        })
    }

    fn may_use(&self, access: Access, path: &crate::places::Located, needs_rule: bool) -> bool {
        !is_network(&path.written)
            && ((!needs_rule && self.is_inside(&path.real))
                || self.path_grant(path, access, false).is_some()
                || self.ownership(path, access) == Ownership::Own)
    }

    pub(super) fn is_other_repository(&self, folder: Option<&Path>) -> bool {
        let (files, places) = (&*self.policy.files, &self.policy.places);
        folder.is_none_or(|folder| {
            folder != places.directory
                && configuring_folder(files, &places.real(files, folder).0)
                    != configuring_folder(files, &places.directory)
        })
    }

    fn is_in_trusted_repository(&self, folder: &Path) -> bool {
        let (files, places) = (&*self.policy.files, &self.policy.places);
        let (real, _) = places.real(files, folder);
        Repository::around(files, &real).is_some_and(|repository| {
            configuring_folder(files, &real) == Some(&repository.root)
                && trust::covers(files, places, &repository.main_root)
        })
    }
}

/// A wrapper such as `timeout`, which Claude Code sees through, as against a shell.
fn is_plain_wrapper(run: &Run) -> bool {
    run.nature == Nature::Wrapper
        && run.reading.operands.iter().any(|operand| operand.role == Role::Command)
}

/// The assignments from the first one that an allow rule doesn't match past.
fn unsafe_assignments(run: &Run) -> &[Arg] {
    let is_safe =
        |assignment: &&Arg| assignment.text().split('=').next().is_some_and(is_safe_to_pass);
    run.assignments.get(run.assignments.iter().take_while(is_safe).count()..).unwrap_or_default()
}

/// The texts that a grant is matched against: as written, past safe variables, and without needless quotes.
pub(super) fn letters(run: &Run) -> Vec<String> {
    let mut letters = vec![run.written()];
    let words = || unsafe_assignments(run).iter().chain(&run.words);
    if !run.assignments.is_empty()
        || words().any(|word| word.written.as_deref() != Some(word.text()))
    {
        letters
            .push(words().filter_map(|word| word.written.as_deref()).collect::<Vec<_>>().join(" "));
        // A word that was expanded, as `~/x` is, stays as it is written: a grant is by the letter.
        let plain = |word: &'_ Arg| match word.written.as_deref() {
            Some(written) if written.starts_with('~') || word.pattern.is_some() => {
                written.to_owned()
            }
            _ => pinfold_shell::quote(word.text()).into_owned(),
        };
        letters.push(
            words()
                .filter(|word| word.written.is_some() || word.pattern.is_none())
                .map(plain)
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    letters
}

pub(super) fn grants(pattern: &CommandPattern, run: &Run, letters: &[String]) -> bool {
    let Some(program) = run.words.first() else {
        return pattern.is_exact() && letters.iter().any(|text| pattern.matches_text(text));
    };
    let matches = letters.iter().any(|text| pattern.matches_text(text))
        || (unsafe_assignments(run).is_empty() && pattern.has_words(&run.words));
    // A wildcard must not stand for the way out of a folder, for an unknown program, or for a variable.
    let is_plain = || {
        let leaves_folder =
            program.text().split('/').any(|name| name == "..") && !pattern.text().contains("..");
        let hides_assignment = !unsafe_assignments(run).is_empty()
            && !pattern.text().split(' ').next().is_some_and(|first| first.contains('='));
        !run.needs_exact_rule
            && !leaves_folder
            && !hides_assignment
            && (program.value.known().is_some() || pattern.text().starts_with(['$', '"']))
    };
    matches && (pattern.is_exact() || is_plain())
}
