//! Text that is expanded as if in double quotes.

use std::ops::Range;

use super::parser::{Parser, Result};
use super::word::push_quoted;
use super::{Part, SyntaxError, Word};

/// Where such text stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// Between double quotes.
    Double,
    /// In the body of a here-document.
    HereDocument,
    /// After `:-` and its kin, in a `${...}` that is itself quoted.
    Operand,
    /// In an arithmetic expression or a subscript.
    Arithmetic,
}

const UNCLEAR_QUOTES: SyntaxError =
    SyntaxError::Limit("quotes inside brackets that can be read in two ways");

const fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'"' | b'$' | b'`')
}

impl Parser<'_> {
    /// Reads what follows an opening `"`.
    pub(super) fn double_quoted(&mut self, parts: &mut Vec<Part>) -> Result<()> {
        if self.eat("\"") {
            push_quoted(parts, "");
            return Ok(());
        }
        self.quoted(parts, Quoting::Double)
    }

    /// Reads up to a closing `"`, or to the end of a here-document's body.
    pub(super) fn quoted(&mut self, parts: &mut Vec<Part>, quoting: Quoting) -> Result<()> {
        while let Some(byte) = self.next_byte() {
            match byte {
                b'"' if quoting == Quoting::Double => return Ok(()),
                b'\\' => self.quoted_backslash(parts, quoting),
                b'$' | b'`' if quoting == Quoting::HereDocument => {
                    self.body_expansion(parts, byte)?
                }
                b'`' => self.backquoted(parts, Some(quoting))?,
                b'$' => {
                    self.check_process_id()?;
                    self.dollar(parts, true)?;
                }
                _ => push_quoted(parts, self.take_run(is_special)),
            }
            self.charge(32)?;
        }
        if quoting == Quoting::Double { self.invalid("unclosed double quote") } else { Ok(()) }
    }

    fn quoted_backslash(&mut self, parts: &mut Vec<Part>, quoting: Quoting) {
        let escapes = match self.raw_byte(self.position) {
            Some(b'\\' | b'$' | b'`') => true,
            Some(b'"') => quoting != Quoting::HereDocument,
            Some(b'}') => quoting == Quoting::Operand,
            _ => false,
        };
        push_quoted(parts, if escapes { self.take_character() } else { "\\" });
    }

    /// Bash doesn't parse a body until it is used, so a broken expansion there is no syntax error.
    fn body_expansion(&mut self, parts: &mut Vec<Part>, opener: u8) -> Result<()> {
        let start = self.position;
        let result = if opener == b'$' {
            self.dollar(parts, true)
        } else {
            self.backquoted(parts, Some(Quoting::HereDocument))
        };
        let Err(SyntaxError::Invalid { .. }) = result else { return result };
        self.charge(self.text.len() - start)?;
        self.position = start;
        if opener == b'$' && self.eat("(") {
            parts.push(Part::Deferred(self.rest().to_owned(), true));
            self.position = self.text.len();
        } else {
            push_quoted(parts, self.slice(start - 1..start));
        }
        Ok(())
    }

    pub(super) fn arithmetic(&mut self, inside: Range<usize>) -> Result<Word> {
        self.within(inside, |parser| parser.loosely_quoted(Quoting::Arithmetic))
    }

    /// Reads the rest of a bracket in which single quotes hide the closer from bash's parser, but
    /// hide nothing from its expander. Sometimes they do (the key of an associative array), and a
    /// POSIX shell ignores them altogether, so the readings must agree on where things end.
    pub(super) fn loosely_quoted(&mut self, quoting: Quoting) -> Result<Word> {
        let (start, mut parts) = (self.position, Vec::new());
        let mut single_quote_end = None;
        let (mut in_double_quotes, mut hidden_quote_is_open, mut hidden_closer) =
            (false, false, false);
        while let Some(byte) = self.next_byte() {
            match byte {
                b'\'' if !in_double_quotes => {
                    if hidden_quote_is_open {
                        return Err(UNCLEAR_QUOTES);
                    }
                    single_quote_end = match single_quote_end {
                        Some(_) => None,
                        None => Some(self.position + self.rest().find('\'').ok_or(UNCLEAR_QUOTES)?),
                    };
                    push_quoted(&mut parts, "'");
                }
                b'"' if hidden_closer => return Err(UNCLEAR_QUOTES),
                b'"' if single_quote_end.is_some() => {
                    hidden_quote_is_open ^= quoting == Quoting::Operand
                }
                b'"' => in_double_quotes = !in_double_quotes,
                b'\\' => self.quoted_backslash(&mut parts, quoting),
                b'`' => self.backquoted(&mut parts, Some(quoting))?,
                b'$' if single_quote_end.is_none() && !in_double_quotes && self.eat("'") => {
                    push_quoted(&mut parts, &self.ansi_c_quoted(false)?);
                }
                b'$' => self.loose_dollar(&mut parts)?,
                b'<' | b'>' if self.is_parsed_ahead() => {
                    return Err(SyntaxError::Limit(
                        "a process substitution that may be plain text",
                    ));
                }
                _ => {
                    hidden_closer |=
                        byte == b'}' && quoting == Quoting::Operand && !in_double_quotes;
                    push_quoted(
                        &mut parts,
                        self.take_run(|byte| is_special(byte) || b"'<>}".contains(&byte)),
                    );
                }
            }
            if single_quote_end.is_some_and(|end| self.position > end) {
                return Err(UNCLEAR_QUOTES);
            }
            self.charge(32)?;
        }
        self.finish_word(start, parts)
    }

    fn loose_dollar(&mut self, parts: &mut Vec<Part>) -> Result<()> {
        // Bash drops the inner double quotes first, so `"$"(ls)` becomes a substitution.
        let after_quotes = self.run_end(self.position, |byte| matches!(byte, b'"' | b'\\'));
        if after_quotes > self.position
            && matches!(self.byte_from(after_quotes), Some((b'(' | b'{' | b'[' | b'$', _)))
        {
            return Err(UNCLEAR_QUOTES);
        }
        self.dollar(parts, true)
    }

    /// After a `$`: when bash's expander looks for the end of quotes or braces, it takes the `$(` in
    /// `$$(` for a substitution. That is harmless only if the bracket holds plain text.
    pub(super) fn check_process_id(&self) -> Result<()> {
        let Some((opener @ (b'(' | b'{'), inside)) =
            self.token_end(self.position, "$").and_then(|at| self.byte_from(at))
        else {
            return Ok(());
        };
        let end = self.run_end(inside, |byte| !b"\"'`\\$#<(){}[\n".contains(&byte));
        match self.token_end(end, if opener == b'(' { ")" } else { "}" }) {
            Some(_) => Ok(()),
            None => {
                Err(SyntaxError::Limit("a bracket after `$$` that may or may not be an expansion"))
            }
        }
    }
}
