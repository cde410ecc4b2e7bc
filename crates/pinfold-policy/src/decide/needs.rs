//! What a shell call needs of the sandbox, and whether it runs in it at all.

use pinfold_shell::table::Nature;
use pinfold_shell::{Access, Run};

use super::Judge;
use super::approval::{grants, letters};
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
        let checkouts = runs.iter().filter(is_own_git).filter_map(|run| {
            Some(Checkout { command: subject(run), root: root?.clone(), queries: queries(run)? })
        });
        self.needs.checkouts = checkouts.collect();
    }
}

/// The git commands, to be tried in turn, that list the files which this one would change.
fn queries(run: &Run) -> Option<Vec<Vec<String>>> {
    let reading = &run.reading;
    let operands = reading.operands.iter().map(|operand| {
        run.words.get(operand.position)?.value.known().filter(|_| !operand.after_options)
    });
    let words = [reading.subcommands.clone(), operands.collect::<Option<_>>()?].concat();
    let between = |old: &str, new: &str| {
        ["diff-tree", "--end-of-options", old, new].map(str::to_owned).to_vec()
    };
    let merging = |new: &str| {
        ["diff-tree", "--merge-base", "--end-of-options", "HEAD", new].map(str::to_owned).to_vec()
    };
    let from_files =
        |new: &str| ["diff", "--no-renames", "--end-of-options", new].map(str::to_owned).to_vec();
    Some(match words.as_slice() {
        ["checkout" | "switch", "-"] => vec![between("HEAD", "@{-1}")],
        ["checkout" | "switch", branch] => {
            vec![between("HEAD", branch), between("HEAD", &format!("origin/{branch}"))]
        }
        ["rebase", base, ..] => vec![between("HEAD", base)],
        ["rebase"] if reading.options.is_empty() => vec![between("HEAD", "@{upstream}")],
        ["merge", branch] => vec![merging(branch)],
        ["pull"] => vec![merging("@{upstream}")],
        ["pull", remote, branch] => vec![merging(&format!("{remote}/{branch}"))],
        ["cherry-pick" | "revert", commit] => vec![between(&format!("{commit}^"), commit)],
        ["stash", "pop" | "apply", named @ ..] => {
            let stash = named.first().unwrap_or(&"stash");
            vec![between(&format!("{stash}^"), stash)]
        }
        ["stash"] | ["stash", "push"] => vec![from_files("HEAD")],
        ["reset", commit @ ..] if reading.has_option("--hard") => {
            vec![from_files(commit.first().unwrap_or(&"HEAD"))]
        }
        _ => return None,
    })
}
