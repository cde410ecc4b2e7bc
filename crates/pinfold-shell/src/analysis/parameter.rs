//! `$name` and `${...}`.

use pinfold_glob::{Case, NamePattern};

use super::Analyser;
use super::world::{ARGUMENTS, World};
use crate::syntax::{Parameter, Part, Word};
use crate::table::Nature;
use crate::{ANY, NUMBER, Value, WORD, variables};

/// Trimming by a pattern tries every length, so it is worked out only for short values.
const LONGEST_TRIMMED: usize = 512;

/// Whether it gives one word for each item, even in quotes.
pub(super) fn is_list(parameter: &Parameter) -> bool {
    parameter.name == "@" || parameter.index.as_ref().is_some_and(|index| index.written == "@")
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

    pub(super) fn parameter(&mut self, parameter: &Parameter, world: &mut World) -> Vec<Value> {
        let mut items = self.items(parameter, world);
        let whole = Value::joined(&items, " ");
        if parameter.prefix == Some('!') {
            items = vec![match whole
                .known()
                .filter(|name| variables::is_name(name) && parameter.index.is_none())
            {
                Some(name) => self.scalar(name, world),
                None => self.unknowable(parameter, "an indirect variable may run a command", world),
            }];
        }
        if let Some((operator, operand)) = &parameter.operation {
            items = self.operate(parameter, operator, operand, items, world);
        }
        match parameter.prefix {
            Some('#') => vec![NUMBER.into()],
            _ if is_list(parameter) || items.len() == 1 => items,
            _ => vec![Value::joined(&items, " ")],
        }
    }

    fn items(&mut self, parameter: &Parameter, world: &mut World) -> Vec<Value> {
        let (name, position) = match (parameter.name.parse::<usize>(), &parameter.index) {
            (Ok(0), _) => return vec![ANY.into()],
            (Ok(number), _) => (ARGUMENTS, Some(number - 1)),
            _ if matches!(parameter.name.as_str(), "@" | "*") => (ARGUMENTS, None),
            (_, None) => return vec![self.scalar(&parameter.name, world)],
            (_, Some(index)) if matches!(index.written.as_str(), "@" | "*") => {
                (parameter.name.as_str(), None)
            }
            (_, Some(index)) => {
                self.arithmetic(index, world);
                (parameter.name.as_str(), Some(index.written.parse().unwrap_or(usize::MAX)))
            }
        };
        let Some(variable) = world.variable(name) else {
            return vec![self.outside_variable(name, world)];
        };
        let Some(position) = position else { return variable.items.clone() };
        // An unknown item may stand for several, which would shift those after it.
        let is_placed = position != usize::MAX
            && variable.items.iter().take(position).all(|item| !item.text.contains(ANY));
        if is_placed {
            vec![variable.items.get(position).cloned().unwrap_or_default()]
        } else {
            vec![Value::joined(&variable.items, "").derive(ANY)]
        }
    }

    fn operate(
        &mut self,
        parameter: &Parameter,
        operator: &str,
        operand: &Word,
        items: Vec<Value>,
        world: &mut World,
    ) -> Vec<Value> {
        let mut whole = Value::joined(&items, " ");
        let argument = if operator == ":" {
            self.arithmetic(operand, world)
        } else {
            self.value(operand, world)
        };
        let is_set = whole.text.contains(|char| char != ANY);
        let is_empty = whole.text.is_empty() && operator.starts_with(':');
        whole.add_sources(&argument);
        let something = || vec![whole.derive(String::from_iter([ANY, WORD]))];
        match operator {
            ":-" | "-" | ":=" | "=" | ":?" | "?" if is_set => items,
            ":-" if is_empty => vec![argument],
            ":?" => something(),
            ":-" if !argument.text.is_empty() => something(),
            ":=" | "=" => {
                self.check_assignment(&parameter.name, false, world);
                world.set(&parameter.name, vec![whole.derive(ANY)]);
                vec![whole.derive(ANY)]
            }
            ":+" | "+" if is_set => vec![argument],
            ":+" | "+" => vec![argument.derive(ANY)],
            "" => vec![self.unknowable(parameter, "bash doesn't know this substitution", world)],
            "@" if argument.text == "P" => {
                vec![self.unknowable(parameter, "a prompt string may run a command", world)]
            }
            _ => {
                // Quotes in a pattern change its meaning, so only a plain one is worked out.
                let is_plain = operand.parts.iter().all(|part| matches!(part, Part::Bare(_)));
                let change = |item: &Value| {
                    let text = item.known().filter(|text| {
                        is_plain && text.len() <= LONGEST_TRIMMED && !text.contains(NUMBER)
                    });
                    whole.derive(
                        text.and_then(|text| edit(text, operator, &operand.written))
                            .unwrap_or_else(|| ANY.into()),
                    )
                };
                if items.len() == 1 && !is_list(parameter) {
                    items.iter().map(change).collect()
                } else {
                    vec![whole.derive(ANY)]
                }
            }
        }
    }

    fn unknowable(&mut self, parameter: &Parameter, note: &'static str, world: &World) -> Value {
        self.record_step(Nature::Unknown, &format!("${{{}}}", parameter.name), note, world);
        ANY.into()
    }
}

/// Applies `${x%pattern}` and its kin to known text.
fn edit(text: &str, operator: &str, operand: &str) -> Option<String> {
    let pattern = NamePattern::new(
        Some(operand).filter(|operand| !operand.contains(['(', '~', '&']))?,
        Case::Exact,
    );
    let cuts = || (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let without_prefix =
        |(prefix, rest): (&str, &str)| pattern.matches(prefix).then(|| rest.to_owned());
    let without_suffix =
        |(rest, suffix): (&str, &str)| pattern.matches(suffix).then(|| rest.to_owned());
    let trimmed = match operator {
        "#" => cuts().find_map(without_prefix),
        "##" => cuts().rev().find_map(without_prefix),
        "%" => cuts().rev().find_map(without_suffix),
        "%%" => cuts().find_map(without_suffix),
        "^^" if operand.is_empty() => Some(text.to_uppercase()),
        ",," if operand.is_empty() => Some(text.to_lowercase()),
        "/" | "//" => {
            let (old, new) = operand.split_once('/').unwrap_or((operand, ""));
            let old =
                Some(old).filter(|old| !old.is_empty() && !pinfold_glob::has_wildcard(old))?;
            Some(text.replacen(old, new, if operator == "/" { 1 } else { usize::MAX }))
        }
        _ => return None,
    };
    Some(trimmed.unwrap_or_else(|| text.to_owned()))
}
