//! Bash's grammar: text in, a tree out. Nothing is expanded here.
//!
//! Bash reads a word twice: its parser finds where each bracket closes, and its expander later
//! decides what the inside means. The two follow different rules, so both are modelled, in
//! `brackets` and `expansion`. Text on which they disagree, or on which versions of bash do, is
//! refused with [`SyntaxError::Limit`].

mod ansi_c;
mod assignment;
mod brackets;
mod compound;
mod condition;
mod expansion;
mod here_document;
mod keyword;
mod list;
mod parameter;
mod parser;
mod quoted;
mod redirect;
mod simple;
mod tree;
mod word;

pub(crate) use keyword::is_keyword;
pub use tree::*;

/// Parses `text` as bash would.
///
/// After an error of either kind the rest of the text is unknown, not harmless: bash carries on
/// past some of its own syntax errors.
pub fn parse(text: &str) -> Parsed {
    let mut script = Script::new();
    let error = parser::Parser::new(text).and_then(|mut parser| parser.program(&mut script)).err();
    Parsed { script, error }
}
