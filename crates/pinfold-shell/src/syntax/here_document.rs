//! Here-documents: their delimiters, and the bodies that follow the line.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::parser::{Parser, Result};
use super::quoted::Quoting;
use super::{Part, RedirectKind, SyntaxError, Word};

/// A here-document whose body hasn't been reached.
pub(super) struct PendingBody {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    /// The body hangs in the tree at its operator's depth, not at the newline's.
    depth: usize,
    body: Rc<OnceCell<Word>>,
}

impl Drop for PendingBody {
    /// An error can come between a complete statement and its body.
    fn drop(&mut self) {
        self.body.get_or_init(Word::default);
    }
}

/// The word without its quotes, unless bash would rewrite it in some further way.
fn delimiter_of(word: &Word) -> Option<String> {
    let mut delimiter = String::new();
    for part in &word.parts {
        match part {
            Part::Bare(text) if !text.contains('(') => delimiter.push_str(text),
            Part::Quoted(text) => delimiter.push_str(text),
            Part::Parameter(parameter, _) if !word.written.contains('{') => {
                delimiter.extend(["$", &parameter.name])
            }
            _ => return None,
        }
    }
    let depends_on_locale = !delimiter.is_ascii() && word.written.contains('\\');
    (!depends_on_locale && !delimiter.contains(['\x01', '\x7f', '\n'])).then_some(delimiter)
}

impl Parser<'_> {
    pub(super) fn here_document(&mut self, word: &Word, strips_tabs: bool) -> Result<RedirectKind> {
        if self.position <= self.searched_to {
            return Err(SyntaxError::Limit(
                "a here-document where bash first looks only for a closing bracket",
            ));
        }
        let delimiter = delimiter_of(word).ok_or(SyntaxError::Limit(
            "a here-document delimiter with an expansion or a control character",
        ))?;
        let expands = !word.written.replace("\\\n", "").contains(['\'', '"', '\\']);
        let body = Rc::new(OnceCell::new());
        self.loose_brackets += 1;
        self.pending.push(PendingBody {
            delimiter,
            expands,
            strips_tabs,
            depth: self.depth,
            body: Rc::clone(&body),
        });
        Ok(RedirectKind::HereDocument(body))
    }

    /// Reads the bodies that start at the cursor, which is at the start of a line.
    #[inline]
    pub(super) fn read_pending_bodies(&mut self) -> Result<()> {
        if self.pending.is_empty() { Ok(()) } else { self.read_bodies() }
    }

    fn read_bodies(&mut self) -> Result<()> {
        if self.position < self.searched_to {
            return Err(SyntaxError::Limit(
                "a here-document where bash first looks only for a closing bracket",
            ));
        }
        let mut queue = std::mem::take(&mut self.pending).into_iter();
        while let Some(pending) = queue.next() {
            let (text, range) = self.body_text(&pending, queue.len() == 0)?;
            self.charge(2 * range.len())?;
            let written = self.slice(range.clone()).to_owned();
            let parts = if pending.expands {
                self.body_parts(&text, range, pending.depth)?
            } else {
                vec![Part::Quoted(text)]
            };
            pending.body.get_or_init(|| Word { parts, written });
        }
        Ok(())
    }

    /// Moves past the delimiter, and gives the body as the expander will see it, with its place.
    fn body_text(
        &mut self,
        pending: &PendingBody,
        is_last: bool,
    ) -> Result<(String, Range<usize>)> {
        let start = self.position;
        let (mut text, mut whole_line) = (String::new(), String::new());
        while self.position < self.text.len() {
            let line_start = self.position;
            let joined = self.take_line(&mut whole_line, pending.expands);
            let line =
                if pending.strips_tabs { whole_line.trim_start_matches('\t') } else { &whole_line };
            if line == pending.delimiter || whole_line == pending.delimiter {
                return Ok((text, start..line_start));
            }
            // In a substitution, a line that only starts with the delimiter ends the body if it holds a `)`.
            if self.in_substitution
                && let Some(rest) =
                    line.strip_prefix(&pending.delimiter).filter(|rest| rest.contains(')'))
            {
                if joined || !is_last {
                    return Err(SyntaxError::Limit(
                        "a here-document that ends in the middle of a line",
                    ));
                }
                self.position = line_start + whole_line.len() - rest.len();
                return Ok((text, start..line_start));
            }
            text.extend([line, "\n"]);
        }
        Ok((text, start..self.position))
    }

    /// Takes one line without its newline, and says whether continuations made it from several.
    fn take_line(&mut self, line: &mut String, joins: bool) -> bool {
        line.clear();
        let mut joined = false;
        loop {
            let rest = self.rest();
            let piece = rest.split_once('\n').map_or(rest, |(piece, _)| piece);
            let has_newline = piece.len() < rest.len();
            self.position += piece.len() + usize::from(has_newline);
            line.push_str(piece);
            if !(joins && has_newline)
                || piece.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0
            {
                return joined;
            }
            line.pop();
            joined = true;
        }
    }

    fn body_parts(&mut self, text: &str, range: Range<usize>, depth: usize) -> Result<Vec<Part>> {
        let mut inner = Parser::new(text)?;
        inner.body_span = Some(self.body_span.clone().unwrap_or(range));
        (inner.depth, inner.work) = (depth.max(self.depth), self.work);
        let mut parts = Vec::new();
        let result = inner.nested(|inner| inner.quoted(&mut parts, Quoting::HereDocument));
        self.work = inner.work;
        result.map(|()| parts)
    }
}
