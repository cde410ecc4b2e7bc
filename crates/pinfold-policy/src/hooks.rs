//! The hooks in the settings, and which of them a call fires. Running them is the caller's job.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;
use std::time::Duration;

use jsonc_parser::ast::Value;
use regex_lite::Regex;
use serde_json::Map;

use crate::rules::{Anchors, Cited, RuleList};
use crate::settings::{Layer, Settings, field, not_repository};
use crate::{Call, Files, Origin, Places, Policy, Scope};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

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
}

/// One hook.
pub struct Hook {
    /// What it does.
    pub handler: Handler,
    /// Where it stands.
    pub origin: Origin,
    /// How long it may take.
    pub timeout: Duration,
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
    matcher: String,
    regex: OnceLock<Option<Regex>>,
    condition: Option<RuleList>,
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
    /// Whether its matcher can't be read. It then runs for every tool, and only its refusals count.
    pub fn has_unreadable_matcher(&self) -> bool {
        matches!(self.regex.get(), Some(None))
    }

    /// Names the hook to another process of the same program that reads the same settings.
    pub fn id(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.event, &self.handler, self.shell, self.timeout, &self.origin.file).hash(&mut hasher);
        hasher.finish()
    }

    /// Whether running this hook makes `other` needless. A weaker copy mustn't displace a guard.
    fn stands_in_for(&self, other: &Self) -> bool {
        let only_refuses = |hook: &Self| hook.is_untrusted || hook.has_unreadable_matcher();
        (&self.handler, self.shell, self.is_background)
            == (&other.handler, other.shell, other.is_background)
            && self.timeout >= other.timeout
            && self.blocks_on_failure >= other.blocks_on_failure
            && self.is_untrusted <= other.is_untrusted
            && only_refuses(self) <= only_refuses(other)
    }

    fn matches_tool(&self, tool: &str) -> bool {
        let is_list =
            self.matcher.chars().all(|char| char.is_ascii_alphanumeric() || "_- ,|".contains(char));
        match self.matcher.as_str() {
            "" | "*" => true,
            list if is_list => list.split(['|', ',']).any(|name| name.trim() == tool),
            pattern => self
                .regex
                .get_or_init(|| Regex::new(pattern).ok())
                .as_ref()
                .is_none_or(|regex| regex.is_match(tool)),
        }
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
    pub fn hooks_for(&self, event: Event, call: &Call) -> Vec<&Hook> {
        let tool = crate::rules::main_tool_name(&call.tool_name, true);
        let mut fired: Vec<&Hook> = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.event == event) {
            let names_tool = hook.matches_tool(tool)
                || hook.matches_tool(&call.tool_name)
                || (tool == "Monitor" && hook.matches_tool("Bash"));
            if names_tool
                && !fired.iter().any(|earlier| earlier.stands_in_for(hook))
                && hook.condition.as_ref().is_none_or(|rule| self.may_match(rule, call))
            {
                fired.push(hook);
            }
        }
        fired
    }
}

/// The hooks that may run, from the highest precedence to the lowest.
pub(crate) fn load(settings: &Settings, files: &dyn Files, places: &Places) -> Vec<Hook> {
    if !settings.layers.iter().any(|layer| layer.has("hooks")) {
        return Vec::new();
    }
    let is_managed = |layer: &Layer| layer.source.scope == Scope::Managed;
    let is_repository = |layer: &Layer| layer.source.scope.is_repository();
    let managed_only = settings.lock("allowManagedHooksOnly").is_some();
    // A hook may be a guard, so a repository switches off only its own.
    let is_off = |layer: &Layer| {
        let counts = |setter: &Layer, _| {
            is_managed(setter)
                || (!is_managed(layer)
                    && (is_repository(layer) || not_repository(setter.source.scope)))
        };
        let by_user =
            settings.flag("disableAllHooks", |setter, _| !is_repository(setter)) == Some(true);
        settings.flag("disableAllHooks", counts) == Some(true) || (is_repository(layer) && by_user)
    };
    let limit = |key| {
        let is_set = settings.layers.iter().any(|layer| !is_repository(layer) && layer.has(key));
        is_set.then(|| settings.grants(key, not_repository))
    };
    let (allowed_urls, sendable) = (limit("allowedHttpHookUrls"), limit("httpHookAllowedEnvVars"));

    let mut hooks = Vec::new();
    for layer in settings.layers.iter().rev().filter(|layer| {
        layer.has("hooks")
            && !layer.source.only_restricts
            && (!managed_only || is_managed(layer))
            && !is_off(layer)
    }) {
        let anchors = Anchors {
            files,
            places,
            source: &layer.source.anchor,
            working: std::slice::from_ref(&places.directory),
        };
        for event in [Event::PreToolUse, Event::PermissionRequest, Event::PostToolUse] {
            for group in layer.items(&format!("hooks.{event:?}")) {
                let matcher =
                    layer.text_in(group, "matcher").map(|entry| entry.value).unwrap_or_default();
                let handlers = get(group, "hooks").and_then(Value::as_array).or_else(|| {
                    layer.wrong(group, "this should hold a list of `hooks`, so it is ignored")
                });
                for value in handlers.iter().flat_map(|list| &list.elements) {
                    let Some(mut handler) = handler(layer, value) else { continue };
                    if let (Handler::Http { allowed_variables, .. }, Some(sendable)) =
                        (&mut handler, &sendable)
                    {
                        allowed_variables
                            .retain(|name| sendable.iter().any(|(_, entry)| entry.value == *name));
                    }
                    if let (Handler::Http { url, .. }, Some(allowed)) = (&handler, &allowed_urls)
                        && !allowed
                            .iter()
                            .any(|(_, entry)| pinfold_glob::matches_stars(&entry.value, url))
                    {
                        layer.wrong::<()>(
                            value,
                            "this hook's URL isn't in `allowedHttpHookUrls`, so it doesn't run",
                        );
                        continue;
                    }
                    let is_true = |name| {
                        get(value, name)
                            .and_then(Value::as_boolean_lit)
                            .is_some_and(|flag| flag.value)
                    };
                    let seconds = get(value, "timeout")
                        .and_then(Value::as_number_lit)
                        .and_then(|number| number.value.parse().ok());
                    hooks.push(Hook {
                        handler,
                        origin: layer.origin_of(value),
                        timeout: seconds
                            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                            .filter(|time| !time.is_zero())
                            .unwrap_or(DEFAULT_TIMEOUT),
                        blocks_on_failure: layer
                            .text_in(value, "onFailure")
                            .is_some_and(|entry| entry.value == "block"),
                        is_background: is_true("async") || is_true("asyncRewake"),
                        // Where trust is only assumed, the real record mustn't change the result.
                        is_untrusted: !settings.may_grant(layer)
                            || (settings.assumes_trust && is_repository(layer)),
                        shell: match layer.text_in(value, "shell") {
                            Some(entry) if entry.value == "bash" => "bash",
                            _ => "/bin/sh",
                        },
                        event,
                        matcher: matcher.clone(),
                        regex: OnceLock::new(),
                        condition: condition(layer, value, &anchors),
                    });
                }
            }
        }
    }
    hooks
}

fn get<'a, 'v>(object: &'v Value<'a>, name: &str) -> Option<&'v Value<'a>> {
    field(object.as_object()?, name)
}

fn handler(layer: &Layer, value: &Value) -> Option<Handler> {
    let text = |name| layer.text_in(value, name).map(|entry| entry.value);
    let list = |name| {
        let items = get(value, name)?.as_array()?.elements.iter();
        Some(
            items.filter_map(|item| layer.entry(item)).map(|entry| entry.value).collect::<Vec<_>>(),
        )
    };
    let handler = match text("type").as_deref() {
        Some("command") => {
            text("command").map(|command| Handler::Command { command, args: list("args") })
        }
        Some("http") => text("url").map(|url| {
            let fields = get(value, "headers")
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(|headers| &headers.properties);
            let headers = fields.filter_map(|header| {
                Some((header.name.as_str().to_owned(), layer.entry(&header.value)?.value))
            });
            Handler::Http {
                url,
                headers: headers.collect(),
                allowed_variables: list("allowedEnvVars").unwrap_or_default(),
            }
        }),
        Some(_) => {
            return layer
                .wrong(value, "pinfold runs only command and http hooks, so this one is skipped");
        }
        None => None,
    };
    handler.or_else(|| {
        layer.wrong(
            value,
            "a hook needs a `type`, and its `command` or `url`, so this one is skipped",
        )
    })
}

/// The rule in `if`. One that can't be read leaves the hook running for every call.
fn condition(layer: &Layer, value: &Value, anchors: &Anchors) -> Option<RuleList> {
    let entry = layer.text_in(value, "if")?;
    // Here `src/**` is only the top-level folder, as in a grant.
    let text = match entry.value.split_once('(') {
        Some((tool @ ("Read" | "Edit" | "Write"), path))
            if path.ends_with("/**)") && !path.starts_with(['/', '~', '*']) =>
        {
            format!(
                "{tool}(/{}/{path}",
                pinfold_glob::escape(&anchors.places.directory.to_string_lossy())
            )
        }
        _ => entry.value.clone(),
    };
    let mut list = RuleList::default();
    let fault = list.adder(anchors, true).add(&Cited::new(text, entry.origin.clone())).err();
    fault.iter().for_each(|fault| {
        layer.report(&entry, format!("{}, so the hook runs for every call", fault.message))
    });
    fault.is_none().then_some(list)
}
