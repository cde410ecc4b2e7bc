//! Matches a rule and a command by what the program table makes of both.
//!
//! `rm -rf *` then covers `rm --force -r x`, and `git push --force *` covers `git -C . push origin -f`.

use pinfold_glob::matches_stars;
use pinfold_shell::table::{Role, Trait};
use pinfold_shell::{Arg, OptionUse, Reading, Run, normalise};

use crate::Places;
use crate::places::expand_home;

/// The command that rules are being matched against.
pub(crate) struct Context<'a> {
    pub runs: &'a [Run],
    pub places: &'a Places,
}

/// A rule's words, read as a command.
pub(crate) struct Meaning {
    words: Vec<Arg>,
    reading: Reading,
    /// It ends in a wildcard, so a command may have more options and operands.
    is_open: bool,
}

/// One of a command's operands.
#[derive(Clone, Copy)]
struct Given<'a> {
    text: &'a str,
    pattern: Option<&'a str>,
    position: usize,
    role: Role,
    /// It may be an option's value instead.
    is_optional: bool,
}

impl Meaning {
    pub fn of(texts: &[String]) -> Self {
        let mut words: Vec<Arg> = texts.iter().map(|text| Arg::literal(text)).collect();
        let stem = texts.last().and_then(|last| last.strip_suffix('*'));
        if let Some(stem) = stem {
            // The letter covers what may be glued to an option or a subcommand, so here they stand whole.
            words.pop();
            words.extend((!stem.is_empty()).then(|| Arg::literal(stem)));
            let is_operand = Reading::of(&words)
                .operands
                .last()
                .is_some_and(|last| last.position + 1 == words.len());
            if !stem.is_empty() && (is_operand || (stem.contains('=') && stem.starts_with('-'))) {
                words.pop();
                words.extend(texts.last().map(|last| Arg::literal(last)));
            }
        }
        Self { reading: Reading::of(&words), words, is_open: stem.is_some() }
    }

    pub fn into_subcommands(self) -> Vec<&'static str> {
        self.reading.subcommands
    }

    /// Whether the rule and the run name the same subcommands, as far as both go.
    pub fn shares_subcommands(&self, run: &Run) -> bool {
        self.reading
            .subcommands
            .iter()
            .zip(&run.reading.subcommands)
            .all(|(wanted, given)| wanted == given)
    }

    pub fn matches(&self, index: usize, context: &Context) -> bool {
        let Some(run) = context.runs.get(index) else { return false };
        let (rule, command) = (&self.reading, &run.reading);
        let Some(later_subcommands) = command.subcommands.strip_prefix(rule.subcommands.as_slice())
        else {
            return false;
        };
        if rule.program != command.program {
            return false;
        }
        let subcommands = later_subcommands.iter().map(|text| Given {
            text,
            pattern: None,
            position: 0,
            role: Role::Text,
            is_optional: false,
        });
        let mut given: Vec<Given> = subcommands.chain(operands(command, &run.words)).collect();
        let mut wanted: Vec<Given> = operands(rule, &self.words).collect();
        if !rule.options.iter().all(|option| has_option(option, run, &mut wanted, &mut given)) {
            return false;
        }
        if wanted.first().is_some_and(|first| first.role == Role::Command && first.text != "*") {
            return self.matches_inner(&wanted, index, context);
        }

        let is_same =
            |wanted: &Given, given: &Given| names_same(wanted.text, given, run, context.places);
        let is_file = |operand: &Given| {
            matches!(operand.role, Role::Read | Role::Remove | Role::Write | Role::List)
        };
        if !wanted.is_empty() && wanted.iter().chain(&given).all(is_file) {
            // Doing it to one more file, or with one more option, is still doing it.
            return wanted.iter().all(|wanted| given.iter().any(|given| is_same(wanted, given)));
        }
        let has_many_tasks = command.has(Trait::ManyTasks)
            || (command.has(Trait::RunsTasks) && command.subcommands.is_empty());
        if let [task] = wanted.as_slice()
            && has_many_tasks
        {
            // Gradle's `:lib:publish` is `publish` in one project.
            let in_project = |given: &Given| {
                given.text.strip_prefix(':').and_then(|path| path.rsplit(':').next())
                    == Some(task.text)
            };
            let is_later = |given: &Given| is_same(task, given) || in_project(given);
            if given.iter().skip(1).any(is_later) || given.iter().any(in_project) {
                return true;
            }
        }
        // In an unknown program, the options before the rule's first word are taken to be global ones.
        let first_word =
            wanted.first().and_then(|first| given.iter().find(|given| is_same(first, given)));
        let globals_end = first_word
            .filter(|_| command.subcommands.is_empty() && !command.is_file_command())
            .map_or(0, |word| word.position);
        let is_extra = |option: &OptionUse| {
            !option.is_global && option.position > globals_end && !rule.has_option(&option.name)
        };
        let has_wildcard = wanted.iter().any(|operand| operand.text == "*");
        (self.is_open
            || has_wildcard
            || (command.has(Trait::Refspecs) && !wanted.is_empty() && !command.has_option("-n"))
            || !command.options.iter().any(is_extra))
            && in_order(&wanted, &given, self.is_open, &is_same)
    }

    /// For `sudo rm -rf *`: whether the run starts a command that matches the rest.
    fn matches_inner(&self, rest: &[Given], index: usize, context: &Context) -> bool {
        let mut texts: Vec<String> = rest.iter().map(|operand| operand.text.to_owned()).collect();
        if self.is_open && texts.last().is_some_and(|last| !last.ends_with('*')) {
            texts.push("*".into());
        }
        let inner = Self::of(&texts);
        let later = context.runs.iter().enumerate().skip(index + 1);
        later
            .take_while(|(_, run)| run.parent.is_some_and(|parent| parent >= index))
            .any(|(at, _)| inner.matches(at, context))
    }
}

fn operands<'a>(reading: &'a Reading, words: &'a [Arg]) -> impl Iterator<Item = Given<'a>> {
    reading.operands.iter().filter_map(|operand| {
        let word = words.get(operand.position)?;
        let is_optional =
            operand.may_be_value || (word.text().starts_with('+') && operand.position == 1);
        Some(Given {
            text: word.text(),
            pattern: word.pattern.as_deref(),
            position: operand.position,
            role: operand.role,
            is_optional,
        })
    })
}

/// Whether the command has the rule's option. `--x=y` and `--x y` are the same even for an option that
/// the table doesn't list, and `y` is then taken out of the operands.
fn has_option(
    option: &OptionUse,
    run: &Run,
    wanted: &mut Vec<Given>,
    given: &mut Vec<Given>,
) -> bool {
    let following = |operands: &[Given], option: &OptionUse| {
        operands
            .iter()
            .position(|operand| operand.is_optional && operand.position == option.position + 1)
            .filter(|_| option.value.is_none())
    };
    let rule_follower = following(wanted, option);
    let rule_value =
        option.value.as_ref().map(Arg::text).or_else(|| Some(wanted.get(rule_follower?)?.text));
    let mut is_present = false;
    for candidate in
        run.reading.options.iter().filter(|candidate| matches_stars(&option.name, &candidate.name))
    {
        is_present = true;
        let follower = following(given, candidate);
        let value =
            candidate.value.as_ref().map(Arg::text).or_else(|| Some(given.get(follower?)?.text));
        if rule_value.zip(value).is_some_and(|(pattern, value)| matches_stars(pattern, value)) {
            rule_follower.map(|at| wanted.remove(at));
            follower.map(|at| given.remove(at));
            return true;
        }
    }
    is_present && option.value.is_none()
}

fn in_order(
    wanted: &[Given],
    given: &[Given],
    is_open: bool,
    is_same: &dyn Fn(&Given, &Given) -> bool,
) -> bool {
    // reached[n] says that the rule's operands so far can account for the command's first n.
    let skip = |reached: &mut Vec<bool>, skips_all: bool| {
        let mut carried = false;
        for (reached, operand) in reached.iter_mut().zip(given.iter().map(Some).chain([None])) {
            *reached |= carried;
            carried = *reached && (skips_all || operand.is_some_and(|operand| operand.is_optional));
        }
    };
    let mut reached = vec![false; given.len() + 1];
    reached.first_mut().into_iter().for_each(|start| *start = true);
    for operand in wanted {
        skip(&mut reached, operand.text == "*");
        if operand.text != "*" {
            let matched = reached
                .iter()
                .zip(given)
                .map(|(reached, given)| *reached && is_same(operand, given));
            reached = [false].into_iter().chain(matched).collect();
        }
    }
    skip(&mut reached, is_open);
    reached.last() == Some(&true)
}

fn names_same(wanted: &str, given: &Given, run: &Run, places: &Places) -> bool {
    if matches_stars(wanted, given.text) || given.pattern == Some(wanted) {
        return true;
    }
    let mut groups = run.reading.rows.iter().flat_map(|row| row.synonyms.split_whitespace());
    if let Some(group) = groups.find(|group| group.split('|').any(|name| name == wanted)) {
        // kubectl takes `pod/name` and `pods,services`.
        let mut kinds = given.text.split(',').filter_map(|item| item.split('/').next());
        return kinds.any(|kind| group.split('|').any(|name| name.eq_ignore_ascii_case(kind)));
    }
    if run.reading.has(Trait::Refspecs) && !given.text.contains('@') {
        let branch = given.text.rsplit([':', '+']).next().unwrap_or_default();
        return matches_stars(wanted, branch.trim_start_matches("refs/heads/"));
    }
    let is_path = matches!(
        given.role,
        Role::Read
            | Role::Remove
            | Role::Write
            | Role::List
            | Role::Move
            | Role::Destination
            | Role::ScriptFile
            | Role::CodeFile
    );
    let Some(directory) = run.directory.as_ref().filter(|_| is_path) else { return false };
    let wanted = wanted.replacen("$HOME", "~", 1);
    let absolute = normalise(&expand_home(&wanted, &places.home, &places.directory));
    // Made absolute, every path in the project would match `/*`, `~/*` or `./*`.
    let fixed = absolute.to_string_lossy().split_once('*').map(|(fixed, _)| fixed.to_owned());
    let is_too_wide =
        fixed.is_some_and(|fixed| format!("{}/", places.directory.display()).starts_with(&fixed));
    let given = if is_too_wide && !wanted.starts_with('~') {
        return false;
    } else if is_too_wide {
        given.text.into()
    } else {
        normalise(&directory.join(given.text))
    };
    matches_stars(&absolute.to_string_lossy(), &given.to_string_lossy())
}
