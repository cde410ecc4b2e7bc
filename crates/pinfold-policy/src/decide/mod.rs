//! Decides a call: first what restricts it, then what approves it, then what the mode makes of the rest.

mod approval;
mod checkouts;
mod commands;
mod conditions;
mod critical;
mod doubt;
mod file_tools;
mod host;
mod needs;
mod own_files;
mod paths;
mod powershell;
mod sending;
mod shell;
mod shell_files;
mod stops;
mod tools;
mod tree;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use crate::rules::{Cited, Rule, main_tool_name};
use crate::{Call, Cause, Decision, HookAnswer, Mode, Needs, Part, Policy, Verdict};

/// Agents give up on a slow hook and run the call, so a decision has to end first.
const LONGEST_DECISION: Duration = Duration::from_secs(10);

/// Whether the call will run in the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// Nothing but the decision stands in its way.
    Unconfined,
    /// A shell command runs under the policy's plan.
    Confined,
}

/// How firmly something stands in a call's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Approved,
    /// It asks, unless the mode or the sandbox stands in for approval.
    Unapproved,
    /// It asks in every mode but `bypassPermissions`.
    Guarded,
    /// It asks in every mode.
    Asks,
    Denied,
}

/// The decision on one call, while it is being made.
struct Judge<'a> {
    policy: &'a Policy,
    call: &'a Call,
    /// The call's tool, by its main name.
    tool: &'a str,
    mode: Mode,
    is_confined: bool,
    /// In auto mode, what isn't approved otherwise runs.
    is_routine: bool,
    is_unjudged: bool,
    /// The rule of a hook that allows the call.
    hook_allows: Option<Rule>,
    /// The PowerShell commands in the call.
    cmdlets: Vec<pinfold_shell::powershell::Command>,
    doubts: doubt::Doubts<'a>,
    /// The files that have been searched for private text.
    searched: Vec<std::path::PathBuf>,
    deadline: Instant,
    findings: Vec<(Weight, Part)>,
    needs: Needs,
}

impl Policy {
    /// Decides a tool call. Whatever goes wrong in deciding, the answer is a refusal.
    pub fn decide(&self, call: &Call, confinement: Confinement) -> Decision {
        self.judged(call, confinement, |judge| judge.tool_call())
    }

    /// Decides a call on which a PreToolUse hook, or the second opinion, has answered. `speaker` names it.
    ///
    /// An allow stands in for a person's approval, but never beats a restriction, a protected or
    /// critical path, one of auto mode's stops, or plan mode.
    pub fn decide_after(
        &self,
        speaker: &str,
        answer: &HookAnswer,
        call: &Call,
        confinement: Confinement,
    ) -> Decision {
        self.judged(call, confinement, |judge| {
            judge.tool_call();
            let (rule, cause) =
                (Cited::new(speaker, answer.origin.clone()), Cause::Said(answer.reason.clone()));
            match answer.verdict {
                Verdict::Allow => {
                    judge.hook_allows = Some(rule).filter(|_| judge.mode != Mode::Plan)
                }
                Verdict::Ask => judge.note(Weight::Asks, "", cause, Some(&rule)),
                Verdict::Deny => judge.note(Weight::Denied, "", cause, Some(&rule)),
            }
        })
    }

    /// Decides a program that is started with just these words, as the same Bash call would be.
    pub fn decide_words(&self, words: &[impl AsRef<str>], confinement: Confinement) -> Decision {
        let line = crate::command_line(words);
        self.judged(&Call::bash(&line), confinement, |judge| {
            judge.shell(&line, |start| pinfold_shell::analyse_words(words, start));
            judge.tool_rules();
        })
    }

    fn judged(
        &self,
        call: &Call,
        confinement: Confinement,
        examine: impl Fn(&mut Judge),
    ) -> Decision {
        let decision = self.judged_in(self.mode_of(call), call, confinement, &examine);
        let Some(mode) = self.replaced_mode else { return decision };
        let other = self.judged_in(mode, call, confinement, &examine);
        if other.verdict > decision.verdict {
            other
        } else {
            Decision {
                is_unjudged: decision.is_unjudged
                    || (other.is_unjudged && decision.verdict == Verdict::Allow),
                ..decision
            }
        }
    }

    fn judged_in(
        &self,
        mode: Mode,
        call: &Call,
        confinement: Confinement,
        examine: impl Fn(&mut Judge),
    ) -> Decision {
        let tool = main_tool_name(&call.tool_name, true);
        let leaves_sandbox =
            call.tool_input.get("dangerouslyDisableSandbox").is_some_and(|flag| flag != false)
                && !self.sandbox.is_strict;
        let is_confined = confinement == Confinement::Confined
            && matches!(tool, "Bash" | "Monitor")
            && !leaves_sandbox;
        let mut judge = Judge {
            policy: self,
            call,
            tool,
            mode,
            is_confined,
            is_routine: true,
            is_unjudged: false,
            hook_allows: None,
            cmdlets: Vec::new(),
            doubts: doubt::Doubts::default(),
            searched: Vec::new(),
            deadline: Instant::now() + LONGEST_DECISION,
            findings: Vec::new(),
            needs: Needs::default(),
        };
        let decide = AssertUnwindSafe(|| {
            examine(&mut judge);
            judge.settle()
        });
        catch_unwind(decide)
            .unwrap_or_else(|_| Decision::invalid("pinfold failed while deciding this call"))
    }

    /// The mode for a call. A subagent runs in the one that it asks for, unless the session's takes precedence.
    pub fn mode_of(&self, call: &Call) -> Mode {
        match call.permission_mode.as_deref().and_then(|name| name.parse().ok()) {
            _ if self.mode >= Mode::AcceptEdits => self.mode,
            Some(Mode::BypassPermissions) if self.allows_bypass => Mode::BypassPermissions,
            Some(asked) if asked <= Mode::AcceptEdits => asked,
            _ => self.mode,
        }
    }
}

impl Judge<'_> {
    /// A call with very many parts is explained by its first ones and its strictest.
    const MOST_PARTS: usize = 200;

    fn note(
        &mut self,
        weight: Weight,
        subject: impl Into<String>,
        cause: Cause,
        rule: Option<&Rule>,
    ) {
        let part = Part {
            subject: subject.into(),
            verdict: Verdict::Allow,
            cause,
            rule: rule.cloned(),
            settled_by: None,
        };
        let is_known = |(known_weight, known): &(Weight, Part)| {
            *known_weight == weight
                && (self.findings.len() >= Self::MOST_PARTS
                    || (known.subject == part.subject && known.cause == part.cause))
        };
        if !self.findings.iter().any(is_known) {
            self.findings.push((weight, part));
        }
    }

    fn unapproved(
        &mut self,
        subject: impl Into<String>,
        note: Option<&'static str>,
        rule: Option<String>,
    ) {
        let rule = rule.filter(|rule| {
            crate::redact(rule) == *rule
                && !rule.contains('…')
                && !rule.contains(|char| {
                    pinfold_shell::is_unknown(char) || char == pinfold_shell::NUMBER
                })
        });
        self.note(Weight::Unapproved, subject, Cause::Unapproved { note, rule }, None);
    }

    /// Whether time is up, which refuses the call.
    fn is_late(&mut self) -> bool {
        let is_late = Instant::now() > self.deadline;
        if is_late {
            self.invalid("the command is past a limit: it takes more than 10 seconds to decide");
        }
        is_late
    }

    fn invalid(&mut self, reason: impl Into<String>) {
        self.note(Weight::Denied, "", Cause::Invalid(reason.into()), None);
    }

    /// Whether the sandbox stands in for a person's approval.
    fn is_approved_as_confined(&self) -> bool {
        let policy = self.policy;
        self.is_confined
            && self.mode != Mode::Plan
            && policy.sandbox.auto_allows != Some(false)
            && !policy.withholds_commands
    }

    fn settle(&mut self) -> Decision {
        let policy = self.policy;
        self.is_late();
        if let Some(problem) = &policy.broken {
            self.note(Weight::Asks, "", Cause::Broken(problem.clone()), None);
        }
        let restricted: Vec<String> = self
            .findings
            .iter()
            .filter(|(weight, _)| *weight > Weight::Guarded)
            .map(|(_, part)| part.subject.clone())
            .collect();
        let mut parts = Vec::with_capacity(self.findings.len());
        for (weight, mut part) in std::mem::take(&mut self.findings) {
            if weight <= Weight::Guarded && restricted.contains(&part.subject) {
                continue;
            }
            (part.verdict, part.settled_by) = match (weight, &policy.no_prompts) {
                (Weight::Approved, _) => (Verdict::Allow, None),
                (Weight::Denied, _) => (Verdict::Deny, None),
                (Weight::Unapproved | Weight::Guarded, _)
                    if self.mode == Mode::BypassPermissions =>
                {
                    (Verdict::Allow, Some("but bypassPermissions mode doesn't ask".to_owned()))
                }
                (Weight::Unapproved, _) if self.hook_allows.is_some() => (
                    Verdict::Allow,
                    self.hook_allows.as_ref().map(|hook| format!("but {hook} allows it")),
                ),
                (Weight::Unapproved, _)
                    if self.is_routine && self.is_auto() && !policy.withholds_commands =>
                {
                    (Verdict::Allow, Some("but auto mode finds it routine".to_owned()))
                }
                (Weight::Unapproved, _) if self.is_approved_as_confined() => {
                    (Verdict::Allow, Some("but it runs confined".to_owned()))
                }
                _ if self.mode == Mode::DontAsk => {
                    (Verdict::Deny, Some("and dontAsk mode refuses what would ask".to_owned()))
                }
                (_, Some(rule)) => {
                    (Verdict::Deny, Some(format!("and {rule} refuses what would ask")))
                }
                (_, None) => (Verdict::Ask, None),
            };
            parts.push(part);
        }
        let verdict = parts.iter().map(|part| part.verdict).max().unwrap_or(Verdict::Allow);
        let is_unjudged =
            self.is_unjudged && verdict == Verdict::Allow && self.hook_allows.is_none();
        Decision {
            verdict,
            parts,
            is_unjudged,
            needs: Needs { is_confined: self.is_confined, ..std::mem::take(&mut self.needs) },
        }
    }
}
