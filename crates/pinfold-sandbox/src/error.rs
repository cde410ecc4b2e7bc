//! Why a command didn't run.

use std::ffi::OsString;
use std::io;

/// Why a command didn't run, or why its end is unknown.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no such program in the sandbox. Shells exit with 127.
    #[error("{}: command not found", program.display())]
    NotFound {
        /// The program, as it was given.
        program: OsString,
    },
    /// The program exists but can't be started. Shells exit with 126.
    #[error("{}: {source}", program.display())]
    NotExecutable {
        /// The program, as it was given.
        program: OsString,
        /// What the kernel said.
        source: io::Error,
    },
    /// A promise can't be kept for this plan, these files or these descriptors, which a command may have arranged.
    #[error("can't confine the command: {missing}; {fix}")]
    Unenforceable {
        /// What stands in the way.
        missing: String,
        /// What the user can do about it.
        fix: String,
    },
    /// The host lacks what a promise takes.
    #[error("can't confine the command: {missing}; {fix}")]
    Unsupported {
        /// What is lacking.
        missing: String,
        /// What the user can do about it.
        fix: String,
    },
    /// A step of building or watching the sandbox failed.
    #[error("the sandbox failed to {step}: {source}")]
    Failed {
        /// What was being done.
        step: String,
        /// What the kernel said.
        source: io::Error,
    },
}

impl Error {
    /// The exit code that stands for this error, as `env` and `timeout` use them.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::NotFound { .. } => 127,
            Self::NotExecutable { .. } => 126,
            Self::Unenforceable { .. } | Self::Unsupported { .. } | Self::Failed { .. } => 125,
        }
    }
}
