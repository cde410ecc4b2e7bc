//! The patterns that decisions and the sandbox share, so that both agree on what a rule covers.
//!
//! Nothing here compiles a regular expression: pinfold starts once per tool call, and building a
//! `globset` costs more than the rest of a decision.

mod name;
mod path;
mod set;
mod sieve;
mod text;

pub use name::{Case, NamePattern, Token, escape, has_wildcard};
pub use path::{PathPattern, Segment};
pub use set::{Cursor, Effect, PathSet};
pub use sieve::NameSieve;
pub use text::matches_stars;
