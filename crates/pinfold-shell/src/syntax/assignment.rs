//! Assignments and array literals.

use super::parser::{Parser, Result, is_metacharacter};
use super::word::{Ending, check_inert};
use super::{Assignment, Part, SyntaxError, Word};

impl Parser<'_> {
    /// Reads an assignment, or stays put if the next word isn't one.
    pub(super) fn assignment(&mut self) -> Result<Option<Assignment>> {
        let start = self.position;
        let Some(name_end) = self.name_end(start) else { return Ok(None) };
        self.position = name_end;
        let subscript = if self.eat("[") { Some(self.search_subscript()?) } else { None };
        let append = self.eat("+=");
        if !append && !self.eat("=") {
            self.position = start;
            return Ok(None);
        }
        let value_start = std::mem::replace(&mut self.position, start);
        let name = self.take_joined(name_end);
        let index = subscript.map(|inside| self.arithmetic(inside)).transpose()?;
        self.position = value_start;
        let mut parts = Vec::new();
        if self.at("(") {
            self.array(&mut parts)?;
        }
        self.unquoted(&mut parts, Ending::Metacharacter)?;
        Ok(Some(Assignment { name, index, append, value: self.finish_word(value_start, parts)? }))
    }

    /// Whether the text from `start` to the cursor is `name=`, `name+=` or `name[index]=`.
    pub(super) fn is_assignment_head(&self, start: usize) -> bool {
        let Some(end) = self.name_end(start) else { return false };
        let rest = self.slice(end..self.position).replace("\\\n", "");
        let subscript = rest.strip_suffix("+=").or_else(|| rest.strip_suffix('='));
        subscript
            .is_some_and(|text| text.is_empty() || (text.starts_with('[') && text.ends_with(']')))
    }

    /// Next to a redirection or in an array, whether blanks and operators end `name[...` depends on what came before.
    pub(super) fn check_subscript_is_one_word(&mut self) -> Result<()> {
        let Some(inside) = self.name_end(self.position).and_then(|end| self.token_end(end, "["))
        else {
            return Ok(());
        };
        let start = std::mem::replace(&mut self.position, inside);
        let subscript = self.search_subscript();
        self.position = start;
        match subscript {
            Ok(inside) if !self.slice(inside.clone()).bytes().any(is_metacharacter) => Ok(()),
            _ => Err(SyntaxError::Limit("a subscript that may or may not be one word")),
        }
    }

    pub(super) fn array(&mut self, parts: &mut Vec<Part>) -> Result<()> {
        self.eat("(");
        let mut elements = Vec::new();
        loop {
            self.skip_blanks()?;
            if self.eat(")") {
                parts.push(Part::Array(elements));
                return Ok(());
            } else if self.at_word() {
                elements.push(self.nested(Self::element)?);
            } else if !self.eat("\n") {
                return self.invalid("unexpected token in an array");
            } else if !self.pending.is_empty() {
                return Err(SyntaxError::Limit("a here-document that starts inside an array"));
            }
        }
    }

    fn element(&mut self) -> Result<Word> {
        let (start, mut parts) = (self.position, Vec::new());
        if self.eat("[") {
            self.search_subscript()?;
            self.unquoted_range(start..self.position, &mut parts)?;
            if self.at("=") || self.at("+=") {
                check_inert(&parts)?;
            }
        } else {
            self.check_subscript_is_one_word()?;
        }
        self.unquoted(&mut parts, Ending::Metacharacter)?;
        self.finish_word(start, parts)
    }
}
