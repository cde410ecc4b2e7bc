//! A decision, and the reason for each part of it.

use std::fmt;
use std::path::PathBuf;

use crate::rules::Rule;
use crate::{Cited, Mode, Problem, redact};

/// What happens to a call, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It runs.
    Allow,
    /// It runs if a person says so.
    Ask,
    /// It doesn't run.
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// The decision on a call.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The strictest verdict of any part.
    pub verdict: Verdict,
    /// Each command, file or host in the call, with why it gets its verdict.
    pub parts: Vec<Part>,
    /// Auto mode lets it through only because nothing shows a risk, so a second opinion may differ.
    pub is_unjudged: bool,
    /// What the sandbox has to know to run it.
    pub needs: Needs,
}

/// What a shell call needs of the sandbox.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// It was judged as confined, and has to run so.
    pub is_confined: bool,
    /// It leaves the sandbox because `excludedCommands` names it.
    pub is_excluded: bool,
    /// The paths that it is known to use.
    pub paths: Vec<PathBuf>,
    /// It runs more than plain file commands, so it may use caches and save git's configuration.
    pub runs_tools: bool,
    /// The git commands in it that replace files.
    pub checkouts: Vec<Checkout>,
}

/// A git command that replaces files in the session's repository.
#[derive(Clone, Debug)]
pub struct Checkout {
    /// As it is written.
    pub command: String,
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where the command runs.
    pub directory: PathBuf,
    /// Arguments for git. The first query that succeeds lists the files.
    pub queries: Vec<Vec<String>>,
}

/// One command, file or host in a call.
#[derive(Clone, Debug)]
pub struct Part {
    /// What it is. It may hold a secret, which `Display` masks.
    pub subject: String,
    /// What this part alone would get.
    pub verdict: Verdict,
    /// Why.
    pub cause: Cause,
    /// The rule or setting behind the cause.
    pub rule: Option<Rule>,
    /// What turned an ask into this verdict, such as the mode.
    pub settled_by: Option<String>,
}

/// Why a part gets its verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It only reads, inside the working directories.
    ReadOnly,
    /// The tool needs no approval.
    Harmless,
    /// It is one of the agent's own files, such as its plan or its memory.
    OwnFile,
    /// The mode approves this kind of call.
    Mode(Mode),
    /// An allow rule matches.
    AllowRule,
    /// Nothing approves it.
    Unapproved {
        /// What keeps it from being read-only, if that needs saying.
        note: Option<&'static str>,
        /// The narrowest rule that would allow it.
        rule: Option<String>,
    },
    /// It changes a file that other programs load code from.
    Protected(&'static str),
    /// An ask rule matches.
    AskRule,
    /// A deny rule matches.
    DenyRule,
    /// It would go down into a folder and reach this file, which a rule covers.
    Reaches {
        /// The file.
        path: String,
        /// What to add to the command so that it passes.
        remedy: Option<String>,
    },
    /// It can't be fully analysed, and it names something that a rule covers.
    Doubt,
    /// It can't be fully analysed, so a fence can't be checked.
    UnknownUnderFence,
    /// It lies outside a fence.
    Fence,
    /// It is a credential.
    Credential,
    /// It changes an agent's settings.
    Settings,
    /// It changes trust, or uses pinfold's own records.
    Records,
    /// It moves a file into the sandbox's temp folder, and not back.
    Discarded,
    /// It removes a critical path.
    Critical,
    /// It sends private text to the network.
    Private,
    /// Auto mode stops it.
    Stopped {
        /// What harm it can do.
        risk: pinfold_shell::table::Risk,
        /// A safer way that is specific to the program.
        safer: Option<&'static str>,
    },
    /// A hook or the second opinion says so, for this reason.
    Said(String),
    /// The tool is for a person to answer.
    NeedsPerson,
    /// A settings file can't be read.
    Broken(Problem),
    /// The call itself can't be decided, for this reason.
    Invalid(String),
}

impl Decision {
    /// A refusal of something that can't be decided.
    pub fn invalid(reason: impl Into<String>) -> Self {
        let part = Part {
            subject: String::new(),
            verdict: Verdict::Deny,
            cause: Cause::Invalid(reason.into()),
            rule: None,
            settled_by: None,
        };
        Self {
            verdict: Verdict::Deny,
            parts: vec![part],
            is_unjudged: false,
            needs: Needs::default(),
        }
    }

    /// The part that best explains the verdict: one with a rule, and not an ask that was refused for it.
    pub fn main_part(&self) -> Option<&Part> {
        let deciding = self.parts.iter().filter(|part| part.verdict == self.verdict);
        match self.verdict {
            Verdict::Allow => {
                deciding.min_by_key(|part| (part.settled_by.is_none(), part.rule.is_none()))
            }
            _ => deciding.min_by_key(|part| {
                (part.settled_by.is_some(), part.rule.is_none() && part.cause != Cause::Critical)
            }),
        }
    }

    /// One line that says why, and the way forward.
    pub fn reason(&self) -> String {
        let Some(part) = self.main_part() else { return "nothing runs".to_owned() };
        part.advice().map_or_else(|| part.to_string(), |advice| format!("{part}. {advice}"))
    }
}

impl Part {
    const LONGEST_SUBJECT: usize = 200;

    /// The subject, short enough to show and with secrets masked.
    pub fn shown_subject(&self) -> String {
        let subject = redact(&self.subject)
            .replace([pinfold_shell::ANY, pinfold_shell::WORD, pinfold_shell::NUMBER], "…");
        let mut shown: String =
            subject.chars().take(Self::LONGEST_SUBJECT).take_while(|char| *char != '\n').collect();
        if shown.len() < subject.len() {
            shown.push_str(" …");
        }
        shown
    }

    /// Why the part gets its verdict.
    pub fn explanation(&self) -> String {
        let rule = self.rule.as_deref().map(Cited::to_string).unwrap_or_default();
        let cause = match &self.cause {
            Cause::ReadOnly => "read-only".to_owned(),
            Cause::Harmless => "needs no approval".to_owned(),
            Cause::OwnFile => "one of the agent's own files".to_owned(),
            Cause::Mode(mode) => format!("approved by {mode} mode"),
            Cause::AllowRule => format!("allowed by {rule}"),
            Cause::Unapproved { note: None, .. } => "no rule allows it".to_owned(),
            Cause::Unapproved { note: Some(note), .. } => (*note).to_owned(),
            Cause::Protected(name) => {
                format!("{name} is protected, as other programs load code from it")
            }
            Cause::AskRule => format!("needs approval under {rule}"),
            Cause::DenyRule => format!("denied by {rule}"),
            Cause::Reaches { path, .. } => {
                format!("would reach {path}, which is covered by {rule}")
            }
            Cause::Doubt => {
                format!("can't be fully analysed, and names something covered by {rule}")
            }
            Cause::UnknownUnderFence => format!("can't be checked against {rule}"),
            Cause::Fence => format!("outside what {rule} permits"),
            Cause::Credential => format!("denied by {rule}"),
            Cause::Discarded => {
                "the sandbox's temp folder is gone after the run, and the file with it".to_owned()
            }
            Cause::Settings if self.rule.is_some() => {
                format!("settings can't be changed under {rule}")
            }
            Cause::Settings => "changes an agent's settings".to_owned(),
            Cause::Records => {
                "trust and pinfold's own records are out of an agent's reach".to_owned()
            }
            Cause::Private => format!("would send out {rule}"),
            Cause::Critical => "may remove a critical path".to_owned(),
            Cause::Stopped { risk, .. } => {
                format!("auto mode stops it, as it {}", crate::auto::harm(*risk))
            }
            Cause::Said(reason) if reason.is_empty() => format!("decided by {rule}"),
            Cause::Said(reason) => format!("{rule} says: {}", redact(reason)),
            Cause::NeedsPerson => "needs a person's answer".to_owned(),
            Cause::Broken(problem) => {
                format!("{} can't be read, so nothing is approved unasked", problem.origin)
            }
            Cause::Invalid(reason) => reason.clone(),
        };
        self.settled_by
            .as_ref()
            .map_or_else(|| cause.clone(), |settled_by| format!("{cause}, {settled_by}"))
    }

    /// The narrowest way forward, if the part isn't allowed.
    pub fn advice(&self) -> Option<String> {
        Some(match &self.cause {
            _ if self.verdict == Verdict::Allow => return None,
            Cause::Unapproved { rule, .. } => format!("To allow it, add \"{}\" to permissions.allow", rule.as_ref()?.replace('"', "\\\"")),
            Cause::Stopped { risk, safer } => safer.unwrap_or(crate::auto::safer_way(*risk)).to_owned(),
            Cause::DenyRule => "Do without it, or have a person change that rule".to_owned(),
            Cause::Reaches { remedy: Some(remedy), .. } => format!("Add {remedy}, name narrower paths, or run it with `pinfold run`"),
            Cause::Reaches { .. } => "Name narrower paths".to_owned(),
            Cause::Doubt | Cause::UnknownUnderFence => "Spell out the command and its paths".to_owned(),
            Cause::Fence => "Stay in the working directories, or have a person add the folder with --add-dir".to_owned(),
            Cause::Private => "Leave that text out".to_owned(),
            Cause::Discarded => "Move it within the project".to_owned(),
            Cause::Credential if self.rule.as_ref().is_some_and(|rule| rule.origin.line == 0) => "A person can reopen a built-in entry with sandbox.filesystem.allowRead in user settings".to_owned(),
            Cause::Critical if self.subject.contains('~') => "Name what to remove; a folder that is called ~ is ./~".to_owned(),
            Cause::Critical => "Name what to remove, and write a variable as \"${NAME:?}\"".to_owned(),
            Cause::Protected(_) | Cause::Settings | Cause::Records => "Leave this to a person".to_owned(),
            _ => return None,
        })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if !self.subject.is_empty() {
            write!(formatter, "{}: ", self.shown_subject())?;
        }
        formatter.write_str(&self.explanation())
    }
}
