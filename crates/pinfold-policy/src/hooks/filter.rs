//! A hook's `matcher` and `if`. As with rules, a refusal counts by meaning and a grant by the letter.

use std::path::Path;

use jsonc_parser::ast::Value;
use regex_lite::{Regex, RegexBuilder};

use crate::rules::{Anchors, Cited, RuleList, main_tool_name};
use crate::settings::Layer;
use crate::{Call, Policy};

/// In bytes, once compiled.
const LARGEST_REGEX: usize = 1 << 18;
const RUNS_ALWAYS: &str = "so the hook runs as if it weren't there, and can only refuse";

/// How a filter matches a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// Only by meaning, in part, on doubt or by mistake. The hook can only refuse.
    Loose,
    Exact,
}

pub(super) struct Matcher {
    written: Tools,
    /// What was meant by a part such as `bash` or `Bash(git *)`, which names no tool.
    meant: Option<RuleList>,
}

enum Tools {
    All,
    Listed(String),
    Matching(Regex),
    Unreadable,
}

impl Tools {
    fn new(text: &str) -> Self {
        if matches!(text, "" | "*") {
            Self::All
        } else if text.chars().all(|char| char.is_ascii_alphanumeric() || "_- ,|".contains(char)) {
            Self::Listed(text.to_owned())
        } else {
            let regex = RegexBuilder::new(text).size_limit(LARGEST_REGEX).build();
            regex.map_or(Self::Unreadable, Self::Matching)
        }
    }

    fn names(&self, tool: &str) -> bool {
        match self {
            Self::All => true,
            Self::Listed(list) => list.split(['|', ',']).any(|name| name.trim() == tool),
            Self::Matching(regex) => regex.is_match(tool),
            Self::Unreadable => false,
        }
    }
}

impl Matcher {
    pub fn read(layer: &Layer, value: Option<&Value>, anchors: &Anchors) -> Self {
        let Some(value) = value else { return Self { written: Tools::All, meant: None } };
        let entry = layer.entry(value);
        let written = entry.as_ref().map_or(Tools::Unreadable, |entry| Tools::new(&entry.value));
        let Some(entry) = entry.filter(|_| !matches!(written, Tools::Unreadable)) else {
            let why =
                "`matcher` isn't a string of names, or a regular expression that pinfold can read";
            layer.wrong::<()>(value, &format!("{why}, {RUNS_ALWAYS}"));
            return Self { written, meant: None };
        };
        let mut meant: Option<RuleList> = None;
        for part in alternatives(&entry.value) {
            let name = part.split('(').next().unwrap_or_default().to_lowercase();
            let tool = main_tool_name(&name, true);
            if tool != name && !written.names(tool) && (part.ends_with(')') || !part.contains('('))
            {
                let advice =
                    if part.contains('(') { "a rule belongs in `if`" } else { "case counts" };
                layer.report(&entry, format!("`matcher` should say `{tool}`, as {advice}; until it does, the hook can only refuse"));
                let rule = Cited::new(part, entry.origin.clone());
                // The part is reported already, and as much of it as can be read is added.
                let _ = meant.get_or_insert_default().adder(anchors, true).add(&rule);
            }
        }
        Self { written, meant }
    }

    pub fn fit(&self, policy: &Policy, call: &Call) -> Option<Fit> {
        let tool = main_tool_name(&call.tool_name, true);
        let names = |tool| self.written.names(tool);
        if names(tool) || names(&call.tool_name) || (tool == "Monitor" && names("Bash")) {
            return Some(Fit::Exact);
        }
        let is_meant = matches!(self.written, Tools::Unreadable)
            || self.meant.as_ref().is_some_and(|rules| policy.may_match(rules, call));
        is_meant.then_some(Fit::Loose)
    }
}

/// What stands between the `|` and `,` that are outside brackets.
fn alternatives(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let separates = move |char: char| {
        depth = (depth + usize::from(char == '(')).saturating_sub(usize::from(char == ')'));
        depth == 0 && matches!(char, '|' | ',')
    };
    text.split(separates).map(str::trim)
}

/// A hook's `if`.
pub(super) enum Condition {
    Always,
    Unreadable,
    Rule { tool: String, by_meaning: Box<RuleList>, by_letter: Box<RuleList> },
}

impl Condition {
    pub fn read(layer: &Layer, value: Option<&Value>, project: &Path, anchors: &Anchors) -> Self {
        let Some(value) = value else { return Self::Always };
        let unreadable = |why: &str| {
            layer.wrong::<()>(value, &format!("`if` can't be read ({why}), {RUNS_ALWAYS}"));
            Self::Unreadable
        };
        let Some(entry) = layer.entry(value) else { return unreadable("it should be one string") };
        let text = entry.value.trim();
        if text.is_empty() {
            return Self::Always;
        }
        let (tool, rest) = text.split_at(text.find('(').unwrap_or(text.len()));
        // Only Read and Edit rules grant paths.
        let (granting, is_path) = match tool {
            _ if rest.is_empty() => (tool, false),
            "Read" | "Grep" | "Glob" | "LSP" => ("Read", true),
            "Edit" | "Write" | "NotebookEdit" => ("Edit", true),
            _ => (tool, false),
        };
        // Here `src/**` is only the top-level folder, as in a grant.
        let rest = match rest.strip_prefix('(') {
            Some(path)
                if is_path && path.ends_with("/**)") && !path.starts_with(['/', '~', '*']) =>
            {
                let path = path.trim_start_matches("./");
                format!("(/{}/{path}", pinfold_glob::escape(&project.to_string_lossy()))
            }
            _ => rest.to_owned(),
        };
        let list = |tool: &str, restricts| {
            let mut list = Box::<RuleList>::default();
            let rule = Cited::new(format!("{tool}{rest}"), entry.origin.clone());
            list.adder(anchors, restricts).add(&rule).map(|()| list)
        };
        match list(tool, true) {
            Ok(by_meaning) => {
                let by_letter = list(granting, false).unwrap_or_default();
                Self::Rule { tool: tool.to_owned(), by_meaning, by_letter }
            }
            Err(fault) => unreadable(fault.message),
        }
    }

    pub fn fit(&self, policy: &Policy, call: &Call) -> Option<Fit> {
        match self {
            Self::Always => Some(Fit::Exact),
            Self::Unreadable => Some(Fit::Loose),
            Self::Rule { tool, by_letter, .. } if policy.matches_wholly(tool, by_letter, call) => {
                Some(Fit::Exact)
            }
            Self::Rule { by_meaning, .. } => {
                policy.may_match(by_meaning, call).then_some(Fit::Loose)
            }
        }
    }
}
