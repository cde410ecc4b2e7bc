//! Name patterns as regular expressions.
//!
//! Seatbelt's dialect is undocumented, so these use only groups, `|`, `*`, `+` and plain brackets,
//! and hold whether it matches bytes or characters. `.` is avoided, as it may not match a newline.

use std::collections::BTreeSet;

use pinfold_glob::{Case, NamePattern, Token};

/// One character outside printable ASCII, or several: counting them would depend on the encoding.
const UNUSUAL: &str = "[^ -~]+";
/// Capitals that no small letter leads back to.
const STRAY_CAPITALS: [char; 5] = ['\u{3f4}', '\u{1e9e}', '\u{2126}', '\u{212a}', '\u{212b}'];

/// Which way to err where a translation can't be exact.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Matches at least what the pattern does. For whatever guards a path.
    Wide,
    /// Matches at most that. For whatever lifts a guard.
    Narrow,
}

/// `None` if it would match nothing.
pub fn of_name(name: &NamePattern, fit: Fit) -> Option<String> {
    let case = name.case();
    let piece = |token: &Token| match token {
        Token::AnyRun => Some("[^/]*".to_owned()),
        Token::Char(char) if case == Case::Exact => Some(escape(*char)),
        Token::Char(char) if char.is_ascii_alphabetic() => {
            Some(format!("[{}{}]", char.to_ascii_lowercase(), char.to_ascii_uppercase()))
        }
        Token::Char(char) => either(spellings(*char, fit)),
        Token::AnyChar if fit == Fit::Wide => Some(format!("([^/]|{UNUSUAL})")),
        Token::AnyChar => Some("[ -.0-~]".to_owned()),
        Token::Class { .. } => class(token, case, fit),
    };
    name.tokens().iter().map(piece).collect()
}

/// `None` if there are no choices.
pub fn either(choices: impl IntoIterator<Item = String>) -> Option<String> {
    match choices.into_iter().collect::<Vec<_>>().as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(format!("({})", several.join("|"))),
    }
}

fn spellings(char: char, fit: Fit) -> BTreeSet<String> {
    let mut spellings = BTreeSet::from([escape(char)]);
    let (lower, upper) = (char.to_lowercase().to_string(), char.to_uppercase().to_string());
    if lower == upper {
        return spellings;
    }
    let strays = STRAY_CAPITALS.iter().filter(|stray| stray.to_lowercase().to_string() == lower);
    let others = strays.map(char::to_string).chain([lower.clone(), upper]);
    let same = NamePattern::literal(&char.to_string(), Case::Ignore);
    let is_same = |other: &String| {
        same.matches(other) && other.chars().all(|it| Token::Char(char).accepts(it, Case::Ignore))
    };
    spellings.extend(others.filter(|other| fit == Fit::Wide || is_same(other)));
    // APFS takes a letter followed by its accent for the accented letter.
    spellings.extend((fit == Fit::Wide).then(|| format!("[a-zA-Z]{UNUSUAL}")));
    spellings
}

/// Lists the members, so that nothing has to be escaped inside brackets.
fn class(token: &Token, case: Case, fit: Fit) -> Option<String> {
    let members = (' '..='~').filter(|char| *char != '/' && token.accepts(*char, case));
    let (special, plain): (Vec<_>, Vec<_>) = members.partition(|char| r"[]\^-".contains(*char));
    let bracket = (!plain.is_empty()).then(|| format!("[{}]", String::from_iter(plain)));
    let unusual = (fit == Fit::Wide).then(|| UNUSUAL.to_owned());
    either(bracket.into_iter().chain(special.into_iter().map(escape)).chain(unusual))
}

fn escape(char: char) -> String {
    if r"\.+*?()|[]{}^$".contains(char) { format!("\\{char}") } else { char.to_string() }
}
