//! Bash rules. A grant matches by the letter; a restriction also by meaning.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use pinfold_glob::matches_stars;
use pinfold_shell::table::Role;
use pinfold_shell::{Arg, Operand, Run, literal_words, powershell, table};

use super::meaning::{Context, Meaning};

/// The specifier of a Bash rule.
#[derive(Debug)]
pub(crate) struct CommandPattern {
    /// With `:*` as ` *`, escapes removed and, if it has a wildcard, single spaces.
    text: String,
    /// How much of `text` comes before its first wildcard, less a space there.
    fixed_length: usize,
    /// The program that it starts with, by its main name, unless that holds a wildcard.
    program: Option<String>,
    is_exact: bool,
    /// It holds an operator or starts with a wildcard, so it may match across commands.
    spans_commands: bool,
    words: OnceLock<Option<Vec<String>>>,
    /// The subcommands that it names, which rule most commands out cheaply.
    subcommands: OnceLock<Vec<&'static str>>,
    /// The commands of a pipeline such as `curl * | sh`, if it is one.
    stages: Vec<Self>,
}

/// The texts that a restriction's letter is matched against.
pub(crate) struct Spellings(Vec<String>);

impl Spellings {
    pub fn of(run: &Run) -> Self {
        let join = |texts: &mut dyn Iterator<Item = &str>| texts.collect::<Vec<_>>().join(" ");
        let mut spellings = vec![run.written()];
        let mut add = |text: String| {
            if !spellings.contains(&text) {
                spellings.push(text);
            }
        };
        run.source
            .iter()
            .for_each(|source| add(source.split_whitespace().collect::<Vec<_>>().join(" ")));
        let is_as_written = |arg: &Arg| arg.written.as_deref() == Some(arg.text());
        let Some((program, arguments)) = run.words.split_first() else { return Self(spellings) };
        if !run.assignments.is_empty()
            || program.text() != run.reading.program
            || !run.words.iter().all(is_as_written)
        {
            let name = [run.reading.program.as_ref()];
            add(join(&mut run.words.iter().map(Arg::text)));
            add(join(&mut name.into_iter().chain(arguments.iter().map(Arg::text))));
            add(join(
                &mut name
                    .into_iter()
                    .chain(arguments.iter().filter_map(|arg| arg.written.as_deref())),
            ));
        }
        if !run.reading.subcommands.is_empty() {
            let rest = run.words.iter().skip(run.reading.after_subcommands).map(Arg::text);
            add(join(
                &mut [run.reading.program.as_ref()]
                    .into_iter()
                    .chain(run.reading.subcommands.iter().copied())
                    .chain(rest),
            ));
        }
        task_spellings(run).into_iter().for_each(add);
        Self(spellings)
    }
}

/// Other ways to run the same script or task: `./deploy.sh` for `bash deploy.sh`, `pip install` for
/// `uv pip install`, and `yarn run deploy` for `yarn deploy`.
fn task_spellings(run: &Run) -> Vec<String> {
    let (reading, program) = (&run.reading, &run.reading.program);
    let from = |position: usize| {
        run.words.iter().skip(position).map(Arg::text).collect::<Vec<_>>().join(" ")
    };
    let is_script = |operand: &&Operand| matches!(operand.role, Role::ScriptFile | Role::CodeFile);
    let first = reading.operands.first().map(|operand| operand.position);
    let is_package_manager =
        || ["bun", "composer", "npm", "pnpm", "yarn"].contains(&program.as_ref());
    let is_script_name = |position: usize| {
        let name = run.words.get(position).map_or("", Arg::text);
        let is_built_in =
            reading.rows.first().is_some_and(|row| table::subcommand(row, name).is_some());
        !is_built_in || ["start", "test"].contains(&name)
    };
    match (reading.operands.iter().find(is_script), reading.subcommands.as_slice(), first) {
        (Some(script), ..) => {
            let text = from(script.position);
            let text = text.trim_start_matches("./");
            vec![text.to_owned(), format!("./{text}")]
        }
        (_, ["run"], Some(first)) if is_package_manager() && is_script_name(first) => {
            vec![format!("{program} {}", from(first))]
        }
        (_, [], Some(first)) if is_package_manager() => {
            vec![format!("{program} run {}", from(first))]
        }
        (_, [task @ ("test" | "start")], _) if is_package_manager() => {
            vec![
                format!("{program} run {task} {}", from(reading.after_subcommands))
                    .trim_end()
                    .to_owned(),
            ]
        }
        (_, ["pip"], _) => vec![from(reading.first_subcommand)],
        _ if reading.first_subcommand > 1 => {
            vec![format!("{program} {}", from(reading.first_subcommand))]
        }
        _ => Vec::new(),
    }
}

impl CommandPattern {
    pub fn new(specifier: &str) -> Self {
        let mut text = specifier
            .strip_suffix(":*")
            .map_or_else(|| specifier.to_owned(), |prefix| format!("{prefix} *"));
        if text.contains('\\') {
            text = text.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\");
        }
        if text.contains('*') && (text.contains("  ") || text.contains('\t')) {
            text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        let is_pipeline = text.contains('|') && !text.contains("||") && !text.contains(['\'', '"']);
        let first =
            text.split(' ').next().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
        let first = first.strip_suffix('*').filter(|_| !text.contains(' ')).unwrap_or(first);
        Self {
            fixed_length: text.split('*').next().unwrap_or_default().trim_end().len(),
            program: (!first.contains('*') && !first.is_empty())
                .then(|| table::main_name(first).to_owned()),
            is_exact: !text.contains('*'),
            spans_commands: text.starts_with('*') || text.contains(['|', ';', '&', '<', '>', '\n']),
            words: OnceLock::new(),
            subcommands: OnceLock::new(),
            stages: if is_pipeline {
                text.split('|').map(|stage| Self::new(stage.trim())).collect()
            } else {
                Vec::new()
            },
            text,
        }
    }

    /// A PowerShell rule by the letter and, for a restriction, also as its translation.
    pub fn for_powershell(specifier: &str, restricts: bool) -> impl Iterator<Item = Self> {
        let letter = Self::new(specifier).text;
        let mut commands = powershell::translate(&letter).commands;
        let meant =
            commands.pop().filter(|only| restricts && only.is_faithful && commands.is_empty());
        let meant = meant.map(|command| command.bash);
        [powershell::canonical(&letter)].into_iter().chain(meant).map(|text| Self::new(&text))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// `ls *` matches a bare `ls` too, if that is its only wildcard.
    pub fn matches_text(&self, text: &str) -> bool {
        let (given, last) = (text.as_bytes(), self.fixed_length.wrapping_sub(1));
        // One byte rules out most texts, and costs no call.
        given.get(last) == self.text.as_bytes().get(last)
            && given.get(..self.fixed_length) == self.text.as_bytes().get(..self.fixed_length)
            && (matches_stars(&self.text, text)
                || (text.len() == self.fixed_length
                    && self.text.get(self.fixed_length..) == Some(" *")))
    }

    /// Whether an exact rule has just these words, however either side quotes them.
    pub fn has_words(&self, words: &[Arg]) -> bool {
        let starts_alike = self.is_exact()
            && words.first().is_some_and(|program| self.text.starts_with(program.text()));
        let is_literal =
            || !self.text.contains(['~', '{', '?', '[']) && self.text.trim() == self.text;
        starts_alike
            && is_literal()
            && self
                .words()
                .is_some_and(|own| own.iter().map(String::as_str).eq(words.iter().map(Arg::text)))
    }

    /// The commands of a rule such as `cd src && make *`.
    pub fn chain(&self) -> Option<Vec<Self>> {
        let is_chain =
            self.spans_commands && self.text.contains(" && ") && !self.text.contains(['\'', '"']);
        is_chain.then(|| self.text.split(" && ").map(Self::new).collect())
    }

    /// Whether a restriction matches the command line as a whole.
    pub fn restricts_line(&self, line: &str) -> bool {
        self.spans_commands && self.matches_text(line)
    }

    /// Whether a restriction matches the run at `index`.
    pub fn restricts(&self, index: usize, spellings: &Spellings, context: &Context) -> bool {
        let Some(run) = context.runs.get(index) else { return false };
        let matches_letter = |text: &String| {
            self.matches_text(text)
                || (self.text.ends_with(" *")
                    && self.text.starts_with('*')
                    && self.matches_text(&format!("{text} ")))
        };
        if spellings.0.iter().any(matches_letter) {
            return true;
        }
        if let Some((last, earlier)) = self.stages.split_last() {
            return last.restricts(index, spellings, context) && is_fed_by(earlier, run, context);
        }
        self.program.as_deref() == Some(&run.reading.program)
            && self.words().is_some_and(|words| {
                let own = self.subcommands.get_or_init(|| Meaning::of(words).into_subcommands());
                run.reading.subcommands.starts_with(own)
                    && Meaning::of(words).matches(index, context)
            })
    }

    /// Whether the rule's fixed words all appear, in order, among the words of text that can't be analysed.
    pub fn is_named_in(&self, tokens: &[&str]) -> bool {
        let mut wanted =
            self.text.split([' ', '*', '|', '\'', '"']).filter(|word| !word.is_empty()).peekable();
        let mut tokens = tokens.iter();
        let is_same =
            |token: &str, word: &str| token == word || token.rsplit('/').next() == Some(word);
        wanted.peek().is_some() && wanted.all(|word| tokens.any(|token| is_same(token, word)))
    }

    /// Whether the run's unknown words could make it match: it has the rule's program, and no other subcommand.
    pub fn may_be_completed(&self, run: &Run) -> bool {
        let agrees = |words: &Vec<String>| {
            let is_free = |operand: &pinfold_shell::Operand| {
                run.words.get(operand.position).is_some_and(Arg::may_hide_option)
            };
            Meaning::of(words).shares_subcommands(run) && run.reading.operands.iter().any(is_free)
        };
        self.program.as_deref() == Some(&run.reading.program) && self.words().is_some_and(agrees)
    }

    fn words(&self) -> Option<&Vec<String>> {
        self.words.get_or_init(|| literal_words(&self.text)).as_ref()
    }
}

/// Whether what reaches `run` has passed through each of `stages`.
fn is_fed_by(stages: &[CommandPattern], run: &Run, context: &Context) -> bool {
    let mut reached = vec![run];
    for stage in stages.iter().rev() {
        let values = reached.iter().flat_map(|run| run.values());
        let feeders: BTreeSet<usize> = values.flat_map(|value| &value.runs).copied().collect();
        let matching = |index: usize| {
            context
                .runs
                .get(index)
                .filter(|feeder| stage.restricts(index, &Spellings::of(feeder), context))
        };
        reached = feeders.into_iter().filter_map(matching).collect();
    }
    !reached.is_empty()
}
