//! Compiles a plan to a Seatbelt profile. Nothing here needs macOS, so the tests run anywhere.
//!
//! `survey` looks at the files, and the rest is pure. `docs/macos.md` says what holds.

mod filter;
mod pattern;
mod profile;
mod regex;
mod sets;
mod survey;
#[cfg(test)]
mod tests;

pub use profile::compile;
pub use survey::Survey;
