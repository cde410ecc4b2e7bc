//! The commands that other commands run: wrappers, runners, shells, `xargs` and `find -exec`.

use std::path::Path;

use super::Analyser;
use super::builtins::items;
use super::expand::assigned_name;
use super::invoke::{Call, SYSTEM_FOLDERS};
use super::world::{ARGUMENTS, World};
use crate::embedded::find::Find;
use crate::table::{Nature, Role, Trait};
use crate::{ANY, Arg, Reading, Run, Value, variables};

const MOST_WRAPPER_WORDS: usize = 64;
/// dash reads these differently from bash, and may find a command where bash sees none.
const BASH_ONLY: &[&str] = &["$'", "[[", "((", "&>", "$["];
/// git runs the value of a configuration key that holds one of these.
const GIT_COMMAND_KEYS: &[&str] = &[
    "askpass",
    "clean",
    "cmd",
    "command",
    "driver",
    "editor",
    "external",
    "fsmonitor",
    "helper",
    "pager",
    "process",
    "program",
    "proxy",
    "receivepack",
    "smudge",
    "textconv",
    "uploadpack",
];

impl Analyser<'_> {
    /// Follows what the run at `index` starts. Returns the worlds after it if that changes the shell.
    pub(super) fn follow_nested(
        &mut self,
        index: usize,
        reading: &Reading,
        words: &[Arg],
        is_builtin: bool,
        world: &World,
    ) -> Option<Vec<World>> {
        let same_shell = is_builtin && reading.has(Trait::SameShell);
        let elsewhere = World::default();
        self.place.remote |= reading.has(Trait::Remote);
        let world = if reading.has(Trait::Remote) { &elsewhere } else { world };
        let with_role = |wanted: Role| {
            reading.roles(words).filter(move |(role, _)| *role == wanted).map(|(_, arg)| arg)
        };

        let mut scripts: Vec<Value> =
            with_role(Role::Script).map(|arg| arg.value.clone()).collect();
        if with_role(Role::Joined).next().is_some() {
            scripts.push(Value::joined(with_role(Role::Joined).map(|arg| &arg.value), " "));
        }
        scripts.extend(
            with_role(Role::GitConfig).filter_map(|setting| git_command(setting, words, reading)),
        );
        let command: Vec<Arg> = with_role(Role::Command).cloned().collect();
        let has_work = !command.is_empty() || !scripts.is_empty();
        self.add_fed_programs(index, reading, words, has_work, world, &mut scripts);
        if !has_work
            && self.effects.runs.get(index).is_some_and(|run| run.nature == Nature::Wrapper)
        {
            self.raise(index, Nature::Other, "its command isn't written out");
        }

        let mut after = None;
        for script in &scripts {
            if script.known().is_none() {
                self.raise(index, Nature::Unknown, "the shell text that it runs isn't fully known");
            } else if reading.has(Trait::Posix)
                && BASH_ONLY.iter().any(|form| script.text.contains(form))
            {
                self.raise(index, Nature::Unknown, "sh may read this text differently from bash");
            }
            if let Some(run) = self.effects.runs.get_mut(index).filter(|_| !script.runs.is_empty())
            {
                run.scripts.push(script.clone());
            }
            self.share_input();
            if same_shell {
                after = Some(self.text(&script.text, world.clone()));
            } else if reading.has(Trait::PowerShell) {
                let translated = crate::powershell::translate(&script.text);
                self.effects.cmdlets.extend(translated.commands);
                self.text(&translated.bash, world.for_powershell());
            } else {
                let mut arguments = with_role(Role::Text).cloned();
                let mut world = world.clone();
                if let Some(name) = arguments.next() {
                    world.set("0", vec![name.value]);
                    world.variable_mut("0").exported = true;
                }
                self.new_shell(script, &arguments.collect::<Vec<_>>(), &world);
            }
        }
        if !command.is_empty() {
            let is_ambiguous = reading
                .operands
                .iter()
                .any(|operand| operand.role == Role::Command && operand.may_be_value);
            if is_ambiguous {
                self.follow_tail(
                    command.iter().skip(1).skip_while(|arg| arg.text().starts_with('-')),
                    world,
                );
            }
            let worlds = self.follow_command(reading, command, same_shell, world);
            after = same_shell.then_some(worlds);
        }
        self.follow_unlisted(index, reading, words, world);
        self.follow_likely(reading, words, world);
        after
    }

    /// Adds the programs that the run reads from standard input, a pipe or a file that the script wrote.
    fn add_fed_programs(
        &mut self,
        index: usize,
        reading: &Reading,
        words: &[Arg],
        mut has_work: bool,
        world: &World,
        scripts: &mut Vec<Value>,
    ) {
        let mut fed = Vec::new();
        for (role, arg) in reading.roles(words) {
            has_work |= matches!(role, Role::ScriptFile | Role::CodeFile | Role::Code);
            if matches!(role, Role::ScriptFile | Role::CodeFile) {
                fed.push((
                    role == Role::ScriptFile,
                    self.known_content(arg, world.directory.as_deref()),
                ));
            }
        }
        if let Some(role) = reading.input_role().filter(|_| !has_work) {
            fed.push((role == Role::Script, Some(self.input.clone())));
        }
        for (is_shell, program) in fed {
            let (Some(program), Some(run)) = (
                program.filter(|program| !program.text.is_empty()),
                self.effects.runs.get_mut(index),
            ) else {
                continue;
            };
            if is_shell { &mut *scripts } else { &mut run.code }.push(program);
        }
    }

    pub(super) fn new_shell(&mut self, script: &Value, arguments: &[Arg], world: &World) {
        let mut inner = world.for_new_shell();
        inner
            .set(ARGUMENTS, if arguments.is_empty() { vec![ANY.into()] } else { items(arguments) });
        let outer = (std::mem::take(&mut self.active_functions), std::mem::take(&mut self.locals));
        let output = self.captured(|this| drop(this.text(&script.text, inner)));
        self.output.append(&output);
        (self.active_functions, self.locals) = outer;
    }

    fn follow_command(
        &mut self,
        reading: &Reading,
        mut words: Vec<Arg>,
        same_shell: bool,
        world: &World,
    ) -> Vec<World> {
        let is_assignment = |arg: &&Arg| assigned_name(arg.text()).is_some() || arg.text() == "-";
        let count = if reading.has(Trait::TakesAssignments) {
            words.iter().take_while(is_assignment).count()
        } else {
            0
        };
        let assignments: Vec<Arg> = words.drain(..count).collect();
        // A rule is matched against the words as written, which must start at the program.
        if words.first().is_some_and(|program| program.written.is_none()) {
            words
                .iter_mut()
                .for_each(|word| word.written = Some(crate::quote(word.text()).into_owned()));
        }
        if words.is_empty() {
            self.place
                .parent
                .into_iter()
                .for_each(|parent| self.raise(parent, Nature::Other, "it prints the environment"));
            return vec![world.clone()];
        }
        if reading.has(Trait::AppendsInput) {
            return self.follow_xargs(reading, words, world);
        }
        self.invoke_program(
            Call { assignments, words, source: None, by_shell: same_shell },
            world.clone(),
        )
    }

    fn follow_tail<'a>(&mut self, words: impl Iterator<Item = &'a Arg>, world: &World) {
        let words: Vec<Arg> = words.cloned().collect();
        if !words.is_empty() {
            self.invoke_program(Call { words, ..Call::default() }, world.clone());
        }
    }

    /// Follows what the table can't say: a user's wrapper, a link to a program, or a variable that may be empty.
    fn follow_unlisted(&mut self, index: usize, reading: &Reading, words: &[Arg], world: &World) {
        let Some((program, arguments)) = words.split_first() else { return };
        let is_declared = |wrapper: &&Vec<String>| {
            let given =
                [reading.program.as_ref()].into_iter().chain(arguments.iter().map(Arg::text));
            given.take(wrapper.len()).eq(wrapper.iter().map(String::as_str))
        };
        if let Some(wrapper) = self.start.wrappers.iter().find(is_declared) {
            self.raise(index, Nature::Other, "it is a wrapper of the user's");
            let mut rest = words.get(wrapper.len()..).unwrap_or_default();
            // Any word before the first known program may be the wrapper's own, or the command.
            let (mut after_option, mut tries) = (false, 0..MOST_WRAPPER_WORDS);
            while let Some((word, later)) = rest.split_first().filter(|_| tries.next().is_some()) {
                let is_option =
                    word.text().starts_with('-') || assigned_name(word.text()).is_some();
                if !is_option {
                    self.follow_tail(rest.iter(), world);
                }
                let is_known = !after_option && crate::table::program(word.text()).is_some();
                rest = if is_known { &[] } else { later };
                after_option = is_option && word.text() != "--" && !word.text().contains('=');
            }
        } else if program.text().chars().all(crate::is_unknown) && program.splits {
            self.follow_tail(arguments.iter(), world);
        } else if let (true, Some(directory)) = (program.text().contains('/'), &world.directory) {
            let path = self
                .changes
                .through_links(&directory.join(program.text()))
                .unwrap_or_else(|| directory.join(program.text()));
            let is_system = |path: &Path| {
                path.parent().is_some_and(|folder| {
                    SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system))
                })
            };
            let real = Some(program.text())
                .filter(|text| !is_system(Path::new(text)))
                .map(|_| self.start.host.real_path(&path));
            if let Some(name) = real
                .as_ref()
                .and_then(|real| real.file_name()?.to_str())
                .filter(|name| program.text().rsplit('/').next() != Some(name))
            {
                self.follow_tail([Arg::literal(name)].iter().chain(arguments), world);
            }
        }
    }

    /// Follows, for the restrictions alone, a script that the table knows by name, as in `php artisan`,
    /// and the words after an unknown program's `--`.
    fn follow_likely(&mut self, reading: &Reading, words: &[Arg], world: &World) {
        let script = reading.operands.iter().find(|operand| operand.role == Role::CodeFile);
        let after_dashes = reading
            .operands
            .iter()
            .find(|operand| operand.after_options && reading.rows.is_empty());
        let Some(rest) = script.or(after_dashes).and_then(|operand| words.get(operand.position..))
        else {
            return;
        };
        if script.is_none() || !Reading::of(rest.get(..1).unwrap_or_default()).rows.is_empty() {
            let index =
                self.record(Run { covers_inner: true, ..self.blank_run(Nature::ReadOnly, world) });
            self.under(index, |this| {
                drop(this.captured(|this| this.follow_tail(rest.iter(), world)))
            });
        }
    }

    fn follow_xargs(&mut self, reading: &Reading, words: Vec<Arg>, world: &World) -> Vec<World> {
        let input = std::mem::take(&mut self.input);
        let option = |name: &str| reading.options.iter().find(|option| option.name == name);
        let is_plain = !["-0", "-d", "-a", "-E"].iter().any(|name| reading.has_option(name));
        let text = input
            .known()
            .filter(|text| is_plain && !text.is_empty() && !text.contains(['\'', '"', '\\']));
        let marker = option("-I")
            .or(option("-i"))
            .map(|option| option.value.as_ref().map_or("{}", Arg::text));
        let items: Vec<Value> = match (text, marker) {
            (Some(text), Some(_)) => {
                text.lines().map(|line| input.derive(line.trim_start())).collect()
            }
            (Some(text), None) => text.split_whitespace().map(|word| input.derive(word)).collect(),
            (None, _)
                if input.names().is_some()
                    && !reading.has_option("-a")
                    && !reading.has_option("-d") =>
            {
                vec![input.clone()]
            }
            (None, _) => vec![input.derive(ANY)],
        };
        let appended = |item: &Value| Arg {
            written: Some("…".into()),
            splits: item.known().is_none(),
            ..item.clone().into()
        };
        let is_batched =
            reading.has_option("-n") || reading.has_option("-L") || reading.has_option("-l");
        match marker {
            Some(marker) => items
                .iter()
                .for_each(|item| self.follow_tail(substituted(&words, marker, item).iter(), world)),
            None => self.follow_tail(
                words.iter().chain(&items.iter().map(appended).collect::<Vec<_>>()),
                world,
            ),
        }
        if is_batched && marker.is_none() && items.len() > 1 {
            items
                .iter()
                .for_each(|item| self.follow_tail(words.iter().chain([&appended(item)]), world));
        }
        self.input = input;
        vec![world.clone()]
    }

    pub(super) fn follow_find(
        &mut self,
        find: &Find,
        found: &Value,
        world: &World,
    ) -> Option<Vec<World>> {
        let mut world = world.clone();
        world.directory.take_if(|_| find.changes_directory);
        for command in &find.commands {
            self.follow_tail(substituted(command, "{}", found).iter(), &world);
        }
        None
    }

    /// Follows the command in a variable such as `GIT_PAGER`.
    pub(super) fn follow_command_variable(&mut self, name: &str, value: &Value, world: &World) {
        if variables::holds_command(name) && value.known().is_some() {
            // The assignment itself needs approval, so this is followed for the restrictions alone.
            let index =
                self.record(Run { covers_inner: true, ..self.blank_run(Nature::ReadOnly, world) });
            self.under(index, |this| drop(this.captured(|this| this.new_shell(value, &[], world))));
        }
    }
}

/// `words`, with `marker` replaced by `item`.
fn substituted(words: &[Arg], marker: &str, item: &Value) -> Vec<Arg> {
    let replace = |word: &Arg| {
        let pieces: Vec<Value> =
            word.text().split(marker).map(|piece| word.value.derive(piece)).collect();
        let mut value = Value::default();
        for (index, piece) in pieces.iter().enumerate() {
            if index > 0 {
                value.append(item);
            }
            value.append(piece);
        }
        if pieces.len() > 1 { Arg { value, ..word.clone() } } else { word.clone() }
    };
    words.iter().map(replace).collect()
}

/// The command in `git -c key=value`, if that key holds one.
fn git_command(setting: &Arg, words: &[Arg], reading: &Reading) -> Option<Value> {
    let (key, text) = setting.text().split_once('=')?;
    let key = key.to_ascii_lowercase();
    if !key.starts_with("alias.") {
        let holds_command = GIT_COMMAND_KEYS.iter().any(|word| key.contains(word));
        return holds_command.then(|| setting.value.derive(text.trim_start_matches('!')));
    }
    let mut command = text.strip_prefix('!').map_or_else(|| format!("git {text}"), str::to_owned);
    for argument in
        words.iter().skip(reading.operands.first().map_or(words.len(), |alias| alias.position + 1))
    {
        command.extend([" ", &crate::quote(argument.text())]);
    }
    Some(setting.value.derive(command))
}
