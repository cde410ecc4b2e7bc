//! How a confined command ended, and what it was kept from.

use std::path::PathBuf;

use crate::Exit;

/// What [`Sandbox::run`](crate::Sandbox::run) saw.
#[derive(Debug)]
pub struct Outcome {
    /// How the command ended.
    pub exit: Exit,
    /// The first refusals, each once. Refused reads and removals are sure to be here only under `Plan::reports_all`.
    pub blocks: Vec<Block>,
}

/// One thing that the sandbox refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// What was tried.
    pub attempt: Attempt,
    /// The absolute path that it was tried on.
    pub path: PathBuf,
}

/// A way of using a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// Opening it to read.
    Read,
    /// Changing, making, moving or removing it.
    Write,
}
