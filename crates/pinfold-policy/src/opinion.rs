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

    /// The text without private keys, the values of secret variables, or what [`redact`] masks.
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
        // Only the key's own characters, so that a command between two such markers stays visible.
        let is_key_text = |body: &&str| {
            body.chars().all(|char| char.is_ascii_alphanumeric() || "+/=\r\n\\".contains(char))
        };
        let keys = text
            .split("PRIVATE KEY-----")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("-----END")?.0));
        secrets.extend(keys.filter(is_key_text).filter(|body| !body.is_empty()));
        // The longest first, as one may hold another.
        secrets.sort_unstable_by_key(|secret| std::cmp::Reverse(secret.len()));
        let masked =
            secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        redact(&masked).into_owned()
    }
}
