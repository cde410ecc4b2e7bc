//! A simple command: its assignments and its redirections.

use std::mem::replace;

use super::Analyser;
use super::invoke::{Call, raise};
use super::world::{Status, World};
use crate::syntax::{Assignment, Command, CommandKind, Part, Redirect, RedirectKind, Word};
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
    /// It may fail for a plainer reason than that an existing file can't be read.
    is_doubtful: bool,
    /// Another descriptor still leads to where standard output went before it was diverted.
    keeps_output: bool,
}

/// The words that a command expands itself, leaving out those of the commands inside it.
pub(super) fn words_of(command: &Command) -> impl Iterator<Item = &Word> {
    let (assignments, words): (&[Assignment], &[Word]) = match &command.kind {
        CommandKind::Simple(assignments, words) => (assignments, words),
        CommandKind::For(_, Some(words), _) => (&[], words),
        _ => (&[], &[]),
    };
    let targets = command.redirects.iter().filter_map(|redirect| match &redirect.kind {
        RedirectKind::Read(word)
        | RedirectKind::Write(word)
        | RedirectKind::ReadWrite(word)
        | RedirectKind::DuplicateInput(word)
        | RedirectKind::DuplicateOutput(word)
        | RedirectKind::HereString(word) => Some(word),
        RedirectKind::HereDocument(body) => body.get(),
    });
    assignments.iter().map(|assignment| &assignment.value).chain(words).chain(targets)
}

impl Analyser<'_> {
    pub(super) fn simple(
        &mut self,
        command: &Command,
        assignments: &[Assignment],
        words: &[Word],
        mut world: World,
    ) -> Vec<World> {
        let mut args = Vec::with_capacity(words.len());
        for word in words {
            self.command_word(word, &mut world, &mut args);
        }
        if args.is_empty() {
            assignments.iter().for_each(|assignment| self.assign(assignment, &mut world));
            return self
                .redirected(command, world, |_, world| vec![world.with_status(Status::Either)]);
        }
        // Each assignment sees those before it.
        let before = world.clone();
        let given: Vec<Arg> =
            assignments.iter().map(|assignment| self.prefix(assignment, &mut world)).collect();
        assignments.iter().for_each(|assignment| world.restore(&assignment.name, &before));
        if !assignments.is_empty() && !world.is_same(&before) {
            world.widen(&before);
        }
        let source =
            self.place.text.get(command.span.clone()).filter(|_| !command.redirects.is_empty());
        let reads = args.first().is_some_and(|program| program.text() == "read");
        let separators = given
            .iter()
            .rev()
            .find_map(|arg| Some(arg.value.derive(arg.text().strip_prefix("IFS=")?)));
        let call = Call {
            assignments: given,
            words: args,
            source: source.map(Into::into),
            by_shell: true,
        };
        self.redirected(command, world, |this, mut world| {
            let Some(separators) = separators.filter(|_| {
                reads && world.functions.iter().all(|function| function.name != "read")
            }) else {
                return this.invoke(call, world);
            };
            let before = world.clone();
            world.set("IFS", vec![separators]);
            let mut worlds = this.invoke(call, world);
            worlds.iter_mut().for_each(|world| world.restore("IFS", &before));
            worlds
        })
    }

    /// Expands one word of a command. Bash doesn't split `export a=$b`.
    fn command_word(&mut self, word: &Word, world: &mut World, args: &mut Vec<Arg>) {
        let declares = args.first().is_some_and(|program| {
            super::builtins::DECLARING.contains(&program.written.as_deref().unwrap_or_default())
        });
        let assigns = matches!(word.parts.first(), Some(Part::Bare(text)) if super::expand::assigned_name(text).is_some());
        let has_braces = || super::braces::expand(&word.parts).is_none_or(|words| words.len() > 1);
        if declares && assigns && !has_braces() {
            args.push(Arg {
                written: Some(word.written.clone()),
                ..self.assigned_value(word, true, world).into()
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
        let given = self.assigned_value(value, false, world);
        text.append(&given);
        world.set(name, vec![if *append { given.derive(ANY) } else { given }]);
        Arg { written: Some(format!("{name}={}", value.written)), ..text.into() }
    }

    fn assign(&mut self, assignment: &Assignment, world: &mut World) {
        let Assignment { name, index, append, value } = assignment;
        let mut items = match value.parts.as_slice() {
            [Part::Array(words)] => self.array(words, world),
            _ => vec![self.assigned_value(value, false, world)],
        };
        let is_array = matches!(value.parts.as_slice(), [Part::Array(_)]);
        if *append && is_array {
            let old = world.variable(name).map(|old| old.items.clone());
            items.splice(..0, old.unwrap_or_else(|| vec![self.outside_variable(name, world)]));
        } else if *append {
            items = vec![Value::joined([&self.scalar(name, world)].into_iter().chain(&items), "")];
        }
        index.iter().for_each(|index| drop(self.arithmetic(index, world)));

        let first = items.first().cloned().unwrap_or_default();
        let mut text = Value::from(format!("{name}="));
        text.append(&first);
        let written = Arg { written: Some(format!("{name}={}", value.written)), ..text.into() };
        let (nature, note) = self.assignment_nature(name, false, world);
        self.record(Run { assignments: vec![written], note, ..self.blank_run(nature, world) });
        self.follow_command_variable(name, &first, world);
        if index.is_some() {
            world.variable_mut(name).items.append(&mut items);
            world.blur(name);
        } else if is_array {
            world.set(name, items);
        } else {
            world.set_scalar(name, first);
        }
        world.variable_mut(name).is_array |= is_array || index.is_some();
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
            self.perhaps(&mut world, |this, world| {
                this.redirect(redirect, world, &mut run, &mut redirections)
            });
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
        let start = self.output.text.len();
        let mut worlds = follow(self, world);
        if redirections.shuffles_output {
            self.output.push_str(&ANY.to_string());
        }
        if redirections.shuffles_output || (redirections.is_doubtful && printed.is_none()) {
            self.output.doubt_from(start);
        }
        if let Some(printed) = printed {
            let diverted = replace(&mut self.output, printed);
            if let Some(path) = redirections.output_file {
                self.changes.note_content(&path, diverted);
            }
        }
        if redirections.keeps_output {
            self.output.push_str(&ANY.to_string());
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
        if let Some(name) = &redirect.variable {
            self.check_assignment(name, false, world);
            world.blur(name);
            found.is_doubtful = true;
        }
        let is = |default: u32, wanted: u32| {
            redirect.variable.is_none() && redirect.descriptor.unwrap_or(default) == wanted
        };
        let writes =
            matches!(redirect.kind, RedirectKind::Write(_) | RedirectKind::DuplicateOutput(_));
        found.shuffles_output |= !writes && is(0, 1);
        let is_output = matches!(redirect.descriptor, Some(1 | 2));
        let (word, accesses): (_, &[Access]) = match &redirect.kind {
            RedirectKind::HereString(word) => {
                let mut text = self.assigned_value(word, false, world);
                text.text.push('\n');
                return found.take_text(text, is(0, 0));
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

        let mut targets = Vec::new();
        self.fields(word, world, &mut targets);
        if !writes && is(0, 0) {
            found.input = Some(self.content_of(targets.first(), world.directory.as_deref()));
        }
        if writes && is(1, 0) {
            found.input = Some(ANY.into());
        }
        // Bash refuses a target that isn't exactly one word.
        let is_ambiguous = !matches!(targets.as_slice(), [target] if !target.text().is_empty());
        found.may_fail |= is_ambiguous;
        found.is_doubtful |= is_ambiguous;
        for target in &targets {
            let text = target.text();
            let is_there = |folder: &std::path::Path| {
                let path = folder.join(text);
                self.exists(&path) && !self.changes.may_have_removed(&path)
            };
            found.is_doubtful |= text != "/dev/null"
                && target.value.names().is_none()
                && !matches!(target.value.detail.as_deref(), Some(crate::value::Detail::Pipe(_)))
                && (accesses != [Access::Read]
                    || !world.directory.as_deref().is_some_and(is_there));
            let is_descriptor = text.starts_with("/dev/std")
                || text.starts_with("/dev/fd/")
                || text.starts_with("/proc/");
            let shuffles =
                writes && (duplicates || is_descriptor || target.value.known().is_none());
            found.keeps_output |= found.shuffles_output && writes && is(1, 1) && !shuffles;
            found.keeps_output |= shuffles && found.diverts_output && is(1, 1);
            found.shuffles_output |= shuffles;
            found.diverts_output |= writes && is(1, 1) && !shuffles;
            // Bash expands the operand of `>&` a second time if it isn't a number.
            if duplicates && text.contains(['$', '`', '(', ANY]) {
                raise(run, Nature::Unknown, "the target of `>&` may run a command");
            }
            if duplicates && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
                found.may_fail |= !["0", "1", "2", "-"].contains(&text);
                if (writes || is_output) && !["1", "2", "-"].contains(&text) {
                    raise(
                        run,
                        Nature::Other,
                        "it sends output to a descriptor that could be any file",
                    );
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
