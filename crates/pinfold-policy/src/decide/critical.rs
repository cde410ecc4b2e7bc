//! Removals that no rule or mode approves.

use std::path::Path;

use pinfold_glob::{Case, NamePattern};
use pinfold_shell::{ANY, FileUse, Reach};

use super::Judge;
use crate::places::Located;

impl Judge<'_> {
    pub(super) fn is_critical(&self, file: &FileUse, path: &Located) -> bool {
        let (policy, places) = (self.policy, &self.policy.places);
        // `find` tests the folder that it starts in too.
        let name = file.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let takes_root = |reach: &Reach| {
            let matches = |glob: &String| NamePattern::new(glob, Case::Ignore).matches(name);
            reach.takes_folders_whole && name != "." && reach.include.iter().any(matches)
        };
        if file.reach.as_ref().is_some_and(|reach| reach.narrowed && !takes_root(reach)) {
            return false;
        }
        let is_vital = |path: &Path| {
            path.components().count() <= 2
                || places.home.starts_with(path)
                || places.directory.starts_with(path)
        };
        // `folder/*` empties the folder, which is as bad as removing it.
        let emptied = file
            .pattern
            .as_deref()
            .map(|pattern| pattern.trim_end_matches(['*', '/']))
            .zip(file.pattern.as_deref());
        let emptied = emptied.filter(|(folder, pattern)| {
            pattern.get(folder.len()..).is_some_and(|rest| rest.starts_with('/'))
        });
        let emptied =
            emptied.map(|(folder, _)| places.real(&*policy.files, &Path::new("/").join(folder)).0);
        let holds_working_directory = |folder: &Path| {
            policy.directories.all.iter().any(|working| working.starts_with(folder))
        };
        path.forms().any(is_vital)
            || emptied.is_some_and(|folder| is_vital(&folder) || holds_working_directory(&folder))
    }
}

/// Whether removing a partly unknown path may be critical: it is whatever a command prints, or it
/// becomes `/` or `/*` if a variable is empty.
pub(super) fn may_be_critical(file: &FileUse) -> bool {
    let below_variable = file.path.strip_prefix(ANY).and_then(|rest| rest.strip_prefix('/'));
    let is_bare = |rest: &str| rest.is_empty() || rest.starts_with(['*', ANY]);
    let is_printed = file.substituted
        && file.reach.is_some()
        && file.path.trim_end_matches(['/', '*']).ends_with(pinfold_shell::is_unknown);
    below_variable.is_some_and(is_bare) || is_printed
}
