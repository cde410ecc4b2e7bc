//! The small languages that commands carry in their arguments.

pub(crate) mod awk;
pub(crate) mod find;
pub(crate) mod jq;
pub(crate) mod printf;
pub(crate) mod sed;

/// What a script in such a language does besides turning its input into output.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct ScriptEffects {
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// It may run commands or do something else that isn't listed here.
    pub opaque: bool,
}
