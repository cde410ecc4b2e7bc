//! A command's words, sorted by the program table into subcommands, options and operands.

mod words;

use std::borrow::Cow;

use pinfold_glob::matches_stars;

use crate::Arg;
use crate::table::{self, Form, Nature, Prints, Role, Row, Trait};

/// What a command's words mean, however they are spelled and ordered.
#[derive(Debug, Default)]
pub struct Reading {
    /// The program's name, without its folder, and the same for all its aliases.
    pub program: Cow<'static, str>,
    /// The subcommands that the table knows, each by its main name.
    pub subcommands: Vec<&'static str>,
    /// The index of the word that is the first subcommand, or 0.
    pub first_subcommand: usize,
    /// The index of the word after the last subcommand.
    pub after_subcommands: usize,
    /// The options, in order.
    pub options: Vec<OptionUse>,
    /// The other words, in order.
    pub operands: Vec<Operand>,
    /// The rows of the program and of each subcommand. Empty for an unknown program.
    pub rows: Vec<&'static Row>,
    /// The last row's form, and those of its `when` that apply.
    forms: Vec<&'static Form>,
}

/// An option that a command is given.
#[derive(Debug)]
pub struct OptionUse {
    /// Its first spelling in the table, or as written if it isn't there.
    pub name: Cow<'static, str>,
    /// Its value, if it is known to have one.
    pub value: Option<Arg>,
    /// `None` if the table doesn't list it.
    pub role: Option<Role>,
    /// It stands before the last subcommand.
    pub is_global: bool,
    /// The index of the word that it is in.
    pub position: usize,
}

/// A word that is neither an option nor a known subcommand.
#[derive(Debug)]
pub struct Operand {
    /// The index of the word.
    pub position: usize,
    /// What it is to the program.
    pub role: Role,
    /// It follows an unlisted option, so it may be that option's value.
    pub may_be_value: bool,
    /// It follows `--`, or the program takes no more options.
    pub after_options: bool,
}

impl Reading {
    /// Reads a program and its arguments.
    pub fn of(words: &[Arg]) -> Self {
        let Some(program) = words.first() else { return Self::default() };
        let name = program.text().rsplit('/').next().unwrap_or_default();
        // Package runners take `name@version` and `name==version`.
        let name = name.split(['@', '=']).next().filter(|name| !name.is_empty()).unwrap_or(name);
        let known = table::program(name);
        let joined = known.is_none().then(|| table::joined_subcommand(name)).flatten();
        let mut reading = match known.or_else(|| table::program(joined?.0)) {
            Some((name, row)) => Self { program: name.into(), rows: vec![row], ..Self::default() },
            None => Self { program: name.to_owned().into(), ..Self::default() },
        };
        words::sort(&mut reading, words, joined.map(|(_, subcommand)| subcommand));
        reading.add_meanings(words);
        reading.forms = reading.applying_forms(true);
        reading.give_roles();
        reading
    }

    /// Whether the option with this first spelling is given.
    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.name == name)
    }

    /// Whether the command, with these options, has a trait.
    pub fn has(&self, wanted: Trait) -> bool {
        let says = |form: &&Form| {
            if form.without.contains(&wanted) {
                Some(false)
            } else {
                form.has(wanted).then_some(true)
            }
        };
        let is_inherited = matches!(wanted, Trait::Repository | Trait::Remote | Trait::Networked);
        let inherited = || is_inherited && self.rows.iter().any(|row| row.form.has(wanted));
        self.forms.iter().rev().find_map(says).unwrap_or_else(inherited)
    }

    /// Whether the program's usual job is to read or edit the files that it is given.
    pub fn is_file_command(&self) -> bool {
        self.rows
            .last()
            .is_some_and(|row| matches!(row.form.is, Some(Nature::ReadOnly | Nature::Edit)))
    }

    /// Every option value and operand, with its role.
    pub fn roles<'a>(&'a self, words: &'a [Arg]) -> impl Iterator<Item = (Role, &'a Arg)> {
        let unlisted = if self.is_file_command() { Role::Text } else { Role::Argument };
        let values = self.options.iter().filter_map(move |option| {
            Some((option.role.unwrap_or(unlisted), option.value.as_ref()?))
        });
        values.chain(
            self.operands
                .iter()
                .filter_map(|operand| Some((operand.role, words.get(operand.position)?))),
        )
    }

    /// Whether a word that isn't known yet could be an option that makes the program do more.
    pub fn may_hide_risky_option(&self, words: &[Arg]) -> bool {
        let options_end = self.operands.iter().find(|operand| operand.after_options);
        let is_free = |position: usize| options_end.is_none_or(|first| position < first.position);
        let is_data = |position: usize, arg: &Arg| {
            let is_value = |option: &OptionUse| {
                option.position + 1 == position
                    && option.value.as_ref().is_some_and(|value| value.value == arg.value)
            };
            !arg.splits && self.options.iter().any(is_value)
        };
        let hides = |(position, arg): (usize, &Arg)| {
            arg.may_hide_option() && is_free(position) && !is_data(position, arg)
        };
        words.iter().enumerate().any(hides)
            && self.rows.last().is_some_and(|row| row.has_risky_options())
    }

    /// How much the command can do, going by the table alone.
    pub(crate) fn nature(&self) -> Nature {
        let nature = self.latest(|form| form.is).unwrap_or_default();
        let is_closed = self.has(Trait::Closed) || nature == Nature::Wrapper;
        let raises = |role: Role| match role {
            Role::Switch
            | Role::Setting
            | Role::GitConfig
            | Role::Code
            | Role::Url
            | Role::ReadNames => true,
            Role::ScriptFile | Role::CodeFile => true,
            Role::Script | Role::Joined | Role::Command => nature != Nature::Wrapper,
            Role::Write | Role::Move | Role::Remove | Role::Destination => nature != Nature::Edit,
            _ => false,
        };
        let by_option =
            |option: &OptionUse| option.role.map_or(is_closed || option.is_global, raises);
        if self.options.iter().any(by_option)
            || self.operands.iter().any(|operand| raises(operand.role))
        {
            nature.max(Nature::Other)
        } else {
            nature
        }
    }

    pub(crate) fn prints(&self) -> Prints {
        self.latest(|form| form.prints).unwrap_or_default()
    }

    /// What the program does with standard input, if no word gives it something else to run.
    pub(crate) fn input_role(&self) -> Option<Role> {
        self.latest(|form| form.input).filter(|role| *role != Role::Text)
    }

    fn latest<T>(&self, field: impl Fn(&'static Form) -> Option<T>) -> Option<T> {
        self.forms.iter().rev().find_map(|form| field(form))
    }

    /// `counted` is false while the operands are still being read.
    fn applying_forms(&self, counted: bool) -> Vec<&'static Form> {
        let Some(row) = self.rows.last() else { return Vec::new() };
        let applies = |form: &&Form| {
            (form.any.is_empty() || form.any.split(' ').any(|name| self.has_option(name)))
                && form.count.is_none_or(|count| counted && count == self.operands.len())
        };
        [&row.form].into_iter().chain(row.when.iter().filter(applies)).collect()
    }

    pub(crate) fn role_of_rest(&self) -> Role {
        self.role_at(usize::MAX)
    }

    pub(crate) fn roles_of_operands(&self) -> impl Iterator<Item = Role> {
        self.operands.iter().map(|operand| operand.role)
    }

    fn role_at(&self, index: usize) -> Role {
        let leading = self.latest(|form| form.leading.as_ref()).and_then(|roles| roles.get(index));
        let inherited = || {
            self.rows
                .iter()
                .rev()
                .find_map(|row| row.form.operands)
                .filter(|role| *role == Role::Text)
        };
        leading
            .copied()
            .or_else(|| self.latest(|form| form.operands))
            .or_else(inherited)
            .unwrap_or_default()
    }

    fn give_roles(&mut self) {
        let mut roles: Vec<Role> = Vec::with_capacity(self.operands.len());
        let mut index = 0;
        for operand in &self.operands {
            let starts_command = |role: &Role| matches!(role, Role::Command | Role::Joined);
            roles.push(roles.last().copied().filter(starts_command).unwrap_or_else(|| {
                match operand.role {
                    Role::Argument => self.role_at(index),
                    settled => settled,
                }
            }));
            index += usize::from(operand.role == Role::Argument);
        }
        if let (Some(role), [_, .., last]) = (self.latest(|form| form.last), roles.as_mut_slice()) {
            *last = role;
        }
        for (operand, role) in self.operands.iter_mut().zip(roles) {
            operand.role = role;
        }
    }

    /// Replaces `-D` by `-d -f`, and adds `--force` for `+main`.
    fn add_meanings(&mut self, words: &[Arg]) {
        let Some(row) = self.rows.last().copied() else { return };
        for (short, meaning) in &row.means {
            let is_short = |option: &OptionUse| match short.split_once('=') {
                Some((name, value)) => {
                    option.name == name
                        && option.value.as_ref().is_some_and(|it| it.text() == value)
                }
                None => option.name == *short,
            };
            let option =
                self.options.iter().find(|option| is_short(option)).map(|option| option.position);
            let operand = self.operands.iter().map(|operand| operand.position).find(|position| {
                words.get(*position).is_some_and(|word| matches_stars(short, word.text()))
            });
            let Some(position) = option.or(operand) else { continue };
            self.options.retain(|option| !is_short(option));
            self.options.extend(meaning.split(' ').map(|name| OptionUse {
                name: name.into(),
                value: None,
                role: row.option(name).map(|(_, role)| role),
                is_global: false,
                position,
            }));
        }
    }
}
