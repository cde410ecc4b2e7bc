//! Runs a hook's process under a deadline, and keeps a bounded amount of what it prints.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// Room for a rewrite of a large file's content.
pub const LONGEST_OUTPUT: usize = 8 << 20;
/// As much as a pipe can hold, so one read takes all that an ended hook has left in it.
const LONGEST_READ: u64 = 1 << 20;
/// How often to look whether a hook has ended, as what it started may keep its pipes open.
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// A hook that has closed its pipes is usually about to end.
const SHORT_PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000 };

pub struct Ended {
    pub status: ExitStatus,
    /// One byte more than `LONGEST_OUTPUT` if there was more.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn in_own_group(words: &[String]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("it names no program")?;
    let mut command = Command::new(program);
    command.args(arguments).process_group(0);
    Ok(command)
}

/// Runs a command that leads a process group. At the timeout the whole group is killed.
pub fn run(command: &mut Command, input: &str, timeout: Duration) -> Result<Ended> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .with_context(|| format!("{} can't be started", command.get_program().display()))?;
    let ended = converse(&mut child, input.as_bytes(), timeout);
    if ended.is_err() {
        // Either may be gone already, and a worker may not have made its group yet.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = child.kill();
        let _ = child.wait();
    }
    ended
}

fn converse(child: &mut Child, mut input: &[u8], timeout: Duration) -> Result<Ended> {
    let start = Instant::now();
    let mut stdin = non_blocking(child.stdin.take())?;
    let mut stdout = Capture { pipe: non_blocking(child.stdout.take())?, kept: Vec::new() };
    let mut stderr = Capture { pipe: non_blocking(child.stderr.take())?, kept: Vec::new() };
    loop {
        if let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(count) => input = input.get(count..).unwrap_or_default(),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // A hook needn't read its input.
                Err(_) => input = &[],
            }
        }
        stdin = stdin.filter(|_| !input.is_empty());

        let status = child.try_wait()?;
        stdout.read()?;
        stderr.read()?;
        if let Some(status) = status {
            return Ok(Ended { status, stdout: stdout.kept, stderr: stderr.kept });
        }
        ensure!(start.elapsed() < timeout, "it took longer than its timeout of {timeout:?}");

        let outputs = [&stdout.pipe, &stderr.pipe].into_iter().flatten();
        let mut open: Vec<_> = outputs.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        open.extend(stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        let pause = if open.is_empty() { SHORT_PAUSE } else { PAUSE };
        rustix::io::retry_on_intr(|| poll(&mut open, Some(&pause)))?;
    }
}

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let pipe = pipe.map(|pipe| File::from(pipe.into()));
    pipe.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    Ok(pipe)
}

struct Capture {
    pipe: Option<File>,
    kept: Vec<u8>,
}

impl Capture {
    /// Takes what is waiting. The excess is read and dropped, so that the hook can still end.
    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        match pipe.take(LONGEST_READ).read_to_end(&mut self.kept) {
            Ok(count) if (count as u64) < LONGEST_READ => self.pipe = None,
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        self.kept.truncate(LONGEST_OUTPUT + 1);
        Ok(())
    }
}
