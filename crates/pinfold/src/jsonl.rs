//! `pinfold check --jsonl`: one line of JSON in, one line out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use pinfold_policy::{Call, Confinement, Decision, Policy, Verdict, redact};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::flags::PolicyFlags;
use crate::judge::{Context, Judge, Ruling};

const LONGEST_LINE: u64 = 64 << 20;

#[derive(Serialize)]
struct Answer {
    decision: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    confined: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<Map<String, Value>>,
}

pub fn serve(
    flags: &PolicyFlags,
    user_request: Option<String>,
    confinement: impl Fn(&Policy) -> Confinement,
) -> Result<()> {
    let mut policy = flags.load()?;
    let mut loaded = versions(&policy);
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut line = Vec::new();
    loop {
        // Calls that are already here are answered together. Before waiting for more, all is sent.
        let may_wait = !input.buffer().contains(&b'\n');
        if may_wait {
            output.flush()?;
        }
        line.clear();
        if input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if may_wait && versions(&policy) != loaded {
            loaded = versions(&policy);
            let earlier = std::mem::replace(&mut policy, flags.load()?);
            policy.continue_session(&earlier);
        }
        let may_be_slow = policy.has_hooks() || policy.second_opinion().is_some();
        if may_be_slow {
            output.flush()?;
        }
        let read = if line.len() as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err("the line is longer than 64 MiB".to_owned())
        } else {
            parse(&line, may_be_slow).map_err(|error| {
                format!("the line isn't a tool call: {}", redact(&error.to_string()))
            })
        };
        let ruling = match read {
            Ok((call, mut context)) => {
                context.user_request = context.user_request.or_else(|| user_request.clone());
                let (policy, context) = (&policy, &context);
                Judge { policy, flags, confinement: confinement(policy), context, asks_model: true }
                    .decide(&call)
            }
            Err(reason) => Ruling { decision: Decision::invalid(reason), rewrite: None },
        };
        serde_json::to_writer(&mut output, &answer(ruling))?;
        output.write_all(b"\n")?;
    }
}

/// The context takes a second pass over the line, so it is read only if something may use it.
fn parse(line: &[u8], needs_context: bool) -> serde_json::Result<(Call, Context)> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let call = serde_json::from_slice(line)?;
    Ok((call, if needs_context { serde_json::from_slice(line)? } else { Context::default() }))
}

fn answer(Ruling { decision, rewrite }: Ruling) -> Answer {
    let rule = decision.main_part().and_then(|part| part.rule.as_deref());
    Answer {
        decision: decision.verdict.to_string(),
        reason: decision.reason(),
        rule: rule.map(|rule| redact(&rule.text).into_owned()),
        source: rule.map(|rule| rule.origin.to_string()),
        confined: decision.needs.is_confined && decision.verdict != Verdict::Deny,
        updated_input: rewrite
            .filter(|_| decision.verdict != Verdict::Deny)
            .map(|call| call.tool_input),
    }
}

/// Changes whenever a file that the policy was made from does, so that a new deny holds from the next call.
fn versions(policy: &Policy) -> Vec<Option<(u64, u64, i64, i64)>> {
    let version =
        |file: std::fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    policy.inputs().map(|path| path.metadata().ok().map(version)).collect()
}
