//! Arithmetic and tests. Bash evaluates a variable's text as an expression in turn, and an array
//! index in it can run a command, so only arithmetic on known numbers is harmless.

use super::Analyser;
use super::world::World;
use crate::syntax::Word;
use crate::table::Nature;
use crate::{NUMBER, Value, is_unknown, variables};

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
            let holds_number =
                variables::is_name(name) && is_number(&self.scalar(name, world).text);
            is_plain &= holds_number || is_plain_target;
            if is_only_set || (assigns && holds_number && world.variable(name).is_some()) {
                self.check_assignment(name, false, world);
                world.set(name, vec![NUMBER.into()]);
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

fn is_number(text: &str) -> bool {
    text.trim().trim_start_matches('-').chars().all(|char| char.is_ascii_digit() || char == NUMBER)
}
