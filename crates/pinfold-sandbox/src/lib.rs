//! Runs a command confined by a [`Plan`]. Knows nothing of settings.

mod plan;

pub use plan::Plan;
