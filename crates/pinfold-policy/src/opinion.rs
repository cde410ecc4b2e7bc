//! The settings for auto mode's second opinion. Asking the model is the caller's job.

use std::time::Duration;

use serde_json::Value;

use crate::secrets::is_secret_name;
use crate::settings::{Settings, not_repository};
use crate::{Origin, Policy, redact};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const TEXT_KEYS: [&str; 4] = ["api", "model", "url", "keyVariable"];
const MASK: &str = "***";
/// A shorter value, such as `true`, would be found in text that has nothing to do with it.
const SHORTEST_SECRET: usize = 6;

/// A model that judges the calls which the program table can't.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecondOpinion {
    /// `anthropic` or `openai`, as it is written.
    pub api: String,
    /// The model's name.
    pub model: String,
    /// The server, if it isn't the API's own.
    pub url: Option<String>,
    /// The variable that holds the key, if it isn't the API's usual one.
    pub key_variable: Option<String>,
    /// How long an answer may take.
    pub timeout: Duration,
    /// The lines of `autoMode`, each with the list that it is in.
    pub guidance: Vec<(&'static str, String)>,
    /// Where the setting stands.
    pub origin: Origin,
    /// What is wrong in the setting. Nothing is sent then, as a misspelled `url` would send calls
    /// to the wrong server.
    pub fault: Option<String>,
}

impl SecondOpinion {
    /// Calls are sent to the model, so no repository can name one. Nor can it add guidance.
    pub(crate) fn load(settings: &Settings) -> Option<Self> {
        for layer in settings.layers.iter().filter(|layer| layer.source.scope.is_repository()) {
            if let Some(setting) = layer.last("pinfold.secondOpinion") {
                let message = "a project can't set `pinfold.secondOpinion`, so it is ignored; it belongs in your own settings";
                layer.wrong::<()>(setting, message);
            }
        }
        let layer = settings.layers.iter().rfind(|layer| {
            not_repository(layer.source.scope) && layer.has("pinfold.secondOpinion")
        })?;
        let text = |name: &str| {
            layer.text(&format!("pinfold.secondOpinion.{name}")).map(|entry| entry.value)
        };
        let setting = layer.last("pinfold.secondOpinion")?;
        let fields = setting.as_object().into_iter().flat_map(|object| &object.properties);
        let misread = fields.map(|field| (field.name.as_str(), &field.value)).find(
            |(key, value)| match *key {
                "timeout" => duration(value).is_none(),
                key => !TEXT_KEYS.contains(&key) || value.as_string_lit().is_none(),
            },
        );
        let model = text("model").unwrap_or_default();
        let fault = match misread {
            Some((key, _)) => {
                Some(format!("`{key}` in `pinfold.secondOpinion` is unknown, or has a wrong value"))
            }
            None => model.is_empty().then(|| "`pinfold.secondOpinion` needs a `model`".to_owned()),
        };
        let lines = |list: &'static str| {
            let entries = settings.grants(&format!("autoMode.{list}"), not_repository).into_iter();
            entries
                .map(move |(_, entry)| (list, entry.value))
                .filter(|(_, line)| line != "$defaults")
        };
        Some(Self {
            api: text("api").unwrap_or_else(|| "anthropic".to_owned()),
            model,
            fault,
            origin: layer.origin_of(setting),
            url: text("url"),
            key_variable: text("keyVariable"),
            timeout: layer
                .last("pinfold.secondOpinion.timeout")
                .and_then(duration)
                .unwrap_or(DEFAULT_TIMEOUT),
            guidance: ["environment", "allow", "soft_deny", "hard_deny"]
                .into_iter()
                .flat_map(lines)
                .collect(),
        })
    }
}

fn duration(seconds: &jsonc_parser::ast::Value) -> Option<Duration> {
    let seconds = seconds.as_number_lit()?.value.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())
}

impl Policy {
    /// The JSON as a model may see it: without secrets in its strings, or under a secret's name.
    pub fn without_secrets(&self, json: Value) -> Value {
        match json {
            Value::String(text) => self.text_without_secrets(&text).into(),
            Value::Array(items) => {
                items.into_iter().map(|item| self.without_secrets(item)).collect()
            }
            Value::Object(fields) => {
                let field = |(name, value): (String, Value)| {
                    let value = if is_secret_name(&name) {
                        MASK.into()
                    } else {
                        self.without_secrets(value)
                    };
                    (self.text_without_secrets(&name), value)
                };
                fields.into_iter().map(field).collect()
            }
            other => other,
        }
    }

    /// The text without private keys and strings, the values of secret variables, or what [`redact`] masks.
    pub fn text_without_secrets(&self, text: &str) -> String {
        let environment = &self.places.environment;
        let own_key = self.second_opinion().and_then(|model| model.key_variable.as_deref());
        let secret = |name| {
            let value =
                environment.variable(name).filter(|value| value.len() >= SHORTEST_SECRET)?;
            let is_secret = is_secret_name(name)
                || own_key == Some(name)
                || self.credentials.hides_variable(name, value);
            is_secret.then_some(value)
        };
        let mut secrets: Vec<&str> = environment.names().filter_map(secret).collect();
        // The longest first, as one may hold another.
        secrets.sort_unstable_by_key(|secret| std::cmp::Reverse(secret.len()));
        let masked =
            secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        let masked = redact(&without_private_keys(&masked)).into_owned();
        let mut private = self.private.strings(&*self.files, &self.places);
        private.sort_unstable_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        private.iter().fold(masked, |text, (private, _)| without_any_case(&text, private))
    }
}

/// Masks only what looks like a key's lines, so that a command between two markers stays visible.
fn without_private_keys(text: &str) -> String {
    const MARKER: &str = "PRIVATE KEY-----";
    let is_base64 = |char: char| char.is_ascii_alphanumeric() || "+/=".contains(char);
    let is_key_text = |run: &str| {
        let has = |kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        run.len() >= 64
            || run.ends_with('=')
            || (is_mixed && (run.len() >= 16 || has(u8::is_ascii_digit)))
    };
    let mut masked = String::with_capacity(text.len());
    let mut is_in_key = false;
    for piece in text.split_inclusive(MARKER) {
        let body_length = if is_in_key { piece.find("-----END").unwrap_or(piece.len()) } else { 0 };
        let (body, rest) = piece.split_at(body_length);
        for part in body.split_inclusive(|char| !is_base64(char)) {
            let (run, separator) =
                part.split_at(part.trim_end_matches(|char| !is_base64(char)).len());
            masked.extend([if is_key_text(run) { MASK } else { run }, separator]);
        }
        masked.push_str(rest);
        is_in_key = piece.rsplit("-----").nth(1).is_some_and(|label| label.starts_with("BEGIN"));
    }
    masked
}

/// Masks `private`, which is in lower case, in whatever case the text has it.
fn without_any_case(text: &str, private: &str) -> String {
    let length_in = |text: &str| {
        let mut wanted = private.chars().peekable();
        for (at, char) in text.char_indices() {
            // A final sigma has a lower case of its own.
            let is_next = |lower| {
                wanted.next().is_some_and(|next| next == lower || (next, lower) == ('ς', 'σ'))
            };
            if !char.to_lowercase().all(is_next) {
                return None;
            }
            if wanted.peek().is_none() {
                return Some(at + char.len_utf8());
            }
        }
        None
    };
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let found = length_in(rest);
        let (taken, after) = rest.split_at(found.unwrap_or(first.len_utf8()));
        masked.push_str(if found.is_some() { MASK } else { taken });
        rest = after;
    }
    masked
}
