//! Reserved words, which count only when they stand alone and unquoted.

use super::parser::{Parser, Result, is_metacharacter};

/// The reserved words that start with `first`.
fn keywords(first: u8) -> &'static [&'static str] {
    match first {
        b'!' => &["!"],
        b'[' => &["[["],
        b']' => &["]]"],
        b'{' => &["{"],
        b'}' => &["}"],
        b'c' => &["case", "coproc"],
        b'd' => &["do", "done"],
        b'e' => &["elif", "else", "esac"],
        b'f' => &["fi", "for", "function"],
        b'i' => &["if", "in"],
        b's' => &["select"],
        b't' => &["then", "time"],
        b'u' => &["until"],
        b'w' => &["while"],
        _ => &[],
    }
}

pub(crate) fn is_keyword(word: &str) -> bool {
    word.bytes().next().is_some_and(|first| keywords(first).contains(&word))
}

impl Parser<'_> {
    /// Whether a word starts, or goes on, at `at`.
    pub(super) fn word_at(&self, at: usize) -> bool {
        match self.byte_from(at) {
            Some((b'<' | b'>', after)) => self.token_end(after, "(").is_some(),
            Some((byte, _)) => !is_metacharacter(byte),
            None => false,
        }
    }

    pub(super) fn at_word(&self) -> bool {
        self.word_at(self.position)
    }

    fn whole_word_end(&self, word: &str) -> Option<usize> {
        self.token_end(self.position, word).filter(|&end| !self.word_at(end))
    }

    pub(super) fn keyword(&self) -> Option<&'static str> {
        keywords(self.peek()?).iter().copied().find(|word| self.whole_word_end(word).is_some())
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.whole_word_end(word).map(|end| self.position = end).is_some()
    }

    pub(super) fn expect_word(&mut self, word: &str, problem: &'static str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.invalid(problem) }
    }
}
