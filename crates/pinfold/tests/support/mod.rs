//! A scratch home folder and project, in which pinfold runs with an empty environment.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct World {
    root: TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// A project with these settings, which isn't trusted yet.
    pub fn with(settings: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::set_permissions(root.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let world = Self { project: home.join("my prøject"), home, root };
        world.write(".claude/settings.json", settings);
        // Another user may not be able to reach the build folder. `cp` does the copying, as a file
        // that this process held open for writing could be busy in a test that forks meanwhile.
        assert!(
            Command::new("cp")
                .arg(env!("CARGO_BIN_EXE_pinfold"))
                .arg(world.root.path())
                .status()
                .unwrap()
                .success()
        );
        world
    }

    /// Writes a file of the project, or of the home folder if the path starts with `../`.
    pub fn write(&self, path: &str, text: &str) {
        let path = path
            .strip_prefix("../")
            .map_or_else(|| self.project.join(path), |path| self.home.join(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if self.is_root() {
            path.ancestors()
                .take_while(|path| path.starts_with(&self.home))
                .for_each(|path| lchown(path, Some(NOBODY), Some(NOBODY)).unwrap());
        }
    }

    fn is_root(&self) -> bool {
        self.root.path().metadata().unwrap().uid() == 0
    }

    /// Any program, run in the project as an ordinary user.
    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", self.root.path().display());
        command
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", path);
        if self.is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(self.root.path().join("pinfold"), arguments)
    }

    pub fn pinfold(&self, arguments: &[&str]) -> Outcome {
        finish(&mut self.command(arguments), "")
    }
}

pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let mut child = command.spawn().unwrap();
    // A command that is refused never reads its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Outcome {
        code: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}
