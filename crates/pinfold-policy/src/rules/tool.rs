//! Rules that match a tool by its name, or by one of its parameters.

use pinfold_glob::matches_stars;
use serde_json::Value;

use crate::Call;

pub(super) const TOOLS: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "Bash",
    "Edit",
    "Glob",
    "Grep",
    "LSP",
    "Monitor",
    "NotebookEdit",
    "PowerShell",
    "Read",
    "Skill",
    "WebFetch",
    "WebSearch",
    "Write",
];
const OLD_NAMES: &[(&str, &str)] =
    &[("Task", "Agent"), ("MultiEdit", "Edit"), ("LS", "Glob"), ("NotebookRead", "Read")];

/// A rule on a whole tool, or on one parameter.
#[derive(Debug)]
pub(crate) struct ToolPattern {
    name: String,
    test: Test,
}

#[derive(Debug)]
enum Test {
    Always,
    Parameter {
        name: String,
        value: String,
    },
    /// `Agent(Explore)` and `Skill(deploy *)`.
    Named(String),
}

/// The name that a tool has today.
pub(crate) fn main_tool_name(name: &str, ignores_case: bool) -> &str {
    let renamed = OLD_NAMES
        .iter()
        .find(|(old, _)| *old == name && (ignores_case || name == "Task"))
        .map(|(_, new)| *new);
    renamed
        .or_else(|| {
            TOOLS.iter().copied().find(|tool| ignores_case && tool.eq_ignore_ascii_case(name))
        })
        .unwrap_or(name)
}

pub(super) fn is_known(tool: &str) -> bool {
    TOOLS.contains(&tool) || tool.starts_with("mcp__")
}

/// The name and the value in `name:value`, if the specifier may mean that.
pub(super) fn parameter_in<'a>(tool: &str, specifier: &'a str) -> Option<(&'a str, &'a str)> {
    let (name, value) =
        specifier.split_once(':').map(|(name, value)| (name.trim(), value.trim()))?;
    let is_name = !name.is_empty()
        && name.chars().all(|char| char.is_ascii_alphanumeric() || "_-".contains(char));
    // `Bash(timeout:*)` is a rule on the program of that name.
    let is_prefix = matches!(tool, "Bash" | "PowerShell")
        && value == "*"
        && !["run_in_background", "dangerouslyDisableSandbox"].contains(&name);
    let is_shell_parameter =
        ["command", "description", "timeout", "run_in_background", "dangerouslyDisableSandbox"]
            .contains(&name);
    (is_name && !is_prefix && (tool != "Bash" || is_shell_parameter)).then_some((name, value))
}

/// Whether the parameter is the one that the tool's own kind of specifier matches.
pub(super) fn is_main_parameter(tool: &str, name: &str) -> bool {
    matches!(
        (tool, name),
        ("Bash" | "PowerShell" | "Monitor", "command")
            | ("Read" | "Edit" | "Write", "file_path")
            | ("Grep" | "Glob", "path")
            | ("NotebookEdit", "notebook_path")
            | ("WebFetch", "url")
    )
}

impl ToolPattern {
    /// `None` for a grant whose wildcard doesn't stay within one MCP server.
    pub fn whole(name: &str, restricts: bool) -> Option<Self> {
        let server_and_tool = name.strip_prefix("mcp__").map(|rest| {
            rest.split_once("__").map_or((rest, None), |(server, tool)| (server, Some(tool)))
        });
        let may_grant = !server_and_tool.map_or(name, |(server, _)| server).contains('*');
        let name = if let Some((_, None)) = server_and_tool {
            format!("{name}__*")
        } else {
            name.to_owned()
        };
        (restricts || may_grant).then_some(Self { name, test: Test::Always })
    }

    pub fn parameter(tool: &str, name: &str, value: &str) -> Option<Self> {
        Some(Self {
            test: Test::Parameter { name: name.to_owned(), value: value.to_owned() },
            ..Self::whole(tool, true)?
        })
    }

    pub fn named(tool: &str, specifier: &str) -> Option<Self> {
        let pattern = specifier
            .strip_suffix(":*")
            .map_or_else(|| specifier.to_owned(), |prefix| format!("{prefix} *"));
        matches!(tool, "Agent" | "Skill")
            .then(|| Self { name: tool.to_owned(), test: Test::Named(pattern.to_lowercase()) })
    }

    pub fn is_whole_tool(&self) -> bool {
        matches!(self.test, Test::Always)
    }

    /// Whether this is the bare name of just that tool.
    pub fn is_bare(&self, tool: &str) -> bool {
        self.is_whole_tool() && self.name == tool
    }

    pub fn shares_rules_with(&self, tool: &str) -> bool {
        let family = |name: &str| match name {
            "Monitor" => Some("Bash"),
            "Grep" | "Glob" | "LSP" => Some("Read"),
            "Write" | "NotebookEdit" => Some("Edit"),
            _ if name.starts_with("mcp__") => Some("mcp"),
            _ => None,
        };
        family(&self.name).unwrap_or(&self.name) == family(tool).unwrap_or(tool)
    }

    /// Whether the rule matches a call of `tool`, which is the call's tool by its main name.
    pub fn matches(&self, tool: &str, call: &Call) -> bool {
        let names_tool =
            matches_stars(&self.name, tool) || (tool == "Monitor" && self.name == "Bash");
        names_tool
            && match &self.test {
                Test::Always => true,
                Test::Parameter { name, value } => match call.tool_input.get(name) {
                    Some(Value::String(text)) => matches_stars(value, text),
                    Some(scalar @ (Value::Bool(_) | Value::Number(_))) => {
                        matches_stars(value, &scalar.to_string())
                    }
                    _ => false,
                },
                Test::Named(pattern) => {
                    let name = match tool {
                        "Agent" => call.text("subagent_type").unwrap_or("general-purpose"),
                        _ => call.text("skill").unwrap_or_default().trim_start_matches('/'),
                    };
                    let name = name.trim().to_lowercase();
                    let with_arguments =
                        format!("{name} {}", call.text("args").unwrap_or_default().to_lowercase());
                    matches_stars(pattern, &name) || matches_stars(pattern, &with_arguments)
                }
            }
    }
}
