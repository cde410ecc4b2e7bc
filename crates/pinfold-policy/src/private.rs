//! Text that may not leave the machine unasked: the account's e-mail address, and what the user lists.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode;
use serde::Deserialize;

use crate::rules::{Cited, Rule};
use crate::settings::{Origin, Settings};
use crate::{Files, Places};

/// How many encodings, one inside another, are undone.
const MOST_LAYERS: usize = 3;
/// Longer text is searched only as it stands.
const LONGEST_DECODED: usize = 4 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) struct PrivateText {
    listed: Vec<(String, Rule)>,
    /// Claude Code's record can be large, so it is read only when a call sends something.
    account: OnceLock<Option<(String, Rule)>>,
    finder: OnceLock<Option<Finder>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientRecord {
    oauth_account: Account,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Account {
    email_address: String,
}

impl PrivateText {
    pub fn load(settings: &Settings) -> Self {
        let entries = settings.restrictions("pinfold.privateStrings").into_iter();
        let listed = entries.map(|(_, entry)| {
            (entry.value.trim().to_lowercase(), Cited::new("pinfold.privateStrings", entry.origin))
        });
        Self { listed: listed.collect(), account: OnceLock::new(), finder: OnceLock::new() }
    }

    /// Each private string, in lower case, with where it is from.
    pub fn strings(&self, files: &dyn Files, places: &Places) -> Vec<&(String, Rule)> {
        let account = self.account.get_or_init(|| {
            let record: ClientRecord = places.read_client_record(files)?;
            let origin = Origin::whole(&places.client_record.to_string_lossy());
            let address = record.oauth_account.email_address.to_lowercase();
            Some((address, Cited::new("the account's e-mail address", origin)))
        });
        account.iter().chain(&self.listed).filter(|(text, _)| !text.is_empty()).collect()
    }

    /// What finds any of the strings, or `None` if there is none.
    pub fn finder(&self, files: &dyn Files, places: &Places) -> Option<&Finder> {
        let finder = self.finder.get_or_init(|| {
            let strings = self.strings(files, places);
            let escaped = |text: &str| -> String {
                let unit = |unit: u16| {
                    u8::try_from(unit)
                        .ok()
                        .filter(u8::is_ascii)
                        .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
                };
                text.encode_utf16().map(unit).collect()
            };
            // As it is, as a form sends it, and as JSON may.
            let forms = strings.iter().flat_map(|(text, rule)| {
                [text.clone(), text.replace(' ', "+"), escaped(text)]
                    .map(|form| (form, rule.clone()))
            });
            let (forms, rules): (Vec<_>, Vec<_>) = forms.unzip();
            let forms = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(forms)
                .ok()?;
            (!rules.is_empty()).then_some(Finder { forms, rules })
        });
        finder.as_ref()
    }
}

pub(crate) struct Finder {
    forms: AhoCorasick,
    rules: Vec<Rule>,
}

impl Finder {
    /// The rule for a private string in `text`: in any case, plainly or percent- or base64-encoded.
    pub fn find(&self, text: &str) -> Option<&Rule> {
        self.find_within(
            text.as_bytes(),
            if text.len() > LONGEST_DECODED { 0 } else { MOST_LAYERS },
        )
    }

    fn find_within(&self, bytes: &[u8], layers: usize) -> Option<&Rule> {
        if let Some(found) = self.forms.find(&String::from_utf8_lossy(bytes).to_lowercase()) {
            return self.rules.get(found.pattern().as_usize());
        }
        let layers = layers.checked_sub(1)?;
        let unescaped: std::borrow::Cow<[u8]> = percent_decode(bytes).into();
        if unescaped.len() < bytes.len()
            && let Some(rule) = self.find_within(&unescaped, layers)
        {
            return Some(rule);
        }
        let unwrapped = bytes.iter().filter(|byte| !b"\r\n".contains(byte));
        let letters: Vec<u8> = unwrapped
            .map(|byte| match byte {
                b'-' => b'+',
                b'_' => b'/',
                other => *other,
            })
            .collect();
        let runs = letters.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
        // Encoded text may start anywhere in a run, as it does after a folder in a URL.
        let starts = runs.flat_map(|run| (0..4).filter_map(|start| run.get(start..)));
        starts.filter(|run| run.len() > self.forms.min_pattern_len()).find_map(|run| {
            let whole = run.get(..run.len() - usize::from(run.len() % 4 == 1))?;
            self.find_within(&BASE64.decode(whole).ok()?, layers)
        })
    }
}
