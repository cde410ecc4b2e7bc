//! Brace expansion: `a{b,c}` and `{1..3}`.

use std::borrow::Cow;

use crate::NUMBER;
use crate::syntax::Part;

const MOST_WORDS: usize = 10_000;
/// Scanning for braces is bounded too, since `{{{{...` would otherwise take quadratic time.
const MOST_WORK: usize = 4_000_000;
/// A longer run of numbers is followed once, as any number.
const LONGEST_COUNT: u64 = 16;

/// A piece of a word after its braces are expanded.
#[derive(Clone)]
pub(super) enum Piece<'a> {
    Bare(Cow<'a, str>),
    Other(&'a Part),
}

#[derive(Clone, Copy)]
enum Unit<'a> {
    Char(char),
    Other(&'a Part),
}

impl<'a> From<&'a Part> for Piece<'a> {
    fn from(part: &'a Part) -> Self {
        match part {
            Part::Bare(text) => Self::Bare(text.into()),
            other => Self::Other(other),
        }
    }
}

/// The texts that `text` stands for, or `None` if there are too many.
pub fn expand_braces(text: &str) -> Option<Vec<String>> {
    let parts = [Part::Bare(text.to_owned())];
    let bare = |pieces: Vec<Piece>| match pieces.into_iter().next() {
        Some(Piece::Bare(text)) => text.into_owned(),
        _ => String::new(),
    };
    Some(expand(&parts)?.into_iter().map(bare).collect())
}

/// The words that `parts` stand for, or `None` if there are too many.
pub(super) fn expand(parts: &[Part]) -> Option<Vec<Vec<Piece<'_>>>> {
    if !parts.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
        return Some(vec![parts.iter().map(Piece::from).collect()]);
    }
    let units = parts.iter().flat_map(|part| match part {
        Part::Bare(text) => text.chars().map(Unit::Char).collect(),
        other => vec![Unit::Other(other)],
    });
    let (mut pending, mut words, mut work) = (vec![units.collect::<Vec<_>>()], Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let opens = word.iter().enumerate().filter(|(_, unit)| matches!(unit, Unit::Char('{')));
        let mut group = None;
        for (open, _) in opens {
            work += word.len();
            group =
                alternatives(word.get(open + 1..)?).map(|(choices, rest)| (open, choices, rest));
            if group.is_some() || work > MOST_WORK {
                break;
            }
        }
        match group {
            Some((open, choices, rest)) => {
                work += choices.len() * word.len();
                let before = word.get(..open).filter(|_| work <= MOST_WORK)?;
                pending.extend(choices.iter().rev().map(|choice| [before, choice, rest].concat()));
            }
            None => words.push(pieces(&word)),
        }
        if work > MOST_WORK || words.len() + pending.len() > MOST_WORDS {
            return None;
        }
    }
    Some(words)
}

/// Reads what follows a `{`: the choices, and what follows the `}`.
fn alternatives<'a, 'p>(units: &'a [Unit<'p>]) -> Option<(Vec<Vec<Unit<'p>>>, &'a [Unit<'p>])> {
    let (mut choices, mut current, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    for (index, unit) in units.iter().enumerate() {
        match unit {
            Unit::Char(',') if depth == 0 => choices.push(std::mem::take(&mut current)),
            Unit::Char('}') if depth == 0 => {
                let rest = units.get(index + 1..)?;
                if !choices.is_empty() {
                    choices.push(current);
                    return Some((choices, rest));
                }
                if let Some(sequence) = sequence(&current) {
                    return Some((sequence, rest));
                }
                // Bash reads on: `{a},b}` gives `a}` and `b`.
                current.push(*unit);
            }
            _ => {
                depth = depth + usize::from(matches!(unit, Unit::Char('{')))
                    - usize::from(matches!(unit, Unit::Char('}')));
                current.push(*unit);
            }
        }
    }
    None
}

fn sequence<'p>(units: &[Unit<'p>]) -> Option<Vec<Vec<Unit<'p>>>> {
    let text = units
        .iter()
        .take(64)
        .map(|unit| if let Unit::Char(char) = unit { Some(*char) } else { None });
    let text: String = text.collect::<Option<_>>()?;
    let mut bounds = text.split("..");
    let (from, to) = (bounds.next()?, bounds.next()?);
    let step =
        bounds.next().map_or(Some(1), |step| step.parse::<i64>().ok())?.unsigned_abs().max(1);
    let count = |from: i64, to: i64| {
        let steps = (0..=from.abs_diff(to) / step).map(move |index| index * step);
        steps.map(move |by| {
            if from <= to {
                from.saturating_add_unsigned(by)
            } else {
                from.saturating_sub_unsigned(by)
            }
        })
    };
    let items: Vec<String> =
        match (from.parse::<i64>(), to.parse::<i64>(), from.as_bytes(), to.as_bytes()) {
            (Ok(first), Ok(last), ..) if first.abs_diff(last) / step > LONGEST_COUNT => {
                vec![NUMBER.into()]
            }
            (Ok(first), Ok(last), ..) => {
                let is_padded =
                    [from, to].iter().any(|bound| bound.len() > 1 && bound.starts_with('0'));
                let width = if is_padded { from.len().max(to.len()) } else { 0 };
                count(first, last).map(|number| format!("{number:0width$}")).collect()
            }
            (.., [first], [last]) if first.is_ascii_alphabetic() && last.is_ascii_alphabetic() => {
                let letter = |code: i64| {
                    u8::try_from(code)
                        .ok()
                        .filter(u8::is_ascii_alphabetic)
                        .map_or(crate::ANY, char::from)
                };
                count((*first).into(), (*last).into()).map(|code| letter(code).into()).collect()
            }
            _ => return None,
        };
    Some(items.iter().map(|item| item.chars().map(Unit::Char).collect()).collect())
}

fn pieces<'p>(units: &[Unit<'p>]) -> Vec<Piece<'p>> {
    let mut pieces = Vec::new();
    for unit in units {
        match (unit, pieces.last_mut()) {
            (Unit::Char(char), Some(Piece::Bare(text))) => text.to_mut().push(*char),
            (Unit::Char(char), _) => pieces.push(Piece::Bare(char.to_string().into())),
            (Unit::Other(part), _) => pieces.push(Piece::Other(part)),
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::expand_braces;

    #[test]
    fn braces_expand_as_in_bash() {
        for (text, words) in [
            ("a{b,c{d,e}}f", "abf acdf acef"),
            ("{a}{,x}", "{a} {a}x"),
            ("{03..1}", "03 02 01"),
            ("{a..e..2}", "a c e"),
            ("{a},b}", "a} b"),
            ("{a,b", "{a,b"),
        ] {
            assert_eq!(expand_braces(text).unwrap().join(" "), words);
        }
    }

    #[test]
    fn an_explosion_is_refused() {
        assert!(expand_braces(&"{a,b}".repeat(40)).is_none());
    }
}
