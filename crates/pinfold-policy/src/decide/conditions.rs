//! Whether a call matches one rule, as a hook's `if` asks.

use pinfold_shell::table::Nature;

use crate::rules::meaning::Context;
use crate::rules::{RuleList, Spellings, main_tool_name};
use crate::{Call, Policy};

impl Policy {
    /// A command that can't be fully analysed may match any rule on commands.
    pub(crate) fn may_match(&self, rule: &RuleList, call: &Call) -> bool {
        let tool = main_tool_name(&call.tool_name, true);
        let path = ["file_path", "notebook_path", "path", "filePath"]
            .iter()
            .find_map(|name| call.text(name));
        let covers = |lists: &[crate::rules::PathRules]| {
            let path = self.places.locate(&*self.files, &self.places.absolute(path.unwrap_or(".")));
            lists.iter().any(|rules| rules.restricting(&path).is_some())
        };
        let command = call.text("command").unwrap_or_default();
        rule.tools.iter().any(|(pattern, _)| pattern.matches(tool, call))
            || match tool {
                "Bash" | "Monitor" => rule.commands.iter().any(|(pattern, _)| {
                    let effects = pinfold_shell::analyse(command, self.start());
                    let context = Context { runs: &effects.runs, places: &self.places };
                    let matches = |(index, run): (usize, &pinfold_shell::Run)| {
                        run.nature == Nature::Unknown
                            || pattern.may_be_completed(run)
                            || pattern.restricts(index, &Spellings::of(run), &context)
                    };
                    effects.limit.is_some()
                        || pattern.restricts_line(command)
                        || effects.runs.iter().enumerate().any(matches)
                }),
                "PowerShell" => !rule.powershell.is_empty(),
                "Read" | "LSP" => covers(&rule.reads),
                "Grep" | "Glob" => covers(&rule.reads) || covers(&rule.searches),
                "Edit" | "Write" | "NotebookEdit" => covers(&rule.edits),
                "WebFetch" => call
                    .text("url")
                    .and_then(|url| url.parse().ok())
                    .is_some_and(|url| rule.web.iter().any(|(pattern, _)| pattern.matches(&url))),
                _ => false,
            }
    }
}
