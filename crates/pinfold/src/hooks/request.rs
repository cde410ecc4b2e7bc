//! Sends an HTTP hook's request.

use std::time::Duration;

use anyhow::{Context, Result};
use url::Url;

pub fn send(
    url: &str,
    headers: &[(String, String)],
    allowed_variables: &[String],
    input: &str,
    timeout: Duration,
) -> Result<Vec<u8>> {
    let url = Url::parse(url).context("its `url` can't be read")?;
    let value_of = |name: &str| {
        let allowed = allowed_variables.iter().find(|allowed| *allowed == name);
        allowed.and_then(|name| std::env::var(name).ok()).unwrap_or_default()
    };
    let headers: Vec<_> =
        headers.iter().map(|(name, value)| (name.clone(), filled_in(value, value_of))).collect();
    crate::http::post(&url, &headers, input.as_bytes(), timeout)
}

/// The text with each `$NAME` and `${NAME}` replaced.
fn filled_in(text: &str, value_of: impl Fn(&str) -> String) -> String {
    let mut pieces = text.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_in_name = |char: char| char.is_ascii_alphanumeric() || char == '_';
        let bare = || piece.split_at(piece.find(|char| !is_in_name(char)).unwrap_or(piece.len()));
        let braced = piece.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        match braced.unwrap_or_else(bare) {
            ("", _) => filled.extend(["$", piece]),
            (name, rest) => filled.extend([&value_of(name), rest]),
        }
    }
    filled
}
