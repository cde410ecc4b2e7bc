//! `pinfold run`: decide, then run confined.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use pinfold_policy::{Call, Confinement, Decision, Needs, Policy, Verdict, command_line, redact};
use pinfold_sandbox::{Attempt, Block, Error, Exit, Outcome, Plan, Sandbox};

use crate::flags::{PolicyFlags, report_missing_trust};
use crate::gate::Gate;
use crate::judge::{Context, Judge};
use crate::{checkout, learn, terminal};

const REFUSED: u8 = 126;
const MOST_BLOCKS_SHOWN: usize = 8;

#[derive(Args)]
#[command(
    override_usage = "pinfold run [OPTIONS] -- <PROGRAM>...\n       pinfold run [OPTIONS] -c <SCRIPT>"
)]
pub struct Arguments {
    /// Shell text, which bash runs
    #[arg(
        short = 'c',
        value_name = "SCRIPT",
        allow_hyphen_values = true,
        conflicts_with = "program"
    )]
    script: Option<String>,
    /// A program and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "script", trailing_var_arg = true)]
    program: Vec<OsString>,
    /// What the user asked for, which auto mode's second opinion is told
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
    /// List all that the sandbox blocks, and propose the settings that would allow it
    #[arg(long)]
    learn: bool,
    /// Judge the command as unconfined, and run it so if that is approved
    #[arg(long, conflicts_with = "learn")]
    dangerously_disable_sandbox: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// A command that may run.
struct Approved {
    call: Call,
    command: Vec<OsString>,
    needs: Needs,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let sandbox = Sandbox::start();
    let (flags, user_request) = (&arguments.policy, arguments.request.clone());
    let (policy, confinement) = (&flags.load()?, Confinement::Confined);
    let context = &Context { user_request, applies_updated_input: true, ..Context::default() };
    let judge = Judge { policy, flags, confinement, context, asks_model: true };
    let Some(approved) = approve(arguments, &judge) else { return Ok(REFUSED) };
    if !approved.needs.is_confined {
        drop(sandbox);
        return run_unconfined(&approved, &judge);
    }
    let plan = Plan { reports_all: arguments.learn, ..policy.plan(&approved.needs) };
    for checkout in &approved.needs.checkouts {
        if let Some(path) = checkout::obstacle(checkout, &plan, flags) {
            let block = policy.explain(&Block { attempt: Attempt::Write, path });
            let command = redact(&checkout.command);
            terminal::say(format_args!(
                "refused: {command} would be left half done, as it can't {}",
                block.message
            ));
            return Ok(REFUSED);
        }
    }

    crate::http::wait_for_lookups()?;
    let ignored = policy.ignored_violations(script_of(&approved.call));
    let gate = Arc::new(Gate::new(policy.network().clone(), ignored));
    let (for_proxy, start) = (gate.clone(), Instant::now());
    match sandbox
        .run(&plan, &approved.command, |listener| pinfold_proxy::serve(listener, for_proxy))
    {
        Ok(Outcome { exit, blocks }) => {
            if exit == Exit::Code(0) {
                judge.hooks().after(&approved.call, start.elapsed());
            } else if policy.awaits_trust_for_sandbox() {
                report_missing_trust(policy);
            }
            if exit != Exit::Code(0) || arguments.learn {
                report(policy, &blocks, &gate, arguments.learn);
            }
            exit.pass_on()
        }
        Err(error @ Error::Unsupported { .. }) if policy.may_run_without_sandbox() => {
            terminal::say(format_args!("{error}"));
            terminal::say("going on without the sandbox, as sandbox.failIfUnavailable is false");
            let judge = Judge { confinement: Confinement::Unconfined, ..judge };
            approve(arguments, &judge)
                .map_or(Ok(REFUSED), |approved| run_unconfined(&approved, &judge))
        }
        Err(error) => {
            terminal::say(&error);
            Ok(error.exit_code())
        }
    }
}

fn approve(arguments: &Arguments, judge: &Judge) -> Option<Approved> {
    let words: Vec<_> = arguments.program.iter().map(|word| word.to_string_lossy()).collect();
    let (mut call, mut command) = match &arguments.script {
        Some(script) => (Call::bash(script), in_bash(script)),
        None => (Call::bash(&command_line(&words)), arguments.program.clone()),
    };
    if arguments.dangerously_disable_sandbox {
        call.tool_input.insert("dangerouslyDisableSandbox".into(), true.into());
    }
    let ruling = if arguments.script.is_some() || arguments.dangerously_disable_sandbox {
        judge.decide(&call)
    } else {
        judge.decide_with(&call, || judge.policy.decide_words(&words, judge.confinement))
    };
    if let Some(rewrite) = ruling.rewrite {
        if script_of(&rewrite) != script_of(&call) {
            command = in_bash(script_of(&rewrite));
        }
        call = rewrite;
    }
    if !is_approved(&ruling.decision, script_of(&call)) {
        report_missing_trust(judge.policy);
        return None;
    }
    Some(Approved { call, command, needs: ruling.decision.needs })
}

fn run_unconfined(approved: &Approved, judge: &Judge) -> Result<u8> {
    let Some((program, arguments)) = approved.command.split_first() else { return Ok(REFUSED) };
    let (mut command, start) = (Command::new(program), Instant::now());
    command.args(arguments);
    // An entry names a program, and a confined command mustn't get to supply it.
    if approved.needs.is_excluded {
        command.env("PATH", path_outside(&judge.policy.plan(&approved.needs))?);
    }
    // With nothing to do afterwards, the command takes this process's place, and so its signals.
    let status =
        if judge.hooks().follow(&approved.call) { command.status() } else { Err(command.exec()) };
    let error = match status {
        Ok(status) => {
            if status.success() {
                judge.hooks().after(&approved.call, start.elapsed());
            }
            status
                .signal()
                .map_or(Exit::Code(status.code().unwrap_or_default()), Exit::Signal)
                .pass_on()
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Error::NotFound { program: program.clone() }
        }
        Err(source) => Error::NotExecutable { program: program.clone(), source },
    };
    terminal::say(&error);
    Ok(error.exit_code())
}

/// `PATH`, less the folders that a confined command can write to or redirect.
fn path_outside(plan: &Plan) -> Result<OsString> {
    let writable: Vec<_> = plan
        .writable
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .filter(|folder| folder.parent().is_some())
        .collect();
    let is_outside = |folder: &PathBuf| {
        let mut places = folder.ancestors().filter_map(|above| above.canonicalize().ok());
        folder.is_absolute()
            && !places.any(|place| writable.iter().any(|open| place.starts_with(open)))
    };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let kept: Vec<_> = std::env::split_paths(&folders).filter(is_outside).collect();
    Ok(if kept.is_empty() { "/usr/bin:/bin".into() } else { std::env::join_paths(kept)? })
}

fn report(policy: &Policy, blocks: &[Block], gate: &Gate, learns: bool) {
    let blocks = blocks.iter().filter(|block| !gate.is_ignored(&block.path.to_string_lossy()));
    let explained: Vec<_> = blocks.map(|block| policy.explain(block)).collect();
    // The last ones are nearest to the failure.
    let skipped = if learns { 0 } else { explained.len().saturating_sub(MOST_BLOCKS_SHOWN) };
    if skipped > 0 {
        terminal::say(format_args!("blocked: {skipped} earlier paths, which --learn lists"));
    }
    explained
        .iter()
        .skip(skipped)
        .for_each(|block| terminal::say(format_args!("blocked: {}", block.message)));
    let grants = explained.into_iter().filter_map(|block| block.grant).chain(gate.wanted());
    if learns && let Err(error) = learn::propose(policy, grants.collect()) {
        terminal::say(format_args!("{error:#}"));
    }
}

fn in_bash(script: &str) -> Vec<OsString> {
    ["bash", "-c", "--", script].map(OsString::from).to_vec()
}

fn script_of(call: &Call) -> &str {
    call.tool_input.get("command").and_then(|command| command.as_str()).unwrap_or_default()
}

/// Whether the command may run, asking if need be. Says why if it may not.
fn is_approved(decision: &Decision, command: &str) -> bool {
    let answer = match decision.verdict {
        Verdict::Allow => return true,
        Verdict::Deny => {
            terminal::say(format_args!("refused: {}", decision.reason()));
            return false;
        }
        Verdict::Ask => {
            // The person sees all of the command, since anything left out could hide what it does.
            let mut lines: Vec<String> =
                command.lines().map(|line| format!("  $ {line}")).collect();
            let asking = decision.parts.iter().filter(|part| part.verdict == Verdict::Ask);
            lines.extend(asking.map(|part| format!("pinfold: {part}")));
            let question = if decision.needs.is_confined {
                "Run it, confined?"
            } else {
                "Run it OUTSIDE the sandbox?"
            };
            terminal::confirm(&lines, question)
        }
    };
    match answer {
        None => terminal::say(format_args!(
            "refused, as there is no terminal to ask on: {}",
            decision.reason()
        )),
        Some(false) => terminal::say("not run"),
        Some(true) => {}
    }
    answer == Some(true)
}
