//! A shell command: its effects, judged in turn.

use pinfold_shell::{Access, Effects, Run, Start};

use super::shell_files::Locations;
use super::{Judge, Weight};
use crate::Cause;
use crate::places::Located;

impl Judge<'_> {
    pub(super) fn shell(&mut self, line: &str, analyse: impl FnOnce(Start) -> Effects) {
        let mut effects = analyse(self.policy.start());
        if let Some(limit) = effects.limit {
            return self.invalid(format!("the command is past a limit: {limit}"));
        }
        self.needs.is_excluded = self.is_confined && self.is_excluded(&effects.runs);
        self.is_confined &= !self.needs.is_excluded;
        self.cmdlets.append(&mut effects.cmdlets);
        self.restrict_cmdlets();
        self.restrict_commands(line, &effects.runs);
        let mut locations = Vec::with_capacity(effects.runs.len());
        for run in &effects.runs {
            if self.is_late() {
                return;
            }
            locations.push(self.restrict_files(line, run));
        }
        self.guard_commands(&effects.runs);
        self.approve(line, &effects.runs, &locations);
        if self.is_confined {
            self.guard_moves(&effects.runs, &locations);
            self.note_needs(&effects.runs);
        }
        if self.is_auto() {
            self.stop_commands(&effects.runs, &locations);
        }
    }

    /// Asks before a file is moved from the project into the sandbox's temp folder for good.
    fn guard_moves(&mut self, runs: &[Run], locations: &[Locations]) {
        let is_private = |path: &Located| {
            !self.policy.opens_files()
                && !self.is_inside(&path.real)
                && self.policy.places.is_temporary(&path.real)
                && !self.policy.sandbox.writable.iter().any(|(kept, _)| path.real.starts_with(kept))
        };
        let uses = |(run, paths): (&Run, &Locations), access: Access, private: bool| {
            run.files.iter().zip(paths).any(|(file, path)| {
                file.access == access
                    && path.as_ref().is_some_and(|path| is_private(path) == private)
            })
        };
        let last_move = runs.iter().zip(locations).rfind(|run| {
            let comes_back = (uses(*run, Access::Move, true) || uses(*run, Access::Read, true))
                && uses(*run, Access::Write, false);
            comes_back || (uses(*run, Access::Move, false) && uses(*run, Access::Write, true))
        });
        if let Some((run, _)) = last_move.filter(|run| uses(*run, Access::Write, true)) {
            self.note(Weight::Asks, super::commands::subject(run), Cause::Discarded, None);
        }
    }
}
