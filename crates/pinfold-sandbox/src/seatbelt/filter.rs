//! Conditions on a path, and their text in a profile.

use std::io;
use std::path::PathBuf;

use crate::Error;

/// The profile's reader is reported to have a buffer of 1,024 bytes for a string.
const LONGEST_STRING: usize = 1023;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Filter {
    Literal(PathBuf),
    Subpath(PathBuf),
    Regex(String),
    IsFolder,
    Not(Box<Filter>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

impl Filter {
    pub const ALWAYS: Self = Self::All(Vec::new());
    pub const NEVER: Self = Self::Any(Vec::new());

    pub fn all(filters: impl IntoIterator<Item = Self>) -> Self {
        let flat = filters.into_iter().flat_map(|filter| match filter {
            Self::All(inner) => inner,
            other => vec![other],
        });
        Self::join(flat.collect(), Self::NEVER, Self::All)
    }

    pub fn any(filters: impl IntoIterator<Item = Self>) -> Self {
        let flat = filters.into_iter().flat_map(|filter| match filter {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        Self::join(flat.collect(), Self::ALWAYS, Self::Any)
    }

    /// Folds constants away, since a profile has no way to write an empty list.
    fn join(mut filters: Vec<Self>, deciding: Self, wrap: fn(Vec<Self>) -> Self) -> Self {
        filters.dedup();
        match filters.as_slice() {
            [only] => only.clone(),
            _ if filters.contains(&deciding) => deciding,
            _ => wrap(filters),
        }
    }

    pub fn unless(self, other: Self) -> Self {
        let negated = match other {
            _ if other == Self::ALWAYS => Self::NEVER,
            _ if other == Self::NEVER => Self::ALWAYS,
            other => Self::Not(Box::new(other)),
        };
        Self::all([self, negated])
    }

    /// Writes this on a new line, `depth` levels in.
    pub fn write(&self, text: &mut String, depth: usize) -> Result<(), Error> {
        text.push('\n');
        text.push_str(&"  ".repeat(depth));
        let (head, inner) = match self {
            Self::Literal(path) => (format!("literal {}", quote_path(path)?), [].as_slice()),
            Self::Subpath(path) => (format!("subpath {}", quote_path(path)?), [].as_slice()),
            Self::Regex(regex) => (format!("regex {}", quote(regex)?), [].as_slice()),
            Self::IsFolder => ("vnode-type DIRECTORY".into(), [].as_slice()),
            Self::Not(inner) => ("require-not".into(), std::slice::from_ref(&**inner)),
            Self::All(inner) => ("require-all".into(), inner.as_slice()),
            Self::Any(inner) => ("require-any".into(), inner.as_slice()),
        };
        text.push('(');
        text.push_str(&head);
        inner.iter().try_for_each(|filter| filter.write(text, depth + 1))?;
        text.push(')');
        Ok(())
    }
}

pub fn quote_path(path: &std::path::Path) -> Result<String, Error> {
    quote(path.to_str().ok_or_else(|| Error::Failed {
        step: format!("put {} in its profile", path.display()),
        source: io::Error::new(io::ErrorKind::InvalidFilename, "the path isn't UTF-8"),
    })?)
}

/// Regular expressions are quoted this way too, because `#"..."` can't hold a quote.
fn quote(text: &str) -> Result<String, Error> {
    if text.len() > LONGEST_STRING || text.contains('\0') {
        return Err(Error::Unenforceable {
            missing: format!("Seatbelt can't take the path or pattern {text:?}"),
            fix: "shorten it".into(),
        });
    }
    let escapes = [("\\", r"\\"), ("\"", "\\\""), ("\n", r"\n"), ("\r", r"\r"), ("\t", r"\t")];
    let escaped = escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    Ok(format!("\"{escaped}\""))
}
