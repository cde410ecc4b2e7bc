//! Redirections.

use super::parser::{Parser, Result};
use super::word::{Ending, check_inert};
use super::{Part, Redirect, RedirectKind, SyntaxError, Word};

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

impl Parser<'_> {
    /// Reads a redirection, or stays put if there is none.
    pub(super) fn redirect(&mut self) -> Result<Option<Redirect>> {
        let start = self.position;
        let descriptor = match self.peek() {
            Some(b'<' | b'>' | b'&') if !self.at_word() => None,
            Some(b'0'..=b'9' | b'{') => match self.descriptor() {
                Some((descriptor, end)) => {
                    self.position = end;
                    descriptor
                }
                None => return Ok(None),
            },
            _ => return Ok(None),
        };
        let variable = self.slice(start..self.position).replace("\\\n", "");
        let variable = variable.strip_prefix('{').map(|name| name.trim_end_matches('}').to_owned());
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) else {
            return Ok(None);
        };
        let target = self.target(operator)?;
        let kind = match operator {
            "<<<" => RedirectKind::HereString(target),
            "<<" | "<<-" => self.here_document(&target, operator == "<<-")?,
            "<&" => RedirectKind::DuplicateInput(target),
            "<>" => RedirectKind::ReadWrite(target),
            "<" => RedirectKind::Read(target),
            ">&" => {
                check_inert(&target.parts)?;
                RedirectKind::DuplicateOutput(target)
            }
            _ => RedirectKind::Write(target),
        };
        Ok(Some(Redirect { descriptor, variable, kind }))
    }

    fn operator_at(&self, at: usize) -> bool {
        matches!(self.byte_from(at), Some((b'<' | b'>', _))) && !self.word_at(at)
    }

    /// The number or `{name}` that stands right before an operator, and where it ends.
    fn descriptor(&self) -> Option<(Option<u32>, usize)> {
        if let Some(inside) = self.token_end(self.position, "{") {
            let end = self.token_end(self.name_end(inside)?, "}")?;
            return self.operator_at(end).then_some((None, end));
        }
        let end = self.run_end(self.position, |byte| byte.is_ascii_digit());
        if !self.operator_at(end) {
            return None;
        }
        // A number too large for a C `int` is an ordinary word.
        let number: i32 = self.slice(self.position..end).replace("\\\n", "").parse().ok()?;
        Some((Some(number.unsigned_abs()), end))
    }

    fn target(&mut self, operator: &str) -> Result<Word> {
        self.skip_blanks()?;
        let duplicates = operator.ends_with('&');
        // This `-` is a token of its own, so `>&-ls` runs `ls`.
        if duplicates && self.eat("-") {
            return self.finish_word(self.position - 1, vec![Part::Bare("-".to_owned())]);
        }
        if !self.at_word() || (!duplicates && self.descriptor().is_some()) {
            return self.invalid("missing word after a redirection");
        }
        self.check_subscript_is_one_word()?;
        self.word(Ending::Metacharacter)
    }

    /// `{name[index]}>file` evaluates its index, and the tree has no place for that.
    pub(super) fn check_not_element_descriptor(&self, word: &[Part]) -> Result<()> {
        match (word.first(), word.last()) {
            (Some(Part::Bare(first)), Some(Part::Bare(last)))
                if first.starts_with('{')
                    && last.ends_with("]}")
                    && self.operator_at(self.position) =>
            {
                Err(SyntaxError::Limit("a descriptor kept in an array element"))
            }
            _ => Ok(()),
        }
    }
}
