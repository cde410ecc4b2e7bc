//! Compiles the policy into what the kernel enforces.

use std::path::{Path, PathBuf};

use pinfold_glob::{Effect, PathPattern, PathSet};
use pinfold_sandbox::Plan;

use crate::places::is_in_temp_folder;
use crate::rules::{Cited, PathRules, Rule, sandbox_pattern};
use crate::settings::{Layer, Scope, Settings, any_scope, not_repository};
use crate::{Places, Policy, protected};

/// What the read fence hides, less the working directories.
const PERSONAL_FOLDERS: &[&str] =
    &["/home", "/root", "/Users", "/mnt", "/media", "/run/media", "/Volumes"];

/// The `sandbox` block of the settings.
#[derive(Default)]
pub(crate) struct Sandbox {
    pub is_enabled: bool,
    /// `autoAllowBashIfSandboxed`, if it is set.
    pub auto_allows: Option<bool>,
    /// The entries of `allowWrite`, as they are written.
    pub writable: Vec<(PathBuf, Scope)>,
    /// The entries of `allowRead`.
    pub reopened: Vec<(PathPattern, Rule, Scope)>,
    hidden: Vec<PathSet>,
    read_only: PathSet,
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

impl Policy {
    /// What a command may touch when it runs confined. `named` are the paths that it is known to use.
    pub fn plan(&self, named: impl IntoIterator<Item = PathBuf>) -> Plan {
        let places = &self.places;
        let roots = self.writable_roots();
        let shared_git = places
            .repository
            .as_ref()
            .filter(|repository| repository.root == places.directory)
            .map(|repository| &repository.common_folder);
        let shared_git =
            shared_git.filter(|folder| !roots.iter().any(|root| folder.starts_with(root)));

        let own_files = self.settings_files.iter().chain([
            &places.client_record,
            &places.managed,
            &places.state,
        ]);
        let mut own: PathSet =
            own_files.map(|path| (PathPattern::exact(path), Effect::Cover)).collect();
        if !places.directory.starts_with(&places.config) {
            own.push(PathPattern::exact(&places.config), Effect::Cover);
        }
        let mut read_only = vec![own, self.sandbox.read_only.clone()];
        read_only
            .extend(roots.iter().map(|root| protected::below(&places.real(&*self.files, root).0)));
        read_only.extend(shared_git.map(|folder| protected::in_git_folder(folder)));
        read_only.extend(sets(&self.deny.edits));

        let mut hidden = self.sandbox.hidden.clone();
        hidden.push([(PathPattern::exact(&places.state), Effect::Cover)].into_iter().collect());
        hidden.extend(sets(
            self.deny.reads.iter().chain([&self.credentials.built_in, &self.credentials.listed]),
        ));
        hidden.extend(self.read_fence.is_some().then(|| self.outside_read_fence(shared_git)));

        let environment = &places.environment;
        let on_path = environment
            .variable("PATH")
            .into_iter()
            .flat_map(|path| path.split(':'))
            .map(PathBuf::from)
            .filter(|folder| is_in_temp_folder(folder));
        let named = named
            .into_iter()
            .chain(on_path)
            .chain([places.home.clone(), places.workspace().to_owned()]);
        let is_secret = |name: &&str| {
            self.credentials.hides_variable(name, environment.variable(name).unwrap_or_default())
        };
        Plan {
            writable: roots.into_iter().chain(shared_git.cloned()).collect(),
            hidden: hidden.into_iter().filter(|set| !set.entries().is_empty()).collect(),
            read_only: read_only.into_iter().filter(|set| !set.entries().is_empty()).collect(),
            needed: named
                .chain(self.directories.all.iter().cloned())
                .filter(|path| path.is_absolute())
                .collect(),
            removed_variables: environment.names().filter(is_secret).map(Into::into).collect(),
            ..Plan::default()
        }
    }

    /// The writable paths, without any that lies inside another.
    fn writable_roots(&self) -> Vec<PathBuf> {
        let is_fenced = self.write_fence.is_some();
        // The sandbox resolves links itself, and ignores one that a command could have planted.
        let added = self
            .directories
            .written
            .iter()
            .filter(|(_, counts_under_fence)| !is_fenced || *counts_under_fence);
        let mut roots: Vec<PathBuf> = added.map(|(path, _)| path.clone()).collect();
        roots.extend(
            self.sandbox
                .writable
                .iter()
                .filter(|(_, scope)| !is_fenced || not_repository(*scope))
                .map(|(path, _)| path.clone()),
        );
        roots.extend(self.allow.editable_paths().filter(|_| !is_fenced));
        roots.sort_unstable();
        roots.dedup_by(|later, earlier| later.starts_with(earlier));
        roots
    }

    fn outside_read_fence(&self, shared_git: Option<&PathBuf>) -> PathSet {
        let personal = PERSONAL_FOLDERS.iter().map(Path::new).chain([self.places.home.as_path()]);
        let mut set: PathSet =
            personal.map(|folder| (PathPattern::exact(folder), Effect::Cover)).collect();
        let own_writable = self
            .sandbox
            .writable
            .iter()
            .filter(|(_, scope)| not_repository(*scope))
            .map(|(path, _)| path);
        for folder in self.directories.fenced.iter().chain(own_writable).chain(shared_git) {
            set.push(PathPattern::exact(folder), Effect::Reopen);
        }
        self.sandbox
            .reopened_by_user()
            .into_iter()
            .for_each(|(pattern, _)| set.push(pattern, Effect::Reopen));
        set
    }
}

fn sets<'a>(rules: impl IntoIterator<Item = &'a PathRules>) -> impl Iterator<Item = PathSet> {
    rules.into_iter().map(|rules| rules.set.clone())
}
