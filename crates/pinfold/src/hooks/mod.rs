//! Runs the hooks that a call fires, by Claude Code's protocol.

mod process;
mod reply;
mod request;
pub mod worker;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use pinfold_policy::{Call, Event, Handler, Hook, HookAnswer, Origin, Policy, Verdict, redact};
use serde_json::{Map, Value, json};

use self::reply::Reply;
use self::worker::Job;
use crate::flags::PolicyFlags;
use crate::judge::Context;
use crate::terminal;

const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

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
    pub fn before(&self, event: Event, call: &Call) -> Vec<Said> {
        self.fire(event, call, &[])
    }

    /// Whether any hook runs after this call.
    pub fn follow(&self, call: &Call) -> bool {
        !self.policy.hooks_for(Event::PostToolUse, call).is_empty()
    }

    /// Runs the PostToolUse hooks for a command that has succeeded, and shows their feedback.
    pub fn after(&self, call: &Call, duration: Duration) {
        if !self.policy.has_hooks() {
            return;
        }
        // The command wrote straight to the caller's streams, so there is no output to pass on.
        let response = json!({"stdout": "", "stderr": "", "interrupted": false, "isImage": false});
        let fields = [("tool_response", response), ("duration_ms", json!(duration.as_millis()))];
        for said in self.fire(Event::PostToolUse, call, &fields) {
            if said.verdict == Some(Verdict::Deny) {
                report(said.event, &said.origin, &format!("says: {}", said.reason));
            }
        }
    }

    fn fire(&self, event: Event, call: &Call, fields: &[(&str, Value)]) -> Vec<Said> {
        let hooks = self.policy.hooks_for(event, call);
        if hooks.is_empty() {
            return Vec::new();
        }
        let tool_input = self.policy.input_for_hooks(call);
        let input = &self.input(event, call, &tool_input, fields);
        let (background, awaited): (Vec<_>, Vec<_>) =
            hooks.into_iter().partition(|hook| hook.is_background);
        for hook in background {
            if let Err(error) = worker::detach(self.flags, hook, input) {
                report(event, &hook.origin, &format!("failed: {error:#}"));
            }
        }
        let (flags, project) = (self.flags, self.policy.places().directory.as_path());
        let replies: Vec<Result<Reply>> = std::thread::scope(|scope| {
            let start = |hook| scope.spawn(move || run(hook, flags, project, input));
            let running: Vec<_> = awaited.iter().copied().map(start).collect();
            let ended = running.into_iter().map(|thread| thread.join());
            ended.map(|reply| reply.unwrap_or_else(|_| Err(anyhow!("pinfold failed")))).collect()
        });
        let heard = awaited.into_iter().zip(replies);
        heard.filter_map(|(hook, reply)| what_counts(hook, reply, &tool_input)).collect()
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
fn run(hook: &Hook, flags: &PolicyFlags, project: &Path, input: &str) -> Result<Reply> {
    match &hook.handler {
        Handler::Http { .. } if hook.is_untrusted => {
            bail!("an HTTP hook doesn't run until its folder is trusted")
        }
        Handler::Http { url, headers, allowed_variables } => {
            let body = request::send(url, headers, allowed_variables, input, hook.timeout)?;
            Reply::from_response(hook.event, &body)
        }
        Handler::Command { command, args } => {
            let mut command = if hook.is_untrusted {
                worker::command(Job::Confined, flags, hook)?
            } else {
                process::in_own_group(&words(hook, command, args.as_deref(), project))?
            };
            command.env(PROJECT_VARIABLE, project);
            Reply::from_process(hook.event, &process::run(&mut command, input, hook.timeout)?)
        }
    }
}

/// The program and arguments of a command hook.
fn words(hook: &Hook, command: &str, arguments: Option<&[String]>, project: &Path) -> Vec<String> {
    let Some(arguments) = arguments else {
        return [hook.shell, "-c", command].map(String::from).to_vec();
    };
    let placeholder = format!("${{{PROJECT_VARIABLE}}}");
    let words = [command].into_iter().chain(arguments.iter().map(String::as_str));
    words.map(|word| word.replace(&placeholder, &project.to_string_lossy())).collect()
}

/// Reports a failure, and drops the grants of a hook that may only refuse.
fn what_counts(hook: &Hook, reply: Result<Reply>, input: &Map<String, Value>) -> Option<Said> {
    let mut reply = reply.unwrap_or_else(|error| {
        report(hook.event, &hook.origin, &format!("failed: {error:#}"));
        Reply {
            verdict: hook.blocks_on_failure.then_some(Verdict::Deny),
            reason: format!("it blocks when it fails, and it failed: {error:#}"),
            ..Reply::default()
        }
    });
    if let Some(message) = &reply.message {
        report(hook.event, &hook.origin, &format!("says: {message}"));
    }
    if (hook.is_untrusted || hook.has_unreadable_matcher()) && reply.drop_grants() {
        let why = if hook.is_untrusted {
            "its folder isn't trusted"
        } else {
            "its matcher can't be read"
        };
        report(hook.event, &hook.origin, &format!("can't allow or rewrite a call, as {why}"));
    }
    let rewrite = reply.rewrite.filter(|rewrite| rewrite != input);
    (reply.verdict.is_some() || rewrite.is_some()).then(|| Said {
        event: hook.event,
        verdict: reply.verdict,
        is_about_rewrite: rewrite.is_some(),
        rewrite,
        reason: reply.reason,
        origin: hook.origin.clone(),
    })
}

fn report(event: Event, origin: &Origin, what: &str) {
    terminal::say(format_args!("{event:?} hook ({origin}) {}", redact(what)));
}
