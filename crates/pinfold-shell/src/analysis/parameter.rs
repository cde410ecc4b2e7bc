//! `$name` and `${...}`.

use pinfold_glob::{Case, NamePattern};

use super::Analyser;
use super::arithmetic::integer;
use super::braces::Piece;
use super::world::{ARGUMENTS, World};
use crate::syntax::{Parameter, Part, Word};
use crate::table::Nature;
use crate::{ANY, NUMBER, Value, WORD, variables};

/// Trimming by a pattern tries every length, so it is worked out only for short values.
const LONGEST_TRIMMED: usize = 512;

/// Replacing by a pattern tries every length at every place.
const LONGEST_SEARCHED: usize = 128;

/// What a parameter comes to.
pub(super) enum Expansion<'a> {
    Items(Vec<Value>),
    /// The word after its operator, still to be expanded.
    Operand(&'a Word),
}

/// Whether it stands for all items by `symbol`, which is `@` or `*`.
pub(super) fn is_list(parameter: &Parameter, symbol: &str) -> bool {
    parameter.name == symbol
        || parameter.index.as_ref().is_some_and(|index| index.written == symbol)
}

fn is_whole_array(parameter: &Parameter) -> bool {
    is_list(parameter, "@") || is_list(parameter, "*")
}

impl Analyser<'_> {
    pub(super) fn scalar(&self, name: &str, world: &World) -> Value {
        match world.variable(name) {
            Some(variable) => variable.items.first().cloned().unwrap_or_default(),
            None => self.outside_variable(name, world),
        }
    }

    /// A variable that the script hasn't set.
    pub(super) fn outside_variable(&self, name: &str, world: &World) -> Value {
        let known = match name {
            _ if self.place.remote => None,
            "HOME" => self.start.home.to_str(),
            "PWD" => world.directory.as_ref().and_then(|directory| directory.to_str()),
            "TMPDIR" | "USER" => self.start.host.variable(name),
            _ => None,
        };
        match known {
            Some(text) => text.into(),
            None if name == "IFS" => " \t\n".into(),
            None if variables::is_numeric(name) => NUMBER.into(),
            None => Value::from(ANY).held_by(name),
        }
    }

    /// Whether expanding the word may be an error, which ends the shell or skips the command.
    pub(super) fn may_fail(&self, word: &Word, world: &World) -> bool {
        word.parts.iter().any(|part| match part {
            Part::Arithmetic(_) => true,
            Part::Array(words) => words.iter().any(|word| self.may_fail(word, world)),
            Part::Parameter(parameter, _) => {
                let may_be_unset = || {
                    let first = self.plain_items(parameter, world).into_iter().next();
                    first.is_none_or(|item| item.text.chars().all(|char| char == ANY))
                };
                (parameter.index.is_some() && !is_whole_array(parameter))
                    || (world.stops_on_error && may_be_unset())
                    || parameter.operation.as_ref().is_some_and(|(operator, operand)| {
                        matches!(*operator, "" | ":" | ":=" | "=" | ":?" | "?" | "@" | "*")
                            || self.may_fail(operand, world)
                    })
            }
            _ => false,
        })
    }

    /// Adds the unknown variables for which the word has a default, as in `${name:-default}`.
    pub(super) fn find_defaulted<'a>(
        &self,
        word: &'a Word,
        world: &World,
        names: &mut Vec<&'a str>,
    ) {
        for part in &word.parts {
            let parameter = match part {
                Part::Parameter(parameter, _) if parameter.prefix.is_none() => parameter,
                Part::Array(words) => {
                    words.iter().for_each(|word| self.find_defaulted(word, world, names));
                    continue;
                }
                _ => continue,
            };
            let name = parameter.name.as_str();
            // `$!` is empty until a job is started, which leaves just the text around it.
            if name == "!" && word.parts.len() > 1 {
                names.push(name);
            }
            let Some((":-" | "-" | ":=" | "=", operand)) = &parameter.operation else { continue };
            let is_argument = matches!(name, "@" | "*") || name.parse().is_ok_and(|n: usize| n > 0);
            let name = if is_argument { ARGUMENTS } else { name };
            let is_open = match world.variable(name) {
                Some(set) => {
                    matches!(set.items.as_slice(), [item] if item.text == ANY.to_string() && item.detail.is_none())
                }
                None => self.outside_variable(name, world).known().is_none(),
            };
            if is_open && !operand.written.is_empty() {
                names.push(name);
            }
            self.find_defaulted(operand, world, names);
        }
    }

    pub(super) fn parameter<'a>(
        &mut self,
        parameter: &'a Parameter,
        world: &mut World,
    ) -> Expansion<'a> {
        let mut items = self.items(parameter, world);
        if parameter.prefix == Some('!') {
            items = self.indirect(parameter, &Value::joined(&items, " "), world);
        }
        let expansion = match &parameter.operation {
            Some((operator, operand)) => self.operate(parameter, operator, operand, items, world),
            None => Expansion::Items(items),
        };
        match expansion {
            _ if parameter.prefix == Some('#') => Expansion::Items(vec![NUMBER.into()]),
            Expansion::Items(items) if items.is_empty() && !is_list(parameter, "@") => {
                Expansion::Items(vec![Value::default()])
            }
            expansion => expansion,
        }
    }

    fn indirect(&mut self, parameter: &Parameter, name: &Value, world: &World) -> Vec<Value> {
        let is_plain = parameter.index.is_none()
            && !matches!(parameter.operation, Some((":=" | "=" | "@" | "*", _)));
        let Some(name) = name.known().filter(|name| is_plain && variables::is_name(name)) else {
            return vec![self.unknowable(
                parameter,
                "an indirect variable may run a command",
                world,
            )];
        };
        let source = format!("${{!{}}}", parameter.name);
        self.record_step(Nature::Other, &source, "it reads a variable indirectly", world);
        self.item(name, Some(0), world)
    }

    /// The items that the parameter names. There are none if it isn't set.
    fn items(&mut self, parameter: &Parameter, world: &mut World) -> Vec<Value> {
        let Some(index) = parameter.index.as_ref().filter(|_| !is_whole_array(parameter)) else {
            return self.plain_items(parameter, world);
        };
        let text = self.value(index, world).text;
        let position = integer(&text, world);
        self.evaluate(&text, &index.written, world);
        self.item(&parameter.name, position.and_then(|position| position.try_into().ok()), world)
    }

    /// As `items`, where no index needs working out.
    fn plain_items(&self, parameter: &Parameter, world: &World) -> Vec<Value> {
        let all = |name: &str| match world.variable(name) {
            Some(variable) => variable.items.clone(),
            None => vec![self.outside_variable(name, world)],
        };
        match parameter.name.parse::<usize>() {
            Ok(0) => all("0"),
            Ok(number) => self.item(ARGUMENTS, Some(number - 1), world),
            _ if matches!(parameter.name.as_str(), "@" | "*") => all(ARGUMENTS),
            _ if is_whole_array(parameter) => all(&parameter.name),
            _ => self.item(&parameter.name, Some(0), world),
        }
    }

    fn item(&self, name: &str, position: Option<usize>, world: &World) -> Vec<Value> {
        let Some(variable) = world.variable(name) else {
            let value = self.outside_variable(name, world);
            let is_same = position == Some(0) || name == "PIPESTATUS";
            return vec![if is_same { value } else { value.derive(ANY) }];
        };
        // An unknown item may stand for several, which would shift those after it.
        let is_placed = |position: &usize| {
            variable.items.iter().take(*position).all(|item| !item.text.contains(ANY))
        };
        match position.filter(is_placed) {
            Some(position) => variable.items.get(position).cloned().into_iter().collect(),
            None => vec![Value::joined(&variable.items, "").derive(ANY)],
        }
    }

    fn operate<'a>(
        &mut self,
        parameter: &Parameter,
        operator: &str,
        operand: &'a Word,
        items: Vec<Value>,
        world: &mut World,
    ) -> Expansion<'a> {
        let whole = Value::joined(&items, " ");
        Expansion::Items(match operator {
            ":-" | "-" | ":=" | "=" | ":?" | "?" | ":+" | "+" => {
                return self.choose(parameter, operator, operand, items, world);
            }
            ":" => {
                let text = self.value(operand, world).text;
                let (offset, length) = text
                    .split_once(':')
                    .map_or((text.as_str(), None), |(offset, length)| (offset, Some(length)));
                let range = integer(offset, world)
                    .zip(length.map_or(Some(i64::MAX), |length| integer(length, world)));
                self.perhaps(world, |this, world| this.evaluate(&text, &operand.written, world));
                let part =
                    range.and_then(|(offset, length)| substring(parameter, &items, offset, length));
                part.unwrap_or_else(|| vec![whole.derive(ANY)])
            }
            "" | "@" | "*" => {
                let argument = self.value(operand, world);
                vec![match (operator, argument.text.as_str(), whole.exact()) {
                    ("", ..) => {
                        self.unknowable(parameter, "bash doesn't know this substitution", world)
                    }
                    ("@", "P", _) => {
                        self.unknowable(parameter, "a prompt string may run a command", world)
                    }
                    ("@", case @ ("U" | "L" | "u"), Some(text)) if items.len() == 1 => {
                        let operator = match case {
                            "U" => "^^",
                            "L" => ",,",
                            _ => "^",
                        };
                        whole.derive(edit(text, operator, "", "").unwrap_or_else(|| ANY.into()))
                    }
                    _ => whole.derive(ANY),
                }]
            }
            _ => self.perhaps(world, |this, world| this.edited(operator, operand, &items, world)),
        })
    }

    /// `${name:-word}` and its kin, which turn on whether the variable is set.
    fn choose<'a>(
        &mut self,
        parameter: &Parameter,
        operator: &str,
        operand: &'a Word,
        items: Vec<Value>,
        world: &mut World,
    ) -> Expansion<'a> {
        let mut whole = Value::joined(&items, " ");
        let has_text = items.iter().any(|item| item.text.contains(|char| char != ANY));
        let is_set = match items.as_slice() {
            _ if has_text => Some(true),
            [] => Some(false),
            [_] if whole.text.is_empty() && !is_whole_array(parameter) => {
                Some(!operator.starts_with(':'))
            }
            _ => None,
        };
        let kind = operator.trim_start_matches(':');
        if is_set == Some(kind != "+") {
            // The word isn't used, but a deny holds wherever its text is.
            self.value(operand, &mut world.clone());
            return Expansion::Items(if kind == "+" { Vec::new() } else { items });
        }
        if is_set.is_some() && matches!(kind, "-" | "+") {
            return Expansion::Operand(operand);
        }
        let argument = self.perhaps(world, |this, world| this.value(operand, world));
        whole.add_sources(&argument);
        let value = match operator {
            ":=" | "=" => {
                let is_plain = parameter.index.is_none() && variables::is_name(&parameter.name);
                self.check_assignment(&parameter.name, false, world);
                if is_plain && is_set.is_some() {
                    world.set_scalar(&parameter.name, argument);
                } else {
                    world.variable_mut(&parameter.name).items.push(argument);
                    world.blur(&parameter.name);
                    world.variable_mut(&parameter.name).is_array |= !is_plain;
                }
                self.scalar(&parameter.name, world)
            }
            ":?" => whole.derive(String::from_iter([ANY, WORD])),
            ":-" if argument.text.contains(|char| char != ANY) => {
                whole.derive(String::from_iter([ANY, WORD]))
            }
            ":+" | "+" => argument.derive(ANY),
            _ => whole.derive(ANY),
        };
        Expansion::Items(vec![value])
    }

    /// `${name#pattern}`, `${name/pattern/text}`, `${name^^}` and their kin.
    fn edited(
        &mut self,
        operator: &str,
        operand: &Word,
        items: &[Value],
        world: &mut World,
    ) -> Vec<Value> {
        let (mut before, mut after) = (Vec::new(), None::<Vec<Piece>>);
        for part in &operand.parts {
            let halves = match part {
                Part::Bare(text) if operator.starts_with('/') => text.split_once('/'),
                _ => None,
            };
            match (&mut after, halves) {
                (Some(after), _) => after.push(part.into()),
                (None, Some((old, new))) => {
                    before.push(Piece::Bare(old.into()));
                    after = Some(vec![Piece::Bare(new.into())]);
                }
                (None, None) => before.push(part.into()),
            }
        }
        let (old, pattern) = self.pattern(&before, world);
        let (new, _) = self.pattern(&after.unwrap_or_default(), world);
        let is_plain = old.exact().is_some_and(|old| !old.contains(['(', '\\']))
            && new.exact().is_some_and(|new| !new.contains(['&', '\\']))
            && !(world.loose_globs && operator.starts_with('/'));
        let mut change = |item: &Value| {
            let text = item.exact().filter(|text| is_plain && text.len() <= LONGEST_TRIMMED)?;
            let text = Some(text)
                .filter(|_| self.spend(text.len() * (pattern.len() + new.text.len()) / 64))?;
            let mut value = item.derive(edit(text, operator, &pattern, &new.text)?);
            value.add_sources(&new);
            Some(value)
        };
        let changed: Option<Vec<Value>> = items.iter().map(&mut change).collect();
        changed.filter(|_| !items.is_empty() || !operator.starts_with('/')).unwrap_or_else(|| {
            vec![Value::joined(items.iter().chain([&old, &new]), "").derive(ANY)]
        })
    }

    fn unknowable(&mut self, parameter: &Parameter, note: &'static str, world: &World) -> Value {
        self.record_step(Nature::Unknown, &format!("${{{}}}", parameter.name), note, world);
        ANY.into()
    }
}

/// `${name:offset:length}`, which takes items from an array and characters from anything else.
fn substring(
    parameter: &Parameter,
    items: &[Value],
    offset: i64,
    length: i64,
) -> Option<Vec<Value>> {
    let range = |size: usize, offset: i64| {
        let size = i64::try_from(size).ok()?;
        let start = if offset < 0 { size + offset } else { offset.min(size) };
        let end = if length < 0 { size + length } else { start.saturating_add(length).min(size) };
        Some(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
    };
    if !is_whole_array(parameter) {
        let item = items.first().cloned().unwrap_or_default();
        let text = item.exact().filter(|text| text.is_ascii())?;
        return Some(vec![item.derive(text.get(range(text.len(), offset)?)?)]);
    }
    // The arguments count from 1, and a scalar that is written as an array gives characters.
    let offset = match offset {
        0 if parameter.index.is_none() => return None,
        1.. if parameter.index.is_none() => offset - 1,
        _ if parameter.index.is_some() && items.len() < 2 => return None,
        _ => offset,
    };
    let is_placed = length >= 0 && items.iter().all(|item| item.known().is_some());
    items.get(range(items.len(), offset).filter(|_| is_placed)?).map(<[Value]>::to_vec)
}

/// Applies `${x%pattern}` and its kin to known text.
fn edit(text: &str, operator: &str, operand: &str, new: &str) -> Option<String> {
    // What counts as one character, and its case, depend on the locale.
    if !text.is_ascii() && (operand.contains(['?', '[']) || operator.starts_with(['^', ','])) {
        return None;
    }
    let pattern = NamePattern::new(operand, Case::Exact);
    let cuts = || (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let without_prefix =
        |(prefix, rest): (&str, &str)| pattern.matches(prefix).then(|| rest.to_owned());
    let without_suffix =
        |(rest, suffix): (&str, &str)| pattern.matches(suffix).then(|| rest.to_owned());
    let edited = match operator {
        "#" => cuts().find_map(without_prefix),
        "##" => cuts().rev().find_map(without_prefix),
        "%" => cuts().rev().find_map(without_suffix),
        "%%" => cuts().find_map(without_suffix),
        "^" | "^^" | "," | ",," if operand.is_empty() => {
            let (start, rest) =
                text.split_at(if operator.len() == 1 { text.len().min(1) } else { text.len() });
            Some(
                if operator.starts_with('^') { start.to_uppercase() } else { start.to_lowercase() }
                    + rest,
            )
        }
        "/" | "//" | "/#" | "/%" if text.is_empty() => return None,
        "/#" => cuts().rev().find_map(without_prefix).map(|rest| new.to_owned() + &rest),
        "/%" => cuts().find_map(without_suffix).map(|rest| rest + new),
        "/" | "//" if !operand.is_empty() && !operand.starts_with(['#', '%']) => {
            Some(replace(text, &pattern, new, if operator == "/" { 1 } else { usize::MAX })?)
        }
        _ => return None,
    };
    Some(edited.unwrap_or_else(|| text.to_owned()))
}

/// Replaces up to `count` matches, each the longest at the earliest place.
fn replace(text: &str, pattern: &NamePattern, new: &str, mut count: usize) -> Option<String> {
    if let Some(old) = pattern.as_literal() {
        return Some(text.replacen(old, new, count));
    }
    let mut rest = Some(text).filter(|text| text.len() <= LONGEST_SEARCHED)?;
    let mut replaced = String::new();
    while count > 0 && !rest.is_empty() {
        let mut cuts = (1..=rest.len()).rev().filter_map(|at| rest.split_at_checked(at));
        if let Some((_, after)) = cuts.find(|(start, _)| pattern.matches(start)) {
            replaced.push_str(new);
            (rest, count) = (after, count - 1);
        } else {
            let mut chars = rest.chars();
            replaced.extend(chars.next());
            rest = chars.as_str();
        }
    }
    Some(replaced + rest)
}
