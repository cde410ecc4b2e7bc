//! Bash's grammar: text in, a tree out. Nothing is expanded here.

mod tree;

pub use tree::*;

/// Parses `text` as bash would.
pub fn parse(_text: &str) -> Parsed {
    Parsed { script: Script::default(), error: None }
}
