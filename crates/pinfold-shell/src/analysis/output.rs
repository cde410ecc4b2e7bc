//! What a run prints, as far as a later command in a pipe or a substitution depends on it.

use std::path::Path;
use std::rc::Rc;

use base64::Engine;

use super::Analyser;
use crate::embedded::printf;
use crate::table::{Nature, Prints, Role, Trait};
use crate::value::Detail;
use crate::{ANY, Access, Arg, FileUse, NUMBER, Reach, Reading, Run, Value, WORD};

/// What `seq` prints is worked out up to this many lines.
const MOST_COUNTED: usize = 16;

impl Analyser<'_> {
    /// Adds the output of the run at `index`. `names` is what it prints if the caller knows.
    pub(super) fn print(
        &mut self,
        index: usize,
        reading: &Reading,
        words: &[Arg],
        assignments: &[Arg],
        names: Option<Value>,
    ) {
        let Some(run) = self.effects.runs.get(index) else { return };
        let operands: Vec<&Arg> =
            reading.operands.iter().filter_map(|operand| words.get(operand.position)).collect();
        let is_system_program = run.nature < Nature::Unknown
            && words.first().is_some_and(|program| {
                !program.text().contains('/')
                    || program.text().starts_with("/usr/bin/")
                    || program.text().starts_with("/bin/")
            });
        let is_as_listed = is_system_program
            && (!reading.has(Trait::PrintsIfListed)
                || reading.options.iter().all(|option| option.role == Some(Role::Flag)));
        let known =
            names.or_else(|| self.printed(run, reading, &operands).filter(|_| is_as_listed));
        let mut output = known.unwrap_or_else(|| ANY.into());
        if !output.text.is_empty() {
            words
                .iter()
                .chain(assignments)
                .map(|arg| &arg.value)
                .chain([&run.input])
                .for_each(|value| output.runs.extend(&value.runs));
            // What prints a secret is judged itself, so only the run is passed on.
            output.variables.clear();
            output.add_sources(&Value { runs: vec![index], ..Value::default() });
        }
        // A download that is saved and run later is still a download.
        let written: Vec<String> = run
            .files
            .iter()
            .filter(|file| file.access == Access::Write && !run.connects.is_empty())
            .map(|file| file.path.clone())
            .collect();
        written.iter().for_each(|path| self.changes.note_content(path, output.derive(ANY)));
        if self.output.text.len() < super::LONGEST_VALUE {
            self.output.append(&output);
        } else if !self.output.text.ends_with(ANY) {
            self.output.push_str(&ANY.to_string());
        }
    }

    fn printed(&self, run: &Run, reading: &Reading, operands: &[&Arg]) -> Option<Value> {
        let line = |text: &str| Some(Value::from(format!("{text}\n")));
        let input = Some(&run.input).filter(|input| {
            !input.text.is_empty() && !run.files.iter().any(|file| file.access == Access::Read)
        });
        let only_operand =
            || {
                operands.first().filter(|_| operands.len() == 1)?.value.known().filter(|_| {
                    reading.options.is_empty() || reading.prints() == Prints::ProgramPath
                })
            };
        match reading.prints() {
            Prints::Anything if reading.program == "seq" && reading.options.is_empty() => {
                seq(operands)
            }
            Prints::Anything => None,
            Prints::Format if !reading.options.is_empty() => None,
            Prints::Nothing => Some(Value::default()),
            Prints::Operands => Some(echo(operands)),
            Prints::Format => {
                operands.split_first().map(|(format, rest)| printf::format(&format.value, rest))
            }
            Prints::Input if reading.roles_of_operands().all(|role| role == Role::Write) => {
                input.cloned()
            }
            Prints::Input => Some(self.content_of(
                operands.first().copied().filter(|_| operands.len() == 1),
                run.directory.as_deref(),
            )),
            Prints::InputLines => input.filter(|input| input.names().is_some()).cloned(),
            Prints::DecodedInput => {
                let encoded: String = input?.known()?.split_whitespace().collect();
                let decoded = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
                String::from_utf8(decoded).ok().map(Value::from)
            }
            Prints::Number if run.files.is_empty() => line(&NUMBER.to_string()),
            Prints::Word
                if !operands.iter().any(|operand| {
                    operand.may_hide_option() || operand.text().contains([' ', '*'])
                }) =>
            {
                line(&WORD.to_string())
            }
            Prints::Number | Prints::Word => None,
            Prints::Names => Some(names(
                run.files
                    .iter()
                    .filter(|file| matches!(file.access, Access::Read | Access::List))
                    .cloned()
                    .collect(),
            )),
            Prints::Entries if operands.is_empty() => {
                let reach = Reach { depth: Some(1), skips_hidden: true, ..Reach::default() };
                Some(names(vec![FileUse {
                    reach: Some(Rc::new(reach)),
                    ..run.files.first()?.clone()
                }]))
            }
            Prints::Entries => {
                let has_folder = run.files.iter().any(|file| self.is_folder(Path::new(&file.path)));
                (!has_folder).then(|| names(run.files.clone()))
            }
            Prints::Directory => line(run.directory.as_ref()?.to_str()?),
            Prints::RepositoryRoot => {
                let real = self.start.host.real_path(run.directory.as_ref().filter(|_| {
                    operands.is_empty()
                        && reading.options.iter().filter(|option| !option.is_global).count() == 1
                })?);
                line(
                    real.ancestors()
                        .find(|folder| self.start.host.exists(&folder.join(".git")))?
                        .to_str()?,
                )
            }
            Prints::ProgramPath => line(&format!("{ANY}/{}", only_operand()?)),
            Prints::TempPath if operands.is_empty() => line(&format!(
                "{}/tmp.{NUMBER}",
                self.start.host.variable("TMPDIR").unwrap_or("/tmp")
            )),
            Prints::TempPath => None,
            Prints::Basename => line(basename(only_operand()?)),
            Prints::Dirname => line(dirname(only_operand()?)),
        }
    }
}

/// These two work on the text alone, so unlike in a `Path` a `.` is a name like any other.
fn basename(path: &str) -> &str {
    match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        path => path.rsplit('/').next().unwrap_or(path),
    }
}

fn dirname(path: &str) -> &str {
    let folder = path.trim_end_matches('/').trim_end_matches(|char| char != '/');
    match folder.trim_end_matches('/') {
        "" if path.starts_with('/') => "/",
        "" => ".",
        folder => folder,
    }
}

fn seq(operands: &[&Arg]) -> Option<Value> {
    let numbers: Option<Vec<u32>> = operands.iter().map(|arg| arg.text().parse().ok()).collect();
    // BSD's counts down where GNU's prints nothing.
    let (first, step, last) = match *numbers?.as_slice() {
        [last] => (1, 1, last),
        [first, last] => (first, 1, last),
        [first, step @ (1..), last] => (first, step, last),
        _ => return None,
    };
    let numbers = (first..=last).step_by(step.try_into().ok()?);
    let lines: Vec<String> =
        numbers.take(MOST_COUNTED + 1).map(|number| format!("{number}\n")).collect();
    (1..=MOST_COUNTED).contains(&lines.len()).then(|| lines.concat().into())
}

fn names(files: Vec<FileUse>) -> Value {
    Value {
        detail: Some(files)
            .filter(|files| !files.is_empty())
            .map(|files| Rc::new(Detail::Names(files))),
        ..ANY.into()
    }
}

fn echo(operands: &[&Arg]) -> Value {
    let is_option = |arg: &&&Arg| {
        arg.text().strip_prefix('-').is_some_and(|letters| {
            !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter))
        })
    };
    let (options, words) = operands.split_at(operands.iter().take_while(is_option).count());
    let has = |letter: char| options.iter().any(|option| option.text().contains(letter));
    let mut output = Value::joined(words.iter().map(|word| &word.value), " ");
    if output.text.contains('\\') {
        // Whether `echo` decodes escapes depends on the shell, and so does which it knows.
        let is_portable =
            output.text.split('\\').skip(1).all(|rest| rest.starts_with(['n', 't', 'x']));
        output = output.derive(printf::unescape(&output.text));
        if !has('e') || has('E') || !is_portable {
            output.doubt_from(0);
        }
    }
    if !has('n') {
        output.text.push('\n');
    }
    output
}
