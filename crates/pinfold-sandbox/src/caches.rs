//! Sends tools to a cache of the project's own, where the host's can't be given a layer.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::Plan;

impl Plan {
    /// The one folder in the store that the command may write to, if it has caches at all.
    pub fn own_caches(&self) -> Option<PathBuf> {
        self.store.as_ref().filter(|_| !self.caches.is_empty()).map(|store| store.join("caches"))
    }
}

/// Makes the folder for the project's own caches. Without it they are read-only, which is safe.
pub fn prepare(plan: &Plan) {
    // A store that another run makes later would have no mask, which matters where the command can write.
    let is_exposed = |store: &PathBuf| plan.writable.iter().any(|folder| store.starts_with(folder));
    if let Some(folder) = plan.own_caches().or_else(|| plan.store.clone().filter(is_exposed)) {
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    }
}

/// The variables for each cache that the command can't write to where it is.
pub fn redirections(plan: &Plan, is_writable: impl Fn(&Path) -> bool) -> Vec<(OsString, OsString)> {
    let Some(own) = plan.own_caches().filter(|own| own.is_dir()) else { return Vec::new() };
    let moved = plan.caches.iter().filter(|cache| !is_writable(&cache.folder));
    let variables = moved.flat_map(|cache| &cache.variables);
    variables.map(|name| (name.into(), own.join(name.to_lowercase()).into())).collect()
}
