//! Finds where a bracket closes, by the rules of bash's parser. What it holds is read afterwards.

use std::ops::Range;

use super::SyntaxError;
use super::parser::{Parser, Result};

/// The kinds of bracket. They differ in which expansions can hide their closer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    /// `${...}`
    Parameter,
    /// `name[...]`
    Subscript,
    /// `((...))`
    Arithmetic,
    /// `$[...]`
    OldArithmetic,
    /// A group in an extended glob or a regular expression.
    PatternGroup,
    /// `"..."` inside any of the others.
    DoubleQuotes,
}

impl Bracket {
    /// The byte that nests, if one does, and the byte that closes.
    fn delimiters(self) -> (Option<u8>, u8) {
        match self {
            Self::Parameter => (None, b'}'),
            Self::Subscript | Self::OldArithmetic => (Some(b'['), b']'),
            Self::Arithmetic | Self::PatternGroup => (Some(b'('), b')'),
            Self::DoubleQuotes => (None, b'"'),
        }
    }
}

/// Each search starts after the opener, leaves the cursor after the closer, and gives what is between.
impl Parser<'_> {
    pub(super) fn search_parameter(&mut self) -> Result<Range<usize>> {
        self.search(Bracket::Parameter)
    }

    pub(super) fn search_subscript(&mut self) -> Result<Range<usize>> {
        self.search(Bracket::Subscript)
    }

    pub(super) fn search_arithmetic(&mut self) -> Result<Range<usize>> {
        self.search(Bracket::Arithmetic)
    }

    pub(super) fn search_pattern_group(&mut self) -> Result<Range<usize>> {
        self.search(Bracket::PatternGroup)
    }

    pub(super) fn search_old_arithmetic(&mut self) -> Result<Range<usize>> {
        let inside = self.search(Bracket::OldArithmetic)?;
        // The expander doesn't know `$[` when it looks for the end of the quotes or braces around one.
        let text = self.slice(inside.clone());
        if text.contains(['\'', '"', '\\'])
            || text.matches('}').count() > text.matches("${").count()
        {
            return Err(SyntaxError::Limit("quotes or a stray brace inside `$[...]`"));
        }
        Ok(inside)
    }

    /// Starts after `$(`, with the cursor on a second `(`. Also gives the expression, if it is arithmetic.
    pub(super) fn search_double_bracket(&mut self) -> Result<(Range<usize>, Option<Range<usize>>)> {
        let (start, loose_brackets) = (self.position, self.loose_brackets);
        self.eat("(");
        let expression = self.search_arithmetic()?;
        let is_arithmetic = self.eat(")");
        if !is_arithmetic {
            self.search_arithmetic()?;
        }
        // The expander decides afresh, by counting brackets, and runs the text if they don't pair up.
        if is_arithmetic
            && (self.loose_brackets > loose_brackets
                || !counts_evenly(self.slice(expression.clone())))
        {
            return Err(SyntaxError::Limit("a `$((` that may be arithmetic or a command"));
        }
        Ok((start..self.position - 1, is_arithmetic.then_some(expression)))
    }

    fn search(&mut self, bracket: Bracket) -> Result<Range<usize>> {
        let start = self.position;
        self.nested(|parser| parser.skip_to_closer(bracket))?;
        self.charge(self.position - start)?;
        self.searched_to = self.searched_to.max(self.position);
        Ok(start..self.position - 1)
    }

    fn skip_to_closer(&mut self, bracket: Bracket) -> Result<()> {
        let (opener, closer) = bracket.delimiters();
        let mut open = 1_usize;
        while open > 0 {
            match self.next_byte() {
                None => return self.invalid("unclosed bracket or quote"),
                Some(byte) if byte == closer => open -= 1,
                byte if byte == opener => open += 1,
                Some(b'\\') => _ = self.take_character(),
                Some(b'`') => _ = self.take_escaped_until(b'`', "unclosed backquote")?,
                Some(b'$') => self.skip_expansion(bracket)?,
                Some(b'\'') if bracket != Bracket::DoubleQuotes => _ = self.single_quoted()?,
                Some(b'"') => _ = self.search(Bracket::DoubleQuotes)?,
                Some(b'<' | b'>') if matches!(bracket, Bracket::Parameter | Bracket::Subscript) => {
                    self.skip_process_substitution()?;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn skip_process_substitution(&mut self) -> Result<()> {
        if self.eat("(") {
            return self.skip_substitution();
        }
        if self.at("<(") || self.at(">(") {
            return Err(SyntaxError::Limit("a process substitution that may be plain text"));
        }
        Ok(())
    }

    fn skip_expansion(&mut self, bracket: Bracket) -> Result<()> {
        self.check_process_id()?;
        let nests_all =
            matches!(bracket, Bracket::Parameter | Bracket::Subscript | Bracket::DoubleQuotes);
        if bracket != Bracket::DoubleQuotes && self.eat("'") {
            self.take_escaped_until(b'\'', "unclosed single quote")?;
        } else if bracket != Bracket::PatternGroup && self.eat("(") {
            self.skip_substitution()?;
        } else if nests_all && self.eat("{") {
            self.search_parameter()?;
        } else if nests_all && self.eat("[") {
            self.search_old_arithmetic()?;
        } else {
            self.eat("$");
        }
        Ok(())
    }

    fn skip_substitution(&mut self) -> Result<()> {
        let start = self.position;
        if self.at("(") {
            self.search_double_bracket()?;
        } else {
            let script = self.substitution()?;
            self.parsed_ahead.insert(start, (script, self.position));
        }
        Ok(())
    }

    /// Whether the cursor is on the `(` of a substitution that a search has parsed.
    pub(super) fn is_parsed_ahead(&self) -> bool {
        self.token_end(self.position, "(")
            .is_some_and(|inside| self.parsed_ahead.contains_key(&inside))
    }
}

/// Whether the brackets outside quotes pair up, with nothing that could start a comment among them.
fn counts_evenly(expression: &str) -> bool {
    let (mut open, mut quote, mut previous) = (0_usize, None, b'(');
    let mut bytes = expression.bytes();
    while let Some(mut byte) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => match bytes.next() {
                Some(b'\n') => continue,
                Some(escaped) => byte = escaped,
                None => {}
            },
            (Some(closer), _) if byte == closer => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(') => open += 1,
            (None, b')') if open == 0 => return false,
            (None, b')') => open -= 1,
            (None, b'#') if previous.is_ascii_whitespace() => return false,
            _ => {}
        }
        previous = byte;
    }
    open == 0 && quote.is_none()
}
