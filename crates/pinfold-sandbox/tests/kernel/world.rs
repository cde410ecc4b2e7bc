//! A scratch home folder with a project in it.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const NOBODY: u32 = 65534;
const LAYOUT: &str = "mkdir -p ~/.ssh src secrets .claude/worktrees .git/hooks
    for file in ~/.ssh/id ~/notes .env secrets/key .claude/settings.json .git/config src/a
    do echo fake > $file; done";

/// Who runs a test, and on what kind of host.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub user: Option<u32>,
    pub abi: &'static str,
    /// What the `without` example takes away.
    pub lacks: Option<&'static str>,
}

impl Host {
    pub fn has_namespaces(self) -> bool {
        matches!(self.lacks, None | Some("listener"))
    }
}

/// Each tier on this kernel and on the oldest supported one as an ordinary user, and as root too if
/// that is who we are. `ONLY_HOSTS` keeps those whose debug form has that text in it.
pub fn hosts() -> Vec<Host> {
    let user = rustix::process::geteuid().is_root().then_some(NOBODY);
    let mut hosts = Vec::new();
    for [new, old, for_root] in [
        [None; 3],
        [Some("listener"); 3],
        [Some("capabilities"), Some("namespaces"), Some("namespaces")],
    ] {
        hosts.extend([Host { user, abi: "99", lacks: new }, Host { user, abi: "2", lacks: old }]);
        hosts.extend(user.map(|_| Host { user: None, abi: "99", lacks: for_root }));
    }
    let wanted = std::env::var("ONLY_HOSTS").unwrap_or_default();
    hosts.retain(|host| format!("{host:?}").contains(&wanted));
    hosts
}

pub struct World {
    root: TempDir,
    host: Host,
}

impl World {
    pub fn new(host: Host, setup: &str) -> Self {
        let world = Self { root: tempfile::tempdir().unwrap(), host };
        std::fs::create_dir_all(world.path("")).unwrap();
        for folder in ["", "..", "../.."] {
            chown(world.path(folder), host.user, host.user).unwrap();
            std::fs::set_permissions(world.path(folder), PermissionsExt::from_mode(0o755)).unwrap();
        }
        // The build folder may be out of the test user's reach. `cp` does the copying because a
        // child forked by another test would keep a file written here busy.
        let examples =
            std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples");
        let mut copy = Command::new("cp");
        copy.args(["confine", "probe", "without"]).arg(world.root.path()).current_dir(examples);
        assert!(copy.status().unwrap().success(), "run `cargo build --examples` first");
        world.succeeds(&format!("{LAYOUT}\n{setup}"));
        world
    }

    pub fn path(&self, in_project: &str) -> PathBuf {
        self.root.path().join("home/project").join(in_project)
    }

    /// An unconfined shell, in which `$RUN` starts a confined command under the typical plan.
    pub fn shell(&self, script: &str) -> Command {
        let (root, abi) = (self.root.path().display(), self.host.abi);
        let without = self.host.lacks.map(|it| format!("without {it} ")).unwrap_or_default();
        let mut shell = Command::new("bash");
        shell.args(["--norc", "-ec", script]).current_dir(self.path("")).stdin(Stdio::null());
        shell.env_clear().process_group(0).envs([
            ("HOME", format!("{root}/home")),
            ("PATH", format!("{root}:/usr/local/bin:/usr/bin:/bin")),
            ("RUN", format!("{without}confine --abi {abi} --typical {root}/home")),
        ]);
        if let Some(user) = self.host.user {
            shell.uid(user).gid(user);
        }
        shell
    }

    #[track_caller]
    pub fn succeeds(&self, script: &str) -> String {
        let output = self.shell(script).output().unwrap();
        assert!(output.status.success(), "{script}\n{:?}\n{output:?}", self.host);
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn confined(&self, options: &str, script: &str) -> Output {
        let outer = format!("set -f; exec $RUN {options} -- bash -ec \"echo ran; $SCRIPT\"");
        let output = self.shell(&outer).env("SCRIPT", script).output().unwrap();
        assert!(output.stdout.starts_with(b"ran\n"), "{script}\n{:?}\n{output:?}", self.host);
        output
    }
}

/// Each script fails when confined, and succeeds when not.
#[track_caller]
pub fn refused(setup: &str, options: &str, scripts: &[&str]) {
    refused_on(&hosts(), setup, options, scripts);
}

/// Like [`refused`], where `setup` closes a folder. Without namespaces the run may stop instead,
/// since nothing can look inside that.
#[track_caller]
pub fn refused_or_stopped(setup: &str, scripts: &[&str]) {
    for host in hosts() {
        let output = World::new(host, setup).shell("$RUN -- true").output().unwrap();
        let has_stopped = String::from_utf8_lossy(&output.stderr).contains("can't be searched");
        if host.has_namespaces() || !has_stopped {
            refused_on(&[host], setup, "", scripts);
        }
    }
}

#[track_caller]
pub fn refused_on(hosts: &[Host], setup: &str, options: &str, scripts: &[&str]) {
    for &host in hosts {
        for script in scripts {
            assert!(
                !World::new(host, setup).confined(options, script).status.success(),
                "{script}\n{host:?}"
            );
            World::new(host, setup).succeeds(script);
        }
    }
}

/// Each script succeeds when confined.
#[track_caller]
pub fn allowed(setup: &str, options: &str, scripts: &[&str]) {
    for host in hosts() {
        let world = World::new(host, setup);
        for script in scripts {
            let output = world.confined(options, script);
            assert!(output.status.success(), "{script}\n{host:?}\n{output:?}");
        }
    }
}

/// An unconfined script that starts the sandbox itself prints `expected`.
#[track_caller]
pub fn prints(script: &str, expected: &str) {
    for host in hosts() {
        assert_eq!(World::new(host, "").succeeds(script), expected, "{script}\n{host:?}");
    }
}
