//! A set's filter against the set's own matching.

use std::path::Path;

use pinfold_glob::{Case, Effect, PathPattern, PathSet, escape};

use super::reader::Form;
use super::{PROTECTED, set};
use crate::seatbelt::filter::Filter;
use crate::seatbelt::sets;

/// The same cases on every run.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn several(&mut self, choices: &[&str], most: usize, between: &str) -> String {
        let picks = (0..=self.below(most)).map(|_| choices[self.below(choices.len())]);
        picks.collect::<Vec<_>>().join(between)
    }

    fn case(&mut self) -> Case {
        [Case::Exact, Case::Ignore][self.below(2)]
    }
}

/// Fails if the filter misses a covered path. Returns the paths that it takes needlessly.
#[track_caller]
fn excess(set: &PathSet, paths: &[String]) -> Vec<String> {
    let mut text = String::new();
    let filter = sets::covered(set);
    if filter != Filter::NEVER {
        filter.write(&mut text, 0).unwrap();
    }
    let form = Form::read(&text);
    let mut excess = Vec::new();
    for path in paths {
        for (is_folder, as_bytes) in [(false, true), (true, true), (false, false)] {
            let is_covered = set.covering(Path::new(path), is_folder).is_some();
            let is_taken = form.takes(path, is_folder, as_bytes);
            assert!(is_taken || !is_covered, "{path:?} (folder: {is_folder})\n{set:?}\n{text}");
            excess.extend((is_taken != is_covered).then(|| path.clone()));
        }
    }
    excess.dedup();
    excess
}

fn all_paths(names: &[&str], depth: usize) -> Vec<String> {
    let mut level = vec!["/p".to_owned()];
    let mut all = vec!["/".to_owned(), "/p".to_owned(), "/pa".to_owned()];
    for _ in 0..depth {
        let below = |path| names.iter().map(move |name| format!("{path}/{name}"));
        level = level.into_iter().flat_map(|path| below(path).collect::<Vec<_>>()).collect();
        all.extend_from_slice(&level);
    }
    all
}

#[test]
fn no_order_of_entries_lets_a_covered_path_through() {
    let paths = all_paths(&["a", "b", "A", "ab"], 4);
    let mut dice = Dice(1);
    let (rounds, mut needless) = (300, 0);
    for _ in 0..rounds {
        let entries = (0..=dice.below(5)).map(|_| {
            let steps = dice.several(&["a", "a", "b", "A", "a*", "*b", "*", "**", "**"], 3, "/");
            let text = steps + ["", "", "/"][dice.below(3)];
            let effect = [Effect::Cover, Effect::Cover, Effect::Except, Effect::Reopen];
            (PathPattern::under(Path::new("/p"), &text, dice.case()), effect[dice.below(4)])
        });
        let set: PathSet = entries.collect();
        let excess = excess(&set, &paths);
        let only_covers = set.entries().iter().all(|(_, effect)| *effect == Effect::Cover);
        assert!(excess.is_empty() || !only_covers, "{excess:?}\n{set:?}");
        needless += excess.len();
    }
    assert!(needless * 20 < rounds * paths.len(), "{needless} paths were taken needlessly");
}

#[test]
fn wildcards_are_exact_for_ascii_and_err_towards_guarding_otherwise() {
    let letters = ["a", "B", "z", "-", "]", "^", "\\", "\"", " ", "$", "é", "É", "語", "\n"];
    let pieces = [
        "a",
        "b",
        "é",
        "語",
        "*",
        "?",
        "[a-c]",
        "[!a]",
        "[]^-]",
        "[\\\\\"]",
        "[é]",
        "[[:punct:]]",
        "[z-a]",
        "$",
        "\"",
        "\\\\",
        "[",
        "\n",
    ];
    let paths = letters.iter().flat_map(|a| letters.map(|b| format!("/p/{a}{b}")));
    let paths: Vec<_> = paths.chain(all_paths(&letters, 1)).collect();
    let mut dice = Dice(2);
    for _ in 0..200 {
        let text = dice.several(&pieces, 2, "");
        let pattern = PathPattern::under(Path::new("/p"), &text, dice.case());
        let everything = (PathPattern::under(Path::new("/p"), "*", Case::Exact), Effect::Cover);
        for entries in [
            vec![(pattern.clone(), Effect::Cover)],
            vec![everything.clone(), (pattern.clone(), Effect::Except)],
            vec![everything, (pattern, Effect::Reopen)],
        ] {
            let mut excess = excess(&entries.into_iter().collect(), &paths);
            excess.retain(|path| path.chars().all(|char| (' '..='~').contains(&char)));
            assert!(excess.is_empty(), "{text:?} {excess:?}");
        }
    }
}

#[test]
fn every_character_in_a_name_stands_for_itself() {
    let chars = ('\u{1}'..='\u{7f}').chain(['é', '語', '🦀']).filter(|char| *char != '/');
    let names: Vec<_> = chars.map(|char| format!("x{char}")).collect();
    for name in &names {
        let base = format!("/{name}");
        let paths = names.iter().flat_map(|it| [format!("/{it}/a"), format!("{base}/d/{it}")]);
        let paths: Vec<_> = paths.collect();
        for pattern in ["a".to_owned(), format!("**/{}", escape(name))] {
            let pattern = PathPattern::under(Path::new(&base), &pattern, Case::Exact);
            assert_eq!(excess(&[(pattern, Effect::Cover)].into_iter().collect(), &paths), [""; 0]);
        }
    }
}

#[test]
fn ordinary_rules_are_exact() {
    for (patterns, names) in [
        ("**/.env **/.env.* !**/.env.example **/secrets/", ".ENV .env.a .env.example secrets a"),
        (". +work +.cache/* work/**/key", "work .cache key a"),
        (".env.* !.env.example keys !keys/a", ".env.example .env.a keys a"),
        (PROTECTED, ".git config modules node_modules .vscode a"),
        (PROTECTED, ".claude worktrees .MCP.json a"),
    ] {
        let paths = all_paths(&names.split(' ').collect::<Vec<_>>(), 3);
        let mut excess = excess(&set("/p", patterns, Case::Ignore), &paths);
        // A guarded name inside another of its kind is the known inexact case.
        excess.retain(|path| {
            [".env.example", ".vscode"].iter().all(|name| path.matches(name).count() < 2)
                && !path.ends_with("/key")
        });
        assert_eq!(excess, [""; 0], "{patterns}");
    }
    let in_worktree =
        ["src/a", "node_modules/d/.vscode/a", "node_modules/d/a", ".claude/a", ".git"];
    let paths = in_worktree.map(|path| format!("/p/.claude/worktrees/w/{path}"));
    assert_eq!(excess(&set("/p", PROTECTED, Case::Ignore), &paths), [""; 0]);
}
