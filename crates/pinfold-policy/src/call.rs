//! A tool call, in the shape that Claude Code gives its hooks.

use serde::Deserialize;
use serde_json::{Map, Value};

/// A tool call to decide.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Call {
    /// Such as `Bash`, `Read` or `mcp__github__get_issue`.
    pub tool_name: String,
    /// The tool's parameters.
    pub tool_input: Map<String, Value>,
    /// The tool is an MCP tool marked `requiresUserInteraction`.
    #[serde(default)]
    pub requires_user_interaction: bool,
    /// The mode that the calling subagent asks for.
    #[serde(default)]
    pub permission_mode: Option<String>,
    /// The agent's session, which tells which scratchpad is its own.
    #[serde(default)]
    pub session_id: Option<String>,
}

/// The shell text that runs just these words.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| pinfold_shell::quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

impl Call {
    /// A call with one text parameter.
    pub fn new(tool_name: &str, parameter: &str, value: &str) -> Self {
        let tool_input = Map::from_iter([(parameter.to_owned(), value.into())]);
        Self { tool_name: tool_name.to_owned(), tool_input, ..Self::default() }
    }

    /// A call of the Bash tool.
    pub fn bash(command: &str) -> Self {
        Self::new("Bash", "command", command)
    }

    pub(crate) fn text(&self, parameter: &str) -> Option<&str> {
        self.tool_input.get(parameter)?.as_str()
    }
}
