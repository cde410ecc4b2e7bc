//! A simple command: its assignments and its redirections.

use std::mem::replace;

use super::Analyser;
use super::invoke::{Call, raise};
use super::world::{Status, World};
use crate::syntax::{Assignment, Command, Part, Redirect, RedirectKind, Word};
use crate::table::Nature;
use crate::{ANY, Access, Arg, Run, Value, variables};

/// What a command's redirections come to.
#[derive(Default)]
struct Redirections {
    input: Option<Value>,
    /// Standard output goes somewhere else.
    diverts_output: bool,
    /// Descriptors are copied, so what reaches standard output isn't known.
    shuffles_output: bool,
    /// The file that standard output goes to.
    output_file: Option<String>,
    /// A file is opened, so the command may never start.
    may_fail: bool,
}

impl Analyser<'_> {
    pub(super) fn simple(
        &mut self,
        command: &Command,
        assignments: &[Assignment],
        words: &[Word],
        mut world: World,
    ) -> Vec<World> {
        let runs_before = self.effects.runs.len();
        let mut args = Vec::with_capacity(words.len());
        for word in words {
            self.command_word(word, &mut world, &mut args);
        }
        if args.is_empty() {
            assignments.iter().for_each(|assignment| self.assign(assignment, &mut world));
            return self
                .redirected(command, world, |_, world| vec![world.with_status(Status::Either)]);
        }
        let assignments =
            assignments.iter().map(|assignment| self.prefix(assignment, &mut world)).collect();
        if self.effects.runs.len() != runs_before {
            self.share_input();
        }
        let source =
            self.place.text.get(command.span.clone()).filter(|_| !command.redirects.is_empty());
        let call =
            Call { assignments, words: args, source: source.map(Into::into), by_shell: true };
        self.redirected(command, world, |this, world| this.invoke(call, world))
    }

    /// Expands one word of a command. Bash doesn't split `export a=$b`.
    fn command_word(&mut self, word: &Word, world: &mut World, args: &mut Vec<Arg>) {
        let declares = args
            .first()
            .is_some_and(|program| super::builtins::DECLARING.contains(&program.text()));
        let assigns = matches!(word.parts.first(), Some(Part::Bare(text)) if super::expand::assigned_name(text).is_some());
        if declares && assigns {
            args.push(Arg {
                written: Some(word.written.clone()),
                ..self.value(word, world).into()
            });
        } else {
            self.fields(word, world, args);
        }
    }

    fn prefix(&mut self, assignment: &Assignment, world: &mut World) -> Arg {
        let Assignment { name, index, append, value } = assignment;
        index.iter().for_each(|index| drop(self.arithmetic(index, world)));
        let mut text =
            Value::from(if *append { format!("{name}={ANY}") } else { format!("{name}=") });
        text.append(&self.value(value, world));
        Arg { written: Some(format!("{name}={}", value.written)), ..text.into() }
    }

    fn assign(&mut self, assignment: &Assignment, world: &mut World) {
        let Assignment { name, index, append, value } = assignment;
        let mut items = match value.parts.as_slice() {
            [Part::Array(words)] => self.array(words, world),
            _ => vec![self.value(value, world)],
        };
        let is_array = matches!(value.parts.as_slice(), [Part::Array(_)]);
        let mut old = world
            .variable(name)
            .map_or_else(|| vec![self.outside_variable(name, world)], |old| old.items.clone());
        let is_partial = index.is_some() || (!is_array && old.len() > 1);
        if *append || is_partial {
            old.append(&mut items);
            items = if is_array { old } else { vec![Value::joined(&old, "")] };
        }
        index.iter().for_each(|index| drop(self.arithmetic(index, world)));

        let first = items.first().cloned().unwrap_or_default();
        let mut text = Value::from(format!("{name}="));
        text.append(&first);
        let written = Arg { written: Some(format!("{name}={}", value.written)), ..text.into() };
        let (nature, note) = self.assignment_nature(name, false, world);
        self.record(Run { assignments: vec![written], note, ..self.blank_run(nature, world) });
        self.follow_command_variable(name, &first, world);
        world.set(name, items);
        if is_partial {
            world.blur(name);
        }
        world.loose_globs |= name == "GLOBIGNORE";
    }

    pub(super) fn array(&mut self, words: &[Word], world: &mut World) -> Vec<Value> {
        let mut args = Vec::new();
        for word in words {
            if word.written.starts_with('[') {
                self.record_step(
                    Nature::Unknown,
                    &word.written,
                    "an array index may run a command",
                    world,
                );
            }
            self.fields(word, world, &mut args);
        }
        super::builtins::items(&args)
    }

    /// Records a step if setting the variable could change what later commands do.
    pub(super) fn check_assignment(&mut self, name: &str, exports: bool, world: &World) {
        if let (nature, Some(note)) = self.assignment_nature(name, exports, world) {
            self.record_step(nature, name, note, world);
        }
    }

    pub(super) fn assignment_nature(
        &self,
        name: &str,
        exports: bool,
        world: &World,
    ) -> (Nature, Option<&'static str>) {
        let is_exported = || {
            exports
                || world.variable(name).is_some_and(|old| old.exported)
                || self.start.host.variable(name).is_some()
        };
        if !variables::is_name(name) {
            (Nature::Unknown, Some("the variable's name may run a command"))
        } else if !variables::is_safe_to_pass(name)
            && (variables::steers_programs(name) || is_exported())
        {
            (Nature::Other, Some("the variable can change what later commands do"))
        } else {
            (Nature::ReadOnly, None)
        }
    }

    /// Follows a command with its redirections in force.
    pub(super) fn redirected(
        &mut self,
        command: &Command,
        mut world: World,
        follow: impl FnOnce(&mut Self, World) -> Vec<World>,
    ) -> Vec<World> {
        if command.redirects.is_empty() {
            return follow(self, world);
        }
        let mut run = self.blank_run(Nature::ReadOnly, &world);
        let mut redirections = Redirections::default();
        for redirect in &command.redirects {
            self.redirect(redirect, &mut world, &mut run, &mut redirections);
        }
        if !run.files.is_empty() || run.nature != Nature::ReadOnly {
            run.files.iter_mut().for_each(|file| file.redirect = true);
            run.source = self.place.text.get(command.span.clone()).map(Into::into);
            self.changes.note(&run.files);
            let index = self.record(run);
            redirections.input.iter_mut().for_each(|input| input.runs.push(index));
        }

        let unstarted = redirections.may_fail.then(|| world.clone().with_status(Status::Failed));
        let input = redirections.input.map(|input| replace(&mut self.input, input));
        let printed = redirections.diverts_output.then(|| std::mem::take(&mut self.output));
        let mut worlds = follow(self, world);
        if redirections.shuffles_output && !self.output.text.ends_with(ANY) {
            self.output.push_str(&ANY.to_string());
        }
        if let Some(printed) = printed {
            let diverted = replace(&mut self.output, printed);
            if let Some(path) = redirections.output_file {
                self.changes.note_content(&path, diverted);
            }
        }
        if let Some(input) = input {
            self.input = input;
        }
        worlds.extend(unstarted);
        worlds
    }

    fn redirect(
        &mut self,
        redirect: &Redirect,
        world: &mut World,
        run: &mut Run,
        found: &mut Redirections,
    ) {
        let is = |default: u32, wanted: u32| redirect.descriptor.unwrap_or(default) == wanted;
        let is_output = matches!(redirect.descriptor, Some(1 | 2));
        let (word, accesses): (_, &[Access]) = match &redirect.kind {
            RedirectKind::HereString(word) => {
                return found.take_text(self.value(word, world), is(0, 0));
            }
            RedirectKind::HereDocument(body) => {
                let text = body.get().map(|body| self.value(body, world)).unwrap_or_default();
                return found.take_text(text, is(0, 0));
            }
            // Whatever is open as output can be opened again for writing, as /dev/stdout.
            RedirectKind::Read(word) if !is_output => (word, &[Access::Read]),
            RedirectKind::Read(word) | RedirectKind::ReadWrite(word) => {
                (word, &[Access::Read, Access::Write])
            }
            RedirectKind::DuplicateInput(word) => (word, &[]),
            RedirectKind::Write(word) | RedirectKind::DuplicateOutput(word) => {
                (word, &[Access::Write])
            }
        };
        let duplicates = matches!(
            redirect.kind,
            RedirectKind::DuplicateInput(_) | RedirectKind::DuplicateOutput(_)
        );
        let writes = accesses == [Access::Write];

        let mut targets = Vec::new();
        self.fields(word, world, &mut targets);
        if !writes && is(0, 0) {
            found.input = Some(self.content_of(targets.first(), world.directory.as_deref()));
        }
        for target in &targets {
            let text = target.text();
            let is_descriptor = text.starts_with("/dev/std")
                || text.starts_with("/dev/fd/")
                || text.starts_with("/proc/");
            let shuffles =
                writes && (duplicates || is_descriptor || target.value.known().is_none());
            found.shuffles_output |= shuffles;
            found.diverts_output |= writes && is(1, 1) && !shuffles;
            // Bash expands the operand of `>&` a second time if it isn't a number.
            if duplicates && text.contains(['$', '`', '(', ANY]) {
                raise(run, Nature::Unknown, "the target of `>&` may run a command");
            }
            if duplicates && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
                if (writes || is_output) && !["1", "2", "-"].contains(&text) {
                    raise(
                        run,
                        Nature::Other,
                        "it sends output to a descriptor that could be any file",
                    );
                    found.may_fail = true;
                }
            } else if let Some(address) =
                ["/dev/tcp/", "/dev/udp/"].iter().find_map(|device| text.strip_prefix(device))
            {
                run.connects.push(target.value.derive(address.replace('/', ":")));
                raise(run, Nature::Other, "it opens a network connection");
                found.may_fail = true;
            } else {
                let before = run.files.len();
                for access in accesses {
                    run.files.extend(self.file_uses(
                        target,
                        *access,
                        None,
                        world.directory.as_deref(),
                    ));
                }
                found.may_fail |= text != "/dev/null";
                if writes && is(1, 1) {
                    found.output_file = run.files.get(before).map(|file| file.path.clone());
                }
            }
        }
    }
}

impl Redirections {
    fn take_text(&mut self, mut text: Value, is_standard_input: bool) {
        if !text.text.ends_with('\n') {
            text.text.push('\n');
        }
        if is_standard_input {
            self.input = Some(text);
        }
    }
}
