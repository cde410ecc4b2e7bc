//! The `pinfold` command.

#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

mod check;
mod checkout;
mod flags;
mod gate;
mod hooks;
mod http;
mod jsonl;
mod judge;
mod learn;
mod opinion;
mod run;
mod terminal;
mod test;
mod trust;

use clap::{Parser, Subcommand};

/// pinfold itself failed, as against the command that it ran.
const FAILED: u8 = 125;

/// Decides what a coding agent may do from Claude Code's settings, and confines what runs.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's flags are built, as start-up time counts.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Decide a command, then run it in the sandbox
    #[command(
        after_help = "Exit status: the command's own; 126 if it is refused; 125 if pinfold fails."
    )]
    Run(run::Arguments),
    /// Show the decision for a command, a path or a URL, and run nothing but hooks
    #[command(
        after_help = "Exit status: 0 if it is allowed; 1 if it asks or is denied; 125 if pinfold fails."
    )]
    Check(check::Arguments),
    /// Let a folder's own settings grant permissions
    Trust(trust::Arguments),
    /// Check that the project's settings give the decisions that a file expects
    #[command(
        after_help = "Exit status: 0 if every case passes; 1 if any fails or the settings have a mistake; 125 if a file is wrong."
    )]
    Test(test::Arguments),
    #[command(hide = true)]
    HookWorker(hooks::worker::Arguments),
    #[command(hide = true)]
    GitQuery(checkout::Arguments),
}

pinfold_sandbox::entry_point!(start);

/// Returns the exit status.
fn start() -> u8 {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { FAILED } else { 0 };
        }
    };
    let outcome = std::panic::catch_unwind(|| match cli.command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Trust(arguments) => trust::trust(&arguments),
        Command::Test(arguments) => test::test(&arguments),
        Command::GitQuery(arguments) => checkout::query(&arguments),
        Command::HookWorker(arguments) => hooks::worker::work(&arguments),
    });
    match outcome {
        Ok(Ok(code)) => return code,
        Ok(Err(error)) => terminal::say(format_args!("{error:#}")),
        Err(_) => {}
    }
    FAILED
}
