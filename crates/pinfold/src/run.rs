//! `pinfold run`: decide, then run confined.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use pinfold_policy::{Call, Confinement, Decision, Verdict};

use crate::flags::PolicyFlags;
use crate::gate::Gate;
use crate::terminal;

const REFUSED: u8 = 126;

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
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let policy = arguments.policy.load()?;
    let (decision, command, shown) = match &arguments.script {
        Some(script) => {
            let command = ["bash", "-c", "--", script].map(OsString::from).to_vec();
            (policy.decide(&Call::bash(script), Confinement::Confined), command, script.clone())
        }
        None => {
            let words: Vec<_> =
                arguments.program.iter().map(|word| word.to_string_lossy()).collect();
            (
                policy.decide_words(&words, Confinement::Confined),
                arguments.program.clone(),
                pinfold_policy::command_line(&words),
            )
        }
    };
    if !is_approved(&decision, &shown) {
        return Ok(REFUSED.into());
    }

    let gate = Gate::new(policy.network().clone());
    match pinfold_sandbox::run(&policy.plan(decision.paths), &command, |listener| {
        pinfold_proxy::serve(listener, Arc::new(gate))
    }) {
        Ok(exit) => exit.pass_on(),
        Err(error) => {
            terminal::say(&error);
            Ok(error.exit_code().into())
        }
    }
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
            terminal::confirm(&lines, "Run it, confined?")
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
