//! What follows a `$`, and the other forms of substitution.

use std::ops::Range;

use super::parser::{Parser, Result};
use super::quoted::Quoting;
use super::word::{push_bare, push_quoted};
use super::{Part, Script, SyntaxError};

impl<'a> Parser<'a> {
    /// Reads what follows a `$` that opens no quotes.
    pub(super) fn dollar(&mut self, parts: &mut Vec<Part>, quoted: bool) -> Result<()> {
        let part = if self.eat("(") {
            self.round_expansion(quoted)?
        } else if self.eat("{") {
            self.braced_expansion(quoted)?
        } else if self.eat("[") {
            let inside = self.search_old_arithmetic()?;
            Part::Arithmetic(self.nested(|parser| parser.arithmetic(inside))?)
        } else if let Some(parameter) = self.plain_parameter() {
            Part::Parameter(Box::new(parameter), quoted)
        } else {
            (if quoted { push_quoted } else { push_bare })(parts, "$");
            return Ok(());
        };
        parts.push(part);
        self.charge(128)
    }

    fn round_expansion(&mut self, quoted: bool) -> Result<Part> {
        if !self.at("(") {
            return Ok(Part::Command(self.substitution()?, quoted));
        }
        match self.search_double_bracket()? {
            (_, Some(expression)) => {
                self.nested(|parser| parser.arithmetic(expression)).map(Part::Arithmetic)
            }
            (inside, None) => Ok(Part::Command(self.script_in(inside, "")?, quoted)),
        }
    }

    fn braced_expansion(&mut self, quoted: bool) -> Result<Part> {
        let runs_commands = matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'|'));
        let mut inside = self.search_parameter()?;
        if runs_commands {
            // Bash 5.3's `${ ...; }`. Earlier versions end it at the first `}`, so that must be its end.
            inside.start = self.token_end(inside.start, "|").unwrap_or(inside.start);
            return Ok(Part::Command(self.script_in(inside.start..self.position, "}")?, quoted));
        }
        let parameter =
            self.nested(|parser| parser.within(inside, |parser| parser.braced_parameter(quoted)))?;
        Ok(Part::Parameter(Box::new(parameter), quoted))
    }

    /// Reads what follows `<(` or `>(`.
    pub(super) fn process_substitution(&mut self, parts: &mut Vec<Part>) -> Result<()> {
        let script = if self.at("(") {
            let (inside, _) = self.search_double_bracket()?;
            self.script_in(inside, "")?
        } else {
            self.substitution()?
        };
        parts.push(Part::Process(script));
        Ok(())
    }

    /// Reads commands up to and including the `)` that closes a substitution.
    pub(super) fn substitution(&mut self) -> Result<Script> {
        if let Some((script, end)) = self.parsed_ahead.remove(&self.position) {
            if end > self.text.len() {
                return self.invalid("missing `)`");
            }
            self.position = end;
            return Ok(script);
        }
        self.skip_blanks()?;
        let (timed, loose_brackets) = (self.keyword() == Some("time"), self.loose_brackets);
        let script = self.inner_list()?;
        if timed && self.loose_brackets > loose_brackets {
            // Bash 5.2 finds the end with `time` as a plain word, and then runs it as a reserved one.
            return Err(SyntaxError::Limit("a timed substitution whose end is unclear"));
        }
        if self.eat(")") { Ok(script) } else { self.invalid("missing `)`") }
    }

    /// Reads commands whose extent a search has fixed. `range` ends with `closer`.
    fn script_in(&mut self, range: Range<usize>, closer: &str) -> Result<Script> {
        self.within(range, |parser| {
            let script = parser.inner_list()?;
            if parser.eat(closer) && parser.peek().is_none() {
                Ok(script)
            } else {
                parser.invalid("unexpected token")
            }
        })
    }

    /// A newline in a substitution doesn't start the bodies of here-documents begun outside it.
    fn inner_list(&mut self) -> Result<Script> {
        let outer_pending = std::mem::take(&mut self.pending);
        let outer_in_substitution = std::mem::replace(&mut self.in_substitution, true);
        let script = self.list();
        self.in_substitution = outer_in_substitution;
        let unfinished = std::mem::replace(&mut self.pending, outer_pending);
        if script.is_ok() && !unfinished.is_empty() {
            // Bash 5.2 takes the following lines for the body; other shells run them.
            return Err(SyntaxError::Limit(
                "a here-document whose body is outside its substitution",
            ));
        }
        script
    }

    /// Reads what follows an opening backquote.
    pub(super) fn backquoted(
        &mut self,
        parts: &mut Vec<Part>,
        quoting: Option<Quoting>,
    ) -> Result<()> {
        let inside = self.take_escaped_until(b'`', "unclosed backquote")?;
        self.charge(128 + inside.len())?;
        parts.push(Part::Deferred(
            unescape_backquoted(inside, quoting == Some(Quoting::Double)),
            quoting.is_some(),
        ));
        // Shells differ on whether `\"` loses its backslash in the other quoted places, so show both.
        if quoting.is_some_and(|quoting| quoting != Quoting::Double) && inside.contains("\\\"") {
            parts.push(Part::Deferred(unescape_backquoted(inside, true), true));
        }
        Ok(())
    }

    /// Takes the text before the first `closer` that has no backslash, and moves past that.
    pub(super) fn take_escaped_until(
        &mut self,
        closer: u8,
        problem: &'static str,
    ) -> Result<&'a str> {
        let mut end = self.position;
        loop {
            match self.raw_byte(end) {
                None => return self.invalid(problem),
                Some(b'\\') => end += 2,
                Some(byte) if byte == closer => break,
                Some(_) => end += 1,
            }
        }
        let start = std::mem::replace(&mut self.position, end + 1);
        Ok(self.slice(start..end))
    }
}

fn unescape_backquoted(inside: &str, in_double_quotes: bool) -> String {
    let mut text = String::with_capacity(inside.len());
    let mut characters = inside.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            None | Some('\n') => {}
            Some(escaped @ ('\\' | '$' | '`')) => text.push(escaped),
            Some('"') if in_double_quotes => text.push('"'),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}
