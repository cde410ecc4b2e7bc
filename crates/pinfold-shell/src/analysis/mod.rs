//! Follows a script along every path that it can take, and notes what runs.
//!
//! The shell's state (folder, variables, functions) is a [`World`]. Where a script branches, each
//! branch goes on in a world of its own, so `c=curl; $c` and `cd src && cat ../.env` come out exact.

mod arithmetic;
mod braces;
mod builtins;
mod changes;
mod copies;
mod expand;
mod files;
mod flow;
mod glob;
mod invoke;
mod nested;
mod output;
mod parameter;
mod reach;
mod simple;
mod world;

use std::path::Path;
use std::rc::Rc;

pub use braces::expand_braces;
pub use expand::literal_words;

use self::changes::Changes;
use self::invoke::Call;
use self::world::{Function, World};
use crate::table::Nature;
use crate::{Arg, Effects, Host, Run, Value};

pub(crate) const LONGEST_VALUE: usize = 4 << 20;
const MOST_STEPS: usize = 500_000;
const STEPS_PER_RUN: usize = 5;
const BYTES_PER_STEP: usize = 256;
const DEEPEST_NESTING: usize = 120;

/// Where a command starts.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// The machine.
    pub host: &'a dyn Host,
    /// The current folder.
    pub directory: &'a Path,
    /// The user's home folder.
    pub home: &'a Path,
    /// Programs that the user says are wrappers: the words that come before the command.
    pub wrappers: &'a [Vec<String>],
}

/// The effects of shell text.
pub fn analyse(text: &str, start: Start) -> Effects {
    Analyser::new(start).finish(|analyser, world| drop(analyser.text(text, world)))
}

/// The effects of the bash that PowerShell text was translated into.
pub fn analyse_translated(bash: &str, start: Start) -> Effects {
    Analyser::new(start).finish(|analyser, world| drop(analyser.text(bash, world.for_powershell())))
}

/// The effects of a program that is started with just these words, by no shell.
pub fn analyse_words(words: &[impl AsRef<str>], start: Start) -> Effects {
    let words = words.iter().map(|word| Arg::literal(word.as_ref())).collect();
    let call = Call { words, ..Call::default() };
    Analyser::new(start).finish(|analyser, world| drop(analyser.invoke(call, world)))
}

struct Analyser<'a> {
    start: Start<'a>,
    effects: Effects,
    steps: usize,
    depth: usize,
    place: Place,
    /// What the command being followed gets on standard input. Empty if it is the caller's.
    input: Value,
    /// What has been printed so far into the nearest pipe or substitution.
    output: Value,
    /// The worlds that left by `break`, `continue` or `return`.
    jumps: Vec<World>,
    /// The variables declared local in the function being followed.
    locals: Vec<String>,
    active_functions: Vec<Rc<Function>>,
    uncalled_functions: Vec<Rc<Function>>,
    changes: Changes,
}

/// What the runs found now belong to.
#[derive(Clone, Default)]
struct Place {
    /// The text that spans refer to.
    text: Rc<str>,
    parent: Option<usize>,
    remote: bool,
}

impl<'a> Analyser<'a> {
    fn new(start: Start<'a>) -> Self {
        Self {
            start,
            effects: Effects::default(),
            steps: 0,
            depth: 0,
            place: Place::default(),
            input: Value::default(),
            output: Value::default(),
            jumps: Vec::new(),
            locals: Vec::new(),
            active_functions: Vec::new(),
            uncalled_functions: Vec::new(),
            changes: Changes::default(),
        }
    }

    fn finish(mut self, follow: impl FnOnce(&mut Self, World)) -> Effects {
        let world = World::at(self.start.directory);
        follow(&mut self, world.clone());
        // A function that is never seen called may still be, as `command_not_found_handle` is.
        while let Some(function) = self.uncalled_functions.pop() {
            self.place = function.place.clone();
            self.call_function(&function, None, world.clone());
        }
        self.effects
    }

    /// Counts work. Returns false once a limit is reached, after which nothing more is followed.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MOST_STEPS {
            self.stop(
                "its loops and expansions come to more than 100,000 commands or 500,000 words",
            );
        }
        self.effects.limit.is_none()
    }

    fn spend_on(&mut self, text: &str) -> bool {
        if text.len() > LONGEST_VALUE {
            self.stop("a word in it grows past 4 MiB");
        }
        self.spend(1 + text.len() / BYTES_PER_STEP)
    }

    fn stop(&mut self, limit: &'static str) {
        self.effects.limit.get_or_insert(limit);
    }

    /// Follows something one level deeper, unless a limit has been reached.
    fn deeper<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= DEEPEST_NESTING {
            self.stop("it nests commands more than 120 deep");
        }
        if !self.spend(1) {
            return T::default();
        }
        self.depth += 1;
        let result = follow(self);
        self.depth -= 1;
        result
    }

    /// A run in the present place, to be filled in.
    fn blank_run(&self, nature: Nature, world: &World) -> Run {
        Run {
            nature,
            parent: self.place.parent,
            remote: self.place.remote,
            shell_directory: world.directory.clone(),
            directory: world.directory.clone(),
            ..Run::default()
        }
    }

    fn record(&mut self, run: Run) -> usize {
        self.spend(STEPS_PER_RUN + run.files.len());
        self.effects.runs.push(run);
        self.effects.runs.len() - 1
    }

    /// Records a step of the shell's own that needs approval or can't be analysed.
    fn record_step(&mut self, nature: Nature, source: &str, note: &'static str, world: &World) {
        self.record(Run {
            source: Some(source.into()),
            note: Some(note),
            ..self.blank_run(nature, world)
        });
    }

    /// Makes a recorded run at least this much, for the given reason.
    fn raise(&mut self, index: usize, nature: Nature, note: &'static str) {
        if let Some(run) = self.effects.runs.get_mut(index) {
            invoke::raise(run, nature, note);
        }
    }
}
