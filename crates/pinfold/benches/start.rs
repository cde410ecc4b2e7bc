//! How long `pinfold run -- true` takes, beside bubblewrap with no rules and no proxy.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a benchmark that can't run should stop"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::World;

const ROUNDS: usize = 1000;
const SETTINGS: &str = r#"{"permissions": {"blockWritesOutsideWorkingDirectories": true, "denyInsteadOfPrompting": true,
  "deny": ["Read(./.env)", "Read(./.env.*)", "Read(./secrets/**)", "Bash(curl *)", "Bash(wget *)"]}}"#;

fn main() {
    let world = World::with(SETTINGS);
    for path in [
        ".env",
        "secrets/key",
        "README.md",
        "src/main.c",
        "src/lib/util.c",
        "docs/guide.md",
        "../.ssh/id_test",
    ] {
        world.write(path, "fake\n");
    }
    assert!(world.program("git", &["init", "-q"]).status().unwrap().success());

    let with_caches = World::with(SETTINGS);
    for cache in [".cache", ".cargo", ".npm", "go/pkg"] {
        with_caches.write(&format!("../{cache}/entry"), "");
    }

    let names = [
        "bwrap --unshare-net",
        "pinfold run",
        "a tool, four caches",
        "pinfold check",
        "true alone",
    ];
    let times = medians(&mut [
        world.program("/usr/bin/bwrap", &["--unshare-net", "--ro-bind", "/", "/", "true"]),
        world.command(&["run", "--", "true"]),
        with_caches.command(&["run", "--", "/bin/true"]),
        world.command(&["check", "git status"]),
        world.program("/bin/true", &[]),
    ]);
    for (name, time) in names.iter().zip(&times) {
        println!(
            "{name:<20} {:>6.2} ms  {:.2} x bubblewrap",
            time.as_secs_f64() * 1e3,
            time.div_duration_f64(times[0])
        );
    }
    println!("peak memory of pinfold's processes: {:.1} MiB", peak_memory(&world) / 1024.0);
}

/// The commands take turns, so that a busy moment slows them all alike.
fn medians(commands: &mut [Command]) -> Vec<Duration> {
    let mut samples = vec![Vec::new(); commands.len()];
    for _ in 0..ROUNDS {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::inherit());
            // The kernel takes the last namespaces down in the background, which isn't this command's cost.
            std::thread::sleep(Duration::from_millis(3));
            let start = Instant::now();
            assert!(command.status().unwrap().success());
            samples.push(start.elapsed());
        }
    }
    samples.iter_mut().map(|samples| *samples.select_nth_unstable(ROUNDS / 2).1).collect()
}

/// The peak resident KiB of pinfold and of the sandbox's first process, with shared pages counted twice.
fn peak_memory(world: &World) -> f64 {
    let mut child = world.command(&["run", "-c", "echo; read -r line"]).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let pid = child.id().to_string();
    let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    let peak = |pid: &str| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        line.map_or(0.0, |line| line.trim_end_matches("kB").trim().parse().unwrap())
    };
    let total = children.split_whitespace().chain([pid.as_str()]).map(peak).sum();
    child.wait().unwrap();
    total
}
