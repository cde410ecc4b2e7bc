//! Path patterns with a choice of names at each step, and what can be told about two of them.

use std::path::PathBuf;

use pinfold_glob::{Case, NamePattern, PathPattern, Segment};

use super::filter::Filter;
use super::regex::{self, Fit};

/// The most text in one step's names. Ignoring case makes it four times as long, and a regular
/// expression may hold the step twice.
const LONGEST_CHOICE: usize = 64;

#[derive(Clone, PartialEq, Eq)]
enum Step {
    Names(Vec<NamePattern>),
    AnyDepth,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Pattern {
    steps: Vec<Step>,
    folders_only: bool,
}

/// Which paths a filter takes, of those at and below a match.
#[derive(Clone, Copy)]
pub enum Reach {
    Itself,
    Below,
    Both,
}

impl From<&PathPattern> for Pattern {
    fn from(pattern: &PathPattern) -> Self {
        let step = |segment: &Segment| match segment {
            Segment::Name(name) => Step::Names(vec![name.clone()]),
            Segment::AnyDepth => Step::AnyDepth,
        };
        let steps: Vec<_> = pattern.segments().iter().map(step).collect();
        Self { folders_only: pattern.folders_only() && !steps.is_empty(), steps }
    }
}

impl Pattern {
    pub fn filter(&self, reach: Reach, fit: Fit) -> Filter {
        match (reach, self.only_path()) {
            (Reach::Both, _) if self.folders_only => {
                Filter::any([self.filter(Reach::Itself, fit), self.filter(Reach::Below, fit)])
            }
            (Reach::Itself, _) if self.folders_only => {
                let of_any_kind = Self { folders_only: false, ..self.clone() };
                Filter::all([of_any_kind.filter(reach, fit), Filter::IsFolder])
            }
            (Reach::Itself, Some(path)) => Filter::Literal(path),
            (Reach::Both, Some(path)) => Filter::Subpath(path),
            (Reach::Itself, None) => self.regex("$", fit),
            (Reach::Both, None) => self.regex("(/|$)", fit),
            (Reach::Below, _) => self.regex("/[^/]", fit),
        }
    }

    fn regex(&self, end: &str, fit: Fit) -> Filter {
        let piece = |step: &Step| match step {
            Step::AnyDepth => Some("(/[^/]+)*".to_owned()),
            Step::Names(names) => {
                let choices = names.iter().filter_map(|name| regex::of_name(name, fit));
                Some(format!("/{}", regex::either(choices)?))
            }
        };
        let body: Option<String> = self.steps.iter().map(piece).collect();
        body.map_or(Filter::NEVER, |body| Filter::Regex(format!("^{body}{end}")))
    }

    fn only_path(&self) -> Option<PathBuf> {
        std::iter::once(Some("/")).chain(self.steps.iter().map(Step::only_name)).collect()
    }

    /// Makes this match what `other` does too, if they differ in one step.
    pub fn absorb(&mut self, other: &Self) -> bool {
        if self.steps.len() != other.steps.len()
            || self.folders_only != other.folders_only
            || self.only_path().is_some()
        {
            return false;
        }
        let mut differing = self.steps.iter_mut().zip(&other.steps).filter(|(a, b)| *a != *b);
        let (Some((Step::Names(ours), Step::Names(theirs))), None) =
            (differing.next(), differing.next())
        else {
            return false;
        };
        let length: usize = ours.iter().chain(theirs).map(|name| name.as_str().len() + 1).sum();
        if length <= LONGEST_CHOICE {
            ours.extend_from_slice(theirs);
        }
        length <= LONGEST_CHOICE
    }

    pub fn least_depth(&self) -> usize {
        self.steps.iter().filter(|step| **step != Step::AnyDepth).count()
    }

    pub fn most_depth(&self) -> usize {
        if self.steps.contains(&Step::AnyDepth) { usize::MAX } else { self.steps.len() }
    }

    /// Whether one path, with the folders above it, may hold a match of both.
    pub fn may_share_a_branch(&self, other: &Self) -> bool {
        agree(self.steps.iter().zip(&other.steps))
    }

    /// Whether both may match the same path.
    pub fn may_coincide(&self, other: &Self) -> bool {
        self.least_depth() <= other.most_depth()
            && other.least_depth() <= self.most_depth()
            && self.may_share_a_branch(other)
            && agree(self.steps.iter().rev().zip(other.steps.iter().rev()))
    }

    /// Whether both are sure to match the same folders.
    pub fn has_steps_of(&self, other: &Self) -> bool {
        self.steps == other.steps
    }

    /// Whether every name that ends `other` is sure to end this too.
    pub fn end_includes(&self, other: &Self) -> bool {
        let includes = |ours: &NamePattern, theirs: &NamePattern| match theirs.as_literal() {
            _ if ours == theirs || (ours.as_str() == "*" && ours.as_literal().is_none()) => true,
            Some(name) if theirs.case() == Case::Exact => ours.matches(name),
            Some(name) => name.is_ascii() && ours.case() == Case::Ignore && ours.matches(name),
            None => false,
        };
        let (Some(Step::Names(ours)), Some(Step::Names(theirs))) =
            (self.steps.last(), other.steps.last())
        else {
            return false;
        };
        theirs.iter().all(|theirs| ours.iter().any(|ours| includes(ours, theirs)))
    }

    /// Whether the last step may match a name that `other` spells out.
    pub fn ends_within(&self, other: &Self) -> bool {
        self.steps.last().is_some_and(|end| other.steps.iter().any(|step| end.may_equal(step)))
    }

    /// Whether it ends in `**/*`, and so matches all that is below a match.
    pub fn is_open_ended(&self) -> bool {
        let anything = Step::Names(vec![NamePattern::new("*", Case::Ignore)]);
        !self.folders_only && self.steps.ends_with(&[Step::AnyDepth, anything])
    }

    /// This, with the last step of `other` in place of its own.
    pub fn with_end_of(&self, other: &Self) -> Self {
        let parents = self.steps.split_last().map_or([].as_slice(), |(_, parents)| parents);
        Self::of(parents.iter().chain(other.steps.last()))
    }

    /// The last step of `other`, at any depth below this.
    pub fn then_end_of(&self, other: &Self) -> Self {
        Self::of(self.steps.iter().chain([&Step::AnyDepth]).chain(other.steps.last()))
    }

    /// The folders that it names on the way to a match, as `**/.git/config` does `**/.git`.
    pub fn waypoints(&self) -> impl Iterator<Item = Self> {
        let is_named = |step: &Step| match step {
            Step::Names(names) => names.iter().all(|name| name.as_literal().is_some()),
            Step::AnyDepth => false,
        };
        let starts = (1..self.steps.len()).filter_map(|length| self.steps.get(..length));
        starts.filter(move |steps| steps.last().is_some_and(is_named)).map(Self::of)
    }

    pub fn is_one_path(&self) -> bool {
        self.only_path().is_some()
    }

    fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        Self { steps: steps.into_iter().cloned().collect(), folders_only: false }
    }
}

/// Whether each pair may match one name, as far as the first `**`.
fn agree<'a>(pairs: impl Iterator<Item = (&'a Step, &'a Step)>) -> bool {
    pairs
        .take_while(|(a, b)| **a != Step::AnyDepth && **b != Step::AnyDepth)
        .all(|(a, b)| a.may_equal(b))
}

impl Step {
    fn only_name(&self) -> Option<&str> {
        match self {
            Self::Names(names) if names.len() == 1 => names.first()?.only_name(),
            _ => None,
        }
    }

    fn may_equal(&self, other: &Self) -> bool {
        let (Self::Names(ours), Self::Names(theirs)) = (self, other) else { return false };
        ours.iter().any(|a| theirs.iter().any(|b| !excludes(a, b) && !excludes(b, a)))
    }
}

/// Whether `literal` spells out a name that `pattern` can't match in any of its spellings.
fn excludes(pattern: &NamePattern, literal: &NamePattern) -> bool {
    let Some(name) = literal.as_literal() else { return false };
    match (literal.case(), pattern.case()) {
        (Case::Exact, _) => !pattern.matches(name),
        (Case::Ignore, Case::Ignore) => name.is_ascii() && !pattern.matches(name),
        (Case::Ignore, Case::Exact) => false,
    }
}
