//! Reads the hooks in the settings. A mistake in a guard is reported, and leaves it guarding.

use std::sync::Arc;
use std::time::Duration;

use jsonc_parser::ast::Value;

use super::{Condition, Event, Handler, Hook, Matcher, urls};
use crate::rules::Anchors;
use crate::settings::{Layer, Settings, field, not_repository};
use crate::{Files, Places, Problem, Scope};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const EVENTS: [Event; 3] = [Event::PreToolUse, Event::PermissionRequest, Event::PostToolUse];
/// Claude Code runs these, and pinfold doesn't.
const OTHER_TYPES: [&str; 3] = ["prompt", "agent", "mcp_tool"];
const OTHER_TYPE: &str = "pinfold runs only command and http hooks, so this one is skipped";

impl Problem {
    /// Whether the settings are wrong, rather than untrusted or meant for Claude Code alone.
    pub fn is_mistake(&self) -> bool {
        !self.awaits_trust && self.message != OTHER_TYPE
    }
}

/// What every HTTP hook is held to.
struct HttpLimits {
    urls: Option<Vec<String>>,
    variables: Option<Vec<String>>,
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
        let entries = is_set.then(|| settings.grants(key, not_repository))?;
        Some(entries.into_iter().map(|(_, entry)| entry.value).collect())
    };
    let limits = HttpLimits {
        urls: limit("allowedHttpHookUrls"),
        variables: limit("httpHookAllowedEnvVars"),
    };

    let mut hooks = Vec::new();
    for layer in settings.layers.iter().rev().filter(|layer| {
        layer.has("hooks") && (!managed_only || is_managed(layer)) && !is_off(layer)
    }) {
        let is_above = layer.source.only_restricts;
        let project = if is_above { &layer.source.anchor } else { &places.directory };
        let mut working = vec![project.clone(), places.directory.clone()];
        working.dedup();
        let anchors = Anchors { files, places, source: &layer.source.anchor, working: &working };
        // Where trust is only assumed, the real record mustn't change the result.
        let is_untrusted = || {
            let may_run =
                if is_above { settings.may_run(layer) } else { settings.may_grant(layer) };
            !may_run || (settings.assumes_trust && is_repository(layer))
        };
        for (event, is_misspelled, group) in groups(layer) {
            let only_refuses = is_above
                .then_some("the session didn't start in its project's top folder")
                .or(is_misspelled.then_some("its event is misspelled"));
            let matcher = Arc::new(Matcher::read(layer, get(group, "matcher"), &anchors));
            let handlers = get(group, "hooks").and_then(Value::as_array).or_else(|| {
                layer.wrong(group, "this should hold a list of `hooks`, so it is ignored")
            });
            for value in handlers.iter().flat_map(|list| &list.elements) {
                let blocks_on_failure = blocks_on_failure(layer, value);
                let Some(handler) = usable(layer, value, &limits, blocks_on_failure) else {
                    continue;
                };
                let is_true = |name| {
                    get(value, name).and_then(Value::as_boolean_lit).is_some_and(|flag| flag.value)
                };
                hooks.push(Hook {
                    handler,
                    origin: layer.origin_of(value),
                    project: project.clone(),
                    written_timeout: timeout(value).unwrap_or(DEFAULT_TIMEOUT),
                    blocks_on_failure,
                    is_background: is_true("async") || is_true("asyncRewake"),
                    is_untrusted: is_untrusted(),
                    shell: match layer.text_in(value, "shell") {
                        Some(entry) if entry.value == "bash" => "bash",
                        _ => "/bin/sh",
                    },
                    event,
                    only_refuses,
                    matcher: matcher.clone(),
                    condition: Condition::read(layer, get(value, "if"), project, &anchors),
                });
            }
        }
    }
    hooks
}

/// Each group of hooks, with its event and whether that is misspelled.
fn groups<'a, 'l>(layer: &'l Layer<'a>) -> Vec<(Event, bool, &'l Value<'a>)> {
    let mut groups = Vec::new();
    let mut seen = Vec::new();
    let sections = layer.all("hooks").into_iter().filter_map(|section| match section {
        Value::NullKeyword(_) => None,
        _ => section.as_object().or_else(|| {
            layer.wrong(section, "`hooks` should hold an object, so no hook in it runs")
        }),
    });
    for property in sections.flat_map(|section| &section.properties) {
        let name = property.name.as_str();
        let Some(event) = event_meant_by(name).filter(|_| !seen.contains(&name)) else { continue };
        seen.push(name);
        let is_misspelled = name != format!("{event:?}");
        if is_misspelled {
            let message =
                format!("`{name}` should be `{event:?}`; until it is, its hooks can only refuse");
            layer.wrong::<()>(&property.value, &message);
        }
        let items = layer.items(&format!("hooks.{name}"));
        groups.extend(items.into_iter().map(|group| (event, is_misspelled, group)));
    }
    groups
}

fn event_meant_by(name: &str) -> Option<Event> {
    let letters = name.replace(['_', '-', ' '], "").to_lowercase();
    EVENTS.into_iter().find(|event| {
        let known = format!("{event:?}").to_lowercase();
        known == letters
            || (known.len().abs_diff(letters.len()) <= 1
                && strsim::osa_distance(&known, &letters) <= 1)
    })
}

fn get<'a, 'v>(object: &'v Value<'a>, name: &str) -> Option<&'v Value<'a>> {
    field(object.as_object()?, name).filter(|value| !matches!(value, Value::NullKeyword(_)))
}

fn timeout(hook: &Value) -> Option<Duration> {
    let seconds = get(hook, "timeout")?.as_number_lit()?.value.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())
}

/// Any value that doesn't plainly say to go on blocks.
fn blocks_on_failure(layer: &Layer, hook: &Value) -> bool {
    let Some(value) = get(hook, "onFailure") else { return false };
    let word = value.as_string_lit().map(|word| word.value.as_ref());
    let is_false = value.as_boolean_lit().is_some_and(|flag| !flag.value);
    let blocks = !is_false && word != Some("continue");
    if blocks && word != Some("block") {
        layer.wrong::<()>(
            value,
            "`onFailure` should be \"block\" or \"continue\", and is taken to be \"block\"",
        );
    }
    blocks
}

/// What the hook does. One that can't run is reported, and kept only if its failure blocks.
fn usable(layer: &Layer, hook: &Value, limits: &HttpLimits, blocks: bool) -> Option<Handler> {
    if layer.text_in(hook, "type").is_some_and(|kind| OTHER_TYPES.contains(&kind.value.as_str())) {
        return layer.wrong(hook, OTHER_TYPE);
    }
    handler(layer, hook, limits).map(Some).unwrap_or_else(|why| {
        let outcome = if blocks { "blocks the calls that it guards" } else { "is skipped" };
        layer.wrong::<()>(hook, &format!("{why}, so this hook {outcome}"));
        blocks.then_some(Handler::Unusable(why))
    })
}

fn handler(layer: &Layer, hook: &Value, limits: &HttpLimits) -> Result<Handler, &'static str> {
    let text = |name| {
        layer.text_in(hook, name).map(|entry| entry.value).filter(|text| !text.trim().is_empty())
    };
    let strings = |list: &Value| -> Option<Vec<String>> {
        list.as_array()?.elements.iter().map(|item| Some(layer.entry(item)?.value)).collect()
    };
    match text("type").as_deref() {
        Some("command") => Ok(Handler::Command {
            command: text("command").ok_or("`command` should be a string with a command in it")?,
            args: get(hook, "args")
                .map(|list| strings(list).ok_or("`args` should be a list of strings"))
                .transpose()?,
        }),
        Some("http") => {
            let url = text("url").ok_or("`url` should be a string with a URL in it")?;
            if limits.urls.as_ref().is_some_and(|patterns| !urls::is_listed(patterns, &url)) {
                return Err("the URL isn't in `allowedHttpHookUrls`");
            }
            let fields = get(hook, "headers").and_then(Value::as_object).into_iter();
            let headers = fields.flat_map(|headers| &headers.properties).filter_map(|header| {
                Some((header.name.as_str().to_owned(), layer.entry(&header.value)?.value))
            });
            let mut allowed_variables =
                get(hook, "allowedEnvVars").and_then(strings).unwrap_or_default();
            if let Some(sendable) = &limits.variables {
                allowed_variables.retain(|name| sendable.contains(name));
            }
            Ok(Handler::Http { url, headers: headers.collect(), allowed_variables })
        }
        _ => Err("`type` should be \"command\" or \"http\""),
    }
}
