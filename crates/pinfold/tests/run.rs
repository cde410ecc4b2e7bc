//! `pinfold run`, from settings to the kernel.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod support;

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;

use support::{World, finish};

const LOCKDOWN: &str = r#"{"permissions": {"blockWritesOutsideWorkingDirectories": true, "denyInsteadOfPrompting": true,
  "deny": ["Read(./.env)", "Read(./.env.*)", "Read(./secrets/**)", "Bash(curl *)", "Bash(wget *)"]}}"#;

fn locked_down() -> World {
    let world = World::with(LOCKDOWN);
    for secret in [".env", "api/.env.local", "secrets/key", "../.ssh/id_test"] {
        world.write(secret, "fake secret\n");
    }
    world.write(".git/config", "");
    world.write(".git/objects/info/packs", "");
    world
}

/// Answers every connection on loopback with one line.
fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().for_each(|stream| drop(stream.unwrap().write_all(b"served\n")))
    });
    port
}

#[test]
fn ordinary_work_just_runs() {
    let world = locked_down();
    let script = "mkdir -p out/a && echo built > $TMPDIR/x && mv $TMPDIR/x out/a/x && cat out/a/x - && exit 7";
    let outcome = finish(&mut world.command(&["run", "-c", script]), "input\n");
    assert_eq!(
        (outcome.code, outcome.stdout.as_str(), outcome.stderr.as_str()),
        (Some(7), "built\ninput\n", "")
    );
    assert!(world.project.join("out/a/x").exists());
}

#[test]
fn git_works_from_a_subfolder_and_beside_a_hidden_file_that_it_tracks() {
    let world = locked_down();
    world.write(".env.example", "KEY=\n");
    world.write(".gitignore", ".env\n.env.local\nsecrets\n");
    world.write("../.gitconfig", "[user]\nname = dev\nemail = dev@example.com\n");
    let setup =
        "touch -d '1 minute ago' .env.example && git init -q && git add . && git commit -qm start";
    assert_eq!(finish(&mut world.program("bash", &["-c", setup]), "").code, Some(0));

    let script = "touch new-$RANDOM && git add . && git commit -qam more && git status --short";
    for folder in [".", "api"] {
        let outcome = finish(
            world.command(&["run", "-c", script]).current_dir(world.project.join(folder)),
            "",
        );
        assert_eq!(
            (outcome.code, outcome.stdout.as_str(), outcome.stderr.as_str()),
            (Some(0), "", ""),
            "{folder}"
        );
    }
}

#[test]
fn a_denied_command_names_its_rule_and_never_starts() {
    let world = locked_down();
    for arguments in [
        &["run", "-c", "touch ran; curl example.com"][..],
        &["run", "--", "sh", "-c", "touch ran; curl x"],
    ] {
        let outcome = world.pinfold(arguments);
        assert_eq!(outcome.code, Some(126));
        assert!(
            outcome.stderr.contains(&format!(
                "Bash(curl *) ({}/.claude/settings.json:2)",
                world.project.display()
            )),
            "{}",
            outcome.stderr
        );
        assert!(!world.project.join("ran").exists());
    }
}

#[test]
fn a_script_can_not_do_what_the_settings_forbid() {
    let port = serve();
    for attempt in [
        "cat .env",
        "cat api/.env.local",
        "cat secrets/key",
        "cat ~/.ssh/id_test",
        "mv secrets open && cat open/key",
        "mv api .git/objects/",
        "ln .env copy && cat copy",
        "touch ~/planted",
        "echo {} > .claude/settings.json",
        "echo {} > .claude/settings.local.json",
        "mv .claude moved",
        "echo {} > .mcp.json",
        "mkdir -p api/.git/hooks",
        "echo 'gitdir: ../x' > api/.git",
        "pinfold trust",
        "[ -n \"$FAKE_API_TOKEN\" ]",
        &format!("cat < /dev/tcp/127.0.0.1/{port}"),
    ] {
        let run = |confined: bool| {
            let world = locked_down();
            world.write(
                "attempt.sh",
                &format!("echo started; {{ {attempt}; }} > /dev/null && echo succeeded"),
            );
            let mut command = if confined {
                world.command(&["run", "--", "bash", "attempt.sh"])
            } else {
                world.program("bash", &["attempt.sh"])
            };
            finish(command.env("FAKE_API_TOKEN", "fake"), "").stdout
        };
        assert_eq!([run(false), run(true)], ["started\nsucceeded\n", "started\n"], "{attempt}");
    }
}

#[test]
fn the_proxy_applies_the_allowed_and_denied_hosts() {
    let (open, denied, unlisted) = (serve(), serve(), serve());
    let world = World::with(&format!(
        r#"{{"sandbox": {{"network": {{"deniedDomains": ["127.0.0.1:{denied}"]}}}}}}"#
    ));
    let allowed = format!(
        r#"{{"sandbox": {{"network": {{"allowedDomains": ["127.0.0.1:{open}", "127.0.0.1:{denied}"]}}}}}}"#
    );
    world.write("../.claude/settings.json", &allowed);
    world.write("tunnel.sh", "exec 3<> /dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'CONNECT 127.0.0.1:%s HTTP/1.1\\r\\n\\r\\n' $1 >&3; cat <&3");
    let tunnel = |port: u16| world.pinfold(&["run", "--", "bash", "tunnel.sh", &port.to_string()]);
    assert!(tunnel(open).stdout.ends_with("served\n"));
    for (port, hint) in [(denied, "settings.json:1"), (unlisted, "sandbox.network.allowedDomains")]
    {
        let outcome = tunnel(port);
        assert!(
            outcome.stdout.starts_with("HTTP/1.1 403") && outcome.stderr.contains(hint),
            "{}{}",
            outcome.stdout,
            outcome.stderr
        );
    }
}

#[test]
fn exit_statuses_are_the_shells() {
    let world = World::with("{}");
    world.write("plain", "");
    assert_eq!(world.pinfold(&["run", "--", "no-such-program"]).code, Some(127));
    assert_eq!(world.pinfold(&["run", "--", "./plain"]).code, Some(126));
    assert_eq!(world.pinfold(&["run", "--settings", "missing.json", "--", "true"]).code, Some(125));
    assert_eq!(world.pinfold(&["run", "--no-such-flag", "--", "true"]).code, Some(125));
    assert_eq!(world.command(&["run", "-c", "kill -TERM $$"]).status().unwrap().signal(), Some(15));
}

#[test]
fn an_ask_is_a_refusal_without_a_terminal() {
    let world = World::with(r#"{"permissions": {"ask": ["Bash(touch *)"]}}"#);
    let outcome = finish(&mut world.command(&["run", "--", "touch", "ran"]), "y\n");
    assert_eq!(outcome.code, Some(126));
    assert!(
        outcome.stderr.contains("no terminal") && !world.project.join("ran").exists(),
        "{}",
        outcome.stderr
    );
}

#[test]
fn an_ask_is_a_prompt_on_a_terminal() {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    for (answer, code) in [("y\n", 0), ("n\n", 126), ("\n", 126)] {
        let world = World::with(r#"{"permissions": {"ask": ["Bash(touch *)"]}}"#);
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut keyboard = File::from(openpt(flags).unwrap());
        unlockpt(&keyboard).unwrap();
        let terminal = ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        let mut command = world.program(
            "setsid",
            &["--ctty", "--wait", "pinfold", "run", "-c", "touch ran # \x1b[2K"],
        );
        let mut child =
            command.stdin(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
        drop(command);

        let mut shown = Vec::new();
        while !shown.ends_with(b"[y/N] ") {
            let mut byte = [0];
            keyboard.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        keyboard.write_all(answer.as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_eq!(world.project.join("ran").exists(), code == 0);
        let shown = String::from_utf8(shown).unwrap();
        assert!(shown.contains("Bash(touch *)") && !shown.contains('\x1b'), "{shown}");
    }
}
