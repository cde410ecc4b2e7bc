//! Permission modes.

use std::fmt;
use std::str::FromStr;

/// How much runs without asking, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Whatever would ask is refused.
    DontAsk,
    /// Reads run. Edits ask even where a rule allows them.
    Plan,
    /// Reads and what the rules allow run.
    #[default]
    Default,
    /// Edits in the working directories run too.
    AcceptEdits,
    /// Routine work runs, and risky calls are stopped.
    Auto,
    /// Everything runs, but for restrictions.
    BypassPermissions,
}

const NAMES: [(&str, Mode); 7] = [
    ("default", Mode::Default),
    ("manual", Mode::Default),
    ("acceptEdits", Mode::AcceptEdits),
    ("plan", Mode::Plan),
    ("auto", Mode::Auto),
    ("dontAsk", Mode::DontAsk),
    ("bypassPermissions", Mode::BypassPermissions),
];

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|(name, _)| *name == text).map(|(_, mode)| *mode);
        found.ok_or_else(|| format!("expected one of {}", NAMES.map(|(name, _)| name).join(", ")))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .write_str(NAMES.iter().find(|(_, mode)| mode == self).map_or("", |(name, _)| name))
    }
}
