//! Permission rules: `Tool` and `Tool(specifier)`.

mod command;
mod host;
pub(crate) mod meaning;
mod paths;
mod slips;
mod tool;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use command::{CommandPattern, Spellings};
pub(crate) use host::{HostPattern, WebPattern, host_of};
pub(crate) use paths::{Anchors, PathRules, sandbox_pattern};
pub(crate) use tool::{ToolPattern, main_tool_name};

use crate::Origin;

/// A rule or a setting, and where it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cited {
    /// As it is written. It may hold a secret, which `Display` masks.
    pub text: String,
    /// Where it stands.
    pub origin: Origin,
}

impl Cited {
    pub(crate) fn new(text: impl Into<String>, origin: Origin) -> Rule {
        Arc::new(Self { text: text.into(), origin })
    }
}

impl fmt::Display for Cited {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", crate::redact(&self.text), self.origin)
    }
}

pub(crate) type Rule = Arc<Cited>;

/// The rules of one list, `allow`, `ask` or `deny`, from every file, sorted by what they match.
#[derive(Default)]
pub(crate) struct RuleList {
    pub tools: Vec<(ToolPattern, Rule)>,
    pub commands: Vec<(CommandPattern, Rule)>,
    pub powershell: Vec<(CommandPattern, Rule)>,
    pub web: Vec<(WebPattern, Rule)>,
    /// One for each file, since `!pattern` undoes only its own file's rules.
    pub reads: Vec<PathRules>,
    pub edits: Vec<PathRules>,
    /// Path rules on Grep and Glob, which hold for those tools alone.
    pub searches: Vec<PathRules>,
}

/// Adds one file's rules to a list.
pub(crate) struct Adder<'a> {
    list: &'a mut RuleList,
    anchors: &'a Anchors<'a>,
    /// Restrictions are enforced as they are meant, grants only as they are written.
    restricts: bool,
}

/// Why a rule doesn't work as it is written.
pub(crate) struct Fault {
    pub message: &'static str,
    /// The tool that it seems to be for.
    pub tool: String,
}

impl RuleList {
    pub fn adder<'a>(&'a mut self, anchors: &'a Anchors<'a>, restricts: bool) -> Adder<'a> {
        for lists in [&mut self.reads, &mut self.edits, &mut self.searches] {
            lists.pop_if(|last| last.is_empty());
            lists.push(PathRules::default());
        }
        Adder { list: self, anchors, restricts }
    }

    /// Drops the rules for one tool, or for every tool if `tool` isn't a known one.
    pub fn withhold(&mut self, tool: &str) {
        let tool = main_tool_name(tool, true);
        self.tools.retain(|(pattern, _)| !pattern.shares_rules_with(tool));
        match tool {
            "Bash" | "Monitor" => self.commands.clear(),
            "PowerShell" => self.powershell.clear(),
            "WebFetch" => self.web.clear(),
            "Read" | "Grep" | "Glob" | "LSP" => self.reads.clear(),
            "Edit" | "Write" | "NotebookEdit" => self.edits.clear(),
            _ if tool::is_known(tool) => {}
            _ => *self = Self::default(),
        }
    }

    /// The folders and files that Edit rules name with no wildcard.
    pub fn editable_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.edits.iter().flat_map(PathRules::plain_paths)
    }
}

impl Adder<'_> {
    pub fn add(&mut self, rule: &Rule) -> Result<(), Fault> {
        let text = rule.text.trim();
        let Some(rules) = slips::several_rules(text).filter(|_| self.restricts) else {
            return self.add_text(text, rule);
        };
        rules.into_iter().try_for_each(|text| self.add_text(text, rule))?;
        Err(Fault { message: "each rule needs a string of its own", tool: "Bash".to_owned() })
    }

    fn add_text(&mut self, text: &str, rule: &Rule) -> Result<(), Fault> {
        let (written_tool, rest) =
            text.split_once('(').map_or((text, None), |(tool, rest)| (tool, Some(rest)));
        let tool = main_tool_name(
            if self.restricts { written_tool.trim_end() } else { written_tool },
            self.restricts,
        );
        let corrected = slips::misspelled_tool(tool).filter(|_| self.restricts);
        let tool = corrected.unwrap_or(tool);
        let fault = |message| Err(Fault { message, tool: tool.to_owned() });
        if text.is_empty() {
            return Ok(());
        }
        let is_name = tool.starts_with(|char: char| char.is_alphabetic() || char == '*');
        if !is_name
            || tool.contains([' ', ')', ',', '/'])
            || (tool.contains('.') && !tool.starts_with("mcp__"))
        {
            return fault("a rule is `Tool` or `Tool(specifier)`");
        }
        let Some(rest) = rest else {
            self.add_tool(ToolPattern::whole(tool, self.restricts), rule);
            return if corrected.is_some() {
                fault("the tool's name is misspelled")
            } else {
                Ok(())
            };
        };
        let specifier = rest.strip_suffix(')');
        if let Some(specifier) = specifier.or(self.restricts.then_some(rest)) {
            let specifier = if self.restricts { specifier.trim() } else { specifier };
            self.add_specifier(tool, specifier, rule);
            if self.restricts {
                slips::other_readings(tool, specifier)
                    .iter()
                    .for_each(|other| self.add_specifier(tool, other, rule));
            }
        }
        match (specifier, corrected) {
            (None, _) => fault("the rule doesn't end in `)`"),
            (_, Some(_)) => fault("the tool's name is misspelled"),
            _ => Ok(()),
        }
    }

    fn add_tool(&mut self, pattern: Option<ToolPattern>, rule: &Rule) {
        self.list.tools.extend(pattern.map(|pattern| (pattern, rule.clone())));
    }

    fn add_specifier(&mut self, tool: &str, mut specifier: &str, rule: &Rule) {
        if let Some((name, value)) = tool::parameter_in(tool, specifier).filter(|_| self.restricts)
        {
            if tool::is_main_parameter(tool, name) {
                specifier = value;
            } else {
                self.add_tool(ToolPattern::parameter(tool, name, value), rule);
            }
        }
        let (list, restricts) = (&mut *self.list, self.restricts);
        let paths = match tool {
            _ if specifier.is_empty() => return,
            "Read" => &mut list.reads,
            "Edit" => &mut list.edits,
            "Write" | "NotebookEdit" if restricts => &mut list.edits,
            "LSP" if restricts => &mut list.reads,
            "Grep" | "Glob" if restricts => &mut list.searches,
            "Write" | "NotebookEdit" | "Grep" | "Glob" | "LSP" => return,
            _ if specifier == "*" || (tool == "WebFetch" && specifier == "domain:*") => {
                if tool == "WebFetch" {
                    list.web.extend(
                        WebPattern::new(specifier, restricts)
                            .map(|pattern| (pattern, rule.clone())),
                    );
                }
                return self.add_tool(ToolPattern::whole(tool, restricts), rule);
            }
            "Bash" => return list.commands.push((CommandPattern::new(specifier), rule.clone())),
            "Monitor" if restricts => {
                return list.commands.push((CommandPattern::new(specifier), rule.clone()));
            }
            "PowerShell" => {
                let patterns = CommandPattern::for_powershell(specifier, restricts);
                return list.powershell.extend(patterns.map(|pattern| (pattern, rule.clone())));
            }
            "WebFetch" => {
                return list.web.extend(
                    WebPattern::new(specifier, restricts).map(|pattern| (pattern, rule.clone())),
                );
            }
            _ => return self.add_tool(ToolPattern::named(tool, specifier), rule),
        };
        if let Some(paths) = paths.last_mut() {
            paths.add_rule(specifier, rule, self.anchors, restricts);
        }
    }
}

/// Splits a flag's value, such as `Edit,Bash(git log *) Read`, into rules.
pub(crate) fn split_rules(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let separates = |char: char| {
        depth = (depth + usize::from(char == '(')).saturating_sub(usize::from(char == ')'));
        depth == 0 && (char == ',' || char.is_whitespace())
    };
    text.split(separates).filter(|rule| !rule.is_empty()).collect()
}
