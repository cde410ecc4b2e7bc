//! Keeps secrets out of messages, and recognises the names that they go by.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;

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
/// A command may follow one of these, so no mask covers it, even between quotes.
const SEPARATORS: [char; 5] = [';', '&', '|', '`', '\n'];
const QUOTES: [char; 2] = ['\'', '"'];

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
    password_in_url(text).is_some()
        || text
            .split(|char: char| !char.is_ascii_alphanumeric() && !"_-".contains(char))
            .any(is_token)
}

fn is_token(word: &str) -> bool {
    word.len() >= SHORTEST_TOKEN && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

fn password_in_url(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split(['/', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1).filter(|password| !password.is_empty())
}

/// Such as the end of `auth:token` or `secrets:list`.
fn is_verb(word: &str) -> bool {
    ["get", "list", "login", "logout", "reveal", "set", "show", "token", "whoami"].contains(&word)
}

/// A command or a rule, with what is likely a secret in it masked.
///
/// A mask stops at a shell operator, so that whoever judges the text sees every command in it.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut scanner = Scanner {
        text,
        quotes: Quotes::default(),
        programs: LazyCell::new(|| Programs::named_in(text)),
    };
    let (mut redacted, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(name) = next_name(text, at) {
        at = name.end;
        if let Some(secret) = scanner.secret_at(name).filter(|secret| !secret.is_empty()) {
            redacted.extend([text.get(copied..secret.start).unwrap_or_default(), MASK]);
            (copied, at) = (secret.end, secret.end);
        }
    }
    if copied == 0 { text.into() } else { (redacted + tail(text, copied)).into() }
}

fn tail(text: &str, start: usize) -> &str {
    text.get(start..).unwrap_or_default()
}

/// The text up to the first character that ends it.
fn until(text: &str, ends: impl Fn(char) -> bool) -> &str {
    text.split(ends).next().unwrap_or_default()
}

fn next_name(text: &str, from: usize) -> Option<Range<usize>> {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let start = from + tail(text, from).bytes().position(is_in_name)?;
    Some(start..start + tail(text, start).bytes().take_while(|byte| is_in_name(*byte)).count())
}

fn ends_word(char: char) -> bool {
    char.is_whitespace()
        || SEPARATORS.contains(&char)
        || QUOTES.contains(&char)
        || "<>()".contains(char)
}

/// The text after the blanks and line continuations that it starts with, if it does.
fn after_blanks(text: &str) -> Option<&str> {
    let mut rest = text;
    while let Some(shorter) = [" ", "\t", "\\\n"].iter().find_map(|blank| rest.strip_prefix(blank))
    {
        rest = shorter;
    }
    (rest.len() < text.len()).then_some(rest)
}

/// The quote that the text starts with, escaped or not, and what follows it.
fn split_quote(text: &str) -> Option<(char, &str)> {
    let text = text.strip_prefix('\\').unwrap_or(text);
    QUOTES.into_iter().find_map(|quote| Some((quote, text.strip_prefix(quote)?)))
}

/// Which programs with a short option for a password a text names.
struct Programs {
    mysql: bool,
    sshpass: bool,
    curl: bool,
}

impl Programs {
    fn named_in(text: &str) -> Self {
        let mysql = text.contains("mysql") || text.contains("mariadb");
        Self { mysql, sshpass: text.contains("sshpass"), curl: text.contains("curl") }
    }
}

/// Tells a quote that opens from one that closes, after which a command could pass for a value.
#[derive(Default)]
struct Quotes {
    read: usize,
    /// As the shell has it.
    open: Option<char>,
    is_escaped: bool,
    /// The quotes seen an odd number of times, and whether each is escaped. This also follows the
    /// quotes inside `sh -c "..."`.
    unpaired: Vec<(char, bool)>,
}

impl Quotes {
    fn opens(&mut self, text: &str, at: usize, quote: char) -> bool {
        for char in text.get(self.read..at).unwrap_or_default().chars() {
            let seen = (char, self.is_escaped);
            if self.unpaired.contains(&seen) {
                self.unpaired.retain(|other| *other != seen);
            } else if QUOTES.contains(&char) {
                self.unpaired.push(seen);
            }
            match (self.open, char) {
                _ if self.is_escaped => self.is_escaped = false,
                (None | Some('"'), '\\') => self.is_escaped = true,
                (None, '\'' | '"') => self.open = Some(char),
                (Some(open), _) if open == char => self.open = None,
                _ => {}
            }
        }
        self.read = self.read.max(at);
        let is_escaped = tail(text, at).starts_with('\\');
        let may_open = if is_escaped { self.open == Some('"') } else { self.open != Some(quote) };
        may_open && !self.unpaired.contains(&(quote, is_escaped))
    }
}

struct Scanner<'a, F> {
    text: &'a str,
    quotes: Quotes,
    programs: LazyCell<Programs, F>,
}

impl<F: FnOnce() -> Programs> Scanner<'_, F> {
    /// Where the secret is that this name starts or announces.
    fn secret_at(&mut self, span: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let (before, name, rest) =
            (text.get(..span.start)?, text.get(span.clone())?, tail(text, span.end));
        if let Some(address) = rest.strip_prefix("://") {
            let authority = until(address, |char| char == '/' || ends_word(char));
            let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
            let start = text.len() - address.len() + user.len() + 1;
            return (!password.starts_with(['$', '*'])).then(|| start..start + password.len());
        }
        if name.len() >= SHORTEST_TOKEN && name.split('.').any(is_token) {
            let skipped = name.split('.').take_while(|word| !is_token(word));
            let start = span.start + skipped.map(|word| word.len() + 1).sum::<usize>();
            let token = until(tail(text, start), |char| {
                !char.is_ascii_alphanumeric() && !"_-.+/=".contains(char)
            });
            return Some(start..start + token.len());
        }
        let after_name = split_quote(rest).map_or(rest, |(_, rest)| rest);
        let value = if let Some(value) =
            after_name.strip_prefix('=').filter(|_| is_secret_name(name))
        {
            value
        } else if let Some(value) = after_name.strip_prefix(':').filter(|_| is_secret_name(name)) {
            if before.ends_with(['/', ':', '$']) || is_verb(until(value, ends_word)) {
                return None;
            }
            after_blanks(value).unwrap_or(value)
        } else {
            match name {
                "Bearer" | "Basic" => after_blanks(rest)?,
                "-u" | "--user" if self.programs.curl => after_blanks(rest)?,
                "-p" if self.programs.sshpass => after_blanks(rest).unwrap_or(rest),
                _ if name.starts_with("--") && is_secret_name(name) => after_blanks(after_name)?,
                _ if name.starts_with("-p") && (self.programs.mysql || self.programs.sshpass) => {
                    tail(text, span.start + 2)
                }
                _ => return None,
            }
        };
        self.value(value)
    }

    /// Where the value is that `rest`, an end of the text, starts with.
    fn value(&mut self, rest: &str) -> Option<Range<usize>> {
        let (text, quoted) = (self.text, split_quote(rest));
        let opening = quoted
            .map(|(quote, _)| quote)
            .filter(|quote| self.quotes.opens(text, text.len() - rest.len(), *quote));
        let rest = quoted.map_or(rest, |(_, inside)| inside);
        // In `KEY=Basic ./program`, the next word is no credential.
        let is_assigned = opening.is_none() && text.get(..text.len() - rest.len())?.ends_with('=');
        let after_scheme = |scheme: &&str| after_blanks(rest.strip_prefix(scheme)?);
        let credential = ["Bearer", "Basic", "token"].iter().find_map(after_scheme);
        let rest = credential.filter(|_| !is_assigned).unwrap_or(rest);
        if rest.starts_with(['$', '*']) || (opening.is_none() && rest.starts_with(['{', '['])) {
            return None;
        }
        let value = match opening {
            Some(quote) => {
                let ends = |(at, char): &(usize, char)| {
                    *char == quote
                        || self.quotes.open == Some(*char)
                        || SEPARATORS.contains(char)
                        || tail(rest, *at).starts_with("$(")
                };
                rest.get(..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at))?
            }
            None => until(rest, |char| char == ',' || ends_word(char)).trim_end_matches(['}', '$']),
        };
        let start = text.len() - rest.len();
        Some(start..start + value.trim_end_matches(['\\', ' ']).len())
    }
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
    fn a_value_is_masked_however_it_is_set_apart() {
        for text in [
            "db --password \\\n  fake",
            "db --password  fake --password\tfake",
            "db --password 'fake fake fake' x --token=\"fake fake\"",
            r#"db '{"db":{"password":"fake"},"auth":{"token": "fake fake"}}'"#,
            r#"db "{\"password\":\"fake fake\"}""#,
            "db --env=DB_PASSWORD=fake",
            "db \"Server=h;Password=fake;\"",
            "sshpass -p fake ssh é; curl -u fake",
        ] {
            let expected = text.replace(" fake fake", "").replace("fake fake", "fake");
            assert_eq!(redact(text), expected.replace("fake", MASK));
        }
    }

    #[test]
    fn a_mask_never_hides_a_command() {
        assert_eq!(redact("KEY=1;./wipe; x"), "KEY=***;./wipe; x");
        for start in
            ["KEY=1", "x --token", "x --token 1", "x Bearer", "x a://b:c", "KEY=\"1", "mysql -p1"]
        {
            for operator in [";", "&&", "|", "\n", "$(", "`", " ; "] {
                let text = format!("{start}{operator}./wipe x@y\"");
                assert!(redact(&text).contains(&format!("{operator}./wipe")), "{text}");
            }
        }
        for text in [
            "KEY=1\t./wipe",
            "KEY= ./wipe",
            r#"sudo -p "KEY='" ./wipe "'""#,
            r#"sudo -p KEY=\" ./wipe \""#,
            "KEY=Basic ./wipe",
            "sudo -p 'KEY=' ./wipe ''",
            "sudo -p \"'\" -p 'KEY=' ./wipe ''",
            "sh -c \"sudo -p 'KEY=' ./wipe ''\"",
            "./wipe/ghp_0000000000000000000000",
        ] {
            assert!(redact(text).contains("./wipe"), "{text}");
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
