//! Whether a call matches one rule, as a hook's `if` asks.

use pinfold_shell::powershell::{Command, Script, canonical, translate};
use pinfold_shell::table::Nature;
use pinfold_shell::{Effects, Run};

use super::approval::{grants, letters};
use crate::places::Located;
use crate::rules::meaning::Context;
use crate::rules::{CommandPattern, PathRules, RuleList, Spellings, main_tool_name};
use crate::{Call, Policy};

impl Policy {
    /// Whether a restriction may match any part of the call. A command that can't be fully
    /// analysed may match any rule on commands.
    pub(crate) fn may_match(&self, rule: &RuleList, call: &Call) -> bool {
        let tool = main_tool_name(&call.tool_name, true);
        let covers = |lists: &[PathRules]| {
            let path = self.path_in(call);
            lists.iter().any(|rules| rules.restricting(&path).is_some())
        };
        let line = call.text("command").unwrap_or_default().trim();
        rule.tools.iter().any(|(pattern, _)| pattern.matches(tool, call))
            || match tool {
                "Bash" | "Monitor" => rule.commands.iter().any(|(pattern, _)| {
                    pattern.restricts_line(line)
                        || self.may_run(pattern, &pinfold_shell::analyse(line, self.start()))
                }),
                "PowerShell" => rule.powershell.iter().any(|(pattern, _)| {
                    let script = translate(line);
                    script.is_opaque
                        || pattern.restricts_line(&canonical(line))
                        || script.commands.iter().any(|command| names(pattern, command))
                        || self.may_run(pattern, &self.effects_of(&script))
                }),
                "Read" | "LSP" => covers(&rule.reads),
                "Grep" | "Glob" => covers(&rule.reads) || covers(&rule.searches),
                "Edit" | "Write" | "NotebookEdit" => covers(&rule.edits),
                "WebFetch" => covers_url(rule, call),
                _ => false,
            }
    }

    /// Whether a grant that is written for the tool `named` matches all of the call by the letter.
    pub(crate) fn matches_wholly(&self, named: &str, rule: &RuleList, call: &Call) -> bool {
        let tool = main_tool_name(&call.tool_name, true);
        let covers = |lists: &[PathRules]| {
            let path = self.path_in(call);
            named == tool
                && lists.iter().any(|rules| {
                    path.forms().all(|form| rules.covering(form, path.may_be_folder()).is_some())
                })
        };
        let line = call.text("command").unwrap_or_default().trim();
        rule.tools.iter().any(|(pattern, _)| pattern.matches(tool, call))
            || match tool {
                "Bash" | "Monitor" => rule.commands.iter().any(|(pattern, _)| {
                    let effects = || pinfold_shell::analyse(line, self.start());
                    (pattern.is_exact() && pattern.text() == line)
                        || holds_for_each(&effects(), |run| grants(pattern, run, &letters(run)))
                }),
                "PowerShell" => rule.powershell.iter().any(|(pattern, _)| {
                    let script = translate(line);
                    let is_named = |run: &Run| {
                        let written = run.written();
                        script.commands.iter().any(|command| command.bash == written)
                    };
                    !script.is_opaque
                        && script.commands.iter().all(|command| names(pattern, command))
                        && holds_for_each(&self.effects_of(&script), is_named)
                }),
                "Read" | "LSP" | "Grep" | "Glob" => covers(&rule.reads),
                "Edit" | "Write" | "NotebookEdit" => covers(&rule.edits),
                "WebFetch" => covers_url(rule, call),
                _ => false,
            }
    }

    fn path_in(&self, call: &Call) -> Located {
        let path = ["file_path", "notebook_path", "path", "filePath"]
            .iter()
            .find_map(|name| call.text(name));
        self.places.locate(&*self.files, &self.places.absolute(path.unwrap_or(".")))
    }

    fn effects_of(&self, script: &Script) -> Effects {
        pinfold_shell::analyse_translated(&script.bash, self.start())
    }

    fn may_run(&self, pattern: &CommandPattern, effects: &Effects) -> bool {
        let context = Context { runs: &effects.runs, places: &self.places };
        let matches = |(index, run): (usize, &Run)| {
            run.nature == Nature::Unknown
                || pattern.may_be_completed(run)
                || pattern.restricts(index, &Spellings::of(run), &context)
        };
        effects.limit.is_some() || effects.runs.iter().enumerate().any(matches)
    }
}

/// Whether there are commands, and `is_matched` holds for each. A redirection to a file is one too.
fn holds_for_each(effects: &Effects, is_matched: impl Fn(&Run) -> bool) -> bool {
    let is_command = |run: &&Run| {
        run.parent.is_none()
            && (!run.words.is_empty() || run.nature != Nature::ReadOnly || !run.files.is_empty())
    };
    let mut commands = effects.runs.iter().filter(is_command).peekable();
    effects.limit.is_none() && commands.peek().is_some() && commands.all(is_matched)
}

fn names(pattern: &CommandPattern, command: &Command) -> bool {
    pattern.matches_text(&command.canonical) || pattern.matches_text(&canonical(&command.written))
}

fn covers_url(rule: &RuleList, call: &Call) -> bool {
    let url = call.text("url").and_then(|url| url.parse().ok());
    url.is_some_and(|url| rule.web.iter().any(|(pattern, _)| pattern.matches(&url)))
}
