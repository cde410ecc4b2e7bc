//! Arithmetic and tests. Bash evaluates a variable's text as an expression in turn, and an array
//! index in it can run a command, so only arithmetic on known numbers is harmless.

use super::Analyser;
use super::world::World;
use crate::syntax::Word;
use crate::table::Nature;
use crate::{ANY, NUMBER, Value, is_unknown, variables};

const COMPARISONS: &[&str] = &["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Analyser<'_> {
    pub(super) fn arithmetic(&mut self, expression: &Word, world: &mut World) -> Value {
        let value = self.value(expression, world);
        self.evaluate(&value.text, &expression.written, world);
        NUMBER.into()
    }

    pub(super) fn evaluate(&mut self, expression: &str, written: &str, world: &mut World) {
        let mut is_plain =
            !expression.contains(|char| is_unknown(char) || char == '$' || char == '`');
        let is_in_name =
            |char: char| char.is_ascii_alphanumeric() || "_#".contains(char) || char == NUMBER;
        let assigns =
            expression.contains('=') || expression.contains("++") || expression.contains("--");
        let mut rest = expression;
        while let Some((_, from_name)) = rest.find(is_in_name).map(|start| rest.split_at(start)) {
            let (name, after) = from_name
                .split_at(from_name.find(|char| !is_in_name(char)).unwrap_or(from_name.len()));
            rest = after.trim_start();
            if name.starts_with(|char: char| char.is_ascii_digit() || char == NUMBER) {
                continue;
            }
            // `x = x` would read the old value, so a name counts as set only if a number follows.
            let is_given_number =
                |value: &str| value.split([',', ';']).next().is_some_and(is_number);
            let is_only_set = rest.strip_prefix('=').is_some_and(is_given_number)
                && !expression.contains(['?', '&', '|']);
            let is_plain_target = rest.starts_with('=') && !rest.starts_with("==");
            let is_indexed = rest.starts_with('[');
            let old = self.scalar(name, world);
            let items = world.variable(name).map_or(&[][..], |variable| &variable.items);
            let holds_number = variables::is_name(name)
                && is_number(&old.text)
                && (!is_indexed || items.iter().all(|item| is_number(&item.text)));
            // An error earlier in the expression leaves the old text in place.
            let is_only_set = is_only_set && (holds_number || old.text == ANY.to_string());
            is_plain &= holds_number || is_plain_target;
            if is_only_set || (assigns && holds_number && world.variable(name).is_some()) {
                self.check_assignment(name, false, world);
                if is_indexed {
                    world.blur(name);
                    world.variable_mut(name).is_array = true;
                } else {
                    world.set_scalar(name, NUMBER.into());
                }
            } else if is_plain_target {
                self.check_assignment(name, false, world);
                world.blur(name);
            }
        }
        if !is_plain {
            self.record_step(
                Nature::Unknown,
                written,
                "arithmetic on unknown text may run a command",
                world,
            );
        }
    }

    /// `[[ ... ]]`
    pub(super) fn test(&mut self, words: &[Word], world: &mut World) {
        for (index, word) in words.iter().enumerate() {
            let value = self.value(word, world);
            let neighbour = |index: Option<usize>| {
                index.and_then(|index| words.get(index)).map_or("", |word| &word.written)
            };
            let (before, after) = (neighbour(index.checked_sub(1)), neighbour(Some(index + 1)));
            if COMPARISONS.contains(&before) || COMPARISONS.contains(&after) {
                self.evaluate(&value.text, &word.written, world);
            } else if matches!(before, "-v" | "-R") && !variables::is_name(&value.text) {
                self.record_step(
                    Nature::Unknown,
                    &word.written,
                    "the variable's name may run a command",
                    world,
                );
            }
        }
    }
}

/// The value of an expression that is just a number, or a variable that holds one.
pub(super) fn integer(expression: &str, world: &World) -> Option<i64> {
    let text =
        match world.variable(expression.trim()).filter(|_| variables::is_name(expression.trim())) {
            Some(variable) => variable.items.first()?.text.trim(),
            None => expression.trim(),
        };
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let radix = if digits.starts_with('0') { 8 } else { 10 };
    let digits = Some(digits).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(sign * i64::from_str_radix(digits, radix).ok()?)
}

fn is_number(text: &str) -> bool {
    text.trim().trim_start_matches('-').chars().all(|char| char.is_ascii_digit() || char == NUMBER)
}
