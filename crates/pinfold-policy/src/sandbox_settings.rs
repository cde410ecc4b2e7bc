//! The `sandbox` block of the settings.

use std::path::PathBuf;

use pinfold_glob::{Effect, PathPattern};
use pinfold_shell::table;

use crate::Places;
use crate::rules::{Cited, CommandPattern, PathRules, Rule, sandbox_pattern};
use crate::settings::{Entry, Layer, Scope, Settings, any_scope, not_repository};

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
    pub hidden: Vec<PathRules>,
    pub read_only: Vec<PathRules>,
    pub excluded: Vec<CommandPattern>,
    pub sockets: Vec<PathBuf>,
    /// `ignoreViolations`: a part of a command, and a part of a report.
    pub ignored: Vec<(String, String)>,
    /// `dangerouslyDisableSandbox` has no effect.
    pub is_strict: bool,
    /// The user has set `failIfUnavailable` to false.
    pub may_be_unavailable: bool,
    /// `filesystem.disabled`
    pub opens_files: bool,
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

        let rewritable: Vec<_> = sandbox
            .writable
            .iter()
            .map(|(path, scope)| (PathPattern::exact(path), *scope))
            .collect();
        let rereadable: Vec<_> =
            sandbox.reopened.iter().map(|(pattern, _, scope)| (pattern.clone(), *scope)).collect();
        for layer in &settings.layers {
            for (key, granted, lists) in [
                ("denyRead", &rereadable, &mut sandbox.hidden),
                ("denyWrite", &rewritable, &mut sandbox.read_only),
            ] {
                let denied = layer.restrictions(&format!("sandbox.filesystem.{key}"));
                sandbox.is_misread |= denied.unreadable.is_some();
                let cite = |entry: &Entry| {
                    Cited::new(format!("{key}: {}", entry.value), entry.origin.clone())
                };
                let Some(first) = denied.entries.first().map(cite) else { continue };
                // A repository can't lift another scope's deny, nor anybody a managed `denyWrite`.
                let may_reopen = |scope: Scope| match (key, layer.source.scope) {
                    ("denyWrite", Scope::Managed) => scope == Scope::Managed,
                    (_, own) => !scope.is_repository() || own.is_repository(),
                };
                let mut rules = PathRules::default();
                for (pattern, _) in granted.iter().filter(|(_, scope)| may_reopen(*scope)) {
                    rules.push(pattern.clone(), Effect::Reopen, &first);
                }
                // Denies come last, so that they win a tie.
                for entry in &denied.entries {
                    rules.push(pattern(layer, &entry.value), Effect::Cover, &cite(entry));
                }
                lists.push(rules);
            }
        }
        sandbox.load_ways_out(settings, places);
        sandbox
    }

    /// The settings that let a command out of the sandbox, or part of it.
    fn load_ways_out(&mut self, settings: &Settings, places: &Places) {
        let is_own = |layer: &Layer| not_repository(layer.source.scope);
        self.is_strict = settings
            .flag("sandbox.allowUnsandboxedCommands", |layer, on| !on || is_own(layer))
            == Some(false);
        self.may_be_unavailable = !self.is_strict
            && settings.flag("sandbox.failIfUnavailable", |layer, on| on || is_own(layer))
                == Some(false);

        let scrubs = places
            .environment
            .variable("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB")
            .is_some_and(|value| !["", "0", "false"].contains(&value));
        self.auto_allows = if scrubs { Some(false) } else { self.auto_allows };
        let is_managed = |layer: &Layer| layer.source.scope == Scope::Managed;
        let is_pinned = || {
            settings.layers.iter().any(|layer| {
                is_managed(layer)
                    && (layer.has("sandbox.filesystem") || layer.has("sandbox.credentials.files"))
            })
        };
        let may_disable =
            |layer: &Layer, on: bool| !on || is_managed(layer) || (is_own(layer) && !is_pinned());
        self.opens_files =
            !scrubs && settings.flag("sandbox.filesystem.disabled", may_disable) == Some(true);

        for (layer, entry) in settings.grants("sandbox.excludedCommands", any_scope) {
            let program =
                entry.value.split_whitespace().next().unwrap_or_default().trim_end_matches(":*");
            if is_own(layer) || !runs_anything(program) {
                self.excluded.push(CommandPattern::new(&entry.value));
            } else {
                layer.report(
                    &entry,
                    "this would switch the sandbox off, which a project can't, so it is ignored",
                );
            }
        }
        // A socket such as Docker's is a way out, and an agent's one a way to keys.
        for (layer, entry) in settings.grants("sandbox.network.allowUnixSockets", not_repository) {
            let named = entry
                .value
                .strip_prefix('$')
                .map(|name| places.environment.path(name).map(PathBuf::from));
            self.sockets.extend(named.unwrap_or_else(|| {
                Some(sandbox_pattern(&entry.value, &layer.source.anchor, places).fixed_prefix().0)
            }));
        }
        for layer in &settings.layers {
            let commands =
                layer.last("sandbox.ignoreViolations").and_then(|value| value.as_object());
            for command in commands
                .filter(|_| settings.may_grant(layer))
                .iter()
                .flat_map(|object| &object.properties)
            {
                let texts = command
                    .value
                    .as_array()
                    .into_iter()
                    .flat_map(|list| &list.elements)
                    .filter_map(|text| layer.entry(text));
                self.ignored
                    .extend(texts.map(|text| (command.name.as_str().to_owned(), text.value)));
            }
        }
    }

    /// The `allowRead` entries that no repository supplied.
    pub fn reopened_by_user(&self) -> Vec<(PathPattern, Rule)> {
        let own = self.reopened.iter().filter(|(.., scope)| not_repository(*scope));
        own.map(|(pattern, rule, _)| (pattern.clone(), rule.clone())).collect()
    }
}

/// Whether it is a wildcard, a wrapper, a shell or an interpreter.
fn runs_anything(program: &str) -> bool {
    let row = table::program(program.rsplit('/').next().unwrap_or(program));
    let is_plain = |char: char| char.is_alphanumeric() || "-_./+".contains(char);
    program.is_empty()
        || !program.chars().all(is_plain)
        || row.is_some_and(|(_, row)| {
            row.form.input.is_some() || row.form.operands == Some(table::Role::Command)
        })
}
