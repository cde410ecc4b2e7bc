//! What restricts the commands that a shell call runs, and the hosts that they name.

use pinfold_shell::table::Trait;
use pinfold_shell::{Run, is_unknown};
use url::Url;

use super::{Judge, Weight};
use crate::Cause;
use crate::rules::meaning::Context;
use crate::rules::{CommandPattern, Rule, Spellings};

/// A run as a person would know it.
pub(super) fn subject(run: &Run) -> String {
    let written = run.written();
    if written.is_empty() { run.source.as_deref().unwrap_or_default().to_owned() } else { written }
}

/// The words in text of any language.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let separates = |char: char| {
        char.is_whitespace() || is_unknown(char) || "\"'`()[]{}<>|&;,=\\:".contains(char)
    };
    text.split(separates).filter(|token| !token.is_empty())
}

/// What stands between quotes in text of any language.
pub(super) fn string_literals(code: &str) -> impl Iterator<Item = &str> {
    ['"', '\'', '`'].into_iter().flat_map(|quote| code.split(quote).skip(1).step_by(2))
}

impl<'a> Judge<'a> {
    pub(super) fn powershell_restrictions(
        &self,
    ) -> impl Iterator<Item = (&'a CommandPattern, &'a Rule, Weight)> + use<'a> {
        let lists = [(&self.policy.deny, Weight::Denied), (&self.policy.ask, Weight::Asks)];
        lists.into_iter().flat_map(move |(list, weight)| {
            list.powershell.iter().map(move |(pattern, rule)| (pattern, rule, weight))
        })
    }

    /// Bash restrictions hold for every shell, and PowerShell's wherever it runs.
    pub(super) fn command_restrictions(
        &self,
    ) -> impl Iterator<Item = (&'a CommandPattern, &'a Rule, Weight)> + use<'a> {
        let has_cmdlets = !self.cmdlets.is_empty();
        let lists = [(&self.policy.deny, Weight::Denied), (&self.policy.ask, Weight::Asks)];
        lists.into_iter().flat_map(move |(list, weight)| {
            let translated = list.powershell.iter().take_while(move |_| has_cmdlets);
            list.commands
                .iter()
                .chain(translated)
                .map(move |(pattern, rule)| (pattern, rule, weight))
        })
    }

    pub(super) fn note_rule(&mut self, subject: String, rule: &Rule, weight: Weight) {
        self.note(
            weight,
            subject,
            if weight == Weight::Denied { Cause::DenyRule } else { Cause::AskRule },
            Some(rule),
        );
    }

    pub(super) fn restrict_commands(&mut self, line: &str, runs: &[Run]) {
        let context = Context { runs, places: &self.policy.places };
        let has_rules = self.command_restrictions().next().is_some();
        for (index, run) in runs.iter().enumerate() {
            if self.is_late() {
                return;
            }
            if run.reading.has(Trait::ChangesTrust) {
                self.note(Weight::Denied, subject(run), Cause::Records, None);
            }
            self.restrict_hosts(run);
            if !has_rules {
                continue;
            }
            let spellings = Spellings::of(run);
            match self
                .command_restrictions()
                .find(|(pattern, ..)| pattern.restricts(index, &spellings, &context))
            {
                Some((_, rule, weight)) => self.note_rule(subject(run), rule, weight),
                None => self.doubt_command(line, run),
            }
        }
        let is_new = |rule: &Rule| {
            !self
                .findings
                .iter()
                .any(|(_, part)| part.rule.as_ref() == Some(rule) && part.cause != Cause::Doubt)
        };
        if let Some((_, rule, weight)) = self
            .command_restrictions()
            .find(|(pattern, rule, _)| pattern.restricts_line(line.trim()) && is_new(rule))
        {
            self.note_rule(line.trim().to_owned(), rule, weight);
        }
    }

    /// A host that WebFetch may not reach is closed to the shell's clients too.
    fn restrict_hosts(&mut self, run: &Run) {
        let denied = &self.policy.deny.web;
        for target in run.connects.iter().filter(|_| !denied.is_empty()) {
            let text = if target.text.contains("://") {
                target.text.clone()
            } else {
                format!("https://{}", target.text)
            };
            let Ok(url) = Url::parse(&text) else { continue };
            if let Some((_, rule)) = denied.iter().find(|(pattern, _)| pattern.matches(&url)) {
                self.note(Weight::Denied, subject(run), Cause::DenyRule, Some(rule));
            }
        }
    }
}
