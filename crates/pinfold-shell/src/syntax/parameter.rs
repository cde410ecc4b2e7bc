//! `$name`, and the inside of `${...}`.

use super::parser::{Parser, Result, is_name_byte};
use super::quoted::Quoting;
use super::word::Ending;
use super::{Parameter, Word};

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 25] = [
    ":-", ":=", ":?", ":+", ":", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/#", "/%", "/",
    "^^", "^", ",,", ",", "~~", "~", "@", "*",
];

const fn is_special_parameter(byte: u8) -> bool {
    matches!(byte, b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')
}

impl Parser<'_> {
    /// Reads the name after a `$`, if there is one.
    pub(super) fn plain_parameter(&mut self) -> Option<Parameter> {
        let (first, after) = self.byte_from(self.position)?;
        let end = if first.is_ascii_digit() || is_special_parameter(first) {
            after
        } else {
            self.name_end(self.position)?
        };
        Some(Parameter { name: self.take_joined(end), prefix: None, index: None, operation: None })
    }

    /// Reads the rest of the text as the inside of `${...}`.
    pub(super) fn braced_parameter(&mut self, quoted: bool) -> Result<Parameter> {
        let start = self.position;
        let prefix = self.parameter_prefix();
        let is_variable = self.name_end(self.position).is_some();
        let name_end = match self.byte_from(self.position) {
            Some((byte, after)) if is_special_parameter(byte) => after,
            _ if is_variable => self.run_end(self.position, is_name_byte),
            _ => self.run_end(self.position, |byte| byte.is_ascii_digit()),
        };
        let name = self.take_joined(name_end);
        let subscript =
            if is_variable && self.eat("[") { Some(self.search_subscript()?) } else { None };
        let operator =
            self.peek().and_then(|_| OPERATORS.into_iter().find(|operator| self.eat(operator)));
        if name.is_empty() || (operator.is_none() && self.peek().is_some()) {
            self.position = start;
            let operation = Some((
                "",
                self.loosely_quoted(if quoted { Quoting::Operand } else { Quoting::Arithmetic })?,
            ));
            return Ok(Parameter { name: String::new(), prefix: None, index: None, operation });
        }
        // Bash's parser spots a pattern by the first operator-like character, wherever that stands.
        let has_plain_head = !self
            .slice(start..subscript.as_ref().map_or(name_end, |inside| inside.end))
            .contains(['#', '%', '^', ',', '~', ':', '-', '=', '?', '+', '/']);
        let index = subscript.map(|inside| self.arithmetic(inside)).transpose()?;
        let operation = match operator {
            Some(operator) => {
                Some((operator, self.parameter_operand(operator, quoted, has_plain_head)?))
            }
            None => None,
        };
        Ok(Parameter { name, prefix, index, operation })
    }

    /// `#` and `!` are also parameters of their own, as in `${#}` and `${!:-none}`.
    fn parameter_prefix(&mut self) -> Option<char> {
        let (prefix @ (b'#' | b'!'), after) = self.byte_from(self.position)? else { return None };
        let (next, end) = self.byte_from(after)?;
        let is_prefix = is_name_byte(next)
            || (is_special_parameter(next) && self.byte_from(end).is_none())
            || (prefix == b'!' && matches!(next, b'#' | b'?' | b'@' | b'*'));
        is_prefix.then(|| {
            self.position = after;
            char::from(prefix)
        })
    }

    fn parameter_operand(
        &mut self,
        operator: &str,
        quoted: bool,
        has_plain_head: bool,
    ) -> Result<Word> {
        let is_pattern = has_plain_head && operator.starts_with(['#', '%', '/', '^', ',']);
        if operator == ":" {
            self.loosely_quoted(Quoting::Arithmetic)
        } else if quoted && !is_pattern {
            self.loosely_quoted(Quoting::Operand)
        } else {
            self.word(Ending::Bracket { quoted, requotes: is_pattern && self.body_span.is_none() })
        }
    }
}
