//! A path set as one filter.
//!
//! A set decides name by name, and Seatbelt sees only the whole path. Its filters can't say that two
//! patterns matched the same folder, so a guard is lifted only where that follows from their shapes.
//! The filter therefore takes all that the set covers, and in rare nestings a little more.

use pinfold_glob::{Effect, PathSet};

use super::filter::Filter;
use super::pattern::{Pattern, Reach};
use super::regex::Fit::{Narrow, Wide};

type Entry = (Pattern, Effect);

/// The paths in `set`.
pub fn covered(set: &PathSet) -> Filter {
    let entries = merged(set);
    Filter::any(each(&entries, Effect::Cover).map(|(place, cover, later)| {
        let reopened = each(&entries, Effect::Reopen)
            .filter(|(_, reopen, _)| reopen.may_share_a_branch(cover))
            .map(|(at, reopen, later)| reopening(cover, reopen, at > place, later));
        without_exceptions(cover, later).unless(Filter::any(reopened))
    }))
}

/// The names that lead to a match, but for the fixed paths that a survey pins. Whoever could make or
/// move one could put a prepared folder in its place.
pub fn waypoints(set: &PathSet) -> Filter {
    let entries = merged(set);
    let mut filters = Vec::new();
    for (_, cover, later) in each(&entries, Effect::Cover) {
        let exempt = each(later, Effect::Except).filter(|(_, except, _)| except.is_open_ended());
        let exempt = Filter::any(exempt.map(|(_, except, _)| except.filter(Reach::Itself, Narrow)));
        for waypoint in cover.waypoints().filter(|waypoint| !waypoint.is_one_path()) {
            let filter = waypoint.filter(Reach::Itself, Wide).unless(exempt.clone());
            if !filters.contains(&filter) {
                filters.push(filter);
            }
        }
    }
    Filter::any(filters)
}

/// Joins neighbours that have one effect, to keep the profile small. A cover that a reopening names
/// stays alone, or its neighbours' names would keep the reopening from counting.
fn merged(set: &PathSet) -> Vec<Entry> {
    let all: Vec<Entry> = set.entries().iter().map(|(it, effect)| (it.into(), *effect)).collect();
    let is_alone = |pattern: &Pattern| {
        each(&all, Effect::Reopen).any(|(_, reopen, _)| pattern.ends_within(reopen))
    };
    let mut merged: Vec<Entry> = Vec::new();
    for (pattern, effect) in &all {
        let is_absorbed = merged.last_mut().is_some_and(|(last, last_effect)| {
            last_effect == effect
                && (*effect == Effect::Except || !(is_alone(last) || is_alone(pattern)))
                && last.absorb(pattern)
        });
        if !is_absorbed {
            merged.push((pattern.clone(), *effect));
        }
    }
    merged
}

/// The patterns with one effect, each with its index and the entries after it.
fn each(entries: &[Entry], wanted: Effect) -> impl Iterator<Item = (usize, &Pattern, &[Entry])> {
    let chosen = entries.iter().enumerate().filter(move |(_, (_, effect))| *effect == wanted);
    chosen.map(|(at, (pattern, _))| (at, pattern, entries.get(at + 1..).unwrap_or_default()))
}

/// The exceptions among `later` that may undo a match of `pattern`.
fn exceptions<'a>(pattern: &Pattern, later: &'a [Entry]) -> Vec<&'a Pattern> {
    let all = each(later, Effect::Except).map(|(_, except, _)| except);
    all.filter(|except| except.may_coincide(pattern)).collect()
}

fn without_exceptions(cover: &Pattern, later: &[Entry]) -> Filter {
    let exceptions = exceptions(cover, later);
    if exceptions.is_empty() {
        return cover.filter(Reach::Both, Wide);
    }
    let excepted = exceptions.iter().map(|except| except.filter(Reach::Itself, Narrow));
    let itself = cover.filter(Reach::Itself, Wide).unless(Filter::any(excepted));
    let excepted_above = exceptions.iter().map(|except| excepting_above(cover, except));
    Filter::any([itself, cover.filter(Reach::Below, Wide).unless(Filter::any(excepted_above))])
}

/// Of the paths below a match of `cover`, those where `except` matches each such folder too.
fn excepting_above(cover: &Pattern, except: &Pattern) -> Filter {
    if except.has_steps_of(cover) {
        return Filter::ALWAYS;
    }
    if cover.least_depth() == except.most_depth() && cover.most_depth() == except.least_depth() {
        return except.filter(Reach::Below, Narrow);
    }
    let under_the_same_name = if except.end_includes(cover) {
        except.with_end_of(cover)
    } else if cover.end_includes(except) {
        except.clone()
    } else {
        return Filter::NEVER;
    };
    // If that name occurs just once, both matched the same folder.
    let twice = [cover.then_end_of(cover), under_the_same_name.then_end_of(cover)];
    let twice = Filter::any(twice.map(|pattern| pattern.filter(Reach::Below, Wide)));
    under_the_same_name.filter(Reach::Below, Narrow).unless(twice)
}

/// The paths where a match of `reopen` counts, and no match of `cover` comes after it.
fn reopening(cover: &Pattern, reopen: &Pattern, wins_ties: bool, later: &[Entry]) -> Filter {
    if reopen.most_depth() < cover.least_depth() {
        return Filter::NEVER;
    }
    let both_match = |other: &Pattern| {
        let ends = [reopen.with_end_of(other), other.with_end_of(reopen)];
        Filter::all(ends.map(|pattern| pattern.filter(Reach::Both, Wide)))
    };
    let undone = exceptions(reopen, later).into_iter().map(both_match);
    let tied = (!wins_ties && cover.may_coincide(reopen)).then(|| both_match(cover));
    let deeper = (cover.most_depth() > reopen.least_depth())
        .then(|| reopen.then_end_of(cover).filter(Reach::Both, Wide));
    reopen.filter(Reach::Both, Narrow).unless(Filter::any(undone.chain(tied).chain(deeper)))
}
