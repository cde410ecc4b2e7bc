//! The builtins that change the shell itself.

use std::path::Path;
use std::rc::Rc;

use super::Analyser;
use super::world::{ARGUMENTS, Status, World};
use crate::table::Nature;
use crate::{ANY, Access, Arg, Reading, Value, normalise, variables};

pub(super) const DECLARING: &[&str] = &["declare", "export", "local", "readonly", "typeset"];
const HARMLESS_SHELL_OPTIONS: &[&str] =
    &["errexit", "errtrace", "nounset", "pipefail", "verbose", "xtrace"];
/// `read` is followed for this many of the lines that it may get, besides an unknown one.
const MOST_LINES: usize = 8;

/// Words as the items of an array.
pub(super) fn items(args: &[Arg]) -> Vec<Value> {
    let pieces = |arg: &Arg| match arg.text().split_once(ANY) {
        // The first of the words that it splits into needn't end as it does.
        Some((start, end)) if arg.splits && !end.chars().all(crate::is_unknown) => {
            [format!("{start}{ANY}"), format!("{ANY}{end}")]
                .map(|text| arg.value.derive(text))
                .into()
        }
        _ => vec![arg.value.clone()],
    };
    args.iter().flat_map(pieces).collect()
}

/// A builtin's call, already recorded as the run at `index`.
pub(super) struct Builtin<'a> {
    pub index: usize,
    pub words: &'a [Arg],
    pub reading: &'a Reading,
}

impl<'a> Builtin<'a> {
    fn operands(&self) -> Vec<&'a Arg> {
        self.reading
            .operands
            .iter()
            .filter_map(|operand| self.words.get(operand.position))
            .collect()
    }

    fn option_value(&self, name: &str) -> Option<&'a Arg> {
        self.reading.options.iter().find(|option| option.name == name)?.value.as_ref()
    }
}

impl Analyser<'_> {
    /// Carries out what the builtin does to the shell. Other programs change nothing.
    pub(super) fn builtin(&mut self, call: &Builtin, mut world: World) -> Vec<World> {
        let arguments = call.words.get(1..).unwrap_or_default();
        match call.reading.program.as_ref() {
            "cd" | "pushd" | "popd" => return self.change_directory(call, world),
            "exit"
                if arguments.len() < 2
                    && !arguments.iter().any(|arg| arg.splits || arg.text().starts_with('-')) =>
            {
                return Vec::new();
            }
            "break" | "continue" | "return" => self.jumps.push(world.clone()),
            name if DECLARING.contains(&name) => self.declare(call, &mut world),
            "read" | "mapfile" | "getopts" => return self.read(call, world),
            "printf" | "wait" => {
                if let Some(name) = call.option_value("-v").or(call.option_value("-p")) {
                    self.set_unknown(
                        name.text(),
                        Value::joined(&items(arguments), "").derive(ANY),
                        &mut world,
                    );
                }
            }
            "unset" => return self.unset(call, world),
            "let" => arguments.iter().for_each(|arg| self.evaluate(arg.text(), "let", &mut world)),
            "set" => self.set(call.index, arguments, &mut world),
            "shift" => {
                let variable = world.variable_mut(ARGUMENTS);
                match variable.items.first().filter(|_| arguments.is_empty()) {
                    Some(first) if first.known().is_some() => drop(variable.items.remove(0)),
                    _ => world.blur(ARGUMENTS),
                }
            }
            "shopt" => world.loose_globs = true,
            "test" | "[" => {
                let names_variable = |pair: &[Arg]| match pair {
                    [flag, name] if flag.text() == "-v" => !variables::is_name(name.text()),
                    [flag, name] => {
                        flag.may_hide_option()
                            && name.text().contains('[')
                            && name.text().contains(['$', '`'])
                    }
                    _ => false,
                };
                if arguments.windows(2).any(names_variable) {
                    self.raise(
                        call.index,
                        Nature::Unknown,
                        "the variable's name may run a command",
                    );
                }
            }
            "alias" | "hash" | "enable" if !arguments.is_empty() => {
                self.raise(
                    call.index,
                    Nature::Unknown,
                    "it changes what a later command's name means",
                );
                for (_, text) in arguments.iter().filter_map(|arg| arg.text().split_once('=')) {
                    self.under(call.index, |this| this.new_shell(&text.into(), &[], &world));
                }
            }
            _ => {}
        }
        vec![world.with_status(Status::Either)]
    }

    fn unset(&mut self, call: &Builtin, mut world: World) -> Vec<World> {
        let has_only = |name: &str| {
            call.reading.has_option(name)
                && call.reading.options.iter().all(|option| option.name == name)
        };
        let names = call.operands();
        for name in &names {
            self.check_assignment(name.text(), false, &world);
            if call.reading.options.is_empty() || has_only("-v") {
                world.set(name.text(), vec![ANY.into()]);
            } else {
                world.blur(name.text());
            }
        }
        world.status = Status::Either;
        // With no option, a function goes only if no variable has its name.
        let mut worlds = vec![world];
        for name in names.iter().filter(|_| !has_only("-v")) {
            let kept = if has_only("-f") { Vec::new() } else { worlds.clone() };
            for world in &mut worlds {
                world.functions.retain(|function| function.name != name.text());
            }
            worlds.extend(kept);
            self.merge(&mut worlds);
        }
        worlds
    }

    fn change_directory(&mut self, call: &Builtin, mut world: World) -> Vec<World> {
        let before = world.clone().with_status(Status::Failed);
        let (program, operands) = (call.reading.program.as_ref(), call.operands());
        let searches =
            world.variable("CDPATH").is_some() || self.start.host.variable("CDPATH").is_some();
        let target = match operands.as_slice() {
            _ if call.reading.options.iter().any(|option| option.role.is_none()) => ANY.into(),
            [] if program == "popd" => {
                let saved = world.saved_directories.pop().flatten();
                saved.map_or_else(|| ANY.into(), |folder| folder.to_string_lossy().into())
            }
            [] if program == "cd" => self.scalar("HOME", &world),
            [target] if target.text() == "-" => self.scalar("OLDPWD", &world),
            [target] if searches && !target.text().starts_with(['/', '.']) => ANY.into(),
            [target] if program != "popd" && !target.text().starts_with('+') => {
                target.value.clone()
            }
            _ => ANY.into(),
        };
        let files =
            self.file_uses(&target.clone().into(), Access::Enter, None, world.directory.as_deref());
        let written = files
            .first()
            .filter(|file| !file.path.contains(crate::is_unknown) && target.known().is_some());
        let folder = written.map(|file| Path::new(&file.path)).map(|path| {
            // Bash works `..` out by the letter, unless told not to or unless that leads nowhere.
            let by_letter = normalise(path);
            let is_physical = call.reading.has_option("-P")
                || (by_letter != path && !self.is_folder(&by_letter) && self.is_folder(path));
            if is_physical { self.start.host.real_path(path) } else { by_letter }
        });
        let is_certain = folder.as_ref().is_some_and(|folder| {
            self.start.host.is_folder(folder) && !self.changes.may_have_removed(folder)
        });
        if let Some(run) = self.effects.runs.get_mut(call.index) {
            run.files = files;
            if let (Some(file), Some(folder)) = (run.files.first_mut(), &folder) {
                file.path = folder.to_string_lossy().into_owned();
            }
        }

        if program == "pushd" {
            world.saved_directories.push(world.directory.clone());
        }
        world.set("OLDPWD", vec![self.outside_variable("PWD", &world)]);
        world.restore("PWD", &World::default());
        world.directory = folder.map(Rc::from);
        [Some(world.with_status(Status::Succeeded)), (!is_certain).then_some(before)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn declare(&mut self, call: &Builtin, world: &mut World) {
        let (program, operands) = (call.reading.program.as_ref(), call.operands());
        let has_any =
            |options: &str| options.split(' ').any(|option| call.reading.has_option(option));
        if operands.is_empty() || has_any("-p -f -F") {
            return self.raise(
                call.index,
                Nature::Other,
                "it prints variables, which may be secret",
            );
        }
        if has_any("-n -i") {
            self.raise(
                call.index,
                Nature::Unknown,
                "assigning to such a variable may run a command",
            );
        }
        let exports = program == "export" || has_any("-x");
        // An option that bash rejects assigns nothing, and most others change what is assigned.
        let is_plain = call.reading.options.iter().all(|option| {
            ["-a", "-r", "-x"].contains(&option.name.as_ref())
                && !["export", "readonly"].contains(&program)
        });
        for operand in operands {
            let (name, text) = operand
                .text()
                .split_once('=')
                .map_or((operand.text(), None), |(name, text)| (name, Some(text)));
            let (name, appends) = name.strip_suffix('+').map_or((name, false), |name| (name, true));
            if let (nature, Some(note)) = self.assignment_nature(name, exports, world) {
                self.raise(call.index, nature, note);
            }
            let is_array = text.is_some_and(|text| text.starts_with('('));
            if is_array && text.is_some_and(|text| text.contains(['$', '`'])) {
                self.raise(call.index, Nature::Unknown, "an array given as text may run a command");
            }
            let was_array = world.variable(name).is_some_and(|old| old.is_array);
            if let Some(text) = text {
                let value = operand.value.derive(text);
                self.follow_command_variable(name, &value, world);
                world.set_scalar(name, value);
            }
            let is_local =
                !self.active_functions.is_empty() && program != "export" && program != "readonly";
            // `local` fails outside a function, and gives an empty variable inside one.
            if appends
                || is_array
                || !is_plain
                || (is_local && was_array)
                || (is_local && text.is_none())
                || (program == "local" && !is_local)
            {
                world.blur(name);
            }
            if is_local {
                self.locals.push(name.to_owned());
            }
            world.stops_on_error |= program == "readonly" || has_any("-r");
            let variable = world.variable_mut(name);
            variable.is_array |= is_array || has_any("-a -A");
            variable.exported = (variable.exported || exports) && !has_any("-n");
            variable.has_attribute |= program == "readonly" || has_any("-r -l -u -c -n -i -A");
        }
    }

    fn read(&mut self, call: &Builtin, mut world: World) -> Vec<World> {
        let mut names: Vec<&str> =
            call.operands().into_iter().chain(call.option_value("-a")).map(Arg::text).collect();
        let takes_whole_line = names.len() == 1
            && call
                .reading
                .options
                .iter()
                .all(|option| ["-r", "-d"].contains(&option.name.as_ref()));
        let mut value = self.input.derive(ANY);
        match call.reading.program.as_ref() {
            "getopts" => names = vec![names.get(1).copied().unwrap_or_default(), "OPTARG"],
            "read" if takes_whole_line && self.input.names().is_some() => {
                value = self.input.clone()
            }
            _ => names.extend(["REPLY", "MAPFILE"]),
        }
        world.status = Status::Either;
        let mut worlds = self.read_lines(call, &world);
        // With some options nothing may be assigned, which leaves a secret where it was.
        let is_sure = call.reading.options.iter().all(|option| {
            ["-a", "-d", "-p", "-r", "-s"].contains(&option.name.as_ref())
                || (call.reading.program == "mapfile" && option.name == "-t")
        });
        let fills_array = call.reading.program == "mapfile" || call.reading.has_option("-a");
        for name in names {
            self.check_assignment(name, false, &world);
            if !is_sure {
                world.variable_mut(name).items.push(value.clone());
                world.blur(name);
            } else if fills_array {
                world.set(name, vec![value.clone()]);
            } else {
                world.set_scalar(name, value.clone());
            }
            world.variable_mut(name).is_array |= fills_array;
        }
        if worlds.is_empty() || self.input.exact().is_none() {
            worlds.push(world);
        }
        worlds
    }

    /// The worlds in which a plain `read` has taken a known line. Of shared input it may get any.
    fn read_lines(&self, call: &Builtin, world: &World) -> Vec<World> {
        let mut names: Vec<&str> = call.operands().into_iter().map(Arg::text).collect();
        let separators =
            if names.is_empty() { Some(String::new()) } else { self.separators(world) };
        let is_plain = call.reading.program == "read"
            && call.reading.options.iter().all(|option| option.name == "-r")
            && names.iter().all(|name| variables::is_name(name));
        let Some(separators) = separators.filter(|_| is_plain) else { return Vec::new() };
        if names.is_empty() {
            names.push("REPLY");
        }
        let is_exact = self.input.exact().is_some();
        let lines = self.input.text.split_terminator('\n');
        let lines = lines.filter(|line| is_exact || !(line.is_empty() || line.contains(ANY)));
        let read = |line: &str| {
            let line =
                Some(line).filter(|line| call.reading.has_option("-r") || !line.contains('\\'))?;
            let mut world = world.clone();
            for (name, text) in names.iter().zip(read_fields(line, &separators, names.len())) {
                world.set_scalar(name, self.input.derive(text));
            }
            Some(world)
        };
        lines.take(if is_exact { 1 } else { MOST_LINES }).filter_map(read).collect()
    }

    fn set_unknown(&mut self, name: &str, value: Value, world: &mut World) {
        self.check_assignment(name, false, world);
        world.set_scalar(name, value);
    }

    fn set(&mut self, index: usize, mut arguments: &[Arg], world: &mut World) {
        let mut is_harmless = !arguments.is_empty();
        while let Some((first, rest)) = arguments.split_first() {
            let Some(letters) =
                first.text().strip_prefix(['-', '+']).filter(|letters| *letters != "-")
            else {
                is_harmless &= !first.may_hide_option();
                world.set(ARGUMENTS, items(if first.text() == "--" { rest } else { arguments }));
                break;
            };
            arguments = rest;
            world.stops_on_error = true;
            if letters.is_empty() && !rest.is_empty() {
                world.set(ARGUMENTS, vec![Value::joined(&items(rest), "").derive(ANY)]);
            }
            for letter in letters.chars() {
                is_harmless &= match letter {
                    'o' => arguments
                        .split_off_first()
                        .is_some_and(|name| HARMLESS_SHELL_OPTIONS.contains(&name.text())),
                    letter => "Eeuvx".contains(letter),
                };
            }
        }
        if !is_harmless {
            self.raise(
                index,
                Nature::Other,
                "it prints variables, or changes how later commands are read",
            );
        }
    }
}

/// Splits a line among `count` variables as `read` does: the last takes all that is left.
fn read_fields<'a>(line: &'a str, separators: &str, count: usize) -> Vec<&'a str> {
    let is_separator = |char| separators.contains(char);
    let is_blank = |char| is_separator(char) && matches!(char, ' ' | '\t');
    let mut rest = line.trim_matches(is_blank);
    let field = |position: usize| {
        let (field, after) = rest.split_at(rest.find(is_separator).unwrap_or(rest.len()));
        let after = after.trim_start_matches(is_blank);
        let after = after.strip_prefix(is_separator).unwrap_or(after).trim_start_matches(is_blank);
        let all = std::mem::replace(&mut rest, after);
        if position == count && !after.is_empty() { all } else { field }
    };
    (1..=count).map(field).collect()
}
