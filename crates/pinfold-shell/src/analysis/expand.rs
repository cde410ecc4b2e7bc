//! Word expansion, in bash's order: braces, tildes, substitutions, splitting and globs.

use std::rc::Rc;

use pinfold_glob::{escape, has_wildcard};

use super::Analyser;
use super::braces::{self, Piece};
use super::world::World;
use crate::syntax::{self, CommandKind, Part, Word};
use crate::value::Detail;
use crate::{ANY, Arg, Value, is_unknown, variables};

const DEFAULT_SEPARATORS: &str = " \t\n";

/// The words that one word has given so far.
#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    current: Option<Field>,
    /// False in an assignment, where nothing is split or globbed.
    splits: bool,
}

#[derive(Default)]
struct Field {
    value: Value,
    /// The text as a glob, with what was quoted escaped.
    pattern: String,
    is_glob: bool,
    splits: bool,
}

impl Fields {
    fn quoted(&mut self, value: &Value) {
        let field = self.current.get_or_insert_default();
        field.value.append(value);
        if self.splits {
            field.pattern.push_str(&escape(&value.text));
        }
    }

    fn bare(&mut self, value: &Value) {
        let field = self.current.get_or_insert_default();
        field.value.append(value);
        field.pattern.push_str(&value.text);
        field.is_glob |= has_wildcard(&value.text) || value.text.contains('(');
    }

    /// Adds the result of an unquoted expansion. `separators` is `None` if `IFS` isn't known.
    fn split(&mut self, value: &Value, separators: Option<&str>) {
        let Some(separators) = separators else { return self.split(&value.derive(ANY), Some("")) };
        for (index, piece) in value.text.split(|char| separators.contains(char)).enumerate() {
            if index > 0 {
                self.end_field();
            }
            if !piece.is_empty() {
                self.bare(&Value { detail: value.detail.clone(), ..value.derive(piece) });
                self.current.iter_mut().for_each(|field| field.splits |= piece.contains(ANY));
            }
        }
    }

    fn end_field(&mut self) {
        self.done.extend(self.current.take());
    }
}

impl Analyser<'_> {
    /// Adds the words that `word` expands to.
    pub(super) fn fields(&mut self, word: &Word, world: &mut World, args: &mut Vec<Arg>) {
        let first = args.len();
        let is_special = |byte: u8| matches!(byte, b'~' | b'{' | b'*' | b'?' | b'[' | b'(');
        match word.parts.as_slice() {
            [Part::Quoted(text)] => args.push(Value::from(text).into()),
            [Part::Bare(text)] if !text.bytes().any(is_special) => {
                args.push(Value::from(text).into())
            }
            parts => {
                let Some(alternatives) = braces::expand(parts) else {
                    return self.stop("its braces expand to more than 10,000 words");
                };
                for pieces in alternatives {
                    let mut fields = Fields { splits: true, ..Fields::default() };
                    self.pieces(&pieces, world, &mut fields);
                    fields.end_field();
                    for field in fields.done {
                        let arg = Arg { splits: field.splits, ..field.value.into() };
                        if field.is_glob {
                            self.glob(arg, &field.pattern, world, args);
                        } else {
                            args.push(arg);
                        }
                    }
                }
            }
        }
        self.spend(args.len() - first + word.written.len() / super::BYTES_PER_STEP);
        if let Some(arg) = args.get_mut(first) {
            arg.written = Some(word.written.clone());
        }
    }

    /// The value of a word where nothing is split or globbed.
    pub(super) fn value(&mut self, word: &Word, world: &mut World) -> Value {
        let mut fields = Fields::default();
        self.pieces(&word.parts.iter().map(Piece::from).collect::<Vec<_>>(), world, &mut fields);
        fields.current.map(|field| field.value).unwrap_or_default()
    }

    fn pieces(&mut self, pieces: &[Piece], world: &mut World, fields: &mut Fields) {
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Bare(text) if index == 0 => {
                    self.tilde(text, pieces.len() == 1, world, fields)
                }
                Piece::Bare(text) => fields.bare(&text.as_ref().into()),
                Piece::Other(part) => self.deeper(|this| this.part(part, world, fields)),
            }
            if !self.spend_on(fields.current.as_ref().map_or("", |field| &field.value.text)) {
                return;
            }
        }
    }

    /// Adds a word's first text, with `~` expanded at its start or after `name=`.
    fn tilde(&mut self, text: &str, is_whole_word: bool, world: &World, fields: &mut Fields) {
        let (before, rest) = text.split_at(assigned_name(text).map_or(0, |name| name.len() + 1));
        let user_and_rest = rest.strip_prefix('~').and_then(|rest| {
            rest.find('/').or(is_whole_word.then_some(rest.len())).map(|end| rest.split_at(end))
        });
        let Some((user, rest)) = user_and_rest else { return fields.bare(&text.into()) };
        let home = self.start.home;
        let folder = match user {
            "" => self.scalar("HOME", world),
            "+" => self.scalar("PWD", world),
            _ if self.start.host.variable("USER") == Some(user) => home.to_string_lossy().into(),
            "root" => "/root".into(),
            _ if user.starts_with(char::is_alphabetic) => format!("/home/{user}").into(),
            _ => ANY.into(),
        };
        fields.bare(&before.into());
        fields.quoted(&folder);
        fields.bare(&rest.into());
    }

    fn part(&mut self, part: &Part, world: &mut World, fields: &mut Fields) {
        let (values, is_quoted) = match part {
            Part::Bare(text) => return fields.bare(&text.into()),
            Part::Quoted(text) => return fields.quoted(&text.into()),
            Part::Parameter(parameter, is_quoted) => (self.parameter(parameter, world), *is_quoted),
            Part::Arithmetic(expression) => (vec![self.arithmetic(expression, world)], true),
            Part::Command(script, is_quoted) => {
                let mut output =
                    self.captured(|this| drop(this.script(script, vec![world.clone()])));
                // `$(< file)` prints the file, though no command in it does.
                let has_no_words = |command: &syntax::Command| matches!(&command.kind, CommandKind::Simple(_, words) if words.is_empty());
                if script.iter().flat_map(|statement| &statement.first.commands).all(has_no_words) {
                    output.push_str(&ANY.to_string());
                }
                (vec![trimmed(output)], *is_quoted)
            }
            Part::Deferred(text, is_quoted) => {
                let mut output = self.captured(|this| drop(this.text(text, world.clone())));
                if text.trim_start().starts_with('<') {
                    output.push_str(&ANY.to_string());
                }
                (vec![trimmed(output)], *is_quoted)
            }
            Part::Process(script) => {
                // `>(...)` reads what the command writes to it.
                let unknown = self.input.derive(ANY);
                let input = std::mem::replace(&mut self.input, unknown);
                let output = self.captured(|this| drop(this.script(script, vec![world.clone()])));
                self.input = input;
                let pipe = output.derive("/dev/fd/63");
                (vec![Value { detail: Some(Rc::new(Detail::Pipe(output))), ..pipe }], true)
            }
            Part::Array(words) => (
                vec![Value::joined(&self.array(words, world), "").derive(format!("({ANY})"))],
                true,
            ),
        };
        let is_list =
            matches!(part, Part::Parameter(parameter, _) if super::parameter::is_list(parameter));
        if !fields.splits {
            return fields.quoted(&Value::joined(&values, " "));
        }
        let separators = world.variable("IFS").map(|set| Value::joined(&set.items, ""));
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                fields.end_field();
            }
            if is_quoted {
                fields.quoted(value);
                fields
                    .current
                    .iter_mut()
                    .for_each(|field| field.splits |= is_list && value.text.contains(is_unknown));
            } else {
                fields.split(
                    value,
                    separators.as_ref().map_or(Some(DEFAULT_SEPARATORS), Value::known),
                );
            }
        }
    }
}

fn trimmed(mut output: Value) -> Value {
    output.text.truncate(output.text.trim_end_matches('\n').len());
    output
}

/// `name`, if `text` starts with `name=`.
pub(super) fn assigned_name(text: &str) -> Option<&str> {
    text.split_once('=').map(|(name, _)| name).filter(|name| variables::is_name(name))
}

/// The words of `text`, with quotes removed, if it is one simple command with nothing to substitute.
pub fn literal_words(text: &str) -> Option<Vec<String>> {
    let parsed = syntax::parse(text);
    let ([statement], None) = (parsed.script.as_slice(), &parsed.error) else { return None };
    let ([command], [], false) =
        (statement.first.commands.as_slice(), statement.rest.as_slice(), statement.background)
    else {
        return None;
    };
    let (CommandKind::Simple(assignments, words), []) =
        (&command.kind, command.redirects.as_slice())
    else {
        return None;
    };
    let text_of = |part: &Part| match part {
        Part::Bare(text) | Part::Quoted(text) => Some(text.clone()),
        _ => None,
    };
    let is_whole = assignments.is_empty() && command.span.len() == text.trim().len();
    words
        .iter()
        .map(|word| word.parts.iter().map(text_of).collect())
        .collect::<Option<_>>()
        .filter(|_| is_whole)
}
