//! `pinfold check --jsonl`: one line of JSON in, one line out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use pinfold_policy::{Call, Confinement, Decision, Policy, redact};
use serde::Serialize;

use crate::flags::PolicyFlags;

const LONGEST_LINE: u64 = 64 << 20;

#[derive(Serialize)]
struct Answer {
    decision: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

pub fn serve(flags: &PolicyFlags, confinement: impl Fn(&Policy) -> Confinement) -> Result<()> {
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
        let decision = if line.len() as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Decision::invalid("the line is longer than 64 MiB")
        } else {
            match serde_json::from_slice::<Call>(
                line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line),
            ) {
                Ok(call) => policy.decide(&call, confinement(&policy)),
                Err(error) => Decision::invalid(format!(
                    "the line isn't a tool call: {}",
                    redact(&error.to_string())
                )),
            }
        };
        serde_json::to_writer(&mut output, &answer(&decision))?;
        output.write_all(b"\n")?;
    }
}

fn answer(decision: &Decision) -> Answer {
    let rule = decision.main_part().and_then(|part| part.rule.as_deref());
    Answer {
        decision: decision.verdict.to_string(),
        reason: decision.reason(),
        rule: rule.map(|rule| redact(&rule.text).into_owned()),
        source: rule.map(|rule| rule.origin.to_string()),
    }
}

/// Changes whenever a file that the policy was made from does, so that a new deny holds from the next call.
fn versions(policy: &Policy) -> Vec<Option<(u64, u64, i64, i64)>> {
    let version =
        |file: std::fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    policy.inputs().map(|path| path.metadata().ok().map(version)).collect()
}
