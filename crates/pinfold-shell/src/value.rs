//! Text that may be only partly known before the command runs.

use std::borrow::Cow;
use std::rc::Rc;

use crate::FileUse;

// These are private-use characters, so partly known text can be joined, split and parsed like any
// other. A command that holds one itself only makes itself less known.

/// Stands for any text, or none.
pub const ANY: char = '\u{F8F0}';
/// Stands for some text that is one word and not an option, such as a branch name.
pub const WORD: char = '\u{F8F1}';
/// Stands for digits.
pub const NUMBER: char = '\u{F8F2}';

/// These enclose output that may not be printed. It stays in sight, for the restrictions.
const DOUBT_OPENS: &str = "\u{F8F0}\u{F8F0}\n";
const DOUBT_CLOSES: &str = "\n\u{F8F0}\u{F8F0}";

/// Whether `char` stands for text that could name anything.
pub fn is_unknown(char: char) -> bool {
    char == ANY || char == WORD
}

/// `word` as one word of shell text.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |char: char| char.is_alphanumeric() || "-_./:=@%+,".contains(char);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// The value of a word or a variable, or what flows through a pipe.
#[derive(Clone, Debug, Default)]
pub struct Value {
    /// The text, with [`ANY`], [`WORD`] or [`NUMBER`] where it isn't known.
    pub text: String,
    /// The variables of the environment that it holds, other than well-known harmless ones.
    pub variables: Vec<String>,
    /// The indexes of the runs whose output it holds.
    pub runs: Vec<usize>,
    pub(crate) detail: Option<Rc<Detail>>,
}

/// More that is known of a whole value. Joining it to other text loses this.
#[derive(Debug, PartialEq)]
pub(crate) enum Detail {
    /// It is one or more of these files, as `find` or `ls` print them.
    Names(Vec<FileUse>),
    /// It names a pipe that carries this, as `<(...)` does.
    Pipe(Value),
}

impl PartialEq for Value {
    /// Which pass of a loop made a value is left out, so that loops settle.
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.variables == other.variables && self.detail == other.detail
    }
}

impl<T: Into<String>> From<T> for Value {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Value {
    /// The text, unless some of it could be anything.
    pub fn known(&self) -> Option<&str> {
        (self.text.is_ascii() || !self.text.contains(is_unknown)).then_some(&self.text)
    }

    /// Other text that comes from the same places.
    pub(crate) fn derive(&self, text: impl Into<String>) -> Self {
        let (variables, runs) = (self.variables.clone(), self.runs.clone());
        Self { text: text.into(), variables, runs, detail: None }
    }

    /// The same, marked as coming from a variable of the environment.
    pub(crate) fn held_by(mut self, name: &str) -> Self {
        if crate::variables::may_be_secret(name) {
            self.variables.push(name.to_owned());
        }
        self
    }

    pub(crate) fn append(&mut self, other: &Self) {
        if !other.text.is_empty() {
            self.detail = other.detail.clone().filter(|_| self.text.is_empty());
            self.text.push_str(&other.text);
        }
        self.add_sources(other);
    }

    pub(crate) fn push_str(&mut self, text: &str) {
        if !text.is_empty() {
            self.detail = None;
            self.text.push_str(text);
        }
    }

    /// Marks the text from byte `start` on as something that may be there only in part, or not at all.
    pub(crate) fn doubt_from(&mut self, start: usize) {
        let Some(tail) = self.text.get(start..).filter(|tail| !tail.is_empty()) else { return };
        self.detail = None;
        let is_doubted = tail.starts_with(DOUBT_OPENS) && tail.ends_with(DOUBT_CLOSES);
        if !is_doubted && tail.contains(|char| char != ANY) {
            self.text.insert_str(start, DOUBT_OPENS);
            self.text.push_str(DOUBT_CLOSES);
        }
    }

    /// Makes doubted text unknown, for where it would become part of a single word.
    pub(crate) fn drop_doubted(&mut self) {
        let span = self.text.find(DOUBT_OPENS).zip(self.text.rfind(DOUBT_CLOSES));
        if let Some((start, end)) = span.filter(|(start, end)| start < end) {
            self.text.replace_range(start..end + DOUBT_CLOSES.len(), &ANY.to_string());
        }
    }

    /// The text, if all of it is known, down to the digits.
    pub(crate) fn exact(&self) -> Option<&str> {
        self.known().filter(|text| !text.contains(NUMBER))
    }

    pub(crate) fn add_sources(&mut self, other: &Self) {
        for name in &other.variables {
            if !self.variables.contains(name) {
                self.variables.push(name.clone());
            }
        }
        if !other.runs.is_empty() {
            self.runs.extend(&other.runs);
            self.runs.sort_unstable();
            self.runs.dedup();
        }
    }

    pub(crate) fn joined<'a>(values: impl IntoIterator<Item = &'a Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, value) in values.into_iter().enumerate() {
            joined.push_str(if index == 0 { "" } else { separator });
            joined.append(value);
        }
        joined
    }

    pub(crate) fn names(&self) -> Option<&[FileUse]> {
        match self.detail.as_deref()? {
            Detail::Names(files) => Some(files),
            Detail::Pipe(_) => None,
        }
    }
}

/// One word that a program receives.
#[derive(Clone, Debug, Default)]
pub struct Arg {
    /// What it holds.
    pub value: Value,
    /// The word as it stands in the text. Where one word gives several, only the first has it.
    pub written: Option<String>,
    /// An unknown part wasn't quoted, so this may be any number of words.
    pub splits: bool,
    /// The glob that it came from, or that it stands for if nothing matched.
    pub pattern: Option<Rc<str>>,
}

impl From<Value> for Arg {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl Arg {
    /// A word that is just this text.
    pub fn literal(text: &str) -> Self {
        Self { written: Some(quote(text).into_owned()), ..Value::from(text).into() }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.value.text
    }

    /// Whether it may turn out to be, or to hold, an option that can't be named now.
    pub fn may_hide_option(&self) -> bool {
        let text = self.text();
        let option_name = text.strip_prefix('-').and_then(|rest| rest.split('=').next());
        // A program that prints a word prints none when it fails.
        text.trim_start_matches(WORD).starts_with(ANY)
            || (text.starts_with(WORD) && text.trim_start_matches(WORD).starts_with('-'))
            || option_name.is_some_and(|name| name.contains(is_unknown))
            || (self.splits && self.value.names().is_none())
    }

    /// A piece of this word, such as the value in `--name=value`.
    pub(crate) fn piece(&self, text: &str) -> Self {
        self.value.derive(text).into()
    }
}
