//! Where build tools keep their caches.

use std::path::PathBuf;

use pinfold_sandbox::Cache;

use crate::Policy;

/// The variable that moves a cache, and where it is otherwise, below the home folder. One with no
/// folder lies in another cache unless its variable is set.
const CACHES: &[(&str, &str)] = &[
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("CARGO_HOME", ".cargo"),
    ("GOCACHE", if cfg!(target_os = "macos") { "Library/Caches/go-build" } else { "" }),
    ("GOMODCACHE", ""),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("NUGET_PACKAGES", ".nuget/packages"),
    ("PIP_CACHE_DIR", if cfg!(target_os = "macos") { "Library/Caches/pip" } else { "" }),
    ("PNPM_HOME", ".local/share/pnpm"),
    ("UV_CACHE_DIR", ""),
    ("UV_TOOL_DIR", ".local/share/uv/tools"),
    ("XDG_CACHE_HOME", ".cache"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
    ("npm_config_cache", ".npm"),
    ("", ".m2/repository"),
];
/// These tools can build from a cache that is read-only, which beats an empty one if they can't download.
const READS_WITHOUT_WRITING: &[&str] = &["CARGO_HOME", "GOMODCACHE", "GOPATH", "NUGET_PACKAGES"];

impl Policy {
    pub(crate) fn caches(&self) -> Vec<Cache> {
        let places = &self.places;
        let cache = |(variable, usual): &(&str, &str)| {
            let chosen = places.environment.path(variable).map(PathBuf::from);
            let mut folder =
                chosen.or_else(|| (!usual.is_empty()).then(|| places.home.join(usual)))?;
            // The rest of GOPATH holds programs and other projects.
            folder.extend((*variable == "GOPATH").then_some("pkg"));
            let stays = READS_WITHOUT_WRITING.contains(variable)
                && self.network().is_closed()
                && self.files.kind(&folder).is_some();
            let variables = (!stays && !variable.is_empty()).then(|| (*variable).to_owned());
            (!places.home.starts_with(&folder))
                .then(|| Cache { folder, variables: Vec::from_iter(variables) })
        };
        CACHES.iter().filter_map(cache).collect()
    }

    /// All in here can be made again, so a new format gets a new name.
    pub(crate) fn stores(&self) -> PathBuf {
        self.places.state.join("projects-v1")
    }

    /// The project's own folder among the stores.
    pub(crate) fn store(&self) -> PathBuf {
        let mut store = self.stores();
        store.extend(self.places.workspace().iter().skip(1));
        store.join("%")
    }
}
