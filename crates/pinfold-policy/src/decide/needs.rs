//! What a shell call needs of the sandbox, and whether it runs in it at all.

use std::path::Path;

use pinfold_shell::table::Nature;
use pinfold_shell::{Access, Run};

use super::Judge;
use super::approval::{grants, letters};
use super::checkouts::steps;
use super::commands::subject;
use crate::Checkout;

impl Judge<'_> {
    /// Whether `excludedCommands` names every command. One that it names doesn't free the rest of a line.
    pub(super) fn is_excluded(&self, runs: &[Run]) -> bool {
        let excluded = &self.policy.sandbox.excluded;
        let is_named = |run: &Run| {
            let letters = letters(run);
            excluded.iter().any(|pattern| grants(pattern, run, &letters))
        };
        let is_inert = |run: &Run| {
            let only_enters = run.files.iter().all(|file| file.access == Access::Enter);
            run.nature == Nature::ReadOnly
                && only_enters
                && (run.words.is_empty() || run.reading.program == "cd")
        };
        let mut commands =
            runs.iter().filter(|run| run.parent.is_none() && !is_inert(run)).peekable();
        !excluded.is_empty() && commands.peek().is_some() && commands.all(is_named)
    }

    pub(super) fn note_needs(&mut self, runs: &[Run]) {
        self.needs.runs_tools = runs.iter().any(|run| run.nature > Nature::Edit);
        let Some(repository) = &self.policy.places.repository else { return };
        for run in runs.iter().filter(|run| run.reading.program == "git") {
            let is_own = |folder: &&Path| {
                folder.starts_with(&repository.root) && !self.is_other_repository(Some(folder))
            };
            let Some(directory) = run.directory.as_deref().filter(is_own) else { continue };
            self.needs.checkouts.extend(steps(run).into_iter().map(|queries| Checkout {
                command: subject(run),
                root: repository.root.clone(),
                directory: directory.to_owned(),
                queries,
            }));
        }
    }
}
