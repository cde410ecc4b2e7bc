//! Sends each tool to the check that fits it, and decides the tools that touch no file.

use pinfold_shell::Access;
use url::Url;

use super::{Judge, Weight};
use crate::auto::{risk_of_tool, risk_of_url};
use crate::rules::{Rule, RuleList};
use crate::{Cause, Mode};

/// Claude Code runs these without asking.
const HARMLESS: &[&str] = &[
    "Agent",
    "BashOutput",
    "CronCreate",
    "CronDelete",
    "CronList",
    "EnterPlanMode",
    "ExitWorktree",
    "KillShell",
    "ListAgents",
    "ListMcpResourcesTool",
    "PushNotification",
    "ReadMcpResourceTool",
    "RemoteTrigger",
    "ReportFindings",
    "ScheduleWakeup",
    "SendMessage",
    "SendUserFile",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WaitForMcpServers",
];

impl<'a> Judge<'a> {
    pub(super) fn tool_call(&mut self) {
        let (policy, call, tool) = (self.policy, self.call, self.tool);
        if tool == "EndConversation" {
            return self.note(Weight::Approved, tool, Cause::Harmless, None);
        }
        self.guard_tool_input();
        if call.requires_user_interaction || matches!(tool, "AskUserQuestion" | "ExitPlanMode") {
            self.note(Weight::Asks, tool, Cause::NeedsPerson, None);
        }
        match tool {
            "Monitor" if call.text("command").is_none() => {
                self.fetch(call.tool_input.get("ws").and_then(|socket| socket.get("url")?.as_str()))
            }
            "Bash" | "Monitor" => match call.text("command") {
                Some(command) => {
                    self.shell(command, |start| pinfold_shell::analyse(command, start))
                }
                None => self.invalid("tool_input.command should be a string"),
            },
            "PowerShell" => match call.text("command") {
                Some(command) => self.powershell(command),
                None => self.invalid("tool_input.command should be a string"),
            },
            "Read" => self.file_tool(&["file_path", "notebook_path"], Access::Read),
            "LSP" => self.file_tool(&["filePath", "file_path", "path"], Access::Read),
            "Edit" | "Write" => self.file_tool(&["file_path"], Access::Write),
            "NotebookEdit" => self.file_tool(&["notebook_path"], Access::Write),
            "Grep" | "Glob" => self.search_tool(),
            "WebFetch" => self.fetch(call.text("url")),
            "EnterWorktree" | "ExitWorktree" if policy.write_fence.is_some() => {
                self.note(Weight::Denied, tool, Cause::Fence, policy.write_fence.as_ref());
            }
            "Agent"
                if policy.no_bypass.is_some()
                    && ["mode", "permissionMode", "permission_mode"]
                        .iter()
                        .any(|key| call.text(key) == Some("bypassPermissions")) =>
            {
                self.note(
                    Weight::Denied,
                    "a subagent in bypassPermissions mode",
                    Cause::DenyRule,
                    policy.no_bypass.as_ref(),
                );
            }
            _ if HARMLESS.contains(&tool) => {
                self.note(Weight::Approved, tool, Cause::Harmless, None)
            }
            _ if self.mode == Mode::Plan && tool.starts_with("mcp__") => {
                self.unapproved(tool, Some("plan mode asks before every MCP tool"), None)
            }
            _ => match self.tool_rule(&policy.allow) {
                Some(rule) => self.note(Weight::Approved, tool, Cause::AllowRule, Some(rule)),
                None => {
                    self.is_unjudged = self.is_auto();
                    match risk_of_tool(call).filter(|_| self.is_auto()) {
                        Some(risk) => self.stop(tool, risk),
                        None => self.unapproved(tool, None, Some(tool.to_owned())),
                    }
                }
            },
        }
        // By now it is known whether a shell command stays in the sandbox.
        self.tool_rules();
    }

    /// Applies the restrictions on the tool as a whole and on its parameters.
    pub(super) fn tool_rules(&mut self) {
        let (policy, tool) = (self.policy, self.tool);
        let is_bare = |name: &str| {
            policy
                .deny
                .tools
                .iter()
                .find(|(pattern, _)| pattern.is_bare(name))
                .map(|(_, rule)| rule)
        };
        let implied = match tool {
            "Edit" | "Write" => is_bare("Read"),
            "PowerShell" => is_bare("Bash"),
            _ => None,
        };
        if let Some(rule) = self.tool_rule(&policy.deny).or(implied) {
            self.note(Weight::Denied, tool, Cause::DenyRule, Some(rule));
        }
        // The sandbox stands in for a prompt on every shell command, but not for a narrower one.
        let skips_bare = self.is_approved_as_confined();
        let asking = policy.ask.tools.iter().find(|(pattern, _)| {
            pattern.matches(tool, self.call) && !(skips_bare && pattern.is_bare("Bash"))
        });
        if let Some((_, rule)) = asking {
            self.note(Weight::Asks, tool, Cause::AskRule, Some(rule));
        }
    }

    pub(super) fn tool_rule(&self, list: &'a RuleList) -> Option<&'a Rule> {
        list.tools
            .iter()
            .find(|(pattern, _)| pattern.matches(self.tool, self.call))
            .map(|(_, rule)| rule)
    }

    fn fetch(&mut self, text: Option<&str>) {
        let policy = self.policy;
        let is_web = |url: &Url| ["http", "https", "ws", "wss"].contains(&url.scheme());
        let Some(url) = text.and_then(|text| Url::parse(text).ok()).filter(is_web) else {
            return self.invalid("tool_input.url should be an http or https URL");
        };
        let matching = |list: &'a RuleList| {
            list.web.iter().find(|(pattern, _)| pattern.matches(&url)).map(|(_, rule)| rule)
        };
        if let Some(rule) = matching(&policy.deny) {
            self.note(Weight::Denied, url.as_str(), Cause::DenyRule, Some(rule));
        } else if let Some(rule) = matching(&policy.ask) {
            self.note(Weight::Asks, url.as_str(), Cause::AskRule, Some(rule));
        } else if let Some(rule) = matching(&policy.allow)
            .or_else(|| self.tool_rule(&policy.allow).filter(|_| self.tool == "WebFetch"))
        {
            self.note(Weight::Approved, url.as_str(), Cause::AllowRule, Some(rule));
        } else if let Some(risk) = risk_of_url(&url).filter(|_| self.is_auto()) {
            self.stop(url.host_str().unwrap_or_default(), risk);
        } else {
            self.unapproved(
                url.as_str(),
                None,
                url.host_str().map(|host| format!("WebFetch(domain:{host})")),
            );
        }
    }
}
