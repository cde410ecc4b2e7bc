//! `pinfold hook-worker`: a second pinfold, for a hook that runs confined or in the background.
//!
//! The sandbox needs a process with one thread, and a background hook needs one that outlives the
//! call. The worker is told only which hook to run, and finds it and its trust in the settings, so
//! it can do nothing that deciding a call wouldn't.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use pinfold_policy::{Handler, Hook, Policy};

use crate::flags::{PolicyFlags, load_quietly};

/// Background workers that haven't been seen to end.
static DETACHED: Mutex<Vec<Child>> = Mutex::new(Vec::new());

#[derive(Args)]
pub struct Arguments {
    job: Job,
    hook: u64,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Job {
    Confined,
    Background,
}

pub fn another_pinfold() -> io::Result<Command> {
    // The file that this process came from may have been replaced since, even by the command it ran.
    let pinfold =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    Ok(Command::new::<std::path::PathBuf>(pinfold))
}

/// The command that starts a worker.
pub fn command(job: Job, flags: &PolicyFlags, hook: &Hook) -> Result<Command> {
    let job = match job {
        Job::Confined => "confined",
        Job::Background => "background",
    };
    let mut command = another_pinfold()?;
    command.args(["hook-worker", job, &hook.id().to_string()]).args(flags.for_worker());
    Ok(command)
}

/// Starts a hook that nothing waits for.
pub fn detach(flags: &PolicyFlags, hook: &Hook, input: &str) -> Result<()> {
    let mut command = command(Job::Background, flags, hook)?;
    let mut worker =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let sent = worker.stdin.take().map(|mut pipe| pipe.write_all(input.as_bytes()));
    let mut detached = DETACHED.lock().unwrap_or_else(PoisonError::into_inner);
    detached.retain_mut(|worker| matches!(worker.try_wait(), Ok(None)));
    detached.push(worker);
    Ok(sent.unwrap_or(Ok(()))?)
}

pub fn work(arguments: &Arguments) -> Result<u8> {
    // This leaves the terminal behind, and makes the group that a timeout kills.
    rustix::process::setsid().context("can't start a session")?;
    let policy = load_quietly(&arguments.policy.options()?)?;
    let hook = policy.hook(arguments.hook).context("the hook is no longer in the settings")?;
    match arguments.job {
        Job::Confined => confine(&policy, hook),
        Job::Background => {
            let input = io::read_to_string(io::stdin())?;
            super::run(hook, &arguments.policy, &input)?;
            Ok(0)
        }
    }
}

fn confine(policy: &Policy, hook: &Hook) -> Result<u8> {
    let Handler::Command { command, args } = &hook.handler else {
        bail!("only a command can be confined")
    };
    // The timeout is kept by the parent, so the hook mustn't outlive it.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    let words = super::words(hook, command, args.as_deref());
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    let plan = policy.plan_for_hook(hook);
    std::env::set_current_dir(&hook.project).context("can't enter the hook's project")?;
    // With its listener dropped, the sandbox has no way to the network.
    pinfold_sandbox::Sandbox::start()
        .run(&plan, &words, drop)
        .context("the hook didn't run")?
        .exit
        .pass_on()
}
