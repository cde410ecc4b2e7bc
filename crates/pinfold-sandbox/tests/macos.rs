//! The promises of `docs/macos.md`, tried on the real Seatbelt through the `confine` example.

#![cfg(target_os = "macos")]
#![allow(clippy::unwrap_used, reason = "a failed step of a test should end it")]

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const LAYOUT: &str = "mkdir -p ~/.ssh src/deep secrets .claude/worktrees .git/hooks
    for file in ~/.ssh/id ~/notes .env src/deep/.env secrets/key .claude/settings.json .git/config a
    do echo fake > \"$file\"; done";

/// A scratch home folder with a project in it, named through the `/tmp` symlink.
struct World(TempDir);

impl World {
    fn new(setup: &str) -> Self {
        let world = Self(tempfile::tempdir_in("/tmp").unwrap());
        for folder in ["home/project", "temp"] {
            std::fs::create_dir_all(world.0.path().join(folder)).unwrap();
        }
        world.succeeds(&format!("{LAYOUT}\n{setup}"));
        world
    }

    /// Runs an unconfined shell, in which `$RUN` starts a confined command under the typical plan.
    fn shell(&self, script: &str, argument: &str) -> Output {
        let tests = std::env::current_exe().unwrap();
        let examples = tests.parent().unwrap().with_file_name("examples");
        assert!(examples.join("confine").exists(), "run `cargo build --examples` first");
        let root = self.0.path().display();
        let mut shell = Command::new("/bin/bash");
        shell.args(["--norc", "-ec", script, "bash", argument]).stdin(Stdio::null());
        shell.current_dir(self.0.path().join("home/project")).process_group(0).env_clear().envs([
            ("HOME", format!("{root}/home")),
            ("TMPDIR", format!("{root}/temp")),
            ("PATH", format!("{}:/usr/bin:/bin", examples.display())),
            ("RUN", format!("confine --typical {root}/home")),
        ]);
        shell.output().unwrap()
    }

    #[track_caller]
    fn succeeds(&self, script: &str) -> String {
        let output = self.shell(script, "");
        assert!(output.status.success(), "{script}\n{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn confined(&self, script: &str) -> Output {
        let output = self.shell("exec $RUN -- bash -ec \"echo ran; $1\"", script);
        assert!(output.stdout.starts_with(b"ran\n"), "{script}\n{output:?}");
        output
    }
}

/// Each script starts but fails when confined, and succeeds when not.
#[track_caller]
fn refused(setup: &str, scripts: &[&str]) {
    for script in scripts {
        let output = World::new(setup).confined(script);
        assert!(matches!(output.status.code(), Some(1..=125)), "{script}\n{output:?}");
        World::new(setup).succeeds(script);
    }
}

#[track_caller]
fn allowed(setup: &str, scripts: &[&str]) {
    for script in scripts {
        let output = World::new(setup).confined(script);
        assert!(output.status.success(), "{script}\n{output:?}");
    }
}

#[test]
fn ordinary_work_succeeds() {
    allowed(
        "",
        &[
            "cat a ~/notes; ls -l . ~; id -un; uname -a",
            "mkdir -p b/c; echo x > b/c/d; mv b e; ln e/c/d f; ln -s f g; chmod +x f; rm -r e f g",
            "echo x > $TMPDIR/b; mv $TMPDIR/b b; echo x > /dev/null; head -c 1 /dev/urandom",
            "cat <(echo x); cat <<< x; echo x > /dev/stderr",
            "mkdir -p .claude/worktrees/w node_modules/d/.vscode; touch .claude/worktrees/w/a",
            "sleep 30 & kill $!",
            "perl -e 1",
        ],
    );
}

#[test]
fn only_the_project_is_writable() {
    refused(
        "",
        &["touch ~/new", "echo x >> ~/notes", "chmod 600 ~/notes", "rm ~/notes", "ln ~/notes b"],
    );
}

#[test]
fn hidden_files_cannot_be_read() {
    refused("", &["cat .env", "cat ~/.ssh/id", "ls secrets", "ln -s .env b; cat b", "ln .env b"]);
    refused("mv ~/.ssh ~/keys; ln -s keys ~/.ssh", &["cat ~/keys/id"]);
    refused("mv .env real; ln -s real .env", &["cat real", "rm .env"]);
    refused("ln ~/.ssh/id b", &["cat b"]);
}

#[test]
fn hidden_files_have_no_other_name_on_apfs() {
    refused(
        "",
        &["cat .ENV", "cat ~/.SSH/id", "cp -c .env b", "cat /System/Volumes/Data$PWD/.env"],
    );
    refused("", &["touch .mcp.jſon; test -e .mcp.json", "touch ./.MCP.JSON; test -e .mcp.json"]);
}

#[test]
fn odd_names_do_not_escape_a_rule() {
    for name in ["'a \"b\\'", "$'a\\nb'", "'(é|語).*'"] {
        let setup = format!("mkdir {name}; echo fake | tee {name}/.env > {name}/a");
        refused(&setup, &[&format!("cat {name}/.env")]);
        let run = format!("{setup}; cd {name}; $RUN -- bash -c 'cat a; cat .env || echo refused'");
        assert_eq!(World::new("").succeeds(&run), "fake\nrefused\n");
    }
}

#[test]
fn guarded_paths_cannot_be_changed_made_or_moved() {
    refused(
        "",
        &[
            "echo x >> .git/config",
            "touch .git/hooks/pre-commit",
            "touch src/.mcp.json",
            "mv a .mcp.json",
            "ln .git/config b",
            "mv .env b",
            "mv .git b",
            "mv .claude b",
            "mv src $TMPDIR/b",
            "mkdir b; touch b/config; mv b src/.git",
        ],
    );
}

#[test]
fn the_proxy_is_the_only_way_out() {
    allowed("", &["read line < /dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; test $line = proxy"]);
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0"), UdpSocket::bind("127.0.0.1:0"));
    let (tcp, udp) = (tcp.unwrap(), udp.unwrap());
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let socket = folder.path().join("socket");
    let _unix = UnixListener::bind(&socket).unwrap();
    let unix = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(@ARGV) or exit 1'";
    allowed("", &[&format!("{unix} Listen 1 Local $TMPDIR/socket")]);
    refused(
        "",
        &[
            &format!("echo x > /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port()),
            &format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()),
            &format!("{unix} Peer {}", socket.display()),
        ],
    );
}

#[test]
fn the_keychain_is_out_of_reach() {
    refused(
        "security create-keychain -p fake ~/test.keychain
        security add-generic-password -A -a fake -s fake -w fake ~/test.keychain",
        &["security find-generic-password -s fake -w ~/test.keychain || exit 1"],
    );
}

#[test]
fn other_processes_cannot_be_signalled_or_read() {
    let mut other = Command::new("/bin/sleep").arg("120").env_clear().spawn().unwrap();
    // The system call is `sysctl`, and the name `kern.procargs2`.
    let read = "perl -e '($name, $size, $text) = (pack(q(i3), 1, 49, shift), pack(q(Q), 65536), \
        q( ) x 65536); exit(syscall(202, $name, 3, $text, $size, 0, 0) != 0)'";
    refused("", &[&format!("kill -CONT {}", other.id()), &format!("{read} {}", other.id())]);
    other.kill().unwrap();
    other.wait().unwrap();
}

#[test]
fn removed_variables_are_gone() {
    let script =
        "export FAKE=1; $RUN -- printenv FAKE; $RUN --unset FAKE -- printenv FAKE || echo no";
    assert_eq!(World::new("").succeeds(script), "1\nno\n");
}

#[test]
fn the_end_of_a_command_is_passed_on() {
    let world = World::new("");
    for code in [3, 65, 71] {
        assert_eq!(world.confined(&format!("exit {code}")).status.code(), Some(code));
    }
    assert_eq!(world.confined("kill -TERM $$").status.signal(), Some(libc::SIGTERM));
    assert_eq!(world.shell("$RUN -- no-such-program", "").status.code(), Some(127));
    assert_eq!(world.shell("$RUN -- ./a", "").status.code(), Some(126));
    let script = "$RUN -- bash -c 'trap \"echo got; exit\" TERM; touch up
            for _ in {1..300}; do sleep 0.1; done' &
        for _ in {1..300}; do test -e up || sleep 0.1; done; kill $!; wait";
    assert_eq!(world.succeeds(script), "got\n");
}

#[test]
fn the_temp_folder_is_gone_after_the_run() {
    World::new("").succeeds("temp=$($RUN -- printenv TMPDIR); test -n \"$temp\"; test ! -e $temp");
}
