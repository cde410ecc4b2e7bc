//! Shell text to effects.

pub mod syntax;
