//! The `sandbox` block of the settings.

use std::path::PathBuf;

use pinfold_glob::{Effect, PathPattern, PathSet};

use crate::Places;
use crate::rules::{Cited, Rule, sandbox_pattern};
use crate::settings::{Layer, Scope, Settings, any_scope, not_repository};

const WIDENING: &[&str] = &[
    "permissions.additionalDirectories",
    "sandbox.filesystem.allowRead",
    "sandbox.filesystem.allowWrite",
    "sandbox.network.allowedDomains",
];

#[derive(Default)]
pub(crate) struct Sandbox {
    pub is_enabled: bool,
    /// `autoAllowBashIfSandboxed`, if it is set.
    pub auto_allows: Option<bool>,
    /// The entries of `allowWrite`, as they are written.
    pub writable: Vec<(PathBuf, Scope)>,
    /// The entries of `allowRead`.
    pub reopened: Vec<(PathPattern, Rule, Scope)>,
    pub hidden: Vec<PathSet>,
    pub read_only: PathSet,
    /// The variables that the user lets through although they look secret.
    pub kept_variables: Vec<String>,
    /// A folder that isn't trusted tries to widen the sandbox.
    pub awaits_trust: bool,
    /// An entry of a list that tightens can't be read.
    pub is_misread: bool,
}

impl Sandbox {
    pub fn load(settings: &Settings, places: &Places) -> Self {
        let pattern =
            |layer: &Layer, text: &str| sandbox_pattern(text, &layer.source.anchor, places);
        let is_repository = |layer: &Layer| layer.source.scope.is_repository();
        let mut sandbox = Self {
            // Being confined saves prompts, so even switching it on takes trust. No repository switches it off.
            is_enabled: settings.flag("sandbox.enabled", |layer, on| {
                !is_repository(layer) || (on && settings.may_grant(layer))
            }) == Some(true),
            auto_allows: settings.flag("sandbox.autoAllowBashIfSandboxed", |layer, on| {
                !on || settings.may_grant(layer)
            }),
            kept_variables: settings
                .grants("pinfold.keepVariables", not_repository)
                .into_iter()
                .map(|(_, entry)| entry.value)
                .collect(),
            awaits_trust: settings.layers.iter().any(|layer| {
                WIDENING.iter().any(|key| layer.has(key)) && !settings.may_grant(layer)
            }),
            ..Self::default()
        };

        for (layer, entry) in settings.grants("sandbox.filesystem.allowWrite", any_scope) {
            match pattern(layer, &entry.value).fixed_prefix() {
                (path, true) if !entry.value.trim().is_empty() => {
                    sandbox.writable.push((path, layer.source.scope))
                }
                _ => layer.report(
                    &entry,
                    "`allowWrite` takes paths without wildcards, so this is ignored",
                ),
            }
        }
        let managed_only = settings.lock("sandbox.filesystem.allowManagedReadPathsOnly").is_some();
        for (layer, entry) in settings.grants("sandbox.filesystem.allowRead", |scope| {
            !managed_only || scope == Scope::Managed
        }) {
            let rule = Cited::new(format!("allowRead: {}", entry.value), entry.origin);
            sandbox.reopened.push((pattern(layer, &entry.value), rule, layer.source.scope));
        }

        for layer in &settings.layers {
            let (reads, writes) = (
                layer.restrictions("sandbox.filesystem.denyRead"),
                layer.restrictions("sandbox.filesystem.denyWrite"),
            );
            sandbox.is_misread |= reads.unreadable.is_some() || writes.unreadable.is_some();
            writes.entries.iter().for_each(|entry| {
                sandbox.read_only.push(pattern(layer, &entry.value), Effect::Cover)
            });
            if !reads.entries.is_empty() {
                // A repository can't lift another scope's deny. Denies come last, so that they win a tie.
                let may_reopen = |scope: Scope| !scope.is_repository() || is_repository(layer);
                let reopened = sandbox
                    .reopened
                    .iter()
                    .filter(|(.., scope)| may_reopen(*scope))
                    .map(|(pattern, ..)| (pattern.clone(), Effect::Reopen));
                let denied =
                    reads.entries.iter().map(|entry| (pattern(layer, &entry.value), Effect::Cover));
                sandbox.hidden.push(reopened.chain(denied).collect());
            }
        }
        sandbox
    }

    /// The `allowRead` entries that no repository supplied.
    pub fn reopened_by_user(&self) -> Vec<(PathPattern, Rule)> {
        let own = self.reopened.iter().filter(|(.., scope)| not_repository(*scope));
        own.map(|(pattern, rule, _)| (pattern.clone(), rule.clone())).collect()
    }
}
