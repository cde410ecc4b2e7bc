//! What is particular to PowerShell: its own rules, and what `Remove-Item` may never take.

use pinfold_shell::powershell::{Command, canonical};
use pinfold_shell::{ANY, Run};

use super::{Judge, Weight};
use crate::Cause;

impl Judge<'_> {
    pub(super) fn powershell(&mut self, line: &str) {
        let script = pinfold_shell::powershell::translate(line);
        self.is_routine &= !script.is_opaque && !script.has_unknown_cmdlet;
        self.restrict_powershell_line(line);
        self.cmdlets = script.commands;
        self.shell(&script.bash, |start| pinfold_shell::analyse_translated(&script.bash, start));
        // A person should see what was written, not its translation.
        for (_, part) in &mut self.findings {
            let is_its = |command: &&Command| command.bash.starts_with(&part.subject);
            if let Some(command) =
                self.cmdlets.iter().find(is_its).filter(|_| !part.subject.is_empty())
            {
                part.subject.clone_from(&command.written);
            } else if part.subject == script.bash.trim() {
                part.subject = line.trim().to_owned();
            }
            if let Cause::Unapproved { rule: Some(rule), .. } = &mut part.cause
                && rule.starts_with("Bash(")
            {
                *rule = format!("PowerShell({})", part.subject);
            }
        }
    }

    /// For each command that the run may be the translation of, the texts that a grant is matched against.
    pub(super) fn powershell_letters(&self, run: &Run) -> Vec<Vec<String>> {
        let written = run.written();
        let commands = self.cmdlets.iter().filter(|command| command.bash == written);
        let letters: Vec<_> = commands.map(letters).collect();
        if letters.is_empty() { vec![vec![canonical(&written)]] } else { letters }
    }

    fn restrict_powershell_line(&mut self, line: &str) {
        let text = canonical(line);
        let found =
            self.powershell_restrictions().find(|(pattern, ..)| pattern.restricts_line(&text));
        if let Some((_, rule, weight)) = found {
            self.note_rule(line.trim().to_owned(), rule, weight);
        }
    }

    /// Applies PowerShell restrictions to the commands in any shell call, since bash can start `pwsh`.
    pub(super) fn restrict_cmdlets(&mut self) {
        let commands = std::mem::take(&mut self.cmdlets);
        for command in commands.iter().filter(|command| !command.canonical.is_empty()) {
            let texts = letters(command);
            let found = self.powershell_restrictions().find(|(pattern, ..)| {
                texts.iter().any(|text| pattern.matches_text(text))
                    || has_switches(pattern.text(), &command.canonical)
            });
            if let Some((_, rule, weight)) = found {
                self.note_rule(command.written.clone(), rule, weight);
            }
            if command.removed.iter().any(|path| self.is_never_removed(path)) {
                self.note(Weight::Denied, &command.written, Cause::Critical, None);
            }
        }
        self.cmdlets = commands;
    }

    /// Whether it is all of a folder by a wildcard, a root, a top-level folder or the home folder.
    fn is_never_removed(&self, text: &str) -> bool {
        let places = &self.policy.places;
        let on_drive = text.split_once(':').filter(|(drive, _)| drive.len() == 1);
        let path =
            pinfold_shell::normalise(&places.absolute(on_drive.map_or(text, |(_, rest)| rest)));
        let is_system = path == places.home || path.components().count() <= 2;
        text == "*"
            || text.ends_with("/*")
            || (is_system && !text.contains(ANY) && text.starts_with(['/', '~'])
                || on_drive.is_some() && is_system)
    }
}

fn letters(command: &Command) -> Vec<String> {
    vec![command.canonical.clone(), canonical(&command.written)]
}

/// Whether a rule such as `Stop-Process -Force *` names the command and switches that it has, however shortened.
fn has_switches(rule: &str, command: &str) -> bool {
    let Some((name, switches)) = rule.strip_suffix(" *").and_then(|rule| rule.split_once(' '))
    else {
        return false;
    };
    let is_given = |switch: &str| {
        let mut given =
            command.split([' ', ':']).filter(|word| word.len() > 1 && word.starts_with('-'));
        given.any(|word| switch.starts_with(word))
    };
    name.contains('-')
        && command.split(' ').next() == Some(name)
        && switches.split(' ').all(is_given)
}
