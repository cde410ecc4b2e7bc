//! What a shell call needs of the sandbox, and whether it runs in it at all.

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
        let root = self.policy.places.repository.as_ref().map(|repository| &repository.root);
        let is_own_git = |run: &&Run| {
            run.reading.program == "git"
                && run
                    .directory
                    .as_ref()
                    .zip(root)
                    .is_some_and(|(folder, root)| folder.starts_with(root))
                && !self.is_other_repository(run.directory.as_deref())
        };
        let checkouts = runs.iter().filter(is_own_git).flat_map(|run| {
            let places = root.zip(run.directory.as_deref());
            steps(run).into_iter().filter_map(move |queries| {
                let (root, directory) =
                    places.map(|(root, folder)| (root.clone(), folder.to_owned()))?;
                Some(Checkout { command: subject(run), root, directory, queries })
            })
        });
        self.needs.checkouts = checkouts.collect();
    }
}
