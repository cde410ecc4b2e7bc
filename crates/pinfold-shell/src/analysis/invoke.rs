//! Turns a command's expanded words into a run, by the program table.

use std::rc::Rc;

use super::Analyser;
use super::builtins::Builtin;
use super::world::{Status, World};
use crate::embedded::{awk, find, jq, sed};
use crate::table::{Nature, Role, Style, Trait};
use crate::{Access, Arg, Reading, Run, is_unknown};

/// A program in one of these is the system's own, which the table describes.
pub(super) const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/sbin", "/usr/sbin"];

/// A command that is about to run.
#[derive(Default)]
pub(super) struct Call {
    pub assignments: Vec<Arg>,
    pub words: Vec<Arg>,
    pub source: Option<Rc<str>>,
    /// The shell runs it, so it may be a function or a builtin.
    pub by_shell: bool,
}

impl Analyser<'_> {
    pub(super) fn invoke(&mut self, call: Call, world: World) -> Vec<World> {
        let name = call.words.first().map_or("", Arg::text);
        let function =
            world.functions.iter().find(|function| call.by_shell && function.name == name).cloned();
        let Some(function) = function else { return self.invoke_program(call, world) };

        // The call is a run of its own, not its body's parent: a rule that allows a program's name
        // mustn't approve a function that has taken that name.
        let inner = self.with_assignments(&call.assignments, &world);
        let (reading, words) = (Reading::of(&call.words), call.words.clone());
        self.record(Run {
            assignments: call.assignments.clone(),
            words,
            reading,
            ..self.blank_run(Nature::ReadOnly, &world)
        });
        let worlds = self.call_function(&function, call.words.get(1..), inner);
        without_assignments(worlds, &call.assignments)
    }

    /// As `invoke`, where the name can't be a function's.
    pub(super) fn invoke_program(&mut self, call: Call, world: World) -> Vec<World> {
        let Call { mut assignments, words, source, by_shell } = call;
        self.spend(words.len());
        let reading = Reading::of(&words);
        let program = words.first().map_or("", Arg::text);
        let is_builtin = by_shell && !program.contains('/');
        if is_builtin && program == "read" {
            assignments.retain(|assignment| !assignment.text().starts_with("IFS="));
        }

        let needs_exact_rule = reading.has(Trait::ExactRuleOnly);
        let mut run = Run {
            source,
            needs_exact_rule,
            input: self.input.clone(),
            ..self.blank_run(reading.nature(), &world)
        };
        self.find_directory(&mut run, &reading, &words);
        self.find_files(&mut run, &reading, &words);
        self.find_code(&mut run, &reading, &words);
        let is_find = reading.rows.first().is_some_and(|row| row.style == Style::Find);
        let find = is_find.then(|| find::read(words.get(1..).unwrap_or_default()));
        let found = find.as_ref().map(|find| self.find_files_of_find(&mut run, find));
        Self::weigh(&mut run, &reading, &words, &assignments);
        self.changes.note(&run.files);

        let directory = run.directory.clone();
        let index = self.record(run);
        let mut inner = self.with_assignments(&assignments, &world);
        let changes_directory = inner.directory != directory;
        inner.directory = directory;
        let runs_before = self.effects.runs.len();
        let printed_before = self.output.text.len();
        let after = self.under(index, |this| match (&find, &found) {
            (Some(find), Some(found)) => this.follow_find(find, found, &inner),
            _ => this.follow_nested(
                index,
                &reading,
                &words,
                is_builtin && !changes_directory,
                &inner,
            ),
        });
        // What a wrapper prints is what its command does.
        let passes_output =
            self.effects.runs.get(index).is_some_and(|run| run.nature == Nature::Wrapper);
        if !passes_output {
            let is_alone =
                self.effects.runs.len() == runs_before && self.output.text.len() == printed_before;
            self.print(
                index,
                &reading,
                &words,
                &assignments,
                found.filter(|_| is_alone && !find.is_some_and(|find| find.formats)),
            );
        }

        let worlds = match after {
            Some(worlds) => without_assignments(worlds, &assignments),
            None if is_builtin => {
                self.builtin(&Builtin { index, words: &words, reading: &reading }, world)
            }
            None => vec![world.with_status(Status::Either)],
        };
        if let Some(run) = self.effects.runs.get_mut(index) {
            (run.assignments, run.words, run.reading) = (assignments, words, reading);
        }
        worlds
    }

    /// Follows what the run at `parent` starts.
    pub(super) fn under<T: Default>(
        &mut self,
        parent: usize,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.place.clone();
        self.place.parent = Some(parent);
        let result = self.deeper(follow);
        self.place = outer;
        result
    }

    fn with_assignments(&mut self, assignments: &[Arg], world: &World) -> World {
        let mut inner = world.clone();
        for assignment in assignments {
            let Some((name, text)) = assignment.text().split_once('=') else { continue };
            let value = assignment.value.derive(text);
            self.follow_command_variable(name, &value, world);
            inner.set(name, vec![value]);
            inner.variable_mut(name).exported = true;
        }
        inner
    }

    /// Notes the program text that the run is given, and what it does where that can be told.
    fn find_code(&mut self, run: &mut Run, reading: &Reading, words: &[Arg]) {
        for (role, arg) in reading.roles(words) {
            let effects = match role {
                Role::Sed => sed::effects(arg.text()),
                Role::Awk => awk::effects(arg.text()),
                Role::Jq => jq::effects(arg.text()),
                Role::Code => {
                    run.code.push(arg.value.clone());
                    continue;
                }
                Role::Url => {
                    run.connects.push(arg.value.clone());
                    continue;
                }
                Role::Date if !arg.text().starts_with('+') || arg.splits => {
                    raise(run, Nature::Other, "it may set the clock");
                    continue;
                }
                Role::ProcessFilter if arg.text().contains(['e', crate::ANY]) => {
                    raise(run, Nature::Other, "it prints other processes' environments");
                    continue;
                }
                _ => continue,
            };
            for (paths, access) in
                [(&effects.reads, Access::Read), (&effects.writes, Access::Write)]
            {
                for path in paths {
                    run.files.extend(self.file_uses(
                        &arg.piece(path),
                        access,
                        None,
                        run.directory.as_deref(),
                    ));
                }
            }
            let is_opaque = effects.opaque || arg.value.known().is_none();
            if is_opaque {
                run.code.push(arg.value.clone());
            }
            if is_opaque || !effects.writes.is_empty() {
                raise(run, Nature::Other, "its script may run commands or use other files");
            }
        }
    }

    /// Raises the table's nature for what only this call shows.
    fn weigh(run: &mut Run, reading: &Reading, words: &[Arg], assignments: &[Arg]) {
        let program = words.first().map_or("", Arg::text);
        let folder = program.rsplit_once('/').map(|(folder, _)| folder);
        let holds_variable =
            words.iter().chain(assignments).any(|arg| !arg.value.variables.is_empty())
                || !run.input.variables.is_empty();
        let prints_variable =
            holds_variable && !reading.has(Trait::Silent) && run.nature != Nature::Wrapper;
        let hides_option = reading.may_hide_risky_option(words);
        run.needs_exact_rule |= reading.is_file_command() && (prints_variable || hides_option);
        if program.contains(is_unknown) {
            raise(run, Nature::Unknown, "which program it runs isn't known");
        } else if program.contains(['@', '='])
            || reading.after_subcommands == 1
            || folder.is_some_and(|folder| {
                run.nature != Nature::Wrapper || !SYSTEM_FOLDERS.contains(&folder)
            })
        {
            raise(run, Nature::Other, "only the program that has its plain name is known");
        } else if hides_option {
            raise(run, Nature::Other, "an argument that isn't known yet could be an option");
        } else if prints_variable {
            raise(run, Nature::Other, "it may print a variable that is secret");
        }
    }
}

pub(super) fn raise(run: &mut Run, nature: Nature, note: &'static str) {
    if run.nature < nature {
        (run.nature, run.note) = (nature, Some(note));
    }
}

/// Whether an assignment before a function or a special builtin lasts depends on the shell's mode.
fn without_assignments(mut worlds: Vec<World>, assignments: &[Arg]) -> Vec<World> {
    for name in assignments.iter().filter_map(|assignment| assignment.text().split('=').next()) {
        worlds.iter_mut().for_each(|world| world.blur(name));
    }
    worlds
}
