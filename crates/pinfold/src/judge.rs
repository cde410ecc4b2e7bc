//! The whole decision on a call: its hooks, the policy, and the second opinion.

use std::path::PathBuf;

use pinfold_policy::{Call, Confinement, Decision, Event, Hook, HookAnswer, Policy, Verdict};
use serde::Deserialize;

use crate::flags::PolicyFlags;
use crate::hooks::{HookUse, Hooks, Said};
use crate::opinion;

/// What the caller says about a call, beyond the call itself.
#[derive(Default, Deserialize)]
pub struct Context {
    /// What the person asked the agent to do.
    pub user_request: Option<String>,
    /// The agent's record of the conversation.
    pub transcript_path: Option<PathBuf>,
    pub tool_use_id: Option<String>,
    /// If a hook rewrites the call, it is the rewrite that will run.
    #[serde(default)]
    pub applies_updated_input: bool,
    #[serde(skip)]
    pub hook_use: HookUse,
}

pub struct Judge<'a> {
    pub policy: &'a Policy,
    /// The flags that the policy was loaded with.
    pub flags: &'a PolicyFlags,
    pub confinement: Confinement,
    pub context: &'a Context,
    pub asks_model: bool,
}

pub struct Ruling {
    pub decision: Decision,
    /// The call as a hook has rewritten it.
    pub rewrite: Option<Call>,
}

impl Judge<'_> {
    pub fn hooks(&self) -> Hooks<'_> {
        Hooks { policy: self.policy, flags: self.flags, context: self.context }
    }

    pub fn decide(&self, call: &Call) -> Ruling {
        self.decide_with(call, || self.policy.decide(call, self.confinement))
    }

    /// As `decide`, where `by_policy` gives the decision on the call if no hook answers.
    pub fn decide_with(&self, call: &Call, by_policy: impl Fn() -> Decision) -> Ruling {
        // Where prompts are off, another hook's allow can lift a deny.
        let is_denied = |hook: &Hook| {
            let allow = HookAnswer {
                verdict: Verdict::Allow,
                reason: String::new(),
                origin: hook.origin.clone(),
            };
            by_policy().verdict == Verdict::Deny
                && self.policy.decide_after("", &allow, call, self.confinement).verdict
                    == Verdict::Deny
        };
        let mut said = self.hooks().before(Event::PreToolUse, call, is_denied);
        let mut ruling = self.weigh(call, &said, &by_policy);
        if ruling.decision.verdict == Verdict::Ask {
            let asked_about = ruling.rewrite.as_ref().unwrap_or(call);
            let mut later = self.hooks().before(Event::PermissionRequest, asked_about, |_| false);
            if !later.is_empty() {
                // An answer about a rewrite says nothing in favour of the original.
                later.iter_mut().for_each(|said| said.is_about_rewrite |= ruling.rewrite.is_some());
                later.append(&mut said);
                ruling = self.weigh(call, &later, &by_policy);
            }
        }
        ruling
    }

    /// Judges the call and its rewrite, the first in `said`, and takes the stricter decision.
    fn weigh(&self, call: &Call, said: &[Said], by_policy: impl Fn() -> Decision) -> Ruling {
        let covers_original = |said: &&Said| {
            said.verdict != Some(Verdict::Allow)
                || !said.is_about_rewrite
                || self.context.applies_updated_input
        };
        let original = self.after(said.iter().filter(covers_original), call, by_policy);
        let Some(input) = said.iter().find_map(|said| said.rewrite.clone()) else {
            return Ruling { decision: original, rewrite: None };
        };
        let rewrite = Call { tool_input: input, ..call.clone() };
        let rewritten =
            self.after(said.iter(), &rewrite, || self.policy.decide(&rewrite, self.confinement));
        let needs = rewritten.needs.clone();
        let stricter = if original.verdict > rewritten.verdict { original } else { rewritten };
        Ruling { decision: Decision { needs, ..stricter }, rewrite: Some(rewrite) }
    }

    /// The decision once the strictest hook, and then the model, have had their say.
    fn after<'s>(
        &self,
        said: impl DoubleEndedIterator<Item = &'s Said>,
        call: &Call,
        by_policy: impl Fn() -> Decision,
    ) -> Decision {
        let merged = |speaker: &str, answer: &HookAnswer| {
            self.policy.decide_after(speaker, answer, call, self.confinement)
        };
        let answers = said.filter_map(|said| Some((said.event, said.answer()?)));
        let decision = match answers.rev().max_by_key(|(_, answer)| answer.verdict) {
            Some((event, answer)) => merged(&format!("{event:?} hook"), &answer),
            None => by_policy(),
        };
        self.policy
            .second_opinion()
            .filter(|_| self.asks_model && decision.is_unjudged)
            .and_then(|model| opinion::objection(model, self.policy, call, self.context))
            .map_or(decision, |objection| merged("the second opinion", &objection))
    }
}
