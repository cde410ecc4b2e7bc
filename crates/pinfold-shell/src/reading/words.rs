//! Tells options from operands, as the program's own argument parser would.

use std::borrow::Cow;

use super::{Operand, OptionUse, Reading};
use crate::Arg;
use crate::table::{self, Role, Style, Trait};

/// In an unknown program, a longer cluster is more likely one option, as in `-config`.
const LONGEST_GUESSED_CLUSTER: usize = 3;

struct Sorter<'a> {
    reading: &'a mut Reading,
    words: &'a [Arg],
    style: Style,
    /// The index of the next word.
    next: usize,
    /// The index of the word being read.
    position: usize,
    options_ended: bool,
    seeks_subcommand: bool,
    /// The role of every operand from here on, once that is settled.
    rest: Option<Role>,
    /// The word before was an unlisted option with no value of its own.
    after_unlisted: bool,
}

/// `joined` is the subcommand in the program's own name, if there is one.
pub(super) fn sort(reading: &mut Reading, words: &[Arg], joined: Option<&str>) {
    let style = reading.rows.first().map_or(Style::Getopt, |row| row.style);
    let mut sorter = Sorter {
        seeks_subcommand: reading.rows.first().is_some_and(|row| row.has_subcommands),
        options_ended: matches!(style, Style::Plain | Style::Find),
        reading,
        words,
        style,
        rest: None,
        next: 1,
        position: 0,
        after_unlisted: false,
    };
    joined.into_iter().for_each(|name| _ = sorter.subcommand(name));
    while let Some(word) = sorter.take() {
        sorter.position = sorter.next - 1;
        sorter.read(word);
    }
}

impl<'a> Sorter<'a> {
    fn take(&mut self) -> Option<&'a Arg> {
        let word = self.words.get(self.next)?;
        self.next += 1;
        Some(word)
    }

    fn read(&mut self, word: &'a Arg) {
        let text = word.text();
        let may_be_value = std::mem::take(&mut self.after_unlisted);
        if self.options_ended {
            self.operand(word, may_be_value);
        } else if text == "--" {
            self.options_ended = true;
            self.reading.forms = self.reading.applying_forms(false);
            self.rest = self.reading.latest(|form| form.after_dashes);
        } else if self.style == Style::Keyed && text.contains('=') {
            self.long_option(word);
        } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            let is_guess = self.reading.rows.is_empty() && letters.len() > LONGEST_GUESSED_CLUSTER;
            let name = text.split('=').next().unwrap_or(text);
            let is_listed_whole = name.len() > 2 && self.find(name).is_some();
            if letters.starts_with('-') || self.style == Style::Words || is_guess || is_listed_whole
            {
                self.long_option(word);
            } else {
                self.cluster(word, letters, true);
            }
        } else if self.style == Style::Bundled && self.position == 1 {
            self.cluster(word, text, false);
        } else if (text.starts_with('+')
            || (self.reading.operands.is_empty() && self.reading.rows.len() == 1))
            && self.find(text).is_some()
        {
            self.long_option(word);
        } else {
            self.operand(word, may_be_value);
        }
    }

    /// Goes down to the subcommand with this name, if there is one.
    fn subcommand(&mut self, written: &str) -> bool {
        let found = self.reading.rows.last().and_then(|row| table::subcommand(row, written));
        let Some((name, row)) = found else { return false };
        if self.reading.first_subcommand == 0 {
            self.reading.first_subcommand = self.position;
        }
        if let Some(other) = &row.same_as {
            self.reading.rows.truncate(1);
            self.reading.subcommands.clear();
            return self.subcommand(if other == "*" { name } else { other });
        }
        self.reading.options.iter_mut().for_each(|option| option.is_global = true);
        self.reading.operands.iter_mut().for_each(|operand| operand.role = Role::Setting);
        self.reading.subcommands.push(name);
        self.reading.after_subcommands = self.next;
        self.reading.rows.push(row);
        self.seeks_subcommand = row.has_subcommands;
        self.options_ended |= row.style == Style::Plain;
        true
    }

    fn operand(&mut self, word: &Arg, may_be_value: bool) {
        let mut role = self.rest.unwrap_or_default();
        if self.seeks_subcommand {
            if self.subcommand(word.text()) {
                return;
            }
            // `+nightly` stands before cargo's subcommand.
            self.seeks_subcommand = may_be_value || word.text().starts_with('+');
        }
        let after_options = self.options_ended && self.style != Style::Find;
        if !self.options_ended && !self.seeks_subcommand {
            self.reading.forms = self.reading.applying_forms(false);
            let is_counted = |operand: &&Operand| operand.role == Role::Argument;
            let index = self.reading.operands.iter().take(8).filter(is_counted).count();
            let starts_command =
                matches!(self.reading.role_at(index), Role::Command | Role::Joined);
            self.options_ended = starts_command || self.reading.has(Trait::InOrder);
            // The value of an unlisted option mustn't push `docker run`'s image into the command.
            if may_be_value && !starts_command && self.reading.has(Trait::Remote) {
                role = Role::Setting;
            }
        }
        self.reading.operands.push(Operand {
            position: self.position,
            role,
            may_be_value,
            after_options,
        });
    }

    fn find(&self, name: &str) -> Option<(&'static str, Role)> {
        let (last, parents) = self.reading.rows.split_last()?;
        let inherited = parents.iter().rev().filter(|row| !row.form.has(Trait::OwnOptions));
        [last].into_iter().chain(inherited).find_map(|row| row.option(name))
    }

    fn long_option(&mut self, word: &Arg) {
        let text = word.text();
        let (name, value) =
            text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let name = match name.strip_prefix('-') {
            Some(shorter) if self.style == Style::Words && shorter.starts_with('-') => shorter,
            _ => name,
        };
        let may_abbreviate = name.len() > 2 && name.starts_with("--");
        let abbreviated = || self.reading.rows.last().filter(|_| may_abbreviate)?.abbreviated(name);
        let found = self.find(name).or_else(abbreviated);
        self.after_unlisted = found.is_none() && value.is_none();
        self.option(name, found, value.map(|value| word.piece(value)));
    }

    /// Reads `-abc`. Without its dash, as in `tar cf x`, a value never shares the word.
    fn cluster(&mut self, word: &Arg, letters: &str, values_attach: bool) {
        if letters.bytes().all(|byte| byte.is_ascii_digit()) && self.find(word.text()).is_none() {
            let role = self.reading.is_file_command().then_some(Role::Flag);
            return self.push(word.text().to_owned().into(), role, None);
        }
        let mut rest = letters.chars();
        while let Some(letter) = rest.next() {
            let name = String::from_iter(['-', letter]);
            let found = self.find(&name);
            let attached = rest.as_str();
            let ends_cluster = match found {
                Some((_, role)) => {
                    role.takes_value() || matches!(role, Role::Optional | Role::Suffix)
                }
                None => attached.starts_with('='),
            };
            self.after_unlisted = found.is_none() && attached.is_empty();
            if ends_cluster && values_attach && !attached.is_empty() {
                return self.option(
                    &name,
                    found,
                    Some(word.piece(attached.strip_prefix('=').unwrap_or(attached))),
                );
            }
            self.option(&name, found, None);
        }
    }

    fn option(
        &mut self,
        written: &str,
        found: Option<(&'static str, Role)>,
        mut value: Option<Arg>,
    ) {
        let Some((name, role)) = found else {
            return self.push(written.to_owned().into(), None, value);
        };
        if role.takes_value() && value.is_none() {
            value = self.take().cloned();
        }
        if role == Role::Suffix && value.is_none() && self.has_empty_suffix() {
            self.take();
        }
        if matches!(role, Role::Pair | Role::PairRead) {
            value = self.take().cloned();
        }
        // After `python -m name`, the options are that module's.
        if role == Role::Command {
            (self.options_ended, self.seeks_subcommand, self.rest) = (true, false, Some(role));
        }
        self.push(name.into(), Some(role), value);
    }

    /// Whether `'' s/a/b/` follows, as it does `-i` for BSD's sed. GNU's would look for a file of that name.
    fn has_empty_suffix(&self) -> bool {
        let Some([empty, script, ..]) = self.words.get(self.next..) else { return false };
        let script = script.text();
        let delimiter = script.strip_prefix('s').and_then(|rest| rest.chars().next());
        let is_substitution = |delimiter: char| {
            delimiter.is_ascii_punctuation() && script.matches(delimiter).count() >= 3
        };
        empty.text().is_empty()
            && delimiter.is_some_and(is_substitution)
            && !script.contains("/../")
    }

    fn push(&mut self, name: Cow<'static, str>, role: Option<Role>, value: Option<Arg>) {
        self.reading.options.push(OptionUse {
            name,
            value,
            role,
            is_global: false,
            position: self.position,
        });
    }
}
