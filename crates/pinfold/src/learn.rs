//! `pinfold run --learn`: the grants that a run lacked, as a change to a settings file.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use pinfold_policy::{Grant, Policy};
use similar::TextDiff;

use crate::terminal;

/// Prints a diff, and changes nothing.
pub fn propose(policy: &Policy, grants: BTreeSet<Grant>) -> Result<()> {
    let is_inside_another = |grant: &&Grant| {
        let holds = |other: &Grant| {
            other.key == grant.key && Path::new(&grant.value).starts_with(&other.value)
        };
        grants.iter().any(|other| other != *grant && holds(other))
    };
    let (for_user, for_project): (Vec<_>, Vec<_>) = grants
        .iter()
        .filter(|grant| !is_inside_another(grant))
        .partition(|grant| grant.needs_user_scope);
    let places = policy.places();
    let files = [
        (places.config.join("settings.json"), for_user),
        (places.workspace().join(".claude/settings.local.json"), for_project),
    ];
    let changed = files.iter().filter(|(_, grants)| !grants.is_empty());
    let diffs = changed.map(|(file, grants)| {
        diff(file, grants).with_context(|| format!("can't propose a change to {}", file.display()))
    });
    let diffs = diffs.collect::<Result<String>>()?;
    if diffs.is_empty() {
        terminal::say("there is no setting to propose");
        return Ok(());
    }
    terminal::say(
        "the command chose what to try, so read this before you apply it; a project's file counts after `pinfold trust`",
    );
    let shown: String = diffs
        .lines()
        .map(|line| line.split('\t').map(terminal::visible).collect::<Vec<_>>().join("\t") + "\n")
        .collect();
    Ok(io::stderr().write_all(shown.as_bytes())?)
}

fn diff(file: &Path, grants: &[&Grant]) -> Result<String> {
    let old = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text?.trim_start_matches('\u{feff}').to_owned(),
    };
    let root = CstRootNode::parse(&old, &ParseOptions::default())?;
    for grant in grants {
        let (sections, list) = grant.key.rsplit_once('.').unwrap_or_default();
        let section = sections
            .split('.')
            .fold(root.object_value_or_set(), |object, name| object.object_value_or_set(name));
        section.array_value_or_set(list).append(grant.value.as_str().into());
    }
    let (new, name) = (root.to_string(), file.to_string_lossy());
    // Settings hold secrets, so the lines around the change are left out.
    let diff = TextDiff::from_lines(&old, &new)
        .unified_diff()
        .context_radius(0)
        .header(&name, &name)
        .to_string();
    Ok(pinfold_policy::redact(&diff).into_owned())
}
