//! The hooks in the settings, and which of them a call fires. Running them is the caller's job.

mod filter;
mod load;
mod urls;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pinfold_glob::{Effect, PathPattern};
use pinfold_sandbox::Plan;
use serde_json::Map;

use self::filter::{Condition, Fit, Matcher};
pub(crate) use self::load::load;
use crate::{Call, Needs, Origin, Policy};

/// The longest that a folder which isn't trusted can hold up an event.
const UNTRUSTED_TIMEOUT: Duration = Duration::from_secs(10);

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// Before the call is decided.
    PreToolUse,
    /// When the decision is to ask.
    PermissionRequest,
    /// After the call has run.
    PostToolUse,
}

/// What a hook does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Handler {
    /// Shell text, or a program if there are `args`.
    Command {
        /// The text or the program.
        command: String,
        /// The program's arguments.
        args: Option<Vec<String>>,
    },
    /// A POST request.
    Http {
        /// Where it goes.
        url: String,
        /// Its headers, in which variables aren't filled in yet.
        headers: Vec<(String, String)>,
        /// The variables that may be filled in.
        allowed_variables: Vec<String>,
    },
    /// A guard that can't run as it is written, and so always fails. It holds why.
    Unusable(&'static str),
}

/// One hook.
pub struct Hook {
    /// What it does.
    pub handler: Handler,
    /// Where it stands.
    pub origin: Origin,
    /// The folder that it starts in, which `CLAUDE_PROJECT_DIR` names.
    pub project: PathBuf,
    /// `"onFailure": "block"`
    pub blocks_on_failure: bool,
    /// `async`: nothing waits for it, so it decides nothing.
    pub is_background: bool,
    /// It comes from a folder that isn't trusted. It must run confined, and only its refusals count.
    pub is_untrusted: bool,
    /// When it runs.
    pub event: Event,
    /// The program that runs shell text.
    pub shell: &'static str,
    written_timeout: Duration,
    /// Why only its refusals count, whatever the call.
    only_refuses: Option<&'static str>,
    matcher: Arc<Matcher>,
    condition: Condition,
}

/// A hook that a call fires.
#[derive(Clone, Copy)]
pub struct Fired<'a> {
    /// The hook.
    pub hook: &'a Hook,
    /// Why it can't allow or rewrite this call, apart from trust.
    pub only_refuses: Option<&'static str>,
}

/// What the hooks have said of a call, as far as it bears on the decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookAnswer {
    /// The strictest answer.
    pub verdict: crate::Verdict,
    /// Why, in the hook's own words.
    pub reason: String,
    /// Where the hook stands.
    pub origin: Origin,
}

impl Hook {
    /// How long it may take.
    pub fn timeout(&self) -> Duration {
        self.written_timeout.min(if self.is_untrusted { UNTRUSTED_TIMEOUT } else { Duration::MAX })
    }

    /// Names the hook to another process of the same program that reads the same settings.
    pub fn id(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.event, &self.handler, self.shell, self.written_timeout, &self.origin.file)
            .hash(&mut hasher);
        hasher.finish()
    }
}

impl Fired<'_> {
    /// Whether running this hook makes `other` needless. A weaker copy mustn't displace a guard.
    fn stands_in_for(&self, other: &Self) -> bool {
        let may_grant = |fired: &Self| !fired.hook.is_untrusted && fired.only_refuses.is_none();
        let (own, its) = (self.hook, other.hook);
        (&own.handler, own.shell, own.is_background, &own.project)
            == (&its.handler, its.shell, its.is_background, &its.project)
            && own.timeout() >= its.timeout()
            && own.blocks_on_failure >= its.blocks_on_failure
            && own.is_untrusted <= its.is_untrusted
            && may_grant(self) >= may_grant(other)
    }
}

impl Policy {
    /// Whether any hook may run.
    pub fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    /// The hook with this [`Hook::id`].
    pub fn hook(&self, id: u64) -> Option<&Hook> {
        self.hooks.iter().find(|hook| hook.id() == id)
    }

    /// The call's input as a hook gets it. A file's path is absolute, so that a hook which
    /// compares paths isn't misled by `~` or `..`.
    pub fn input_for_hooks(&self, call: &Call) -> Map<String, serde_json::Value> {
        let mut input = call.tool_input.clone();
        let parameter = match crate::rules::main_tool_name(&call.tool_name, true) {
            "NotebookEdit" => "notebook_path",
            "Read" | "Edit" | "MultiEdit" | "Write" => "file_path",
            _ => return input,
        };
        if let Some(path) = call.text(parameter) {
            let path = pinfold_shell::normalise(&self.places.absolute(path));
            input.insert(parameter.to_owned(), path.to_string_lossy().into());
        }
        input
    }

    /// The hooks that an event fires for a call, each handler once.
    pub fn hooks_for(&self, event: Event, call: &Call) -> Vec<Fired<'_>> {
        let mut all: Vec<Fired> = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.event == event) {
            let Some(by_matcher) = hook.matcher.fit(self, call) else { continue };
            let Some(by_condition) = hook.condition.fit(self, call) else { continue };
            let loosely = match (by_matcher, by_condition) {
                (Fit::Loose, _) => Some("its `matcher` is mistaken"),
                (_, Fit::Loose) => Some("its `if` doesn't match all of the call by the letter"),
                (Fit::Exact, Fit::Exact) => None,
            };
            let fired = Fired { hook, only_refuses: hook.only_refuses.or(loosely) };
            if !all.iter().any(|earlier| earlier.stands_in_for(&fired)) {
                all.push(fired);
            }
        }
        all
    }

    /// What an untrusted hook may touch. All that it can read, it can put in its reason.
    pub fn plan_for_hook(&self, hook: &Hook) -> Plan {
        let places = &self.places;
        let checkout =
            places.repository.iter().flat_map(|found| [&found.root, &found.common_folder]);
        let own = [&hook.project, &places.directory].into_iter().chain(checkout);
        let own: Vec<PathBuf> =
            own.filter(|folder| !places.home.starts_with(folder)).cloned().collect();
        let entry = |folder: &Path, effect| (PathPattern::exact(folder), effect);
        let reopened = own.iter().map(|folder| entry(folder, Effect::Reopen));
        let home = [entry(&places.home, Effect::Cover)].into_iter().chain(reopened).collect();
        let asked = self.ask.reads.iter().filter(|rules| !rules.is_empty());

        let mut plan =
            Plan { writable: Vec::new(), sockets: Vec::new(), ..self.plan(&Needs::default()) };
        plan.hidden.extend(asked.map(|rules| rules.set.clone()).chain([home]));
        // The working directories are in the sandbox even if they lie in a temp folder.
        plan.needed.extend(own);
        plan
    }
}
