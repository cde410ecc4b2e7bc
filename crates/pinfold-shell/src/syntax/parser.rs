//! The parser's state, its cursor and its limits.

use std::collections::BTreeMap;
use std::ops::Range;

use super::here_document::PendingBody;
use super::{Script, SyntaxError};

pub(super) type Result<T> = std::result::Result<T, SyntaxError>;

const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 100;
/// Counted in bytes read again or copied. Nodes are charged too, so this also bounds memory.
const MAX_WORK: usize = 32 << 20;

pub(super) struct Parser<'a> {
    /// Cut short while the inside of a bracket is read, which keeps offsets the same.
    pub text: &'a str,
    pub position: usize,
    pub depth: usize,
    pub work: usize,
    /// Here-documents whose bodies start after the next newline.
    pub pending: Vec<PendingBody>,
    pub in_substitution: bool,
    /// Set when `text` is a here-document's body: where that body stands in the whole text.
    pub body_span: Option<Range<usize>>,
    /// Text before this offset has been searched for a closing bracket, and is now being read again.
    pub searched_to: usize,
    /// Substitutions met in such a search, by start, with their ends. Reusing them keeps nesting from doubling the work.
    pub parsed_ahead: BTreeMap<usize, (Script, usize)>,
    /// How many comments, `case` commands and here-documents were met: the places where a `)` needs no `(`.
    pub loose_brackets: usize,
}

/// Whether `byte` ends an unquoted word.
pub(super) const fn is_metacharacter(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

pub(super) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(SyntaxError::Limit("more than 4 MiB of text"));
        }
        if let Some(offset) = text.find('\0') {
            return Err(SyntaxError::Invalid { problem: "NUL byte", offset });
        }
        if text.contains('\x01') {
            return Err(SyntaxError::Limit(
                "a control-A byte, which bash can take for its own escape mark",
            ));
        }
        Ok(Self {
            text,
            position: 0,
            depth: 0,
            work: 0,
            pending: Vec::new(),
            in_substitution: false,
            body_span: None,
            searched_to: 0,
            parsed_ahead: BTreeMap::new(),
            loose_brackets: 0,
        })
    }

    pub fn invalid<T>(&self, problem: &'static str) -> Result<T> {
        let offset = self.body_span.as_ref().map_or(self.position, |span| span.start);
        Err(SyntaxError::Invalid { problem, offset })
    }

    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work > MAX_WORK {
            Err(SyntaxError::Limit("too many words, or too much nested text"))
        } else {
            Ok(())
        }
    }

    /// Runs `read` one level deeper. Every cycle of calls passes through here.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError::Limit("more than 100 levels of nesting"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` on `range` alone, leaving the cursor where it was.
    pub fn within<T>(
        &mut self,
        range: Range<usize>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = (self.text, self.position);
        (self.text, self.position) = (self.slice(0..range.end), range.start);
        let result = read(self);
        (self.text, self.position) = outer;
        result.map_err(|error| match error {
            // Bash's parser never looks here, and its expander isn't held to the range.
            SyntaxError::Invalid { .. } => {
                SyntaxError::Limit("a malformed expansion inside brackets")
            }
            limit => limit,
        })
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        debug_assert!(
            self.text.get(range.clone()).is_some(),
            "{range:?} splits a character or is out of bounds"
        );
        self.text.get(range).unwrap_or_default()
    }

    pub fn rest(&self) -> &'a str {
        self.slice(self.position..self.text.len())
    }

    pub fn span_from(&self, start: usize) -> Range<usize> {
        self.body_span.clone().unwrap_or(start..self.position)
    }

    pub fn raw_byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    /// The first byte from `at` on that isn't part of a line continuation, and the offset after it.
    #[inline]
    pub fn byte_from(&self, mut at: usize) -> Option<(u8, usize)> {
        loop {
            let byte = self.raw_byte(at)?;
            if byte != b'\\' || self.raw_byte(at + 1) != Some(b'\n') {
                return Some((byte, at + 1));
            }
            at += 2;
        }
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.byte_from(self.position).map(|(byte, _)| byte)
    }

    #[inline]
    pub fn next_byte(&mut self) -> Option<u8> {
        let (byte, after) = self.byte_from(self.position)?;
        self.position = after;
        Some(byte)
    }

    /// Where `token` ends, if it stands at `at`.
    #[inline]
    pub fn token_end(&self, at: usize, token: &str) -> Option<usize> {
        token.bytes().try_fold(at, |at, wanted| {
            self.byte_from(at).filter(|next| next.0 == wanted).map(|next| next.1)
        })
    }

    #[inline]
    pub fn at(&self, token: &str) -> bool {
        self.token_end(self.position, token).is_some()
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        self.token_end(self.position, token).map(|end| self.position = end).is_some()
    }

    /// Where the run of bytes that starts at `at` and passes `test` ends.
    #[inline]
    pub fn run_end(&self, mut at: usize, test: impl Fn(u8) -> bool) -> usize {
        while let Some((_, after)) = self.byte_from(at).filter(|next| test(next.0)) {
            at = after;
        }
        at
    }

    /// Where the variable name at `at` ends, if there is one.
    pub fn name_end(&self, at: usize) -> Option<usize> {
        let (first, after) = self.byte_from(at)?;
        (is_name_byte(first) && !first.is_ascii_digit()).then(|| self.run_end(after, is_name_byte))
    }

    /// Takes the text up to `end`, which holds no backslash but those of line continuations.
    pub fn take_joined(&mut self, end: usize) -> String {
        let text = self.slice(self.position..end);
        self.position = end;
        if text.contains('\\') { text.replace("\\\n", "") } else { text.to_owned() }
    }

    /// Takes the character that a backslash protects.
    pub fn take_character(&mut self) -> &'a str {
        let start = self.position;
        self.position += self.rest().chars().next().map_or(0, char::len_utf8);
        self.slice(start..self.position)
    }

    /// Takes the byte just read and all that follows it up to the next `special` one.
    #[inline]
    pub fn take_run(&mut self, special: impl Fn(u8) -> bool) -> &'a str {
        let start = self.position - 1;
        let rest = self.text.as_bytes().get(self.position..).unwrap_or_default();
        self.position += rest.iter().position(|&byte| special(byte)).unwrap_or(rest.len());
        self.slice(start..self.position)
    }

    /// Moves to the next token, past blanks and a comment.
    #[inline]
    pub fn skip_blanks(&mut self) -> Result<()> {
        loop {
            match self.raw_byte(self.position) {
                Some(b' ' | b'\t') => self.position += 1,
                Some(b'\\') if self.raw_byte(self.position + 1) == Some(b'\n') => {
                    self.position += 2
                }
                Some(b'#') => return self.skip_comment(),
                _ => return Ok(()),
            }
        }
    }

    fn skip_comment(&mut self) -> Result<()> {
        if self.position < self.searched_to {
            return Err(SyntaxError::Limit(
                "a comment where bash first looks only for a closing bracket",
            ));
        }
        self.loose_brackets += 1;
        self.position += self.rest().find('\n').unwrap_or(self.rest().len());
        Ok(())
    }

    /// Moves to the next token that isn't a newline, reading the here-documents on the way.
    pub fn skip_lines(&mut self) -> Result<()> {
        self.skip_blanks()?;
        while self.eat("\n") {
            self.read_pending_bodies()?;
            self.skip_blanks()?;
        }
        Ok(())
    }
}
