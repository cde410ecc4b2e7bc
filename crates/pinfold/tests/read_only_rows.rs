//! The program table's read-only examples change nothing, and need nothing to be writable.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use support::{Outcome, World, finish};

/// Fewer than this can't be for want of programs: git, bash and the base system have more.
const FEWEST_EXAMPLES: usize = 60;
/// Every command is allowed, so that it is the kernel that is put to the test.
const WRITABLE: &str = r#"{"permissions": {"allow": ["Bash"]}}"#;
const READ_ONLY: &str =
    r#"{"permissions": {"allow": ["Bash"]}, "sandbox": {"filesystem": {"denyWrite": ["."]}}}"#;
/// What these print depends on the moment, or on the sandbox's own mounts and processes.
const CHANGING_OUTPUT: &[&str] = &["date", "df", "free", "ps", "shuf", "top", "uptime"];

fn read_only_examples() -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../pinfold-shell/programs");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = Vec::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
        let rows: BTreeMap<String, toml::Table> =
            toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        let examples = rows.values().filter_map(|row| row.get("examples")?.as_table()).flatten();
        let read_only =
            examples.filter(|(_, result)| result.as_str().unwrap().starts_with("read-only"));
        commands.extend(read_only.map(|(command, _)| command.clone()));
    }
    commands
}

fn bash(world: &World, script: &str) -> Outcome {
    finish(&mut world.program("bash", &["-c", script]), "")
}

/// A repository with the files that the examples name, and a change that isn't committed.
fn project() -> World {
    let world = World::with("{}");
    world.write("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
    world.write("README.md", "a demo\n");
    world.write("src/main.js", "main()\n");
    let script = "tar czf a.tgz src; git init -q && git add . && git commit -qm first \
        && git tag v1 && git remote add origin ../origin && echo more >> README.md";
    let outcome = bash(&world, script);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    world
}

/// Each file's time of last change, which no program can set back.
fn change_times(path: &Path, times: &mut BTreeMap<PathBuf, (i64, i64)>) {
    let metadata = path.symlink_metadata().unwrap();
    times.insert(path.to_owned(), (metadata.ctime(), metadata.ctime_nsec()));
    if metadata.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| change_times(&entry.unwrap().path(), times));
    }
}

/// The project's files. Even with a command that only looks, git may refresh its index.
fn tree(world: &World) -> BTreeMap<PathBuf, (i64, i64)> {
    let mut times = BTreeMap::new();
    change_times(&world.project, &mut times);
    times.retain(|path, _| !path.ends_with(".git") && !path.ends_with(".git/index"));
    times
}

fn confined(world: &World, settings: &str, command: &str) -> Outcome {
    world.pinfold(&["run", "--settings", settings, "-c", command])
}

#[test]
fn the_project_is_writable_under_one_setting_and_not_under_the_other() {
    let world = project();
    let script = "git tag v2";
    assert_ne!(confined(&world, READ_ONLY, script).code, Some(0));
    assert_eq!(confined(&world, WRITABLE, script).code, Some(0));
}

#[test]
fn read_only_examples_behave_the_same_with_nothing_writable() {
    let world = project();
    let before = tree(&world);
    let (mut count, mut faults) = (0, Vec::new());
    for command in read_only_examples() {
        let program = command.split(' ').next().unwrap();
        if bash(&world, &format!("type {program}")).code != Some(0) {
            continue;
        }
        let [free, bound] = [WRITABLE, READ_ONLY].map(|settings| {
            let Outcome { code, stdout, stderr } = confined(&world, settings, &command);
            (code, Some(stdout).filter(|_| !CHANGING_OUTPUT.contains(&program)), stderr)
        });
        if matches!(free.0, Some(125 | 126)) {
            faults.push(format!("`{command}` didn't start: {}", free.2));
        } else if free != bound {
            faults.push(format!("`{command}` gave {bound:?}, but {free:?} when it could write"));
        }
        assert_eq!(tree(&world), before, "`{command}` changed the project");
        count += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count >= FEWEST_EXAMPLES, "only {count} examples ran");
}
