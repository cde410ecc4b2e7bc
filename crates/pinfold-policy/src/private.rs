//! Text that may not leave the machine unasked: the account's e-mail address, and what the user lists.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode;
use serde::Deserialize;

use crate::rules::{Cited, Rule};
use crate::settings::{Origin, Settings};
use crate::{Files, Places};

/// How many encodings, one inside another, are undone.
const MOST_LAYERS: usize = 3;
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
        Self { listed: listed.collect(), account: OnceLock::new() }
    }

    /// Each private string, in lower case, with where it is from.
    pub fn strings(&self, files: &dyn Files, places: &Places) -> Vec<&(String, Rule)> {
        let account = self.account.get_or_init(|| {
            let text = files.read(&places.client_record).ok()?;
            let record: ClientRecord =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
            let origin = Origin::whole(&places.client_record.to_string_lossy());
            let address = record.oauth_account.email_address.to_lowercase();
            Some((address, Cited::new("the account's e-mail address", origin)))
        });
        account.iter().chain(&self.listed).filter(|(text, _)| !text.is_empty()).collect()
    }
}

/// Whether `text` holds `private`, in any case, plainly or percent- or base64-encoded.
pub(crate) fn holds(text: &str, private: &str) -> bool {
    holds_within(text.as_bytes(), private, MOST_LAYERS)
}

fn holds_within(bytes: &[u8], private: &str, layers: usize) -> bool {
    let text = String::from_utf8_lossy(bytes).to_lowercase();
    if text.contains(private) || text.replace('+', " ").contains(private) {
        return true;
    }
    let Some(layers) = layers.checked_sub(1) else { return false };
    let unescaped: std::borrow::Cow<[u8]> = percent_decode(bytes).into();
    if unescaped.len() < bytes.len() && holds_within(&unescaped, private, layers) {
        return true;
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
    starts.filter(|run| run.len() > private.len()).any(|run| {
        let whole = run.get(..run.len() - usize::from(run.len() % 4 == 1)).unwrap_or_default();
        BASE64.decode(whole).is_ok_and(|decoded| holds_within(&decoded, private, layers))
    })
}
