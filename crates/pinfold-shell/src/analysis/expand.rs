//! Word expansion, in bash's order: braces, tildes, substitutions, splitting and globs.

use std::rc::Rc;

use pinfold_glob::{escape, has_wildcard};

use super::Analyser;
use super::braces::{self, Piece};
use super::parameter::{Expansion, is_list};
use super::world::World;
use crate::syntax::{self, CommandKind, Part, Word};
use crate::value::Detail;
use crate::{ANY, Arg, NUMBER, Value, WORD, is_unknown, variables};

const DEFAULT_SEPARATORS: &str = " \t\n";

/// The words that one word has given so far.
#[derive(Default)]
struct Fields {
    done: Vec<Field>,
    current: Option<Field>,
    /// False in an assignment, where nothing is split or globbed.
    splits: bool,
    /// It is the pattern in `${name#pattern}` or its kin.
    is_pattern: bool,
    /// More of the word follows the piece being added.
    has_more: bool,
    /// White space ended the last field, so another separator next to it adds no empty one.
    follows_blank: bool,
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
        self.follows_blank = false;
        let field = self.current.get_or_insert_default();
        field.value.append(value);
        if self.splits || self.is_pattern {
            field.pattern.push_str(&escape(&value.text));
        }
    }

    fn bare(&mut self, value: &Value) {
        self.follows_blank = false;
        let field = self.current.get_or_insert_default();
        field.value.append(value);
        field.pattern.push_str(&value.text);
        field.is_glob |= has_wildcard(&value.text) || value.text.contains('(');
    }

    /// Adds the result of an unquoted expansion. `separators` is `None` if `IFS` isn't known.
    fn split(&mut self, value: &Value, separators: Option<&str>) {
        let Some(separators) = separators else { return self.split(&value.derive(ANY), Some("")) };
        if separators != DEFAULT_SEPARATORS && value.text.contains([WORD, NUMBER]) {
            return self.split(&value.derive(ANY), Some(""));
        }
        for piece in value.text.split_inclusive(|char| separators.contains(char)) {
            let separator = piece.chars().next_back().filter(|char| separators.contains(*char));
            let piece = separator.and_then(|char| piece.strip_suffix(char)).unwrap_or(piece);
            if !piece.is_empty() {
                self.bare(&Value { detail: value.detail.clone(), ..value.derive(piece) });
                self.current.iter_mut().for_each(|field| field.splits |= piece.contains(ANY));
            }
            let Some(separator) = separator else { continue };
            if DEFAULT_SEPARATORS.contains(separator) {
                self.follows_blank |= self.current.is_some();
            } else if !std::mem::take(&mut self.follows_blank) {
                self.current.get_or_insert_default();
            }
            self.end_field();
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

    /// The value of an assignment, in which `~` is also expanded after each `:`.
    pub(super) fn assigned_value(
        &mut self,
        word: &Word,
        has_name: bool,
        world: &mut World,
    ) -> Value {
        let mut fields = Fields::default();
        for (index, part) in word.parts.iter().enumerate() {
            let Part::Bare(text) = part else {
                self.pieces(&[part.into()], world, &mut fields);
                continue;
            };
            let count = text.split(':').count();
            for (position, item) in text.split(':').enumerate() {
                fields.bare(&if position > 0 { ":" } else { "" }.into());
                let is_first = index + position == 0;
                if (is_first && has_name) || (item.starts_with('~') && (is_first || position > 0)) {
                    let is_whole = position + 1 < count || index + 1 == word.parts.len();
                    self.tilde(item, is_whole, world, &mut fields);
                } else {
                    fields.bare(&item.into());
                }
            }
        }
        fields.current.map(|field| field.value).unwrap_or_default()
    }

    /// The value of some pieces, and the same as a pattern with what was quoted escaped.
    pub(super) fn pattern(&mut self, pieces: &[Piece], world: &mut World) -> (Value, String) {
        let mut fields = Fields { is_pattern: true, ..Fields::default() };
        self.pieces(pieces, world, &mut fields);
        fields.current.map(|field| (field.value, field.pattern)).unwrap_or_default()
    }

    fn pieces(&mut self, pieces: &[Piece], world: &mut World, fields: &mut Fields) {
        let has_more = fields.has_more;
        for (index, piece) in pieces.iter().enumerate() {
            fields.has_more = has_more || index + 1 < pieces.len();
            match piece {
                Piece::Bare(text) if index == 0 && (fields.splits || text.starts_with('~')) => {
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

    /// What splits words, unless that isn't known.
    pub(super) fn separators(&self, world: &World) -> Option<String> {
        self.scalar("IFS", world).exact().map(str::to_owned)
    }

    /// Adds the word in `${name:-word}`, whose own quotes hold and whose bare text is split.
    fn operand(&mut self, word: &Word, is_quoted: bool, world: &mut World, fields: &mut Fields) {
        if is_quoted {
            fields.quoted(&Value::default());
        }
        let has_more = std::mem::replace(&mut fields.has_more, true);
        for (index, part) in word.parts.iter().enumerate() {
            match part {
                Part::Bare(text) if is_quoted => fields.quoted(&text.into()),
                Part::Bare(text) if !fields.splits && text.contains(":~") => {
                    fields.bare(&ANY.into())
                }
                Part::Bare(text) if index == 0 && text.starts_with('~') => {
                    let end = text.find('/').unwrap_or(text.len());
                    let (start, rest) = text.split_at(end);
                    self.tilde(start, !rest.is_empty() || word.parts.len() == 1, world, fields);
                    self.unquoted(&rest.into(), world, fields);
                }
                Part::Bare(text) => self.unquoted(&text.into(), world, fields),
                _ => self.deeper(|this| this.part(part, world, fields)),
            }
        }
        fields.has_more = has_more;
    }

    fn unquoted(&self, value: &Value, world: &World, fields: &mut Fields) {
        if fields.splits {
            fields.split(value, self.separators(world).as_deref());
        } else {
            fields.bare(value);
        }
    }

    fn part(&mut self, part: &Part, world: &mut World, fields: &mut Fields) {
        if matches!(part, Part::Command(..) | Part::Deferred(..) | Part::Process(_)) {
            self.share_input();
        }
        let stands_apart = fields.splits && !fields.has_more;
        let (values, is_quoted) = match part {
            Part::Bare(text) => return fields.bare(&text.into()),
            Part::Quoted(text) => return fields.quoted(&text.into()),
            Part::Parameter(parameter, is_quoted) => match self.parameter(parameter, world) {
                Expansion::Items(items) => (items, *is_quoted),
                Expansion::Operand(word) => return self.operand(word, *is_quoted, world, fields),
            },
            Part::Arithmetic(expression) => (vec![self.arithmetic(expression, world)], true),
            Part::Command(script, is_quoted) => {
                let mut output =
                    self.captured(|this| drop(this.script(script, vec![world.clone()])));
                // `$(< file)` prints the file, though no command in it does.
                let has_no_words = |command: &syntax::Command| matches!(&command.kind, CommandKind::Simple(_, words) if words.is_empty());
                if script.iter().flat_map(|statement| &statement.first.commands).all(has_no_words) {
                    output.push_str(&ANY.to_string());
                }
                (vec![trimmed(output, fields.splits && !is_quoted, stands_apart)], *is_quoted)
            }
            Part::Deferred(text, is_quoted) => {
                let mut output = self.captured(|this| drop(this.text(text, world.clone())));
                if text.trim_start().starts_with('<') {
                    output.push_str(&ANY.to_string());
                }
                (vec![trimmed(output, fields.splits && !is_quoted, stands_apart)], *is_quoted)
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
        let (is_list, is_star) = match part {
            Part::Parameter(parameter, _) => (is_list(parameter, "@"), is_list(parameter, "*")),
            _ => (false, false),
        };
        let joiner = || match self.separators(world) {
            Some(separators) => separators.chars().take(1).collect(),
            None => ANY.to_string(),
        };
        if !fields.splits || (is_star && is_quoted) {
            let joiner = if values.len() < 2 || (is_list && world.variable("IFS").is_none()) {
                " ".to_owned()
            } else if is_star {
                joiner()
            } else {
                ANY.to_string()
            };
            let mut value = Value::joined(&values, &joiner);
            // An unknown item may be none, and then has no separator either.
            if values.len() > 1 && value.known().is_none() {
                value = value.derive(
                    value
                        .text
                        .replace(&format!("{joiner}{ANY}"), &ANY.to_string())
                        .replace(&format!("{ANY}{joiner}"), &ANY.to_string()),
                );
            }
            return if is_quoted || !fields.is_pattern {
                fields.quoted(&value)
            } else {
                fields.bare(&value)
            };
        }
        // Unquoted items are joined before they are split, so an empty one can give an empty word.
        let joiner = if is_quoted || values.len() < 2 { String::new() } else { joiner() };
        if !joiner.is_empty() && joiner != " " {
            return self.unquoted(&Value::joined(&values, &joiner), world, fields);
        }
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
                self.unquoted(value, world, fields);
            }
        }
    }
}

/// What a substitution gives for a command's output. `is_last` says that no more of the word follows.
fn trimmed(mut output: Value, is_split: bool, is_last: bool) -> Value {
    if !is_split || !is_last {
        output.drop_doubted();
        // If the unknown end is empty, the line breaks before it go too.
        let kept = output.text.trim_end_matches(['\n', ANY]).len();
        if output.text.split_off(kept).contains(ANY) {
            output.text.push(ANY);
        }
    }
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
