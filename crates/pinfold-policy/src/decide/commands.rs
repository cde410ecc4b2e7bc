//! What restricts the commands that a shell call runs, and the hosts that they name.

use pinfold_shell::table::{Nature, Trait};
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

/// The words inside the string literals of program text, where a command would have to stand.
fn quoted_tokens(code: &str) -> Vec<&str> {
    let quoted =
        ['"', '\'', '`'].into_iter().flat_map(|quote| code.split(quote).skip(1).step_by(2));
    // Perl and Ruby also quote commands with `qx(...)` and `%x(...)`.
    let has_other_quotes = ["qx", "%x", "qw", "%w"].iter().any(|form| code.contains(form));
    if has_other_quotes { tokens(code).collect() } else { quoted.flat_map(tokens).collect() }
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
    fn command_restrictions(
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

    /// Asks if what can't be analysed names a restricted command.
    fn doubt_command(&mut self, line: &str, run: &Run) {
        let has_unknown_words = run.words.iter().any(|word| word.value.known().is_none());
        let is_opaque = run.nature == Nature::Unknown;
        if !is_opaque && !has_unknown_words && run.code.is_empty() {
            return;
        }
        // Quotes and backslashes inside a name don't change it.
        let unquoted = if is_opaque || has_unknown_words {
            line.replace("\\\n", "").replace(['\\', '\'', '"'], "")
        } else {
            String::new()
        };
        let in_line: Vec<&str> = tokens(&unquoted)
            .flat_map(|token| [token, token.trim_start_matches(['-', '+', '$'])])
            .collect();
        let in_code: Vec<&str> =
            run.code.iter().flat_map(|code| quoted_tokens(&code.text)).collect();
        let is_named = |pattern: &CommandPattern| {
            ((is_opaque || (has_unknown_words && pattern.may_be_completed(run)))
                && pattern.is_named_in(&in_line))
                || pattern.is_named_in(&in_code)
        };
        if let Some((_, rule, _)) =
            self.command_restrictions().find(|(pattern, ..)| is_named(pattern))
        {
            self.note(Weight::Asks, subject(run), Cause::Doubt, Some(rule));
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
