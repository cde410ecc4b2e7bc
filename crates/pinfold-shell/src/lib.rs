//! Shell text to effects: what a command runs, reads, writes and connects to, and what can't be known.
//!
//! The crate touches nothing itself. What it needs to know of the machine, it asks a [`Host`].

mod analysis;
mod effects;
mod embedded;
mod host;
pub mod powershell;
mod reading;
mod stops;
pub mod syntax;
pub mod table;
mod value;
mod variables;

pub use analysis::{
    Start, analyse, analyse_translated, analyse_words, expand_braces, literal_words,
};
pub use effects::{Access, Effects, FileUse, Reach, Run};
pub use host::{Host, normalise};
pub use reading::{Operand, OptionUse, Reading};
pub use stops::{is_rehearsal, name_parts, names_production, stop_among, stop_for};
pub use value::{ANY, Arg, NUMBER, Value, WORD, is_unknown, quote};
pub use variables::is_safe_to_pass;
