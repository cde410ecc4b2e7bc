//! Auto mode's second opinion: a model may object to a call that the program table can't judge.

mod api;
mod question;
mod transcript;

use anyhow::{Context as _, Result, bail};
use pinfold_policy::{Call, HookAnswer, Policy, SecondOpinion, Verdict};
use serde::Deserialize;

use self::question::Question;
use crate::judge::Context;

/// In characters.
const LONGEST_REASON: usize = 500;

#[derive(Deserialize)]
struct Answer {
    decision: Choice,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Allow,
    Block,
}

/// A deny if the model blocks the call, and an ask if its opinion can't be had. Never an allow.
pub fn objection(
    model: &SecondOpinion,
    policy: &Policy,
    call: &Call,
    context: &Context,
) -> Option<HookAnswer> {
    let (verdict, reason) = match consult(model, policy, call, context) {
        Ok(Answer { decision: Choice::Allow, .. }) => return None,
        Ok(Answer { decision: Choice::Block, reason }) => {
            (Verdict::Deny, reason.trim().chars().take(LONGEST_REASON).collect())
        }
        Err(error) => (Verdict::Ask, format!("no answer, so a person must decide: {error:#}")),
    };
    Some(HookAnswer { verdict, reason, origin: model.origin.clone() })
}

fn consult(
    model: &SecondOpinion,
    policy: &Policy,
    call: &Call,
    context: &Context,
) -> Result<Answer> {
    if let Some(fault) = &model.fault {
        bail!("{fault}");
    }
    let text = api::ask(model, &Question::new(model, policy, call, context)?)?;
    // All of the text must be the answer: an object picked out of prose could be one that the
    // model quotes from the call.
    let text = text.trim();
    let fenced = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    let json = fenced.map_or(text, |text| text.trim_start_matches("json"));
    serde_json::from_str(json).ok().context("the model's reply isn't a decision")
}
