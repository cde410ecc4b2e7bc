//! PowerShell, translated into bash that has the same effects, so that one analysis serves both.

mod cmdlets;
mod lexer;

use self::cmdlets::{Cmdlet, Parameter};
use self::lexer::{Piece, Statement, Word};
use crate::{ANY, quote};

/// PowerShell text, translated.
#[derive(Debug, Default)]
pub struct Script {
    /// Bash with the same effects. If some text can't be analysed, it ends in an unknown program
    /// that is given that text.
    pub bash: String,
    /// Every command in it, at any depth.
    pub commands: Vec<Command>,
    /// Some of it can't be analysed.
    pub is_opaque: bool,
    /// It has a cmdlet that may change something, and that isn't translated.
    pub has_unknown_cmdlet: bool,
}

/// One PowerShell command.
#[derive(Debug, Default)]
pub struct Command {
    /// As it stands in the text.
    pub written: String,
    /// As rules match it: in lower case, with single spaces, and with an alias replaced by its cmdlet.
    pub canonical: String,
    /// Its translation, without redirections: what its run has as `written`.
    pub bash: String,
    /// The translation keeps all that the words say.
    pub is_faithful: bool,
    /// The paths that it gives to `Remove-Item`, with `/` for `\`.
    pub removed: Vec<String>,
}

/// One statement, translated.
#[derive(Default)]
struct Step {
    words: Vec<String>,
    redirections: String,
    /// The paths that it is given, with `/` for `\`.
    paths: Vec<String>,
    /// Bash for the files that it sends down a pipeline.
    listing: Option<String>,
    is_faithful: bool,
}

/// A command or a rule, as rules are matched.
pub fn canonical(text: &str) -> String {
    let mut words = text.split_whitespace().map(str::to_lowercase);
    let name = words.next().map(|name| cmdlets::main_name(&name));
    name.into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// Translates PowerShell text.
pub fn translate(text: &str) -> Script {
    let (statements, is_opaque) = lexer::statements(text);
    let mut script = Script { is_opaque, ..Script::default() };
    script.bash = script.list(&statements, false);
    if script.is_opaque {
        let separates = |char: char| char.is_whitespace() || "'\"(){};|&=,".contains(char);
        let names: Vec<String> = text.replace('`', "").split(separates).map(canonical).collect();
        let named = format!("{} {}", text.replace('\\', "/"), names.join(" "));
        let bash = format!("'{ANY}' {}", quote(&named));
        script.bash = format!("{}\n{bash}", script.bash);
        script.commands.push(Command { written: text.to_owned(), bash, ..Command::default() });
    }
    script
}

impl Script {
    fn list(&mut self, statements: &[Statement], is_nested: bool) -> String {
        let mut bash = String::new();
        let mut files = None;
        for statement in statements {
            let name =
                cmdlets::main_name(&statement.words.first().map(Word::text).unwrap_or_default());
            let is_piped = statement.operator == "|";
            files = files.filter(|_| is_piped);
            let mut step = self.step(statement, &name, files.as_deref());
            let outputs =
                statement.targets.iter().map(|target| format!(" > {}", self.path(target, true)));
            step.redirections.extend(outputs);
            let words = step.words.join(" ");

            bash.push_str(if bash.is_empty() {
                ""
            } else if statement.operator.is_empty() {
                "\n"
            } else {
                statement.operator
            });
            if name == "set-location" {
                // Unlike bash, PowerShell stays in a folder that it entered inside brackets or a pipeline.
                let goes_back = step.paths.iter().any(|path| path == "-" || path == "+");
                self.is_opaque |= is_nested || is_piped || goes_back;
                bash.extend([words.as_str(), &step.redirections]);
            } else {
                // bash's builtins are no commands here, so none may change the shell.
                bash.extend(["( ", &words, &step.redirections, " )"]);
            }
            let prints_text =
                !name.contains('-') || cmdlets::PRINTING_TEXT.split(' ').any(|it| it == name);
            files = step.listing.or(files.filter(|_| !prints_text));

            let arguments = statement.words.iter().skip(1).map(Word::text);
            let text = [name.clone()].into_iter().chain(arguments).collect::<Vec<_>>().join(" ");
            self.commands.push(Command {
                written: statement.written.clone(),
                canonical: if is_command(statement) { canonical(&text) } else { String::new() },
                bash: words,
                is_faithful: step.is_faithful || name == "remove-item",
                removed: if name == "remove-item" { step.paths } else { Vec::new() },
            });
        }
        bash
    }

    /// `files` stands for the files that an earlier command of the pipeline lists.
    fn step(&mut self, statement: &Statement, name: &str, files: Option<&str>) -> Step {
        match Cmdlet::named(name) {
            _ if !is_command(statement) => {
                self.is_opaque |= statement.words.len() != 1;
                let values = statement.words.iter().map(|word| self.word(word, false));
                Step {
                    words: ["echo".to_owned()].into_iter().chain(values).collect(),
                    ..Step::default()
                }
            }
            Some(cmdlet) if !is_native_spelling(statement, cmdlet) => {
                self.cmdlet(cmdlet, statement, files)
            }
            cmdlet => {
                self.is_opaque |=
                    name.contains(ANY) || cmdlets::UNREADABLE.split(' ').any(|it| it == name);
                self.has_unknown_cmdlet |= cmdlet.is_none() && cmdlets::may_be_risky(name);
                self.native(statement)
            }
        }
    }

    fn native(&mut self, statement: &Statement) -> Step {
        let mut words: Vec<String> =
            statement.words.iter().map(|word| self.word(word, word.is_bare)).collect();
        if let (Some(bash), Some(program)) = (words.first_mut(), statement.words.first()) {
            let path = program.path();
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            if !path.contains(ANY) {
                let path = format!("{folder}{}", name.to_lowercase().trim_end_matches(".exe"));
                let is_special = crate::syntax::is_keyword(&path) || path.contains('=');
                *bash = format!("{}{}", if is_special { "''" } else { "" }, quote(&path));
            }
        }
        let paths =
            statement.words.iter().skip(1).map(Word::path).filter(|it| !it.starts_with('-'));
        Step { words, paths: paths.collect(), is_faithful: true, ..Step::default() }
    }

    fn cmdlet(&mut self, cmdlet: &Cmdlet, statement: &Statement, files: Option<&str>) -> Step {
        let mut bound = self.bind(cmdlet, statement.words.get(1..).unwrap_or_default());
        bound.sort_by_key(|(parameter, _)| (parameter.option == "_", parameter.is_target()));
        let mut step = Step { words: vec![cmdlet.program.to_owned()], ..Step::default() };
        let mut roots = String::new();
        for (parameter, value) in &bound {
            if parameter.option.starts_with('-') {
                step.words.push(parameter.option.to_owned());
            }
            let Some(value) = value else { continue };
            if parameter.is_path {
                let path = self.path(value, parameter.name != "literalpath");
                roots.extend([" ", &path]);
                step.paths.push(value.path());
                step.words.push(path);
            } else if !parameter.option.is_empty() {
                step.words.push(self.word(value, false));
            } else if value.text().contains(ANY) {
                // What it evaluates still runs, and a variable in it may be a secret.
                step.redirections.extend([" <<< ", &self.word(value, false)]);
            }
        }
        if statement.operator == "|" && !bound.iter().any(|(it, _)| it.is_path && !it.is_target()) {
            let names = cmdlet.positions.starts_with("path").then(|| format!("'{ANY}'"));
            let piped = files
                .filter(|_| cmdlet.positions.split(' ').any(|it| it == "path"))
                .map(Into::into);
            let place = step.words.len() - bound.iter().filter(|(it, _)| it.is_target()).count();
            step.words.splice(place..place, piped.or(names));
        }
        if cmdlet.program.starts_with("ls") {
            let has = |name: &str| bound.iter().any(|(it, _)| it.name == name);
            let depth = if has("recurse") || has("depth") { "" } else { " -maxdepth 1" };
            let hidden = if has("force") || has("hidden") { "" } else { " ! -name '.*'" };
            let filter = bound
                .iter()
                .find(|(it, _)| it.name == "filter")
                .and_then(|(_, glob)| glob.as_ref());
            let filter =
                filter.map(|glob| format!(" -name {}", quote(&glob.text()))).unwrap_or_default();
            step.listing = Some(format!("$(find{roots}{depth}{hidden}{filter})"));
        }
        step
    }

    /// Each parameter that is given, once for each of its values.
    fn bind(&mut self, cmdlet: &Cmdlet, arguments: &[Word]) -> Vec<(Parameter, Option<Word>)> {
        let (mut bound, mut positional) = (Vec::new(), Vec::new());
        let mut lists = arguments.chunk_by(|_, next| next.continues_list);
        while let Some(list) = lists.next() {
            let first =
                list.first().filter(|word| word.is_bare).map(Word::text).unwrap_or_default();
            let Some(written) = first.strip_prefix('-').filter(|name| !name.is_empty()) else {
                positional.push(list);
                continue;
            };
            let (name, attached) = written.split_once(':').unwrap_or((written, ""));
            match cmdlet.parameter(name) {
                Some(parameter) if parameter.takes_value => {
                    let values = match attached {
                        "" => lists.next().unwrap_or_default().to_vec(),
                        attached => {
                            [&[Word::of(attached)], list.get(1..).unwrap_or_default()].concat()
                        }
                    };
                    bound.extend(values.into_iter().map(|value| (parameter, Some(value))));
                }
                Some(parameter) => bound.push((parameter, None)),
                None => self.is_opaque = true,
            }
            self.is_opaque |= list
                .iter()
                .flat_map(|word| &word.pieces)
                .any(|piece| matches!(piece, Piece::Nested(_)));
        }
        let is_free = |name: &&str| {
            !bound.iter().any(|(it, _)| {
                it.name == *name || (it.name == "literalpath" && name.ends_with("path"))
            })
        };
        let free: Vec<&str> = cmdlet.positions.split(' ').filter(is_free).collect();
        self.is_opaque |= positional.len() > free.len();
        // One value too many is taken for the last parameter, so that restrictions still see it.
        let names = free.iter().chain(free.last().into_iter().cycle());
        for (list, parameter) in
            positional.into_iter().zip(names.filter_map(|name| cmdlet.parameter(name)))
        {
            bound.extend(list.iter().map(|value| (parameter, Some(value.clone()))));
        }
        bound
    }

    /// A cmdlet reads `\` as `/`, and expands `~` and wildcards even in quotes.
    fn path(&mut self, word: &Word, has_wildcards: bool) -> String {
        let mut word = word.clone();
        for piece in &mut word.pieces {
            if let Piece::Text(text) = piece {
                *text = text.replace('\\', "/");
            }
        }
        // `env:` and `C:` are drives, whose contents aren't this machine's files.
        self.is_opaque |= word.text().contains(':');
        let bash = self.word(&word, has_wildcards);
        match bash.strip_prefix("'~") {
            Some(rest) if rest.starts_with(['/', '\'']) => format!("\"$HOME\"'{rest}"),
            _ if word.text().starts_with('-') => format!("./{bash}"),
            _ => bash,
        }
    }

    fn word(&mut self, word: &Word, has_wildcards: bool) -> String {
        let mut bash = String::new();
        for piece in &word.pieces {
            match piece {
                Piece::Text(text) if has_wildcards => text.chars().for_each(|char| {
                    let is_plain = char.is_alphanumeric() || "*?[]-_./~".contains(char);
                    bash.push_str(&if is_plain {
                        char.into()
                    } else {
                        format!("'{char}'").replace("'''", r"\'")
                    });
                }),
                Piece::Text(text) if text.is_empty() => {}
                Piece::Text(text) => bash.push_str(&quote(text)),
                Piece::Variable(name) => bash.push_str(&variable(name)),
                Piece::Nested(statements) => {
                    bash.push_str(&format!("\"$( {} )\"", self.list(statements, true)));
                }
            }
        }
        if bash.is_empty() { "''".to_owned() } else { bash }
    }
}

/// As against an expression.
fn is_command(statement: &Statement) -> bool {
    let is_name = |first: &Word| first.is_bare && !first.text().starts_with(['[', '-', '+', '!']);
    statement.is_called || statement.words.first().is_some_and(is_name)
}

/// On Linux and macOS `rm`, `ls` and their kin aren't aliases but the programs, with their own options.
fn is_native_spelling(statement: &Statement, cmdlet: &Cmdlet) -> bool {
    let Some((program, arguments)) = statement.words.split_first() else { return false };
    let is_foreign = |word: &Word| {
        word.is_bare
            && word.text().strip_prefix('-').is_some_and(|name| {
                name.len() < 3 || cmdlet.parameter(name.split(':').next().unwrap_or(name)).is_none()
            })
    };
    ["cat", "cp", "ls", "mv", "rm", "rmdir", "sort", "tee"].contains(&program.text().as_str())
        && (arguments.iter().any(is_foreign)
            || program.text() == "sort"
            || !arguments.iter().any(|word| {
                word.text().starts_with('-')
                    || word.continues_list
                    || word.text().contains(['\\', ':'])
            }))
}

fn variable(name: &str) -> String {
    let (drive, name) = name.split_once(':').unwrap_or(("", name));
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|char| char.is_ascii_alphanumeric() || char == '_');
    match name.to_lowercase().as_str() {
        _ if lexer::is_home(name) => "\"$HOME\"".to_owned(),
        "pwd" => "\"$PWD\"".to_owned(),
        "true" | "false" if drive.is_empty() => name.to_owned(),
        _ if is_name && !drive.is_empty() => format!("\"${{{name}}}\""),
        _ => format!("'{ANY}'"),
    }
}
