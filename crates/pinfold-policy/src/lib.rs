//! Settings to policy; policy and a tool call to a decision, or to a sandbox plan.
//!
//! The crate only reads, and only through [`Files`].
//!
//! ```
//! use pinfold_policy::{Call, Confinement, Environment, MemoryFiles, Options, Policy, Verdict};
//!
//! let mut files = MemoryFiles::default();
//! files.add_file("/app/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(git push *)"]}}"#);
//! let environment = Environment::new("/app", [("HOME", "/home/dev")]);
//! let policy = Policy::load(std::sync::Arc::new(files), environment, &Options::default())?;
//!
//! let decision = policy.decide(&Call::bash("ls && git -C . push"), Confinement::Unconfined);
//! assert_eq!(decision.verdict, Verdict::Deny);
//! # Ok::<(), pinfold_policy::LoadError>(())
//! ```

mod auto;
mod blocks;
mod caches;
mod call;
mod credentials;
mod decide;
mod decision;
mod files;
mod hooks;
mod mode;
mod network;
mod opinion;
mod places;
mod plan;
mod policy;
mod private;
mod protected;
mod repository;
mod rules;
mod sandbox_settings;
mod secrets;
mod settings;
pub mod trust;

pub use blocks::{Explanation, Grant};
pub use call::{Call, command_line};
pub use decide::Confinement;
pub use decision::{Cause, Checkout, Decision, Needs, Part, Verdict};
pub use files::{Disk, Files, Kind, MemoryFiles};
pub use hooks::{Event, Fired, Handler, Hook, HookAnswer};
pub use mode::Mode;
pub use network::{Admission, Network};
pub use opinion::SecondOpinion;
pub use places::{Environment, Places};
pub use policy::{LoadError, Options, Policy};
pub use rules::Cited;
pub use secrets::redact;
pub use settings::{Origin, Problem, Scope};
