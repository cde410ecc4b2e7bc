//! Words, and the text in them that is outside quotes.

use std::ops::Range;

use super::parser::{Parser, Result, is_metacharacter};
use super::quoted::Quoting;
use super::{Part, SyntaxError, Word};

/// What ends a stretch of unquoted text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// A blank or an operator, outside any extended glob.
    Metacharacter,
    /// The same with no extended globs: `function f@(ls)` defines `f@`.
    FunctionName,
    /// The same after `=~`, where `|` and any bracketed group belong to the word.
    Regex,
    /// The end of the bracket that holds it.
    Bracket {
        /// The bracket is inside double quotes or a here-document.
        quoted: bool,
        /// Bash is sure to quote again what it decodes from `$'...'`.
        requotes: bool,
    },
}

pub(super) fn push_bare(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Bare(last)) => last.push_str(text),
        _ => parts.push(Part::Bare(text.to_owned())),
    }
}

pub(super) fn push_quoted(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Quoted(last)) => last.push_str(text),
        _ => parts.push(Part::Quoted(text.to_owned())),
    }
}

/// Bash expands the operand of `>&`, and a subscript in an array literal, and then expands the result.
pub(super) fn check_inert(parts: &[Part]) -> Result<()> {
    let live = |part: &Part| match part {
        Part::Bare(text) | Part::Quoted(text) => text.contains(['$', '`', '<', '>']),
        Part::Parameter(parameter, _) => parameter
            .operation
            .as_ref()
            .is_some_and(|(_, operand)| check_inert(&operand.parts).is_err()),
        _ => false,
    };
    if parts.iter().any(live) {
        Err(SyntaxError::Limit("quoted text that bash would expand a second time"))
    } else {
        Ok(())
    }
}

const fn is_special(byte: u8) -> bool {
    is_metacharacter(byte) || matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`')
}

impl<'a> Parser<'a> {
    pub(super) fn required_word(&mut self, problem: &'static str) -> Result<Word> {
        self.skip_blanks()?;
        if self.at_word() { self.word(Ending::Metacharacter) } else { self.invalid(problem) }
    }

    pub(super) fn word(&mut self, ending: Ending) -> Result<Word> {
        let (start, mut parts) = (self.position, Vec::with_capacity(1));
        self.unquoted(&mut parts, ending)?;
        self.finish_word(start, parts)
    }

    pub(super) fn finish_word(&mut self, start: usize, parts: Vec<Part>) -> Result<Word> {
        self.check_not_element_descriptor(&parts)?;
        self.charge(128 + self.position - start)?;
        Ok(Word { parts, written: self.slice(start..self.position).to_owned() })
    }

    /// Reads bracketed text that belongs to a word although it may hold blanks and operators.
    pub(super) fn unquoted_range(
        &mut self,
        range: Range<usize>,
        parts: &mut Vec<Part>,
    ) -> Result<()> {
        self.within(range, |parser| {
            parser.unquoted(parts, Ending::Bracket { quoted: false, requotes: false })
        })
    }

    pub(super) fn unquoted(&mut self, parts: &mut Vec<Part>, ending: Ending) -> Result<()> {
        let (bracketed, quoted, requotes) = match ending {
            Ending::Bracket { quoted, requotes } => (true, quoted, requotes),
            _ => (false, false, true),
        };
        loop {
            let before = self.position;
            let Some(byte) = self.next_byte() else { return Ok(()) };
            match byte {
                b'\\' => match self.take_character() {
                    "" => push_quoted(parts, "\\"),
                    escaped => push_quoted(parts, escaped),
                },
                b'\'' => push_quoted(parts, self.single_quoted()?),
                b'"' => self.double_quoted(parts)?,
                b'`' => self.backquoted(parts, quoted.then_some(Quoting::Operand))?,
                b'$' if self.eat("'") => push_quoted(parts, &self.ansi_c_quoted(requotes)?),
                b'$' if self.eat("\"") => self.double_quoted(parts)?,
                b'$' => self.dollar(parts, quoted)?,
                b'<' | b'>' if self.eat("(") => self.process_substitution(parts)?,
                b'(' if opens_group(parts, ending) => {
                    let start = self.position - 1;
                    self.search_pattern_group()?;
                    self.unquoted_range(start..self.position, parts)?;
                }
                _ if bracketed
                    || !is_metacharacter(byte)
                    || (byte == b'|' && ending == Ending::Regex) =>
                {
                    push_bare(parts, self.take_run(is_special));
                }
                _ => {
                    self.position = before;
                    return Ok(());
                }
            }
            self.charge(32)?;
        }
    }

    /// Reads what follows an opening `'`.
    pub(super) fn single_quoted(&mut self) -> Result<&'a str> {
        let Some((inside, _)) = self.rest().split_once('\'') else {
            return self.invalid("unclosed single quote");
        };
        self.position += inside.len() + 1;
        Ok(inside)
    }
}

/// Whether a `(` after `parts` opens an extended glob or a regular expression's group.
fn opens_group(parts: &[Part], ending: Ending) -> bool {
    match ending {
        Ending::Regex => true,
        Ending::Metacharacter => {
            matches!(parts.last(), Some(Part::Bare(text)) if text.ends_with(['?', '*', '+', '@', '!']))
        }
        Ending::FunctionName | Ending::Bracket { .. } => false,
    }
}
