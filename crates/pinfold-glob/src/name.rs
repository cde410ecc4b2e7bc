//! A pattern for one file name: `*`, `?`, `[a-z]` and backslash escapes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Whether upper and lower case differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Case {
    /// `A` and `a` differ.
    Exact,
    /// `A` and `a` are the same.
    Ignore,
}

/// A pattern for one file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct NamePattern {
    shape: Shape,
    case: Case,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
enum Shape {
    Literal(Arc<str>),
    /// The pattern as it is written, and its tokens.
    Wild(Arc<(String, Vec<Token>)>),
}

/// One piece of a [`NamePattern`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Token {
    /// A character that stands for itself.
    Char(char),
    /// `?`
    AnyChar,
    /// `*`
    AnyRun,
    /// `[a-z]`
    Class {
        /// Whether it starts with `!` or `^`.
        negated: bool,
        /// The first and last character of each range.
        ranges: Vec<(char, char)>,
    },
}

const NAMED_CLASSES: &[(&str, &[(char, char)])] = &[
    ("alnum", &[('0', '9'), ('A', 'Z'), ('a', 'z')]),
    ("alpha", &[('A', 'Z'), ('a', 'z')]),
    ("blank", &[(' ', ' '), ('\t', '\t')]),
    ("digit", &[('0', '9')]),
    ("lower", &[('a', 'z')]),
    ("punct", &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')]),
    ("space", &[(' ', ' '), ('\t', '\r')]),
    ("upper", &[('A', 'Z')]),
    ("xdigit", &[('0', '9'), ('A', 'F'), ('a', 'f')]),
];
const EVERY_CHAR: &[(char, char)] = &[('\0', char::MAX)];

/// Whether `text` holds a character that is special in a pattern.
pub fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// The pattern that matches just `text`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for char in text.chars() {
        if matches!(char, '*' | '?' | '[' | ']' | '\\') {
            escaped.push('\\');
        }
        escaped.push(char);
    }
    escaped
}

impl NamePattern {
    /// Reads a pattern. Any text is one: a `[` that never closes stands for itself.
    pub fn new(pattern: &str, case: Case) -> Self {
        if !has_wildcard(pattern) && !pattern.contains('\\') {
            return Self::literal(pattern, case);
        }
        let tokens = tokens(pattern);
        let plain = tokens.iter().map(|token| match token {
            Token::Char(char) => Some(*char),
            _ => None,
        });
        let plain = plain.collect::<Option<String>>();
        let shape = plain.map_or_else(
            || Shape::Wild(Arc::new((pattern.to_owned(), tokens))),
            |name| Shape::Literal(name.into()),
        );
        Self { shape, case }
    }

    /// The pattern that matches just `name`.
    pub fn literal(name: &str, case: Case) -> Self {
        Self { shape: Shape::Literal(name.into()), case }
    }

    /// The name that this pattern spells out, if it has no wildcard.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.shape {
            Shape::Literal(name) => Some(name),
            Shape::Wild(_) => None,
        }
    }

    /// The name, or the pattern as it is written.
    pub fn as_str(&self) -> &str {
        match &self.shape {
            Shape::Literal(name) => name,
            Shape::Wild(wild) => &wild.0,
        }
    }

    /// The only name that can match, if there is just one. Finding it needs no folder listing.
    pub fn only_name(&self) -> Option<&str> {
        self.as_literal().filter(|_| self.case == Case::Exact)
    }

    /// The letter that a match starts with, in lower case, unless it starts outside ASCII.
    /// `None` if there is no one such letter.
    pub fn initial(&self) -> Option<u8> {
        let first = match &self.shape {
            Shape::Literal(name) => name.chars().next()?,
            Shape::Wild(wild) => match wild.1.first()? {
                Token::Char(char) => *char,
                _ => return None,
            },
        };
        first.is_ascii().then(|| first.to_ascii_lowercase() as u8)
    }

    /// The pieces, for translating the pattern into another language.
    pub fn tokens(&self) -> Vec<Token> {
        match &self.shape {
            Shape::Literal(name) => name.chars().map(Token::Char).collect(),
            Shape::Wild(wild) => wild.1.clone(),
        }
    }

    /// Whether upper and lower case differ.
    pub fn case(&self) -> Case {
        self.case
    }

    /// Whether `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        match (&self.shape, self.case) {
            (Shape::Literal(literal), Case::Exact) => **literal == *name,
            (Shape::Literal(literal), Case::Ignore) if literal.is_ascii() => {
                literal.eq_ignore_ascii_case(name)
            }
            (Shape::Literal(literal), Case::Ignore) => {
                literal.to_lowercase() == name.to_lowercase()
            }
            (Shape::Wild(wild), case) => matches_tokens(&wild.1, name, case),
        }
    }
}

fn tokens(pattern: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut chars = pattern.chars();
    // Once one `[` has failed to close, looking again for each later one would be quadratic.
    let mut may_close = true;
    while let Some(char) = chars.next() {
        tokens.push(match char {
            '*' => Token::AnyRun,
            '?' => Token::AnyChar,
            '\\' => Token::Char(chars.next().unwrap_or('\\')),
            '[' if may_close => match class(chars.as_str()) {
                Some((class, rest)) => {
                    chars = rest.chars();
                    class
                }
                None => {
                    may_close = chars.as_str().contains(']');
                    Token::Char('[')
                }
            },
            char => Token::Char(char),
        });
    }
    tokens
}

/// Reads what follows a `[`, and returns it with the text after its `]`.
fn class(text: &str) -> Option<(Token, &str)> {
    let (negated, mut rest) =
        text.strip_prefix(['!', '^']).map_or((false, text), |rest| (true, rest));
    let mut ranges = Vec::new();
    loop {
        if let Some(after) = rest.strip_prefix(']').filter(|_| !ranges.is_empty()) {
            return Some((Token::Class { negated, ranges }, after));
        }
        if let Some((name, after)) = rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
        {
            let known = NAMED_CLASSES.iter().find(|(known, _)| *known == name);
            ranges.extend_from_slice(known.map_or(EVERY_CHAR, |(_, ranges)| ranges));
            rest = after;
            continue;
        }
        let (low, after) = class_member(rest)?;
        let (high, after) = match after.strip_prefix('-').filter(|after| !after.starts_with(']')) {
            Some(after) => class_member(after)?,
            None => (low, after),
        };
        ranges.push((low, high));
        rest = after;
    }
}

fn class_member(text: &str) -> Option<(char, &str)> {
    let mut chars = text.strip_prefix('\\').unwrap_or(text).chars();
    Some((chars.next()?, chars.as_str()))
}

impl Token {
    /// Whether this piece can stand for `char`.
    pub fn accepts(&self, char: char, case: Case) -> bool {
        let is = |test: &dyn Fn(char) -> bool| {
            test(char)
                || (case == Case::Ignore
                    && char.to_lowercase().chain(char.to_uppercase()).any(test))
        };
        match self {
            Self::AnyChar | Self::AnyRun => true,
            Self::Char(wanted) if char.is_ascii() => {
                *wanted == char || (case == Case::Ignore && wanted.eq_ignore_ascii_case(&char))
            }
            Self::Char(wanted) => is(&|char| char == *wanted),
            Self::Class { negated, ranges } => {
                is(&|char| ranges.iter().any(|(low, high)| (*low..=*high).contains(&char)))
                    != *negated
            }
        }
    }
}

/// Only the latest `*` is ever retried, which bounds the work by the product of the two lengths.
fn matches_tokens(mut tokens: &[Token], name: &str, case: Case) -> bool {
    let mut chars = name.chars();
    let mut retry = None;
    loop {
        match tokens.split_first() {
            Some((Token::AnyRun, [])) => return true,
            Some((Token::AnyRun, rest)) => {
                tokens = rest;
                retry = Some((rest, chars.clone()));
                continue;
            }
            Some((token, rest)) if chars.next().is_some_and(|char| token.accepts(char, case)) => {
                tokens = rest;
                continue;
            }
            None if chars.as_str().is_empty() => return true,
            _ => {}
        }
        let Some((after_star, from)) = &mut retry else { return false };
        if from.next().is_none() {
            return false;
        }
        (tokens, chars) = (after_star, from.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_classes_and_escapes() {
        for (pattern, name, expected) in [
            ("*.env", ".env", true),
            (".env.*", ".env", false),
            ("k?.pem", "k12.pem", false),
            ("[ab].key", "b.key", true),
            ("[!ab].key", "b.key", false),
            ("[]a-c]x", "]x", true),
            ("[a-]", "-", true),
            ("[[:digit:]]*", "1a", true),
            (r"\[2024\] r", "[2024] r", true),
            ("[open", "[open", true),
            ("a*b*c", "abxbc", true),
            ("a*b*c", "abxbcd", false),
        ] {
            assert_eq!(
                NamePattern::new(pattern, Case::Exact).matches(name),
                expected,
                "{pattern} {name}"
            );
        }
    }

    #[test]
    fn case_is_ignored_only_on_request() {
        for (pattern, name) in
            [(".env", ".ENV"), ("café*", "CAFÉ.txt"), ("café", "CAFÉ"), ("[a-c]", "B")]
        {
            assert!(NamePattern::new(pattern, Case::Ignore).matches(name));
            assert!(!NamePattern::new(pattern, Case::Exact).matches(name));
        }
    }

    #[test]
    fn escaped_text_matches_only_itself() {
        assert_eq!(
            NamePattern::new(&escape(r"a*[b]?\"), Case::Exact).only_name(),
            Some(r"a*[b]?\")
        );
    }
}
