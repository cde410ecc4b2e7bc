//! Applies auto mode's stops to a call.

use pinfold_shell::table::Risk;
use pinfold_shell::{Run, stop_for};

use super::commands::{string_literals, subject};
use super::shell_files::Locations;
use super::{Judge, Weight};
use crate::auto::{Line, Stopped};
use crate::{Cause, Mode};

/// Program text that holds one of these may run its strings as commands.
const RUNS_COMMANDS: &[&str] = &["system", "subprocess", "exec", "popen", "spawn"];

impl Judge<'_> {
    /// Whether auto mode judges this call. In plan mode it judges only shell commands.
    pub(super) fn is_auto(&self) -> bool {
        self.mode == Mode::Auto
            || (self.mode == Mode::Plan
                && self.policy.plans_with_auto
                && matches!(self.tool, "Bash" | "Monitor" | "PowerShell"))
    }

    pub(super) fn stop(&mut self, subject: impl Into<String>, stopped: impl Into<Stopped>) {
        let Stopped { risk, safer } = stopped.into();
        self.note(Weight::Denied, subject, Cause::Stopped { risk, safer }, None);
    }

    pub(super) fn stop_commands(&mut self, runs: &[Run], locations: &[Locations]) {
        let line = Line { policy: self.policy, runs };
        for (index, (run, paths)) in runs.iter().zip(locations).enumerate() {
            if self.is_late() {
                return;
            }
            let stopped =
                line.stop(index, paths).or_else(|| self.risk_in_code(run).map(Stopped::from));
            match stopped {
                Some(stopped) if !self.is_granted_knowingly(runs, index, stopped.risk) => {
                    self.stop(subject(run), stopped)
                }
                _ => self.is_unjudged |= Line::is_unjudged(run) && self.narrow_rule(run).is_none(),
            }
            if self.mode == Mode::Plan && Line::makes_change(run) && self.narrow_rule(run).is_none()
            {
                self.is_routine = false;
            }
        }
    }

    /// Whether an allow rule spells the risk out. `Bash(git *)` doesn't say yes to a force push.
    fn is_granted_knowingly(&self, runs: &[Run], index: usize, risk: Risk) -> bool {
        let mut ancestors = std::iter::successors(runs.get(index), |run| runs.get(run.parent?));
        ancestors.any(|run| {
            self.granting(run).any(|(pattern, _)| {
                let shown = || {
                    pinfold_shell::analyse(&pattern.text().replace('*', ""), self.policy.start())
                        .runs
                };
                let shows_risk = |runs: Vec<Run>| {
                    (0..runs.len())
                        .any(|index| stop_for(&runs, index).is_some_and(|stop| stop.risk == risk))
                };
                (pattern.is_exact() && risk != Risk::DownloadAndRun) || shows_risk(shown())
            })
        })
    }

    /// The stop for a command that stands in a string of another language's program.
    fn risk_in_code(&self, run: &Run) -> Option<Risk> {
        let code = run
            .code
            .iter()
            .map(|code| code.text.as_str())
            .filter(|code| RUNS_COMMANDS.iter().any(|word| code.contains(word)));
        // `["git", "push", "-f"]` is read as the one string `"git push -f"`.
        let joined = code.map(|code| {
            ["\", \"", "\",\"", "', '", "','"]
                .iter()
                .fold(code.to_owned(), |code, comma| code.replace(comma, " "))
        });
        joined.into_iter().find_map(|code| {
            string_literals(&code).take(Self::MOST_PARTS).find_map(|text| {
                let runs = pinfold_shell::analyse(text, self.policy.start()).runs;
                let line = Line { policy: self.policy, runs: &runs };
                (0..runs.len()).find_map(|index| line.stop(index, &[])).map(|stopped| stopped.risk)
            })
        })
    }
}
