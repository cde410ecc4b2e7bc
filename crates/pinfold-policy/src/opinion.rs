//! The settings for auto mode's second opinion. Asking the model is the caller's job.

use std::time::Duration;

use crate::settings::{Settings, not_repository};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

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
        let seconds = layer
            .last("pinfold.secondOpinion.timeout")
            .and_then(|value| value.as_number_lit()?.value.parse().ok());
        let lines = |list: &'static str| {
            let entries = settings.grants(&format!("autoMode.{list}"), not_repository).into_iter();
            entries
                .map(move |(_, entry)| (list, entry.value))
                .filter(|(_, line)| line != "$defaults")
        };
        Some(Self {
            api: text("api").unwrap_or_else(|| "anthropic".to_owned()),
            model: text("model").unwrap_or_default(),
            url: text("url"),
            key_variable: text("keyVariable"),
            timeout: seconds
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .unwrap_or(DEFAULT_TIMEOUT),
            guidance: ["environment", "allow", "soft_deny", "hard_deny"]
                .into_iter()
                .flat_map(lines)
                .collect(),
        })
    }
}
