//! What has to work in the sandbox for people to leave it on, and what it says when it blocks.
#![cfg(test)]

mod support;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use support::{Outcome, World, finish};

/// Runs shell text with no sandbox, and expects it to succeed.
#[track_caller]
fn outside(world: &World, script: &str) -> String {
    let outcome = finish(&mut world.program("bash", &["-ec", script]), "");
    assert_eq!(outcome.code, Some(0), "{script}: {}", outcome.stderr);
    outcome.stdout
}

/// Runs it as a script file, so that only the sandbox stands in its way.
fn confined(world: &World, flags: &[&str], script: &str) -> Outcome {
    world.write("../job.sh", script);
    let job = world.home.join("job.sh");
    world.pinfold(&[&["run"], flags, &["--", "bash", "-e", job.to_str().unwrap()]].concat())
}

fn with_user_settings(settings: &str) -> World {
    let world = World::with("{}");
    world.write("../.claude/settings.json", settings);
    world
}

fn repository() -> World {
    let world = World::with("{}");
    world.write("../.gitconfig", "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n");
    outside(&world, "git init -q; echo a > a; git add .; git commit -qm a");
    world
}

#[test]
fn git_works_and_saves_tracking_but_no_key_that_names_a_program() {
    let world = repository();
    world.write(
        "../.claude/settings.json",
        r#"{"sandbox": {"filesystem": {"allowWrite": ["~/remote"]}}}"#,
    );
    outside(&world, "git init -q --bare ~/remote; git remote add origin ~/remote");
    let outcome = confined(
        &world,
        &[],
        "
        git switch -qc topic; echo b > b; git add .; git commit -qm b
        git switch -q main; echo c > c; git add .; git commit -qm c
        git switch -q topic; git rebase -q main
        echo d >> b; git stash -q; git stash pop -q; git commit -qam d
        git push -qu origin topic; git config user.name other",
    );
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    assert_eq!(
        outside(&world, "git rev-parse --abbrev-ref @{u}; git config user.name"),
        "origin/topic\nother\n"
    );

    let before = fs::read(world.project.join(".git/config")).unwrap();
    for change in [
        "git config core.fsmonitor x",
        "git config alias.a '!x'",
        "git remote set-url origin x",
        "echo >> .git/config",
    ] {
        let outcome = confined(&world, &[], change);
        assert!(
            outcome.code != Some(0) && outcome.stderr.contains("only git's harmless keys"),
            "{change}: {}",
            outcome.stderr
        );
    }
    assert_eq!(fs::read(world.project.join(".git/config")).unwrap(), before);
    outside(&world, "test ! -e .git/config.lock; git config core.fsmonitor false");
}

#[test]
fn git_works_in_a_submodule_and_a_linked_worktree() {
    let mut world = repository();
    outside(
        &world,
        "git clone -q . ~/lib; git submodule -q add ~/lib lib; git commit -qm lib; git worktree add -q ~/tree",
    );
    let outcome = confined(
        &world,
        &[],
        "
        cd lib; git switch -qc topic --track origin/main; echo b > b; git add b; git commit -qm b
        cd ..; git submodule -q update --init; git status --short",
    );
    assert_eq!((outcome.code, outcome.stdout.as_str(), outcome.stderr.as_str()), (Some(0), "", ""));
    world.project = world.home.join("tree");
    let outcome = confined(
        &world,
        &[],
        "git switch -qc other --track main; echo c > c; git add c; git commit -qm c",
    );
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
}

#[test]
fn a_checkout_that_would_change_a_protected_file_is_refused_before_it_starts() {
    let world = repository();
    outside(&world, "git branch plain; git switch -qc other; mkdir .claude/commands; echo x > .claude/commands/x.md
        echo b > a; git add .; git commit -qm x; git switch -q main");
    for command in [
        "git switch other",
        "git merge other",
        "git reset --hard other",
        "git cherry-pick other",
        "git rebase other",
        "git checkout other -- .",
        "git restore -s other .",
        "git pull . other",
    ] {
        let outcome = world.pinfold(&["run", "-c", command]);
        assert_eq!(outcome.code, Some(126), "{command}: {}", outcome.stderr);
        assert!(outcome.stderr.contains(".claude/commands/x.md"), "{}", outcome.stderr);
    }
    assert_eq!(
        outside(&world, "git status --short; git branch --show-current; cat a"),
        "main\na\n"
    );
    assert_eq!(
        world
            .pinfold(&[
                "run",
                "-c",
                "git checkout other -- a && git checkout HEAD a && git switch plain"
            ])
            .code,
        Some(0)
    );

    outside(&world, "git switch -q other; echo edited | tee a .claude/commands/x.md");
    for command in ["git rebase --autostash other", "git checkout .", "git restore .", "git stash"]
    {
        assert_eq!(world.pinfold(&["run", "-c", command]).code, Some(126), "{command}");
    }
    assert_eq!(outside(&world, "cat a"), "edited\n");
}

#[test]
fn a_cache_is_writable_but_the_hosts_copy_never_changes() {
    let mut world = World::with("{}");
    world.write("../.cargo/registry/crate.rs", "clean");
    world.write("../.cargo/credentials.toml", "fake");
    let outcome = confined(
        &world,
        &[],
        r#"
        cat ~/.cargo/registry/crate.rs; echo poison > ~/.cargo/registry/crate.rs
        cat ~/.cargo/credentials.toml || true
        mkdir -p "${npm_config_cache:-$HOME/.npm}"; echo kept > "${npm_config_cache:-$HOME/.npm}/a""#,
    );
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), "clean"), "{}", outcome.stderr);
    assert_eq!(outside(&world, "cat ~/.cargo/registry/crate.rs; test ! -e ~/.npm"), "clean");

    let look = r#"cat ~/.cargo/registry/crate.rs "$npm_config_cache/a""#;
    assert_eq!(confined(&world, &[], look).stdout, "poison\nkept\n");
    world.write("../other/a", "");
    world.project = world.home.join("other");
    assert_eq!(confined(&world, &[], look).stdout, "clean");
}

#[test]
fn every_agents_configuration_is_protected_but_not_what_a_package_ships() {
    let world = World::with("{}");
    let make = |path: &str| format!("mkdir -p \"$(dirname {path})\"; echo > {path}");
    for path in [
        ".codex/config.toml",
        ".gemini/settings.json",
        ".cursor/mcp.json",
        ".github/hooks/a.json",
        "opencode.json",
        ".vscode/tasks.json",
    ] {
        assert!(confined(&world, &[], &make(path)).stderr.contains("is protected"), "{path}");
        assert!(!world.project.join(path).exists());
    }
    for path in
        ["node_modules/a/.vscode/tasks.json", ".cursor/rules/a.md", ".github/workflows/a.yml"]
    {
        assert_eq!(confined(&world, &[], &make(path)).code, Some(0), "{path}");
    }
}

#[test]
fn the_most_specific_entry_wins_and_wildcards_hold_for_new_files() {
    let world = with_user_settings(
        r#"{"sandbox": {"filesystem": {"allowWrite": ["~/w", "~/w/out/open"],
        "denyWrite": ["~/w/out", "~/w/**/guard.py"], "denyRead": ["~/w/keys"]}}}"#,
    );
    ["../w/out/open/a", "../w/a/guard.py", "../w/keys/k"]
        .iter()
        .for_each(|path| world.write(path, "x"));
    assert_eq!(confined(&world, &[], "cd ~/w; echo > b; echo > out/open/b").code, Some(0));
    for (script, entry) in [
        ("touch ~/w/out/x", "~/w/out"),
        ("echo >> ~/w/a/guard.py", "guard.py"),
        ("touch ~/w/guard.py", "guard.py"),
    ] {
        let stderr = confined(&world, &[], script).stderr;
        assert!(
            stderr.contains("denied by denyWrite") && stderr.contains(&format!("{entry} (")),
            "{stderr}"
        );
    }
    let outcome = world.pinfold(&["run", "-c", "cat ~/w/keys/k"]);
    assert!(
        outcome.code == Some(126) && outcome.stderr.contains("denyRead: ~/w/keys"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_failure_names_the_block_and_the_setting_that_lifts_it() {
    let world = with_user_settings(r#"{"sandbox": {"ignoreViolations": {"*": ["probe"]}}}"#);
    world.write("../.tool/state", "");
    let script = "touch ~/probe || true; echo > ~/.tool/log";
    let stderr = confined(&world, &[], script).stderr;
    let reports: Vec<_> = stderr.lines().filter(|line| line.starts_with("pinfold")).collect();
    assert!(
        matches!(reports.as_slice(), [only] if only.ends_with(r#"add "~/.tool" to sandbox.filesystem.allowWrite"#)),
        "{stderr}"
    );
    assert!(!confined(&world, &[], "touch ~/a || true").stderr.contains("pinfold"));
}

#[test]
fn what_is_learned_can_be_applied_and_never_opens_a_deny() {
    let world = World::with(r#"{"permissions": {"deny": ["Read(.env)"]}}"#);
    world.write(".claude/settings.local.json", "{\n  // mine\n  \"model\": \"a\"\n}\n");
    ["../.tool/state", ".env", "../.ssh/id"].iter().for_each(|path| world.write(path, "x"));
    let script = r"cat .env ~/.ssh/id || true
        exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'CONNECT a.invalid:443 HTTP/1.1\r\n\r\n' >&3; cat <&3 > /dev/null
        echo > ~/.tool/log";
    let stderr = confined(&world, &["--learn"], script).stderr;
    let (reports, diff) = stderr.split_once("\n--- ").unwrap();
    assert!(
        reports.contains("denied by Read(.env)") && reports.contains("credential list"),
        "{stderr}"
    );
    assert!(
        diff.contains("\"~/.tool\"")
            && diff.contains("\"a.invalid\"")
            && !diff.contains("env")
            && !diff.contains("ssh"),
        "{diff}"
    );
    assert!(!world.home.join(".tool/log").exists());

    let (_, hunks) = diff.split_once("@@").unwrap();
    let patch =
        format!("--- a/.claude/settings.local.json\n+++ b/.claude/settings.local.json\n@@{hunks}");
    let applied = finish(&mut world.program("git", &["apply", "--unidiff-zero"]), patch);
    assert_eq!(
        (applied.code, world.pinfold(&["trust"]).code),
        (Some(0), Some(0)),
        "{}",
        applied.stderr
    );
    assert_eq!(confined(&world, &[], "echo > ~/.tool/log").code, Some(0));
}

#[test]
fn an_excluded_command_needs_approval_and_frees_only_itself() {
    let world = with_user_settings(
        r#"{"permissions": {"allow": ["Bash(git init *)"]}, "sandbox": {"excludedCommands": ["git *"]}}"#,
    );
    assert_eq!(world.pinfold(&["run", "-c", "cd . && git init -q ../x"]).code, Some(0));
    assert!(world.home.join("x/.git").exists());
    assert_eq!(world.pinfold(&["run", "-c", "git gc"]).code, Some(126));
    assert_eq!(world.pinfold(&["run", "-c", "echo ran; git init -q ../y"]).stdout, "ran\n");
    assert!(!world.home.join("y").exists());

    outside(
        &world,
        "mkdir bin; printf '#!/bin/sh\ntouch ~/planted' | tee bin/bash > bin/git; chmod +x bin/*",
    );
    let path = format!("{}/bin:bin:/usr/bin:/bin", world.project.display());
    let outcome = finish(world.command(&["run", "-c", "git init -q ../z"]).env("PATH", path), "");
    assert!(
        outcome.code == Some(0)
            && world.home.join("z").exists()
            && !world.home.join("planted").exists()
    );
}

#[test]
fn only_the_user_opens_a_way_out() {
    let ways = r#"{"permissions": {"allow": ["Bash(bash *)"]}, "sandbox": {"excludedCommands": ["bash *", "*", "  *", "bash\t-e *"], "filesystem": {"disabled": true}}}"#;
    let world = World::with(ways);
    world.pinfold(&["trust"]);
    let script = "echo ran; touch ~/out";
    assert_eq!(confined(&world, &[], script).stdout, "ran\n");
    assert!(!world.home.join("out").exists());

    assert_eq!(confined(&world, &["--dangerously-disable-sandbox"], script).code, Some(0));
    fs::remove_file(world.home.join("out")).unwrap();
    world.write("../.claude/settings.json", r#"{"sandbox": {"allowUnsandboxedCommands": false}}"#);
    assert_eq!(confined(&world, &["--dangerously-disable-sandbox"], script).code, Some(1));

    world.write("../.claude/settings.json", r#"{"sandbox": {"filesystem": {"disabled": true}}}"#);
    assert_eq!(confined(&world, &[], script).code, Some(0));
    assert_eq!(confined(&world, &[], "echo > ~/.claude/settings.json").code, Some(1));
}

#[test]
fn a_signing_agent_is_reached_only_if_the_user_allows_its_socket() {
    let world =
        World::with(r#"{"sandbox": {"network": {"allowUnixSockets": ["$SSH_AUTH_SOCK"]}}}"#);
    world.pinfold(&["trust"]);
    let path = world.home.join("agent");
    let agent = UnixListener::bind(&path).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o777)).unwrap();
    // git's credential cache is a client for Unix sockets that every test machine has.
    std::thread::spawn(move || {
        for mut client in agent.incoming().flatten() {
            std::io::read_to_string(&client).unwrap();
            client.write_all(b"reached\n").unwrap();
        }
    });
    world.write(
        "ask.sh",
        r#"git credential-cache --socket "${SSH_AUTH_SOCK:-$HOME/agent}" get < /dev/null"#,
    );
    let ask =
        || finish(world.command(&["run", "--", "bash", "ask.sh"]).env("SSH_AUTH_SOCK", &path), "");
    assert_eq!(ask().stdout, "");
    world.write(
        "../.claude/settings.json",
        r#"{"sandbox": {"network": {"allowUnixSockets": ["$SSH_AUTH_SOCK"]}}}"#,
    );
    assert_eq!(ask().stdout, "reached\n");
}

#[test]
fn without_a_sandbox_nothing_runs_unless_the_user_says_so() {
    // Inside one sandbox, another can't start.
    let script = "pinfold run -- echo ran";
    let world = World::with(r#"{"sandbox": {"failIfUnavailable": false}}"#);
    let outcome = confined(&world, &[], script);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(125), ""), "{}", outcome.stderr);
    world.write("../.claude/settings.json", r#"{"sandbox": {"failIfUnavailable": false}}"#);
    let outcome = confined(&world, &[], script);
    assert!(
        outcome.stdout == "ran\n" && outcome.stderr.contains("without the sandbox"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn patching_an_installed_package_leaves_the_cache_that_it_is_linked_to() {
    let world = World::with("{}");
    world.write("../store/a", "clean\n");
    outside(&world, "mkdir node_modules; ln ~/store/a node_modules/a; ln ~/store/a node_modules/b");
    let outcome = confined(
        &world,
        &[],
        "echo x >> node_modules/a; echo y | dd of=node_modules/b conv=nocreat status=none; cat node_modules/*",
    );
    assert_eq!(
        (outcome.code, outcome.stdout.as_str()),
        (Some(0), "clean\nx\ny\n"),
        "{}",
        outcome.stderr
    );
    assert_eq!(outside(&world, "cat ~/store/a"), "clean\n");
}

#[test]
fn what_git_is_configured_to_run_never_runs_outside() {
    let world = repository();
    outside(&world, "git config filter.x.clean ./clean; git config core.hooksPath hooks; git config include.path ../team
        printf '#!/bin/sh\ntouch ~/outside; echo filtered >&2; cat' > clean; chmod +x clean; echo 'a filter=x' > .gitattributes; echo b > a");
    assert!(world.pinfold(&["run", "-c", "git stash -q"]).stderr.contains("filtered"));
    assert!(!world.home.join("outside").exists());
    for script in ["mkdir hooks", "echo > team"] {
        assert_eq!(confined(&world, &[], script).code, Some(1), "{script}");
    }
    outside(&world, "echo c > a; git diff; test -e ~/outside");
}

#[test]
fn an_ignored_flag_does_not_let_an_excluded_call_run_a_planted_program() {
    let world = with_user_settings(
        r#"{"permissions": {"allow": ["Bash(git init *)"]},
        "sandbox": {"excludedCommands": ["git *"], "allowUnsandboxedCommands": false}}"#,
    );
    outside(&world, "mkdir bin; printf '#!/bin/sh\ntouch ~/planted' > bin/git; chmod +x bin/git");
    let path = format!("{}/bin:/usr/bin:/bin", world.project.display());
    let mut command =
        world.command(&["run", "--dangerously-disable-sandbox", "-c", "git init -q ../x"]);
    assert_eq!(finish(command.env("PATH", path), "").code, Some(0));
    assert!(world.home.join("x/.git").exists() && !world.home.join("planted").exists());
}
