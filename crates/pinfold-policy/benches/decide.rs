//! How long a decision takes on a real disk, as the rules grow.
//!
//! The commands are those in the scenario files given as arguments, or else the recorded ones.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that can't run should stop"
)]

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinfold_policy::{Call, Confinement, Disk, Environment, Mode, Options, Policy};
use serde_json::{Value, json};

const ROUNDS: usize = 5;
const PROGRAMS: &str =
    "git npm cargo python3 make docker gh grep kubectl go pnpm curl rm find uv node sed aws cat ls";
const WORDS: &str =
    "status test build log push run diff install add list check get commit lint delete show";

fn main() {
    let home = tempfile::tempdir().unwrap();
    let project = home.path().join("project");
    for path in [
        ".git/HEAD",
        ".git/config",
        ".env",
        "README.md",
        "package.json",
        "src/main.js",
        "docs/guide.md",
    ] {
        std::fs::create_dir_all(project.join(path).parent().unwrap()).unwrap();
        std::fs::write(project.join(path), "").unwrap();
    }
    let calls = calls(home.path());
    println!("{} commands\n rules  mode       load      median   90%      99%", calls.len());
    for (rules, mode) in
        [(200, Mode::Default), (200, Mode::Auto), (1000, Mode::Default), (10_000, Mode::Default)]
    {
        let options = Options {
            mode: Some(mode),
            settings: Some(settings(rules).to_string()),
            ..Options::default()
        };
        let environment = Environment::new(&project, [("HOME", home.path().to_str().unwrap())]);
        let start = Instant::now();
        let policy = Policy::load(Arc::new(Disk), environment, &options).unwrap();
        let load = start.elapsed();
        assert!(policy.problems().is_empty());

        let mut samples: Vec<Duration> = Vec::new();
        for call in std::iter::repeat_n(&calls, ROUNDS).flatten() {
            let start = Instant::now();
            std::hint::black_box(policy.decide(call, Confinement::Unconfined));
            samples.push(start.elapsed());
        }
        samples.sort_unstable();
        let [median, most, nearly_all] =
            [50, 90, 99].map(|share| samples[samples.len() * share / 100]);
        println!(
            "{rules:>6}  {:<8} {load:>8.1?} {median:>8.1?} {most:>8.1?} {nearly_all:>8.1?}",
            mode.to_string()
        );
    }
}

/// Of ten rules, six allow a command, two deny one, one is on a path, and one asks or is on a host.
fn settings(count: usize) -> Value {
    let (programs, words): (Vec<_>, Vec<_>) =
        (PROGRAMS.split(' ').collect(), WORDS.split(' ').collect());
    let (mut allow, mut ask, mut deny) = (Vec::new(), Vec::new(), vec!["Read(.env)".to_owned()]);
    for number in 1..count {
        let program = programs[number * 7 / 10 % programs.len()];
        let word = words[number / 3 % words.len()];
        let command = if number < 200 {
            format!("Bash({program} {word} *)")
        } else {
            format!("Bash({program} {word}-{number} *)")
        };
        match number % 20 {
            6 | 7 | 16 | 17 => deny.push(command),
            8 => deny.push(format!("Read(**/*.key{number})")),
            18 => deny.push(format!("Edit(/generated{number}/**)")),
            9 => ask.push(command),
            19 => allow.push(format!("WebFetch(domain:host{number}.example.com)")),
            _ => allow.push(command),
        }
    }
    json!({"permissions": {"allow": allow, "ask": ask, "deny": deny}})
}

fn calls(home: &Path) -> Vec<Call> {
    let mut paths: Vec<PathBuf> =
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).map(Into::into).collect();
    if paths.is_empty() {
        let recorded = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance"));
        paths.extend(recorded.unwrap().map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.extension().is_some_and(|kind| kind == "jsonl"));
    }
    let text: String = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let text = text.replace("/home/dev", home.to_str().unwrap());
    let scenarios = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls = scenarios.flat_map(|scenario| {
        serde_json::from_value::<Vec<Call>>(scenario["calls"].clone()).unwrap()
    });
    calls.filter(|call| call.tool_name == "Bash").collect()
}
