//! Runs the hooks that a call fires, by Claude Code's protocol.

mod process;
mod reply;
mod request;
pub mod worker;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use pinfold_policy::{Call, Event, Fired, Handler, Hook, HookAnswer, Origin, Policy, Verdict};
use serde_json::{Map, Value, json};

use self::reply::Reply;
use self::worker::Job;
use crate::flags::PolicyFlags;
use crate::judge::Context;
use crate::terminal;

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// How the hooks in the settings are used.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum HookUse {
    #[default]
    Normal,
    /// By `pinfold test`, to which a project's hooks are untrusted even if its folder is trusted.
    Tested,
    Skipped,
}

pub struct Hooks<'a> {
    pub policy: &'a Policy,
    pub flags: &'a PolicyFlags,
    pub context: &'a Context,
}

/// What one hook has said of a call, as far as it counts.
pub struct Said {
    pub event: Event,
    pub verdict: Option<Verdict>,
    /// The input that it wants the tool to get instead.
    pub rewrite: Option<Map<String, Value>>,
    /// The verdict is on a rewrite, rather than on the call as it came.
    pub is_about_rewrite: bool,
    reason: String,
    origin: Origin,
}

impl Said {
    pub fn answer(&self) -> Option<HookAnswer> {
        let (reason, origin) = (self.reason.clone(), self.origin.clone());
        Some(HookAnswer { verdict: self.verdict?, reason, origin })
    }
}

impl Hooks<'_> {
    /// Runs the hooks of an event that comes before the call. Their answers are in order of precedence.
    /// The untrusted ones can only refuse, so they are left out if the call `is_denied` anyway.
    pub fn before(
        &self,
        event: Event,
        call: &Call,
        is_denied: impl Fn(&Hook) -> bool,
    ) -> Vec<Said> {
        let mut hooks = self.fired(event, call);
        if hooks
            .iter()
            .find(|fired| fired.hook.is_untrusted)
            .is_some_and(|fired| is_denied(fired.hook))
        {
            hooks.retain(|fired| !fired.hook.is_untrusted);
        }
        self.fire(hooks, event, call, &[])
    }

    fn fired(&self, event: Event, call: &Call) -> Vec<Fired<'_>> {
        match self.context.hook_use {
            HookUse::Skipped => Vec::new(),
            HookUse::Normal | HookUse::Tested => self.policy.hooks_for(event, call),
        }
    }

    /// Whether any hook runs after this call.
    pub fn follow(&self, call: &Call) -> bool {
        !self.fired(Event::PostToolUse, call).is_empty()
    }

    /// Runs the PostToolUse hooks for a command that has succeeded, and shows their feedback.
    pub fn after(&self, call: &Call, duration: Duration) {
        if !self.policy.has_hooks() {
            return;
        }
        // The command wrote straight to the caller's streams, so there is no output to pass on.
        let response = json!({"stdout": "", "stderr": "", "interrupted": false, "isImage": false});
        let fields = [("tool_response", response), ("duration_ms", json!(duration.as_millis()))];
        let hooks = self.fired(Event::PostToolUse, call);
        for said in self.fire(hooks, Event::PostToolUse, call, &fields) {
            if said.verdict == Some(Verdict::Deny) {
                self.report(said.event, &said.origin, &format!("says: {}", said.reason));
            }
        }
    }

    fn fire(
        &self,
        hooks: Vec<Fired>,
        event: Event,
        call: &Call,
        fields: &[(&str, Value)],
    ) -> Vec<Said> {
        if hooks.is_empty() {
            return Vec::new();
        }
        let tool_input = self.policy.input_for_hooks(call);
        let input = &self.input(event, call, &tool_input, fields);
        let (background, awaited): (Vec<_>, Vec<_>) =
            hooks.into_iter().partition(|fired| fired.hook.is_background);
        for Fired { hook, .. } in background {
            if let Err(error) = worker::detach(self.flags, hook, input) {
                self.report(event, &hook.origin, &format!("failed: {error:#}"));
            }
        }
        let flags = self.flags;
        let replies: Vec<Result<Reply>> = std::thread::scope(|scope| {
            let start = |hook| scope.spawn(move || run(hook, flags, input));
            let running: Vec<_> = awaited.iter().map(|fired| start(fired.hook)).collect();
            let ended = running.into_iter().map(|thread| thread.join());
            ended.map(|reply| reply.unwrap_or_else(|_| Err(anyhow!("pinfold failed")))).collect()
        });
        let heard = awaited.into_iter().zip(replies);
        heard.filter_map(|(fired, reply)| self.what_counts(fired, reply, &tool_input)).collect()
    }

    /// Reports a failure, and drops the grants of a hook that may only refuse.
    fn what_counts(
        &self,
        fired: Fired,
        reply: Result<Reply>,
        input: &Map<String, Value>,
    ) -> Option<Said> {
        let hook = fired.hook;
        let distrust = hook.is_untrusted.then_some(match self.context.hook_use {
            HookUse::Tested => {
                "`pinfold test` trusts no project's hooks (`--no-hooks` leaves them out)"
            }
            _ => "its folder isn't trusted",
        });
        let mut reply = reply.unwrap_or_else(|error| {
            let note = distrust.map(|why| format!("; {why}")).unwrap_or_default();
            self.report(hook.event, &hook.origin, &format!("failed: {error:#}{note}"));
            Reply {
                verdict: hook.blocks_on_failure.then_some(Verdict::Deny),
                reason: format!("it blocks when it fails, and it failed: {error:#}"),
                ..Reply::default()
            }
        });
        if let Some(message) = &reply.message {
            self.report(hook.event, &hook.origin, &format!("says: {message}"));
        }
        if let Some(why) = distrust.or(fired.only_refuses)
            && reply.drop_grants()
        {
            self.report(
                hook.event,
                &hook.origin,
                &format!("can't allow or rewrite this call, as {why}"),
            );
        }
        let rewrite = reply.rewrite.filter(|rewrite| rewrite != input);
        let is_refusal = reply.verdict > Some(Verdict::Allow);
        (reply.verdict.is_some() || rewrite.is_some()).then(|| Said {
            event: hook.event,
            verdict: reply.verdict,
            is_about_rewrite: rewrite.is_some(),
            rewrite,
            reason: if is_refusal {
                self.policy.text_without_secrets(&reply.reason)
            } else {
                String::new()
            },
            origin: hook.origin.clone(),
        })
    }

    fn report(&self, event: Event, origin: &Origin, what: &str) {
        let what = self.policy.text_without_secrets(what);
        terminal::say(format_args!("{event:?} hook ({origin}) {what}"));
    }

    fn input(
        &self,
        event: Event,
        call: &Call,
        tool_input: &Map<String, Value>,
        fields: &[(&str, Value)],
    ) -> String {
        let Context { transcript_path, tool_use_id, .. } = self.context;
        let transcript = transcript_path.as_deref().map(Path::to_string_lossy);
        let mut input = vec![
            ("session_id", json!(call.session_id.as_deref().unwrap_or_default())),
            ("transcript_path", json!(transcript.unwrap_or_default())),
            ("cwd", json!(self.policy.places().directory.to_string_lossy())),
            ("permission_mode", json!(self.policy.mode_of(call).to_string())),
            ("hook_event_name", json!(format!("{event:?}"))),
            ("tool_name", json!(call.tool_name)),
            ("tool_input", json!(tool_input)),
        ];
        if event != Event::PermissionRequest {
            input.push(("tool_use_id", json!(tool_use_id.as_deref().unwrap_or_default())));
        }
        format!("{}\n", input.into_iter().chain(fields.iter().cloned()).collect::<Value>())
    }
}

/// Runs one hook to its end or its timeout.
fn run(hook: &Hook, flags: &PolicyFlags, input: &str) -> Result<Reply> {
    match &hook.handler {
        Handler::Unusable(why) => bail!("{why}"),
        Handler::Http { .. } if hook.is_untrusted => bail!("an untrusted HTTP hook doesn't run"),
        Handler::Http { url, headers, allowed_variables } => {
            let body = request::send(url, headers, allowed_variables, input, hook.timeout())?;
            Reply::from_response(hook.event, &body)
        }
        Handler::Command { command, args } => {
            let mut command = if hook.is_untrusted {
                worker::command(Job::Confined, flags, hook)?
            } else {
                let mut command = process::in_own_group(&words(hook, command, args.as_deref()))?;
                command.current_dir(&hook.project);
                command
            };
            command.env(PROJECT_VARIABLE, &hook.project);
            Reply::from_process(hook.event, &process::run(&mut command, input, hook.timeout())?)
        }
    }
}

/// The program and arguments of a command hook.
fn words(hook: &Hook, command: &str, arguments: Option<&[String]>) -> Vec<String> {
    let Some(arguments) = arguments else {
        return [hook.shell, "-c", command].map(String::from).to_vec();
    };
    let placeholder = format!("${{{PROJECT_VARIABLE}}}");
    let words = [command].into_iter().chain(arguments.iter().map(String::as_str));
    words.map(|word| word.replace(&placeholder, &hook.project.to_string_lossy())).collect()
}
