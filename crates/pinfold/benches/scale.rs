//! How `pinfold run` scales: its start on large trees, and commands that make many files.
//!
//! Needs `rg`, `git` and `tar`. The peers are timed too if `CODEX` and `SRT` name their programs,
//! or `codex` and `srt` are on `PATH`. Arguments replace the trees' sizes, in files.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that can't run should stop"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use support::World;

const SIZES: [usize; 2] = [50_000, 500_000];
const FILES_PER_FOLDER: usize = 10;
const ROUNDS: usize = 21;
const SETTINGS: &str = r#"{"permissions": {"blockWritesOutsideWorkingDirectories": true,
  "denyInsteadOfPrompting": true, "deny": ["Read(./.env)"]}}"#;
const CODEX_SETTINGS: &str = r#"check_for_update_on_startup = false
default_permissions = "glob"
analytics.enabled = false
features.network_proxy = true

[permissions.glob]
extends = ":workspace"
network = { enabled = true, domains = { "127.0.0.1" = "allow" } }
filesystem.":workspace_roots" = { "**/.env" = "deny" }
"#;
const SRT_SETTINGS: &str = r#"{"network": {"allowedDomains": ["127.0.0.1"], "deniedDomains": []},
  "filesystem": {"denyRead": ["**/.env"], "allowWrite": ["."], "denyWrite": []}}"#;

fn main() {
    let sizes: Vec<_> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    for files in if sizes.is_empty() { SIZES.into() } else { sizes } {
        start(files);
    }
    many_files();
}

fn start(files: usize) {
    let world = World::with(SETTINGS);
    fill(&world.project.join("tree"), files);
    for secret in [".env", "tree/1/.env", "tree/2/3/.env"] {
        world.write(secret, "fake\n");
    }
    world.write("../.codex/config.toml", CODEX_SETTINGS);
    world.write("../.srt-settings.json", SRT_SETTINGS);
    run(&mut world.program("git", &["init", "-q"]));
    run(&mut world.program("sync", &["-f", "."]));
    run(&mut world.command(&["run", "-c", "test ! -r tree/2/3/.env"]));

    let pinfold = || world.command(&["run", "--", "true"]);
    let mut first = pinfold();
    let fresh_state = world.home.join("fresh-state");
    first.env("XDG_STATE_HOME", &fresh_state);
    let mut commands = vec![
        ("rg --files -uu", world.program("rg", &["--files", "-uu"])),
        ("pinfold, first start", first),
        ("pinfold, repeat start", pinfold()),
    ];
    for (name, variable, arguments) in [
        ("codex", "CODEX", &["sandbox", "-P", "glob", "--", "true"][..]),
        ("srt", "SRT", &["true"]),
    ] {
        let Some(program) = find(name, variable) else { continue };
        let mut peer = world.program(program, arguments);
        peer.env("PATH", env::var_os("PATH").unwrap_or_default());
        match peer.output() {
            Ok(output) if output.status.success() => commands.push((name, peer)),
            failure => println!("{name} doesn't run here: {failure:?}"),
        }
    }

    // The commands take turns, so that a busy moment slows them all alike.
    let mut samples = vec![Vec::new(); commands.len()];
    for _ in 0..ROUNDS {
        let _ = fs::remove_dir_all(&fresh_state);
        for ((_, command), samples) in commands.iter_mut().zip(&mut samples) {
            samples.push(run(command));
        }
    }
    println!("{files} files in {} folders", files / FILES_PER_FOLDER);
    let times: Vec<_> = samples.into_iter().map(median).collect();
    for ((name, _), time) in commands.iter().zip(&times) {
        println!("  {name:<24} {time:>8.1} ms  {:>5.2} x rg", time / times[0]);
    }
}

/// Each step is a run of its own, so the confined times include a start.
fn many_files() {
    let world = World::with(SETTINGS);
    fill(&world.home.join("source/tree"), 3000);
    run(&mut world.program("tar", &["-cf", "tree.tar", "-C", "../source", "tree"]));
    let steps: [(&str, &[&str]); 3] = [
        ("unpack", &["tar", "-xf", "tree.tar"]),
        ("git add", &["git", "add", "tree"]),
        ("remove", &["rm", "-r", "tree"]),
    ];
    let mut samples = steps.map(|_| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for is_confined in [false, true] {
            run(&mut world.program("sh", &["-c", "rm -rf .git; git init -q; sync -f ."]));
            for ((_, words), samples) in steps.iter().zip(&mut samples) {
                let mut command = if is_confined {
                    world.command(&[&["run", "--"], *words].concat())
                } else {
                    world.program(words[0], &words[1..])
                };
                samples[usize::from(is_confined)].push(run(&mut command));
            }
        }
    }
    println!("3000 files, unconfined and confined");
    let times = samples.map(|samples| samples.map(median));
    let total = [0, 1].map(|side| times.iter().map(|times| times[side]).sum());
    let rows = steps.iter().map(|(name, _)| *name).zip(times).chain([("all three", total)]);
    for (name, [free, confined]) in rows {
        println!("  {name:<12} {free:>8.1} ms {confined:>8.1} ms  {:>5.2} x", confined / free);
    }
}

/// Makes `files` files, in folders that have ten subfolders or none. In a tree small enough to be
/// staged, each file has content of its own.
fn fill(top: &Path, files: usize) {
    for number in 0..files / FILES_PER_FOLDER {
        let mut folder = top.to_owned();
        folder.extend(number.to_string().chars().map(String::from));
        fs::create_dir_all(&folder).unwrap();
        for file in 0..FILES_PER_FOLDER {
            let text = if files < 10_000 { format!("{number} {file}\n") } else { String::new() };
            fs::write(folder.join(format!("module{file}.js")), text).unwrap();
        }
    }
}

fn find(name: &str, variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).or_else(|| {
        env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join(name))
            .find(|it| it.is_file())
    })
}

/// The milliseconds that `command` takes.
fn run(command: &mut Command) -> f64 {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The kernel takes the last namespaces down in the background, which isn't this command's cost.
    std::thread::sleep(Duration::from_millis(10));
    let start = Instant::now();
    assert!(command.status().unwrap().success(), "{command:?}");
    start.elapsed().as_secs_f64() * 1e3
}

fn median(mut samples: Vec<f64>) -> f64 {
    *samples.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
}
