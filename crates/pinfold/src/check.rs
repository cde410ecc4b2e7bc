//! `pinfold check`: the decision and its reasons, for a person.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use clap::{ArgGroup, Args};
use pinfold_policy::{Call, Confinement, Decision, Policy, Verdict};

use crate::flags::{PolicyFlags, report_missing_trust};
use crate::judge::{Context, Judge, Ruling};
use crate::terminal::visible;

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true))]
pub struct Arguments {
    /// Shell text in one word, a program and its arguments, a path or a URL
    #[arg(value_name = "WHAT", group = "subject", trailing_var_arg = true)]
    words: Vec<String>,
    /// Shell text
    #[arg(short = 'c', value_name = "SCRIPT", group = "subject", allow_hyphen_values = true)]
    script: Option<String>,
    /// A path that the Read tool would read
    #[arg(long, value_name = "PATH", group = "subject")]
    read: Option<String>,
    /// A path that the Write tool would write
    #[arg(long, alias = "edit", value_name = "PATH", group = "subject")]
    write: Option<String>,
    /// A URL that WebFetch would fetch
    #[arg(long, group = "subject")]
    url: Option<String>,
    /// Answer each tool call on standard input with one line of JSON
    #[arg(long, group = "subject")]
    jsonl: bool,
    /// Judge commands as `pinfold run` does, which confines them
    #[arg(long)]
    confined: bool,
    /// What the user asked for, which auto mode's second opinion is told
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn check(arguments: &Arguments) -> Result<u8> {
    let confinement = |policy: &Policy| confinement(policy, arguments.confined.then_some(true));
    let (flags, user_request) = (&arguments.policy, arguments.request.clone());
    if arguments.jsonl {
        return crate::jsonl::serve(flags, user_request, confinement).map(|()| 0);
    }
    let policy = &flags.load()?;
    let context = &Context { user_request, applies_updated_input: true, ..Context::default() };
    let judge =
        Judge { policy, flags, confinement: confinement(policy), context, asks_model: true };
    let mut output = io::stdout().lock();
    let mut is_allowed = true;
    for call in arguments.calls() {
        let Ruling { decision, rewrite } = judge.decide(&call);
        is_allowed &= decision.verdict == Verdict::Allow;
        explain(&mut output, &call, &decision, policy)?;
        if let Some(rewrite) = rewrite {
            let input = policy.without_secrets(rewrite.tool_input.into());
            writeln!(output, "  a hook rewrites its input to {}", visible(input))?;
        }
    }
    if !is_allowed {
        report_missing_trust(policy);
    }
    Ok(if is_allowed { 0 } else { 1 })
}

/// How a call is judged: as the caller says, or else as `sandbox.enabled` does.
pub fn confinement(policy: &Policy, is_confined: Option<bool>) -> Confinement {
    if is_confined.unwrap_or(policy.is_sandbox_enabled()) {
        Confinement::Confined
    } else {
        Confinement::Unconfined
    }
}

impl Arguments {
    fn calls(&self) -> Vec<Call> {
        let read = |path: &String| Call::new("Read", "file_path", path);
        let write = |path: &String| Call::new("Write", "file_path", path);
        let fetch = |url: &String| {
            Call::new(
                "WebFetch",
                "url",
                &if url.contains("://") { url.clone() } else { format!("https://{url}") },
            )
        };
        match self.words.as_slice() {
            [] => {
                let script = self.script.as_deref().map(Call::bash);
                script
                    .into_iter()
                    .chain(self.read.iter().map(read))
                    .chain(self.write.iter().map(write))
                    .chain(self.url.iter().map(fetch))
                    .collect()
            }
            [url] if url.starts_with("https://") || url.starts_with("http://") => vec![fetch(url)],
            [path] if is_path(path) => vec![read(path), write(path)],
            [script] => vec![Call::bash(script)],
            words => vec![Call::bash(&pinfold_policy::command_line(words))],
        }
    }
}

/// Whether one word is meant as a file rather than as a command: `.env` is, `ls` and `./build.sh` aren't.
fn is_path(word: &str) -> bool {
    let is_shell_text =
        word.contains(|char: char| char.is_whitespace() || "|&;<>$`(".contains(char));
    match std::fs::metadata(word) {
        Ok(found) => {
            !is_on_path(word) && (found.is_dir() || found.permissions().mode() & 0o111 == 0)
        }
        Err(_) => !is_shell_text && (word.contains('/') || word.starts_with(['.', '~'])),
    }
}

fn is_on_path(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    !name.contains('/') && std::env::split_paths(&path).any(|folder| folder.join(name).is_file())
}

fn explain(
    output: &mut impl Write,
    call: &Call,
    decision: &Decision,
    policy: &Policy,
) -> io::Result<()> {
    writeln!(output, "{}: {} in {} mode", decision.verdict, call.tool_name, policy.mode())?;
    for part in &decision.parts {
        let subject = Some(part.shown_subject()).filter(|subject| !subject.is_empty());
        let mut lines = subject.into_iter().chain([part.explanation()]).chain(part.advice());
        writeln!(output, "  {:<5}  {}", part.verdict, visible(lines.next().unwrap_or_default()))?;
        lines.try_for_each(|line| writeln!(output, "         {}", visible(line)))?;
    }
    Ok(())
}
