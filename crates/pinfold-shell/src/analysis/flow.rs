//! Lists, pipelines, branches, loops and functions.

use std::mem::{replace, take};
use std::rc::Rc;

use super::Analyser;
use super::simple::words_of;
use super::world::{self, ARGUMENTS, Function, Status, World};
use crate::syntax::{
    self, CaseArm, Command, CommandKind, Connector, Part, Pipeline, Statement, SyntaxError, Word,
};
use crate::table::Nature;
use crate::value::Detail;
use crate::{ANY, Access, Arg, NUMBER, Value, WORD, is_unknown};

/// A loop over more files than this is followed once, for all of them together.
const MOST_FILES_ONE_BY_ONE: usize = 32;
/// A loop is followed this many times before what keeps changing in it becomes unknown.
const EXACT_PASSES: usize = 3;
/// The shell may not get to the command after one of these.
const LEAVING: &[&str] = &["break", "continue", "exit", "let", "return", "shift"];

impl Analyser<'_> {
    /// Parses and follows shell text.
    pub(super) fn text(&mut self, text: &str, world: World) -> Vec<World> {
        let parsed = syntax::parse(text);
        let outer = replace(&mut self.place.text, text.into());
        let worlds = self.script(&parsed.script, vec![world.clone()]);
        self.place.text = outer;
        match parsed.error {
            Some(SyntaxError::Limit(limit)) => self.stop(limit),
            Some(SyntaxError::Invalid { problem, .. }) => {
                self.record_step(Nature::Unknown, text, problem, &world)
            }
            None => {}
        }
        worlds
    }

    /// Returns the worlds that reach the script's end.
    pub(super) fn script(&mut self, script: &[Statement], mut worlds: Vec<World>) -> Vec<World> {
        let (mut has_exited, mut doubted_from) = (false, None);
        for (index, statement) in script.iter().enumerate() {
            let (runs, printed) = (self.effects.runs.len(), self.output.text.len());
            let after = self.statement(statement, worlds.clone());
            if statement.background {
                doubted_from.get_or_insert(printed);
            } else if doubted_from.is_none()
                && index + 1 < script.len()
                && self.may_leave(statement, runs, &after)
            {
                doubted_from = Some(self.output.text.len());
            }
            // What stands after an `exit` is still followed: a deny holds wherever its text is.
            has_exited |= after.is_empty();
            if !after.is_empty() {
                worlds = after;
            }
        }
        doubted_from.into_iter().for_each(|start| self.output.doubt_from(start));
        if has_exited { Vec::new() } else { worlds }
    }

    /// Whether the shell may not go on after a statement, whose runs start at `first_run`.
    fn may_leave(&self, statement: &Statement, first_run: usize, after: &[World]) -> bool {
        let pipelines = statement.rest.iter().map(|(_, pipeline)| pipeline);
        let mut commands = pipelines.chain([&statement.first]).flat_map(|each| &each.commands);
        let is_function = |name: &str| {
            after.iter().flat_map(|world| &world.functions).any(|function| function.name == name)
        };
        let Some(world) = after.first() else { return true };
        after.iter().any(|world| world.stops_on_error)
            || commands.any(|command| {
                !matches!(command.kind, CommandKind::Simple(..))
                    || words_of(command).any(|word| self.may_fail(word, world))
            })
            || self.effects.runs.iter().skip(first_run).any(|run| {
                let program = run.words.first().map_or("", Arg::text);
                run.nature != Nature::ReadOnly || LEAVING.contains(&program) || is_function(program)
            })
    }

    /// Follows something that may not happen, or may happen in another process.
    pub(super) fn perhaps<T>(
        &mut self,
        world: &mut World,
        follow: impl FnOnce(&mut Self, &mut World) -> T,
    ) -> T {
        let before = world.clone();
        let result = follow(self, world);
        if !world.is_same(&before) {
            world.widen(&before);
        }
        result
    }

    /// Follows something whose changes to the shell are dropped, and returns what it prints.
    pub(super) fn captured(&mut self, follow: impl FnOnce(&mut Self)) -> Value {
        let (output, jumps) = (take(&mut self.output), take(&mut self.jumps));
        follow(self);
        self.jumps = jumps;
        replace(&mut self.output, output)
    }

    fn statement(&mut self, statement: &Statement, before: Vec<World>) -> Vec<World> {
        let unchanged = statement.background.then(|| before.clone());
        let mut worlds = self.pipeline(&statement.first, before.clone());
        for (connector, pipeline) in &statement.rest {
            let wanted =
                if *connector == Connector::And { Status::Succeeded } else { Status::Failed };
            let (taken, skipped) = split(worlds, wanted);
            worlds = self.branch(taken, &before, |this, worlds| this.pipeline(pipeline, worlds));
            worlds.extend(skipped);
            self.merge(&mut worlds);
        }
        unchanged.map_or(worlds, either)
    }

    /// Follows a branch. One that no world takes is followed all the same, but leads nowhere.
    fn branch(
        &mut self,
        taken: Vec<World>,
        fallback: &[World],
        follow: impl FnOnce(&mut Self, Vec<World>) -> Vec<World>,
    ) -> Vec<World> {
        let (printed, is_reached) = (self.output.text.len(), !taken.is_empty());
        let worlds = follow(self, if is_reached { taken } else { fallback.to_vec() });
        self.output.doubt_from(printed);
        if is_reached { worlds } else { Vec::new() }
    }

    pub(super) fn merge(&mut self, worlds: &mut Vec<World>) {
        if !world::merge(worlds) {
            let text = self.place.text.clone();
            self.record_step(
                Nature::Unknown,
                &text,
                "which functions it defines isn't known",
                &World::default(),
            );
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, worlds: Vec<World>) -> Vec<World> {
        let (printed, is_uncertain) = (self.output.text.len(), worlds.len() > 1);
        let mut after = Vec::with_capacity(1);
        for world in worlds {
            match pipeline.commands.as_slice() {
                [command] => after.extend(self.command(command, world)),
                commands => {
                    let input = self.input.clone();
                    for command in commands {
                        self.input =
                            self.captured(|this| drop(this.command(command, world.clone())));
                    }
                    let output = replace(&mut self.input, input);
                    self.output.append(&output);
                    after.push(world.with_status(Status::Either));
                }
            }
        }
        if is_uncertain {
            self.output.doubt_from(printed);
        }
        if pipeline.negated {
            after.iter_mut().for_each(|world| world.status = world.status.opposite());
        }
        self.merge(&mut after);
        after
    }

    pub(super) fn command(&mut self, command: &Command, world: World) -> Vec<World> {
        let mut worlds = self.with_defaults(command, &world);
        let may_fail = words_of(command).any(|word| self.may_fail(word, &world));
        let printed = self.output.text.len();
        worlds.extend(self.command_as_is(command, world));
        if may_fail {
            self.output.doubt_from(printed);
        }
        worlds
    }

    /// Follows the command with the unknown variables that it gives defaults for left unset.
    fn with_defaults(&mut self, command: &Command, world: &World) -> Vec<World> {
        let mut names = Vec::new();
        words_of(command).for_each(|word| self.find_defaulted(word, world, &mut names));
        if names.is_empty() {
            return Vec::new();
        }
        let mut unset = world.clone();
        names.iter().for_each(|name| unset.variable_mut(name).items.clear());
        // The pass with unknown values covers what this one prints.
        let output = take(&mut self.output);
        let mut worlds = self.command_as_is(command, unset.clone());
        self.output = output;
        for after in &mut worlds {
            for name in &names {
                if after.variable(name) == unset.variable(name) {
                    after.restore(name, world);
                }
            }
        }
        worlds
    }

    fn command_as_is(&mut self, command: &Command, world: World) -> Vec<World> {
        self.deeper(|this| match &command.kind {
            CommandKind::Simple(assignments, words) => {
                this.simple(command, assignments, words, world)
            }
            _ => this.redirected(command, world, |this, world| this.compound(command, world)),
        })
    }

    fn compound(&mut self, command: &Command, mut world: World) -> Vec<World> {
        let kind = &command.kind;
        if !matches!(kind, CommandKind::Loop(..)) || self.input.names().is_none() {
            self.share_input();
        }
        match kind {
            CommandKind::Simple(..) => {}
            CommandKind::Group(script) => return self.script(script, vec![world]),
            CommandKind::If(branches, otherwise) => {
                return self.conditional(branches, otherwise, world);
            }
            CommandKind::Case(subject, arms) => return self.case(subject, arms, world),
            CommandKind::For(name, words, body) => {
                // `select` takes its words in any order, or none.
                let is_in_order = self
                    .place
                    .text
                    .get(command.span.clone())
                    .is_some_and(|text| text.starts_with('f'));
                return self.for_each(name, words.as_deref(), body, is_in_order, world);
            }
            CommandKind::Loop(condition, body) => {
                return self.repeat(world, |this, worlds| {
                    let mut tested = this.script(condition, worlds.clone());
                    tested.extend(
                        this.branch(tested.clone(), &worlds, |this, worlds| {
                            this.script(body, worlds)
                        }),
                    );
                    tested
                });
            }
            CommandKind::ArithmeticFor(header, body) => {
                return self.repeat(world, |this, mut worlds| {
                    worlds.iter_mut().for_each(|world| drop(this.arithmetic(header, world)));
                    [worlds.clone(), this.script(body, worlds)].concat()
                });
            }
            CommandKind::Subshell(script) => {
                let output = self.captured(|this| drop(this.script(script, vec![world.clone()])));
                self.output.append(&output);
            }
            CommandKind::Coprocess(inner) => {
                drop(self.captured(|this| drop(this.command(inner, world.clone()))));
                let head = self.place.text.get(command.span.start..inner.span.start);
                let head = head.unwrap_or_default().replace("\\\n", "");
                let name = head.split_whitespace().nth(1).unwrap_or("COPROC");
                for name in [name, &format!("{name}_PID")] {
                    self.check_assignment(name, false, &world);
                    world.blur(name);
                    world.variable_mut(name).is_array = true;
                }
            }
            CommandKind::Test(words) => {
                self.perhaps(&mut world, |this, world| this.test(words, world))
            }
            CommandKind::Arithmetic(expression) => drop(self.arithmetic(expression, &mut world)),
            CommandKind::Function(name, body) => {
                let function = Rc::new(Function {
                    name: name.clone(),
                    body: body.clone(),
                    place: self.place.clone(),
                });
                world.functions.retain(|other| other.name != *name);
                world.functions.push(function.clone());
                self.uncalled_functions.push(function);
            }
        }
        vec![world.with_status(Status::Either)]
    }

    /// Several commands may now each take part of the input, so what any one gets isn't known.
    pub(super) fn share_input(&mut self) {
        self.input.doubt_from(0);
    }

    fn conditional(
        &mut self,
        branches: &[(syntax::Script, syntax::Script)],
        otherwise: &[Statement],
        world: World,
    ) -> Vec<World> {
        let before = [world];
        let (mut undecided, mut after) = (before.to_vec(), Vec::new());
        for (condition, body) in branches {
            let tested =
                self.branch(undecided, &before, |this, worlds| this.script(condition, worlds));
            let (taken, skipped) = split(tested, Status::Succeeded);
            after.extend(self.branch(taken, &before, |this, worlds| this.script(body, worlds)));
            undecided = skipped;
        }
        after
            .extend(self.branch(undecided, &before, |this, worlds| this.script(otherwise, worlds)));
        either(after)
    }

    fn case(&mut self, subject: &Word, arms: &[CaseArm], mut world: World) -> Vec<World> {
        self.value(subject, &mut world);
        let (mut after, mut falling) = (Vec::new(), Vec::new());
        for arm in arms {
            for pattern in &arm.patterns {
                self.perhaps(&mut world, |this, world| this.value(pattern, world));
            }
            let taken = [std::slice::from_ref(&world), &falling].concat();
            let worlds = self.branch(taken, &[], |this, worlds| this.script(&arm.body, worlds));
            if arm.falls_through {
                falling.extend(worlds.iter().cloned());
                self.merge(&mut falling);
            }
            after.extend(worlds);
            self.merge(&mut after);
        }
        after.push(world);
        either(after)
    }

    fn for_each(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &[Statement],
        is_in_order: bool,
        mut world: World,
    ) -> Vec<World> {
        let mut args = Vec::new();
        match words {
            Some(words) => {
                words.iter().for_each(|word| self.loop_word(word, &mut world, &mut args))
            }
            None => args.push(Arg { splits: true, ..Value::from(ANY).into() }),
        }
        if let (None, Some(given)) = (words, world.variable(ARGUMENTS)) {
            let item = |item: &Value| Arg {
                splits: item.text.contains(is_unknown),
                ..item.clone().into()
            };
            args = given.items.iter().map(item).collect();
        }
        if args.len() > MOST_FILES_ONE_BY_ONE && args.iter().all(|arg| arg.pattern.is_some()) {
            let files = args.iter().flat_map(|arg| {
                self.file_uses(arg, Access::Read, None, world.directory.as_deref())
            });
            let detail = Some(Rc::new(Detail::Names(files.collect())));
            args = vec![Arg { splits: true, ..Value { detail, ..ANY.into() }.into() }];
        }
        self.check_assignment(name, false, &world);
        if !is_in_order {
            world.blur("REPLY");
            args.push(Value::default().into());
        }

        let pass = |this: &mut Self, value: &Value, mut worlds: Vec<World>| {
            worlds.iter_mut().for_each(|world| world.set_scalar(name, value.clone()));
            this.script(body, worlds)
        };
        let is_counted = is_in_order
            && !args.is_empty()
            && args.iter().all(|arg| !arg.splits && !arg.text().contains([NUMBER, WORD]));
        if !is_counted {
            if args.is_empty() {
                args.push(Value::from(ANY).into());
            }
            return self.repeat(world, |this, worlds| {
                // A word that splits gives pieces, of which only the first starts as it does.
                let rest = args.iter().filter(|arg| {
                    arg.splits
                        && arg.value.text.contains(|char| char != ANY)
                        && arg.value.names().is_none()
                });
                let rest: Vec<Value> = rest.take(1).map(|arg| arg.value.derive(ANY)).collect();
                let values = args.iter().map(|arg| &arg.value).chain(&rest);
                values.flat_map(|value| pass(this, value, worlds.clone())).collect()
            });
        }
        let (mut worlds, mut left) = (vec![world.clone()], Vec::new());
        for arg in &args {
            let jumped = self.jumps.len();
            worlds = self.branch(worlds, std::slice::from_ref(&world), |this, worlds| {
                pass(this, &arg.value, worlds)
            });
            let jumps = self.jumps.get(jumped..).unwrap_or_default().to_vec();
            worlds.extend(jumps.iter().cloned());
            left.extend(jumps);
            self.merge(&mut worlds);
            self.merge(&mut left);
        }
        either([worlds, left].concat())
    }

    /// Adds the words of a `for` list. However many `$(seq 1 $n)` gives, each is a number.
    fn loop_word(&mut self, word: &Word, world: &mut World, args: &mut Vec<Arg>) {
        let first = args.len();
        self.fields(word, world, args);
        let is_lone_seq = matches!(word.parts.as_slice(), [Part::Command(script, false)]
            if matches!(script.as_slice(), [only] if only.rest.is_empty()
                && matches!(only.first.commands.as_slice(), [command] if command.redirects.is_empty())))
            && word.written.starts_with("$(seq ")
            && world.functions.iter().all(|function| function.name != "seq")
            && world.variable("IFS").is_none();
        let is_digits =
            |arg: &Arg| arg.text().chars().all(|char| char.is_ascii_digit() || char == NUMBER);
        let counts =
            self.effects.runs.last().is_some_and(|run| run.words.iter().skip(1).all(is_digits));
        if is_lone_seq && counts && args.iter().skip(first).any(|arg| arg.splits) {
            args.truncate(first);
            args.push(Value::from(NUMBER).into());
        }
    }

    /// Follows a loop's body until no new world comes out of it.
    fn repeat(
        &mut self,
        world: World,
        mut pass: impl FnMut(&mut Self, Vec<World>) -> Vec<World>,
    ) -> Vec<World> {
        let mut seen = vec![world.clone()];
        let mut fresh = vec![world];
        for passes in 1.. {
            let jumped = self.jumps.len();
            fresh = self.branch(fresh, &[], &mut pass);
            fresh.extend(self.jumps.get(jumped..).unwrap_or_default().to_vec());
            self.merge(&mut fresh);
            if passes >= EXACT_PASSES {
                fresh
                    .iter_mut()
                    .for_each(|world| seen.iter().for_each(|other| _ = world.widen(other)));
            }
            fresh.retain(|world| !seen.iter().any(|other| other.is_same(world)));
            if fresh.is_empty() || !self.spend(seen.len()) {
                break;
            }
            seen.extend(fresh.iter().cloned());
        }
        either(seen)
    }

    /// Follows a function's body. `arguments` is `None` if they aren't known.
    pub(super) fn call_function(
        &mut self,
        function: &Rc<Function>,
        arguments: Option<&[Arg]>,
        world: World,
    ) -> Vec<World> {
        let is_it = |other: &Rc<Function>| Rc::ptr_eq(&other.body, &function.body);
        if self.active_functions.iter().any(is_it) {
            self.record_step(Nature::Unknown, &function.name, "the function calls itself", &world);
            return vec![world];
        }
        self.uncalled_functions.retain(|other| !is_it(other));
        let mut inner = world.clone();
        inner.set(ARGUMENTS, arguments.map_or_else(|| vec![ANY.into()], super::builtins::items));

        self.active_functions.push(function.clone());
        let text = replace(&mut self.place.text, function.place.text.clone());
        let (jumps, locals) = (take(&mut self.jumps), take(&mut self.locals));
        let mut worlds = self.command(&function.body, inner);
        let returned = replace(&mut self.jumps, jumps);
        let locals = replace(&mut self.locals, locals);
        self.place.text = text;
        self.active_functions.pop();

        worlds.extend(returned);
        for after in &mut worlds {
            after.restore(ARGUMENTS, &world);
            // A `local` may have been skipped on this path, so the old value isn't certain either.
            locals.iter().for_each(|name| after.blur(name));
        }
        either(worlds)
    }
}

/// The worlds in which the last command may have ended as `wanted`, and those in which it may not.
fn split(worlds: Vec<World>, wanted: Status) -> (Vec<World>, Vec<World>) {
    let with = |status: Status| {
        let possible = worlds.iter().filter(|world| world.status != status.opposite());
        possible.map(|world| world.clone().with_status(status)).collect()
    };
    (with(wanted), with(wanted.opposite()))
}

fn either(worlds: Vec<World>) -> Vec<World> {
    worlds.into_iter().map(|world| world.with_status(Status::Either)).collect()
}
