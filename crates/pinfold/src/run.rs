//! `pinfold run`: decide, then run confined.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use pinfold_policy::{Call, Confinement, Decision, Verdict, command_line};
use pinfold_sandbox::{Exit, Outcome, Sandbox};

use crate::flags::{PolicyFlags, report_missing_trust};
use crate::gate::Gate;
use crate::judge::{Context, Judge};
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
    /// What the user asked for, which auto mode's second opinion is told
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let sandbox = Sandbox::start();
    let (flags, user_request) = (&arguments.policy, arguments.request.clone());
    let (policy, confinement) = (&flags.load()?, Confinement::Confined);
    let context = &Context { user_request, applies_updated_input: true, ..Context::default() };
    let judge = Judge { policy, flags, confinement, context, asks_model: true };
    let (mut call, mut command, ruling);
    if let Some(script) = &arguments.script {
        (call, command) = (Call::bash(script), in_bash(script));
        ruling = judge.decide(&call);
    } else {
        let words: Vec<_> = arguments.program.iter().map(|word| word.to_string_lossy()).collect();
        (call, command) = (Call::bash(&command_line(&words)), arguments.program.clone());
        ruling = judge.decide_with(&call, || policy.decide_words(&words, confinement));
    }
    if let Some(rewrite) = ruling.rewrite {
        if script_of(&rewrite) != script_of(&call) {
            command = in_bash(script_of(&rewrite));
        }
        call = rewrite;
    }
    if !is_approved(&ruling.decision, script_of(&call)) {
        report_missing_trust(policy);
        return Ok(REFUSED);
    }

    crate::http::wait_for_lookups()?;
    let gate = Gate::new(policy.network().clone());
    let start = Instant::now();
    match sandbox.run(&policy.plan(ruling.decision.paths), &command, |listener| {
        pinfold_proxy::serve(listener, Arc::new(gate))
    }) {
        Ok(Outcome { exit, .. }) => {
            if exit == Exit::Code(0) {
                judge.hooks().after(&call, start.elapsed());
            } else if policy.awaits_trust_for_sandbox() {
                report_missing_trust(policy);
            }
            exit.pass_on()
        }
        Err(error) => {
            terminal::say(&error);
            Ok(error.exit_code())
        }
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
