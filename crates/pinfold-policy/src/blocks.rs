//! Says why the sandbox refused a path, and which setting would allow it.

use std::path::Path;

use pinfold_sandbox::{Attempt, Block};

use crate::rules::PathRules;
use crate::{Policy, protected, redact};

/// Tools try these and do without: pnpm's test for hard links, Go's telemetry and Python's bytecode.
const PROBES: &[&str] = &["/_tmp_", "/.config/go", "/__pycache__"];

/// A refusal by the sandbox, for a person or an agent to act on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// What was refused and why, and the way forward.
    pub message: String,
    /// The narrowest grant that would allow it, unless a restriction is meant to stop it.
    pub grant: Option<Grant>,
}

/// An entry for one of the sandbox's lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    /// The list, such as `sandbox.filesystem.allowWrite`.
    pub key: &'static str,
    /// The entry.
    pub value: String,
    /// A repository's settings can't grant it.
    pub needs_user_scope: bool,
}

impl Policy {
    /// Why the sandbox refused this.
    pub fn explain(&self, Block { attempt, path }: &Block) -> Explanation {
        let writes = *attempt == Attempt::Write;
        let covering = |lists: &[PathRules]| {
            lists.iter().find_map(|rules| rules.covering(path, true)).cloned()
        };
        let linked = self.credentials.linked(&*self.files, &self.places);
        let credential = [&self.credentials.built_in, linked, &self.credentials.listed];
        let rule = covering(&self.deny.reads)
            .or_else(|| covering(&self.deny.edits).filter(|_| writes))
            .or_else(|| credential.iter().find_map(|rules| rules.covering(path, true)).cloned());
        let listed = covering(&self.sandbox.hidden)
            .or_else(|| covering(&self.sandbox.read_only).filter(|_| writes));
        let is_working = self.directories.hold(path);
        let (why, grant) = match (rule, listed, protected::name_in(path).filter(|_| writes)) {
            _ if path.starts_with(&self.places.state) => ("it is pinfold's own".to_owned(), None),
            (Some(rule), ..) | (_, Some(rule), _) => (format!("it is denied by {rule}"), None),
            (.., Some(".git")) if path.ends_with("config") => (
                "only git's harmless keys, such as a branch's upstream, can be saved".to_owned(),
                None,
            ),
            (.., Some(name)) => {
                (format!("{name} is protected, as other programs load code from it"), None)
            }
            _ if is_working => ("it is, or leads to, a guarded path".to_owned(), None),
            _ => ("it is outside the working directories".to_owned(), self.grant_for(path, writes)),
        };
        let advice = match &grant {
            Some(Grant { key, value, needs_user_scope }) => {
                let is_missing = writes && self.files.kind(&self.places.absolute(value)).is_none();
                let scope = if *needs_user_scope { " in user settings" } else { "" };
                format!(
                    "To allow it, {}add {value:?} to {key}{scope}",
                    if is_missing { "create it and " } else { "" }
                )
            }
            None => "Leave this to a person".to_owned(),
        };
        let verb = if writes { "write" } else { "read" };
        let message = redact(&format!("{verb} {}: {why}. {advice}", path.display())).into_owned();
        Explanation { message, grant }
    }

    fn grant_for(&self, path: &Path, writes: bool) -> Option<Grant> {
        let home = &self.places.home;
        // Making a name takes its folder, unless that holds far more than one tool's files.
        let is_broad = |folder: &Path| {
            [".config", ".local/share", ".local/state"]
                .iter()
                .any(|shared| home.join(shared).starts_with(folder))
                || folder.components().count() <= 2
        };
        let is_new = writes && self.files.kind(path).is_none();
        let path = path.parent().filter(|folder| is_new && !is_broad(folder)).unwrap_or(path);
        let path = path
            .ancestors()
            .find(|folder| writes && folder.extension().is_some_and(|ending| ending == "git"))
            .unwrap_or(path);
        let value = match path.strip_prefix(home) {
            Ok(inside) => format!("~/{}", inside.to_str()?),
            Err(_) => path.to_str()?.to_owned(),
        };
        let (key, fence) = match writes {
            true => ("sandbox.filesystem.allowWrite", &self.write_fence),
            false => ("sandbox.filesystem.allowRead", &self.read_fence),
        };
        // What is put on `PATH` later runs unconfined.
        let programs = self.places.environment.variable("PATH").unwrap_or_default();
        let holds_programs =
            std::env::split_paths(programs).chain([home.join(".local/bin")]).any(|folder| {
                folder.is_absolute() && (folder.starts_with(path) || path.parent() == Some(&folder))
            });
        let is_too_wide =
            is_broad(path) || (writes && holds_programs) || value.contains(['*', '?', '[', '\\']);
        let is_safe = !is_too_wide && redact(&value) == value;
        is_safe.then(|| Grant { key, value, needs_user_scope: fence.is_some() })
    }

    /// The texts that `sandbox.ignoreViolations` keeps out of this command's reports.
    pub fn ignored_violations(&self, command: &str) -> Vec<String> {
        let ignored =
            self.sandbox.ignored.iter().filter(|(part, _)| part == "*" || command.contains(part));
        let texts =
            ignored.map(|(_, text)| text.trim_end_matches('*')).chain(PROBES.iter().copied());
        let home = self.places.home.to_string_lossy();
        texts
            .map(|text| {
                text.strip_prefix('~')
                    .map_or_else(|| text.to_owned(), |rest| format!("{home}{rest}"))
            })
            .collect()
    }
}
