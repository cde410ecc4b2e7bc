//! Tests a run against the stops of its rows in the program table.

use std::cell::LazyCell;

use pinfold_glob::matches_stars;

use crate::table::{self, Nature, Role, Stop, Trait};
use crate::{Arg, Run};

const PRODUCTION: &[&str] = &["live", "prd", "prod", "production"];
const DEVELOPMENT: &[&str] =
    &["development", "dev", "local", "sandbox", "staging", "test", "tflocal"];
const NOT_PRODUCTION: &[&str] = &["non", "pre"];
/// With one of these, any program only says what it would do.
const REHEARSING: &str = "--dry-run --dryrun -dry-run --help -help --noop --what-if";
const NOT_REHEARSING: &str = "--dry-run=none --dry-run=false -dry-run=false --dry-run=0";

/// The first of the table's stops that the run at `index` meets.
pub fn stop_for(runs: &[Run], index: usize) -> Option<&'static Stop> {
    stop_among(runs, index, |_| true)
}

/// As `stop_for`, among the stops that `counts`.
pub fn stop_among(
    runs: &[Run],
    index: usize,
    counts: impl Fn(&Stop) -> bool,
) -> Option<&'static Stop> {
    let run = runs.get(index)?;
    if is_rehearsal(run) {
        return None;
    }
    let words = LazyCell::new(|| positional_words(run));
    let fold = |value: &crate::Value| {
        value.text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
    };
    let texts = LazyCell::new(|| run.values().chain(&run.code).map(fold).collect::<Vec<_>>());
    let rows = run.reading.rows.iter().copied().enumerate().rev();
    let shared =
        run.reading.rows.iter().flat_map(|row| &row.shares).filter_map(|name| table::shared(name));
    let general =
        table::shared("any").filter(|_| run.nature != Nature::ReadOnly || run.words.is_empty());
    rows.chain(shared.chain(general).map(|row| (0, row))).find_map(|(depth, row)| {
        row.stops.iter().find(|stop| {
            holds(stop, run, || words.get(depth..).unwrap_or_default(), || texts.as_slice())
                && (!stop.production || names_production(runs, index))
                && !(stop.unless_development && names(runs, index, DEVELOPMENT))
                && counts(stop)
        })
    })
}

/// Whether the run only says what it would do.
pub fn is_rehearsal(run: &Run) -> bool {
    has_any(run, REHEARSING) && !has_any(run, NOT_REHEARSING)
}

/// The subcommands and operands, in lower case, each with whether it may be an option's value instead.
fn positional_words(run: &Run) -> Vec<(String, bool)> {
    let subcommands = run.reading.subcommands.iter().map(|name| ((*name).to_owned(), false));
    let operands = run
        .reading
        .operands
        .iter()
        .filter(|operand| operand.position >= run.reading.after_subcommands);
    let operands = operands.filter_map(|operand| {
        Some((run.words.get(operand.position)?.text().to_lowercase(), operand.may_be_value))
    });
    subcommands.chain(operands).collect()
}

/// The words and the folded texts are made only if a stop gets as far as needing them.
fn holds<'a>(
    stop: &Stop,
    run: &Run,
    words: impl Fn() -> &'a [(String, bool)],
    texts: impl Fn() -> &'a [String],
) -> bool {
    let has_words = |phrases: &[String]| phrases.iter().any(|phrase| has_phrase(phrase, words()));
    let has_text = |patterns: &[String]| {
        patterns.iter().any(|pattern| texts().iter().any(|text| matches_stars(pattern, text)))
    };
    (stop.words.is_empty() || has_words(&stop.words))
        && (stop.any.is_empty() || has_any(run, &stop.any))
        && stop.all.split_whitespace().all(|option| has_any(run, option))
        && !has_any(run, &stop.unless)
        && !has_words(&stop.unless_words)
        && (stop.text.is_empty() || has_text(&stop.text))
        && !has_text(&stop.unless_text)
}

fn has_phrase(phrase: &str, words: &[(String, bool)]) -> bool {
    let (phrase, starts) = match phrase.strip_prefix('^') {
        Some(phrase) => {
            (phrase, words.iter().take_while(|(_, may_be_value)| *may_be_value).count() + 1)
        }
        None => (phrase, words.len()),
    };
    (0..starts).any(|start| {
        let mut rest = words.iter().skip(start);
        phrase.split(' ').all(|choices| {
            let matches =
                |word: &str| choices.split('|').any(|pattern| matches_stars(pattern, word));
            rest.find(|(word, may_be_value)| matches(word) || !may_be_value)
                .is_some_and(|(word, _)| matches(word))
        })
    })
}

fn has_any(run: &Run, options: &str) -> bool {
    !run.reading.options.is_empty()
        && options.split_ascii_whitespace().any(|wanted| {
            let (name, pattern) = wanted
                .split_once('=')
                .map_or((wanted, None), |(name, pattern)| (name, Some(pattern)));
            run.reading.options.iter().filter(|option| matches_stars(name, &option.name)).any(
                |option| {
                    let following =
                        || run.words.get(option.position + 1).filter(|_| option.role.is_none());
                    let value = option
                        .value
                        .as_ref()
                        .or_else(following)
                        .map(|value| value.text().to_lowercase());
                    pattern.is_none_or(|choices| {
                        value.is_some_and(|value| {
                            choices.split('|').any(|pattern| matches_stars(pattern, &value))
                        })
                    })
                },
            )
        })
}

/// Whether the run, what starts it, or an earlier choice of target or folder names production.
pub fn names_production(runs: &[Run], index: usize) -> bool {
    names(runs, index, PRODUCTION)
}

fn names(runs: &[Run], index: usize, places: &[&str]) -> bool {
    let ancestors: Vec<usize> =
        std::iter::successors(Some(index), |index| runs.get(*index)?.parent).collect();
    runs.iter().enumerate().take(index + 1).any(|(at, run)| {
        let is_setting = run.words.is_empty() || run.reading.has(Trait::SelectsTarget);
        let is_prose =
            |arg: &Arg| arg.text().split_once(' ').is_some_and(|(first, _)| !first.contains('='));
        let starts_script = |arg: &Arg| {
            at != index
                && run
                    .reading
                    .roles(&run.words)
                    .any(|(role, own)| role == Role::Script && own.text() == arg.text())
        };
        // `/home/dev` and `/usr/local` are folders, not targets.
        let is_folder = |arg: &Arg| {
            places == DEVELOPMENT && (arg.text().starts_with('/') || arg.text().contains("=/"))
        };
        let args = run
            .assignments
            .iter()
            .chain(&run.words)
            .filter(|arg| !is_prose(arg) && !starts_script(arg) && !is_folder(arg));
        let mut texts = args.flat_map(|arg| {
            [arg.text()].into_iter().chain(arg.value.variables.iter().map(String::as_str))
        });
        (is_setting || ancestors.contains(&at)) && texts.any(|text| is_named(text, places))
    })
}

fn is_named(text: &str, places: &[&str]) -> bool {
    let tokens: Vec<String> = crate::name_parts(text).collect();
    let before = [""].into_iter().chain(tokens.iter().map(String::as_str));
    tokens.iter().zip(before).any(|(token, before)| {
        places.contains(&token.as_str()) && !NOT_PRODUCTION.contains(&before)
    })
}

/// The words in a name, in lower case: `deploy` and `prod` in `deployProd2` or `deploy-prod.sh`.
pub fn name_parts(name: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::with_capacity(name.len());
    let mut previous = ' ';
    for char in name.chars() {
        if previous.is_lowercase() && char.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if char.is_ascii_alphabetic() { char.to_ascii_lowercase() } else { ' ' });
        previous = char;
    }
    spaced.split_whitespace().map(str::to_owned).collect::<Vec<_>>().into_iter()
}
