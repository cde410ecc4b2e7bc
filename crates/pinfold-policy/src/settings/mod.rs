//! Finds the settings files, and answers for each key what they say together.

mod layer;
mod misplaced;
mod sources;

use std::cell::{LazyCell, RefCell};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub(crate) use layer::{Entry, Layer, field};
pub(crate) use misplaced::report_misplaced;
pub(crate) use sources::{Source, find_sources};

/// Where settings come from, from the lowest precedence to the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// `~/.claude/settings.json`
    User,
    /// `.claude/settings.json`
    Project,
    /// `.claude/settings.local.json`
    Local,
    /// `--settings` and the other flags.
    CommandLine,
    /// An organisation's policy.
    Managed,
}

impl Scope {
    /// Whether a cloned repository can supply it.
    pub(crate) fn is_repository(self) -> bool {
        matches!(self, Self::Project | Self::Local)
    }
}

/// A place in a settings file, or a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The file's path, or the flag's name.
    pub file: Arc<str>,
    /// Counted from 1. It is 0 for a flag, or for the file as a whole.
    pub line: usize,
    /// In characters, counted from 1. It is 0 unless this is where a problem is.
    pub column: usize,
}

impl Origin {
    pub(crate) fn whole(file: &str) -> Self {
        Self { file: file.into(), line: 0, column: 0 }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.file)?;
        [self.line, self.column]
            .iter()
            .filter(|number| **number > 0)
            .try_for_each(|number| write!(formatter, ":{number}"))
    }
}

/// Something in the settings that doesn't work as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where it is.
    pub origin: Origin,
    /// What is wrong, and what follows from it.
    pub message: String,
    /// Nothing is wrong, but grants wait for trust. That is worth saying only when a call doesn't go through.
    pub awaits_trust: bool,
}

impl Problem {
    pub(crate) fn new(origin: Origin, message: impl Into<String>) -> Self {
        Self { origin, message: message.into(), awaits_trust: false }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.origin, self.message)
    }
}

/// Every layer of settings, from the lowest precedence to the highest.
pub(crate) struct Settings<'a> {
    pub layers: Vec<Layer<'a>>,
    pub problems: &'a RefCell<Vec<Problem>>,
    pub assumes_trust: bool,
    /// Claude Code's record can be large, so it is read only if a repository tries to grant something.
    pub is_trusted: LazyCell<bool, Box<dyn FnOnce() -> bool + 'a>>,
}

impl Settings<'_> {
    pub fn report(&self, origin: &Origin, message: impl Into<String>) {
        self.problems.borrow_mut().push(Problem::new(origin.clone(), message));
    }

    /// Whether the layer may loosen anything. Call it only for a layer that tries to.
    pub fn may_grant(&self, layer: &Layer) -> bool {
        if layer.source.only_restricts {
            return false;
        }
        let may = self.assumes_trust || self.may_run(layer);
        let origin = Origin::whole(&layer.source.name);
        if !may && !self.problems.borrow().iter().any(|problem| problem.origin == origin) {
            let message = "this folder isn't trusted, so only the file's restrictions count; `pinfold trust` trusts it";
            self.problems
                .borrow_mut()
                .push(Problem { awaits_trust: true, ..Problem::new(origin, message) });
        }
        may
    }

    /// Whether the layer's hooks may run unconfined.
    pub fn may_run(&self, layer: &Layer) -> bool {
        !layer.source.scope.is_repository() || *self.is_trusted
    }

    /// The entries of a list that tightens, from every layer.
    pub fn restrictions(&self, key: &str) -> Vec<(&Layer<'_>, Entry)> {
        self.layers
            .iter()
            .flat_map(|layer| {
                layer.restrictions(key).entries.into_iter().map(move |entry| (layer, entry))
            })
            .collect()
    }

    /// The entries of a list that loosens, from the layers that may.
    pub fn grants(&self, key: &str, counts: impl Fn(Scope) -> bool) -> Vec<(&Layer<'_>, Entry)> {
        let layers = self.layers.iter().filter(|layer| counts(layer.source.scope));
        let entries =
            layers.flat_map(|layer| layer.grants(key).into_iter().map(move |entry| (layer, entry)));
        entries.filter(|(layer, _)| self.may_grant(layer)).collect()
    }

    /// Where a switch that tightens is on. Once on in any layer that counts, nothing turns it off.
    pub fn switch(&self, key: &str, counts: impl Fn(Scope) -> bool) -> Option<Origin> {
        self.layers
            .iter()
            .filter(|layer| counts(layer.source.scope))
            .filter_map(|layer| layer.switch(key))
            .last()
    }

    /// A switch that only managed settings can set. A later drop-in file replaces an earlier one's value.
    pub fn lock(&self, key: &str) -> Option<Origin> {
        self.layers
            .iter()
            .rfind(|layer| layer.source.scope == Scope::Managed && layer.has(key))?
            .switch(key)
    }

    /// The value with the highest precedence, among those that `counts` lets through.
    pub fn flag(&self, key: &str, counts: impl Fn(&Layer, bool) -> bool) -> Option<bool> {
        self.layers
            .iter()
            .rev()
            .find_map(|layer| layer.flag(key).filter(|value| counts(layer, *value)))
    }

    /// The text with the highest precedence, from a layer that may loosen.
    pub fn granted_text(&self, key: &str, counts: impl Fn(Scope) -> bool) -> Option<String> {
        let mut layers = self.layers.iter().rev().filter(|layer| counts(layer.source.scope));
        layers
            .find_map(|layer| layer.text(key).filter(|_| self.may_grant(layer)))
            .map(|entry| entry.value)
    }

    /// The files that settings are read from, whether or not they exist.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.layers.iter().filter_map(|layer| layer.source.path.as_deref())
    }
}

pub(crate) fn any_scope(_: Scope) -> bool {
    true
}

pub(crate) fn not_repository(scope: Scope) -> bool {
    !scope.is_repository()
}
