//! The files and variables that hold keys: a built-in list, and `sandbox.credentials`.

use pinfold_glob::{Case, Effect, PathPattern};

use crate::rules::{Cited, PathRules, Rule};
use crate::secrets::{holds_secret, is_secret_name};
use crate::settings::{Entry, Layer, Origin, Settings, not_repository};
use crate::{Files, Places};

/// Relative to the home folder.
const FILES: &[&str] = &[
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".codex/auth.json",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/microsoft-edge",
    ".config/op",
    ".config/rclone/rclone.conf",
    ".config/sops/age",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
];
/// What ssh needs that isn't a private key.
const OPEN_FILES: &[&str] =
    &[".ssh/*.pub", ".ssh/allowed_signers", ".ssh/config", ".ssh/known_hosts"];

/// What is kept from the agent and its commands.
#[derive(Default)]
pub(crate) struct Credentials {
    /// Which `allowRead` in the user's own settings can reopen.
    pub built_in: PathRules,
    /// Where `built_in` leads through links. Finding that is put off until a call uses a file.
    linked: std::sync::OnceLock<PathRules>,
    /// Which nothing reopens.
    pub listed: PathRules,
    variables: Vec<String>,
    uses_preset: bool,
}

impl Credentials {
    pub fn load(
        settings: &Settings,
        files: &dyn Files,
        places: &Places,
        reopened: &[(PathPattern, Rule)],
    ) -> Self {
        let preset = settings.granted_text("sandbox.credentials.preset", not_repository);
        let mut credentials =
            Self { uses_preset: preset.as_deref() != Some("none"), ..Self::default() };
        if credentials.uses_preset {
            let rule = Cited::new("the built-in credential list", Origin::whole("pinfold"));
            let home = PathPattern::exact(&places.home);
            let under_home = |path: &&str| home.join(path, Case::Exact);
            let own_logins =
                [places.config.join(".credentials.json"), places.client_record.clone()];
            let patterns = FILES
                .iter()
                .map(under_home)
                .chain(own_logins.iter().map(|path| PathPattern::exact(path)));
            patterns.for_each(|pattern| credentials.built_in.push(pattern, Effect::Cover, &rule));
            OPEN_FILES.iter().for_each(|path| {
                credentials.built_in.push(under_home(path), Effect::Reopen, &rule)
            });
            reopened.iter().for_each(|(pattern, rule)| {
                credentials.built_in.push(pattern.clone(), Effect::Reopen, rule)
            });
        }
        for layer in &settings.layers {
            for entry in entries(layer, "sandbox.credentials.files", "path") {
                let rule = Cited::new(format!("the credential {}", entry.value), entry.origin);
                let pattern =
                    crate::rules::sandbox_pattern(&entry.value, &layer.source.anchor, places);
                credentials.listed.push_real_location(&pattern, &rule, files, places);
                credentials.listed.push(pattern, Effect::Cover, &rule);
            }
            credentials.variables.extend(
                entries(layer, "sandbox.credentials.envVars", "name")
                    .into_iter()
                    .map(|entry| entry.value),
            );
        }
        credentials
    }

    pub fn linked(&self, files: &dyn Files, places: &Places) -> &PathRules {
        self.linked.get_or_init(|| self.built_in.through_links(files, places))
    }

    pub fn lists_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|listed| listed == name)
    }

    pub fn hides_variable(&self, name: &str, value: &str) -> bool {
        self.lists_variable(name)
            || (self.uses_preset && (is_secret_name(name) || holds_secret(value)))
    }
}

/// What a list denies. Whatever names a credential protects it, whichever mode it asks for.
fn entries(layer: &Layer, key: &str, field: &str) -> Vec<Entry> {
    let entry = |item| {
        let found = layer.text_in(item, field).or_else(|| layer.entry(item));
        if found.is_some() && layer.text_in(item, "mode").is_none_or(|mode| mode.value != "deny") {
            layer.wrong::<()>(
                item,
                &format!("pinfold enforces this entry of `{key}` as \"mode\": \"deny\""),
            );
        }
        found.or_else(|| {
            layer.wrong(
                item,
                &format!("this entry of `{key}` has no `{field}`, and can't be enforced"),
            )
        })
    };
    layer.items(key).into_iter().filter_map(entry).collect()
}
