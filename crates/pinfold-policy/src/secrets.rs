//! Keeps secrets out of messages, and recognises the names that they go by.

use std::borrow::Cow;

const MASK: &str = "***";
const SECRET_WORDS: &[&str] = &["AUTH", "COOKIE", "CREDS", "KEY", "PASS", "PAT", "PIN", "PW"];
const SECRET_ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "TOKEN",
];
/// After one of these, the name is of something about the secret, such as where it is kept.
const HARMLESS_LAST_WORDS: &[&str] = &["DIR", "FILE", "NAME", "PATH", "SOCK", "TYPE", "URL"];
const TOKEN_PREFIXES: &[&str] = &[
    "AIza",
    "AKIA",
    "ASIA",
    "eyJ",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "npm_",
    "pypi-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "xoxb-",
    "xoxp-",
];
const SHORTEST_TOKEN: usize = 20;

/// Whether a variable, header or option of this name is likely to hold a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let is_one_of =
        |list: &[&str], word: &str| list.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    let ends_like_secret = |word: &str| {
        SECRET_ENDINGS.iter().any(|ending| {
            word.get(word.len().saturating_sub(ending.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(ending))
        })
    };
    let mut words = name.split(['_', '-', '.']).filter(|word| !word.is_empty());
    let last = words.next_back().unwrap_or_default();
    let is_secret_word = is_one_of(SECRET_WORDS, last)
        || ends_like_secret(last)
        || (last.eq_ignore_ascii_case("PWD") && name.len() > 3);
    is_secret_word
        || (!is_one_of(HARMLESS_LAST_WORDS, last)
            && words.any(|word| ends_like_secret(word) || word == "ACCESS"))
}

/// Whether the text holds a URL with a password, or a token in a provider's format.
pub(crate) fn holds_secret(text: &str) -> bool {
    let is_token = |word: &str| {
        word.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
    };
    password_in_url(text).is_some()
        || text
            .split(|char: char| !char.is_ascii_alphanumeric() && !"_-".contains(char))
            .any(is_token)
}

fn password_in_url(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split(['/', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1).filter(|password| !password.is_empty())
}

/// Such as `auth:token` or `secrets:list`.
fn is_subcommand(word: &str) -> bool {
    let verbs = ["get", "list", "login", "logout", "reveal", "set", "show", "token", "whoami"];
    word.split_once(':').is_some_and(|(_, verb)| verbs.contains(&verb))
}

/// A command or a rule, with what is likely a secret in it masked.
pub fn redact(text: &str) -> Cow<'_, str> {
    let takes_glued_password =
        ["mysql", "mariadb", "sshpass"].iter().any(|program| text.contains(program));
    let mut redacted = String::with_capacity(text.len());
    let mut next_is_secret = false;
    for piece in text.split_inclusive([' ', '\n', '&', '?', ',']) {
        let word = piece.trim_matches(|char: char| " \n&?,'\"(){}".contains(char));
        let word = word.strip_prefix("Bash(").unwrap_or(word);
        let named = word
            .split_once(['=', ':'])
            .map(|(name, value)| (name.trim_matches(['"', '\'']), value.trim_matches(['"', '\''])));
        let is_scheme = ["Bearer", "Basic", "token"].contains(&word);
        let secret = match named {
            _ if next_is_secret && !is_scheme => Some(word),
            _ if word.contains("://") && password_in_url(word).is_some() => password_in_url(word),
            Some((name, value)) if is_secret_name(name) && !is_subcommand(word) => Some(value),
            _ if takes_glued_password && word.starts_with("-p") => word.get(2..),
            _ => Some(word).filter(|word| holds_secret(word)),
        };
        next_is_secret = (is_scheme && (next_is_secret || word != "token"))
            || named.is_some_and(|(name, value)| {
                value.is_empty() && is_secret_name(name) && word.ends_with(':')
            })
            || (word.starts_with("--") && named.is_none() && is_secret_name(word))
            || (word == "-p" && text.contains("sshpass"))
            || (matches!(word, "-u" | "--user") && text.contains("curl"));
        match secret
            .filter(|secret| !secret.is_empty() && !secret.starts_with(['$', '*']))
            .and_then(|secret| piece.rsplit_once(secret))
        {
            Some((before, after)) => redacted.extend([before, MASK, after]),
            None => redacted.push_str(piece),
        }
    }
    if redacted == text { text.into() } else { redacted.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_by_position_and_by_format() {
        for (text, expected) in [
            (
                "Bash(psql postgres://app:fake@db/prod -c *)",
                "Bash(psql postgres://app:***@db/prod -c *)",
            ),
            ("Bash(PGPASSWORD=fake psql *)", "Bash(PGPASSWORD=*** psql *)"),
            (
                "curl -H 'Authorization: Bearer fake' x?api_key=fake&a=1",
                "curl -H 'Authorization: Bearer ***' x?api_key=***&a=1",
            ),
            ("mysql -pfake --password fake", "mysql -p*** --password ***"),
            ("echo ghp_0000000000000000000000", "echo ***"),
            (
                "curl -H \"Authorization: Bearer $TOKEN\"",
                "curl -H \"Authorization: Bearer $TOKEN\"",
            ),
            ("Read(./secrets/**)", "Read(./secrets/**)"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn names_are_told_apart() {
        for name in [
            "GITHUB_TOKEN",
            "AWS_ACCESS_KEY_ID",
            "PGPASSWORD",
            "OPENAI_API_KEY",
            "MYSQL_PWD",
            "SECRET_KEY_BASE",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in [
            "PWD",
            "PATH",
            "GIT_AUTHOR_NAME",
            "SSH_AUTH_SOCK",
            "TOKENIZERS_PARALLELISM",
            "KEYMAP",
            "TOKEN_FILE",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
