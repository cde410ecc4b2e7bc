//! Reads what a hook says in its exit status and its JSON.

use anyhow::{Result, anyhow, bail, ensure};
use pinfold_policy::{Event, Verdict};
use serde_json::{Map, Value};

use super::process::{Ended, LONGEST_OUTPUT};

const BLOCKING_STATUS: i32 = 2;
/// In characters.
const LONGEST_TEXT: usize = 10_000;

#[derive(Default)]
pub struct Reply {
    pub verdict: Option<Verdict>,
    pub reason: String,
    /// `updatedInput`
    pub rewrite: Option<Map<String, Value>>,
    /// `systemMessage`
    pub message: Option<String>,
}

impl Reply {
    pub fn from_process(event: Event, ended: &Ended) -> Result<Self> {
        let printed = Self::from_output(event, &ended.stdout);
        let stderr = shortened(&String::from_utf8_lossy(&ended.stderr));
        match (ended.status.code(), printed) {
            (_, Ok(reply)) if reply.verdict == Some(Verdict::Deny) && !reply.reason.is_empty() => {
                Ok(reply)
            }
            (Some(BLOCKING_STATUS), _) => {
                Ok(Self { verdict: Some(Verdict::Deny), reason: stderr, ..Self::default() })
            }
            (Some(0), printed) => printed,
            (_, Ok(reply)) if reply.refuses() => Ok(reply),
            (Some(_), Ok(reply)) if reply.grants() => Ok(reply),
            _ => Err(match stderr.lines().next() {
                Some(line) => anyhow!("{}: {line}", ended.status),
                None => anyhow!("{}", ended.status),
            }),
        }
    }

    pub fn from_response(event: Event, body: &[u8]) -> Result<Self> {
        let reply = Self::from_output(event, body)?;
        let is_json = body.trim_ascii().first().is_none_or(|first| *first == b'{');
        ensure!(is_json || reply.refuses(), "the response isn't a JSON object");
        Ok(reply)
    }

    /// Takes away an allow and a rewrite, and says whether there was one.
    pub fn drop_grants(&mut self) -> bool {
        let granted = self.grants();
        self.verdict = self.verdict.filter(|verdict| *verdict != Verdict::Allow);
        self.rewrite = None;
        granted
    }

    fn grants(&self) -> bool {
        self.verdict == Some(Verdict::Allow) || self.rewrite.is_some()
    }

    fn refuses(&self) -> bool {
        self.verdict > Some(Verdict::Allow)
    }

    /// A grant must be well formed. A refusal counts even with other text around it.
    fn from_output(event: Event, output: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(output);
        let text = text.trim_start_matches('\u{feff}').trim();
        let is_whole = output.len() <= LONGEST_OUTPUT;
        let fault = match serde_json::from_str(text) {
            Ok(json @ Value::Object(_)) if is_whole => return Self::from_json(event, &json),
            _ if !is_whole => Some("it printed more than 8 MiB".to_owned()),
            Err(error) if text.starts_with('{') => Some(format!("its JSON is broken: {error}")),
            _ => None,
        };
        let line_starts = text.match_indices("\n{").map(|(offset, _)| offset);
        let objects = [0].into_iter().chain(line_starts).filter_map(|offset| {
            serde_json::Deserializer::from_str(text.get(offset..)?).into_iter().next()?.ok()
        });
        let replies = objects.filter_map(|json: Value| Self::from_json(event, &json).ok());
        match (replies.filter(Self::refuses).max_by_key(|reply| reply.verdict), fault) {
            (Some(refusal), _) => Ok(Self { rewrite: None, ..refusal }),
            (None, Some(fault)) => bail!(fault),
            (None, None) => Ok(Self::default()),
        }
    }

    fn from_json(event: Event, json: &Value) -> Result<Self> {
        let field = |pointer: &str| json.pointer(pointer).filter(|value| !value.is_null());
        let text = |pointer: &str| field(pointer)?.as_str().map(shortened);
        let [decision, reason, rewrite] = match event {
            Event::PermissionRequest => {
                ["decision/behavior", "decision/message", "decision/updatedInput"]
            }
            _ => ["permissionDecision", "permissionDecisionReason", "updatedInput"],
        }
        .map(|name| format!("/hookSpecificOutput/{name}"));

        let mut fault = None;
        let mut answers = Vec::new();
        // A refusal counts in a wrong place or case too.
        for (decision, reason, may_allow) in [
            ("/decision", "/reason", true),
            (&decision, &reason, true),
            ("/permissionDecision", "/permissionDecisionReason", false),
        ] {
            let Some(word) = field(decision) else { continue };
            let word = word.as_str().unwrap_or_default();
            match (word, word.to_lowercase().as_str()) {
                ("allow" | "approve", _) if may_allow => {
                    answers.push((Verdict::Allow, text(reason)))
                }
                ("allow" | "approve", _) => {}
                // Nothing here can pause a call, so a deferred one waits for a person.
                (_, "ask" | "defer") => answers.push((Verdict::Ask, text(reason))),
                (_, "deny" | "block") => answers.push((Verdict::Deny, text(reason))),
                _ => fault = Some("its decision isn't allow, ask or deny".to_owned()),
            }
        }
        if field("/continue").is_some_and(|flag| flag == false) {
            answers.push((Verdict::Deny, text("/stopReason")));
        }
        if field(&rewrite).is_some_and(|input| !input.is_object()) {
            fault = Some("its `updatedInput` isn't an object".to_owned());
        }
        if field("/hookSpecificOutput").is_some()
            && text("/hookSpecificOutput/hookEventName") != Some(format!("{event:?}"))
        {
            fault = Some(format!("its `hookEventName` isn't \"{event:?}\""));
        }

        let (verdict, reason) = answers.into_iter().max_by_key(|(verdict, _)| *verdict).unzip();
        let reply = Self {
            verdict,
            reason: reason.flatten().unwrap_or_default(),
            rewrite: field(&rewrite).and_then(Value::as_object).cloned(),
            message: text("/systemMessage"),
        };
        match fault {
            None => Ok(reply),
            Some(_) if reply.refuses() => Ok(Self { rewrite: None, ..reply }),
            Some(fault) => bail!(fault),
        }
    }
}

fn shortened(text: &str) -> String {
    text.trim().chars().take(LONGEST_TEXT).collect()
}
