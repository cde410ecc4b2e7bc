//! Compiles the policy into what the kernel enforces.

use std::path::{Path, PathBuf};

use pinfold_glob::{Effect, PathPattern, PathSet};
use pinfold_sandbox::Plan;

use crate::places::is_in_temp_folder;
use crate::rules::PathRules;
use crate::settings::not_repository;
use crate::{Kind, Needs, Policy, protected};

/// What the read fence hides, less the working directories.
const PERSONAL_FOLDERS: &[&str] =
    &["/home", "/root", "/Users", "/mnt", "/media", "/run/media", "/Volumes"];
/// git names what is in these, and a branch called `secrets` isn't one.
const GIT_STORES: &[&str] = &["logs", "objects", "refs"];

impl Policy {
    /// What a command may touch when it runs confined.
    pub fn plan(&self, needs: &Needs) -> Plan {
        let (places, environment) = (&self.places, &self.places.environment);
        let roots = self.writable_roots();
        // git has to write to its folder from a subfolder or a linked worktree too.
        let repository = places.repository.as_ref().filter(|repository| {
            repository.main_root != places.home
                && self.files.kind(&repository.common_folder.join("config")).is_some()
        });
        let git_folder = repository.map(|repository| &repository.common_folder);
        let outer_git = git_folder.filter(|folder| !folder.starts_with(&places.directory));

        let on_path = environment
            .variable("PATH")
            .into_iter()
            .flat_map(std::env::split_paths)
            .filter(|folder| is_in_temp_folder(folder));
        let own = [places.home.clone(), places.workspace().to_owned()]
            .into_iter()
            .chain(self.directories.all.iter().cloned());
        let is_secret = |name: &&str| {
            let names_socket = environment
                .path(name)
                .is_some_and(|path| self.sandbox.sockets.iter().any(|socket| socket == path));
            let is_kept = (names_socket
                || self.sandbox.kept_variables.iter().any(|kept| kept == name))
                && !self.credentials.lists_variable(name);
            !is_kept
                && self
                    .credentials
                    .hides_variable(name, environment.variable(name).unwrap_or_default())
        };
        let has_entries = |set: &PathSet| !set.entries().is_empty();
        let everywhere =
            ["/", "/tmp", "/var/tmp"].into_iter().filter(|_| self.opens_files()).map(PathBuf::from);
        let mut plan = Plan {
            read_only: self.read_only(&roots, outer_git).into_iter().filter(has_entries).collect(),
            writable: roots.into_iter().chain(outer_git.cloned()).chain(everywhere).collect(),
            needed: needs
                .paths
                .iter()
                .cloned()
                .chain(on_path)
                .chain(own)
                .filter(|path| path.is_absolute() && *path != places.directory)
                .collect(),
            unsearched: git_folder
                .iter()
                .flat_map(|folder| GIT_STORES.iter().map(|name| folder.join(name)))
                .chain([self.stores()])
                .collect(),
            removed_variables: environment.names().filter(is_secret).map(Into::into).collect(),
            checkouts: repository.iter().map(|repository| repository.root.clone()).collect(),
            proxies_loopback: self.network().allows_loopback(),
            caches: if needs.runs_tools && !self.opens_files() {
                self.caches()
            } else {
                Vec::new()
            },
            store: Some(self.store()),
            sockets: self.sandbox.sockets.clone(),
            git_configs: git_folder
                .filter(|_| needs.runs_tools && !self.opens_files())
                .map(|folder| self.git_configs(folder))
                .unwrap_or_default(),
            ..Plan::default()
        };
        plan.hidden =
            self.hidden(outer_git, plan.own_caches()).into_iter().filter(has_entries).collect();
        plan
    }

    /// The repository's configuration and its submodules', less any that a rule guards.
    fn git_configs(&self, git_folder: &Path) -> Vec<PathBuf> {
        const DEEPEST: usize = 4;
        let (mut configs, mut pending) =
            (vec![git_folder.join("config")], vec![(git_folder.join("modules"), 0)]);
        while let Some((folder, depth)) = pending.pop() {
            let entries = self.files.list(&folder).unwrap_or_default();
            if entries.iter().any(|(name, _)| name == "config") {
                configs.push(folder.join("config"));
            } else if depth < DEEPEST {
                let folders = entries.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
                pending.extend(folders.map(|(name, _)| (folder.join(name), depth + 1)));
            }
        }
        let lists =
            [&self.deny.reads, &self.deny.edits, &self.sandbox.hidden, &self.sandbox.read_only];
        configs.retain(|config| {
            lists.iter().copied().flatten().all(|rules| rules.covering(config, false).is_none())
        });
        configs
    }

    fn hidden(&self, outer_git: Option<&PathBuf>, own_caches: Option<PathBuf>) -> Vec<PathSet> {
        let mut hidden = vec![PathSet::exactly([self.places.state.clone()])];
        hidden.extend(self.read_fence.is_some().then(|| self.outside_read_fence(outer_git)));
        if let Some(caches) = own_caches {
            hidden.iter_mut().for_each(|set| set.push(PathPattern::exact(&caches), Effect::Reopen));
        }
        hidden.extend(sets(self.sandbox.hidden.iter().filter(|_| !self.opens_files())));
        hidden.extend(sets(
            self.deny.reads.iter().chain([&self.credentials.built_in, &self.credentials.listed]),
        ));
        hidden
    }

    fn read_only(&self, roots: &[PathBuf], outer_git: Option<&PathBuf>) -> Vec<PathSet> {
        let places = &self.places;
        let config = Some(&places.config).filter(|config| !places.directory.starts_with(config));
        let own = self
            .settings_files
            .iter()
            .chain([&places.client_record, &places.managed])
            .chain(config)
            .cloned();
        let start_up = protected::START_UP_FILES.iter().map(|name| places.home.join(name));
        if self.opens_files() {
            return [PathSet::exactly(own)].into_iter().chain(sets(&self.deny.edits)).collect();
        }
        let mut read_only = vec![PathSet::exactly(own.chain(start_up))];
        read_only.extend(sets(&self.sandbox.read_only));
        for root in roots.iter().map(|root| places.real(&*self.files, root).0) {
            let is_working = |folder: &PathBuf| *folder == root;
            if self.directories.all.iter().any(is_working) {
                read_only.push(protected::below(&root));
            } else if !root.starts_with(&places.directory) {
                read_only.push(protected::at_top_of(&root));
            }
        }
        read_only.extend(outer_git.map(|folder| protected::in_git_folder(folder)));
        let loaded = places
            .repository
            .iter()
            .flat_map(|repository| repository.loaded_paths(&*self.files, &places.home));
        read_only.push(PathSet::exactly(loaded.filter(|path| !places.directory.starts_with(path))));
        read_only.extend(sets(&self.deny.edits));
        read_only
    }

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
        roots.dedup();
        roots
    }

    fn outside_read_fence(&self, shared_git: Option<&PathBuf>) -> PathSet {
        let personal = PERSONAL_FOLDERS.iter().map(Path::new).chain([self.places.home.as_path()]);
        let mut set = PathSet::exactly(personal);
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
