//! The state of the shell on one path through a script.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::Place;
use crate::syntax::Command;
use crate::{ANY, NUMBER, Value, variables};

/// With more worlds than this, what differs between them becomes unknown.
const MOST_WORLDS: usize = 16;

/// The name under which `$1`, `$2`... are kept.
pub(super) const ARGUMENTS: &str = "@";

#[derive(Clone, Default)]
pub(super) struct World {
    pub directory: Option<Rc<Path>>,
    /// What `pushd` has saved.
    pub saved_directories: Vec<Option<Rc<Path>>>,
    /// What the script has set. Any other variable is the environment's.
    variables: Option<Rc<BTreeMap<String, Variable>>>,
    pub functions: Vec<Rc<Function>>,
    /// A shell option may have made globs match hidden files, or ignore case.
    pub loose_globs: bool,
    /// An error may end the shell, as under `set -e` or `set -u`.
    pub stops_on_error: bool,
    /// How the last command ended.
    pub status: Status,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Status {
    Succeeded,
    Failed,
    #[default]
    Either,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Variable {
    /// One item, unless it is an array or isn't set.
    pub items: Vec<Value>,
    /// It may be an array, so an unknown item may stand for several.
    pub is_array: bool,
    pub exported: bool,
    /// It has an attribute such as read-only or upper case, so an assignment may not hold as written.
    pub has_attribute: bool,
}

pub(super) struct Function {
    pub name: String,
    pub body: Rc<Command>,
    pub place: Place,
}

impl Status {
    pub fn opposite(self) -> Self {
        match self {
            Self::Succeeded => Self::Failed,
            Self::Failed => Self::Succeeded,
            Self::Either => Self::Either,
        }
    }
}

impl World {
    pub fn at(directory: &Path) -> Self {
        Self { directory: Some(directory.into()), ..Self::default() }
    }

    /// PowerShell's wildcards ignore case, and can match hidden files.
    pub fn for_powershell(&self) -> Self {
        Self { loose_globs: true, ..self.for_new_shell() }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.as_ref()?.get(name)
    }

    pub fn variable_mut(&mut self, name: &str) -> &mut Variable {
        let unknown =
            || Variable { items: vec![Value::from(ANY).held_by(name)], ..Variable::default() };
        self.variables_mut().entry(name.to_owned()).or_insert_with(unknown)
    }

    /// Replaces all of a variable's items.
    pub fn set(&mut self, name: &str, items: Vec<Value>) {
        let variable = self.variable_mut(name);
        variable.items = items;
        if variable.has_attribute {
            variable.blur();
        } else if variables::is_set_by_shell(name) {
            let given = Value::joined(&variable.items, " ");
            let counts = (variables::is_numeric(name) || name == "OPTIND")
                && given.text.parse::<u64>().is_ok();
            variable.items =
                vec![if counts { NUMBER.into() } else { given.derive(ANY).held_by(name) }];
            // Assigning to a read-only one is an error that ends the shell.
            self.stops_on_error |= name != "_";
        }
        if name == "BASH_ARGV0" {
            self.blur("0");
        }
    }

    /// Assigns as `name=value` does, which changes only the first item of an array.
    pub fn set_scalar(&mut self, name: &str, value: Value) {
        let mut items = vec![value];
        if let Some(old) = self.variable(name).filter(|old| old.is_array) {
            match old.items.split_first() {
                Some((first, _)) if first.known().is_none() => {
                    items.push(Value::joined(&old.items, "").derive(ANY));
                }
                Some((_, rest)) => items.extend_from_slice(rest),
                None => {}
            }
        }
        self.set(name, items);
    }

    /// Makes a variable unknown.
    pub fn blur(&mut self, name: &str) {
        self.variable_mut(name).blur();
    }

    /// Puts a variable back as it is in `other`.
    pub fn restore(&mut self, name: &str, other: &Self) {
        match other.variable(name) {
            Some(variable) => self.variables_mut().insert(name.to_owned(), variable.clone()),
            None => self.variables_mut().remove(name),
        };
    }

    /// The world that a shell started from this one begins in.
    pub fn for_new_shell(&self) -> Self {
        let mut world = Self { directory: self.directory.clone(), ..Self::default() };
        for (name, variable) in self.variables.iter().flat_map(|variables| variables.iter()) {
            // One that wasn't exported here may be in the environment already.
            let copy = world.variable_mut(name);
            *copy = variable.clone();
            if !variable.exported || variable.is_array || name == "IFS" {
                copy.blur();
            }
        }
        world
    }

    fn variables_mut(&mut self) -> &mut BTreeMap<String, Variable> {
        Rc::make_mut(self.variables.get_or_insert_default())
    }

    fn has_same_functions(&self, other: &Self) -> bool {
        let bodies = |world: &Self| {
            world.functions.iter().map(|function| Rc::as_ptr(&function.body)).collect::<Vec<_>>()
        };
        bodies(self) == bodies(other)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.directory == other.directory
            && self.variables == other.variables
            && self.saved_directories == other.saved_directories
            && self.loose_globs == other.loose_globs
            && self.stops_on_error == other.stops_on_error
            && self.has_same_functions(other)
    }

    /// Makes unknown whatever differs from `other`. Returns false if their functions differ.
    pub fn widen(&mut self, other: &Self) -> bool {
        if self.directory != other.directory || self.saved_directories != other.saved_directories {
            self.directory = self
                .directory
                .take()
                .filter(|directory| other.directory.as_ref() == Some(directory));
            self.saved_directories.clear();
        }
        let names = |world: &Self| {
            world.variables.iter().flat_map(|all| all.keys().cloned()).collect::<Vec<_>>()
        };
        for name in names(self).into_iter().chain(names(other)) {
            if self.variable(&name) != other.variable(&name) {
                let theirs = other.variable(&name).cloned().unwrap_or_default();
                let ours = self.variable_mut(&name);
                ours.items.extend(theirs.items);
                ours.has_attribute |= theirs.has_attribute;
                ours.is_array |= theirs.is_array;
                ours.exported |= theirs.exported;
                ours.blur();
            }
        }
        self.loose_globs |= other.loose_globs;
        self.stops_on_error |= other.stops_on_error;
        self.status = Status::Either;
        self.has_same_functions(other)
    }
}

impl Variable {
    fn blur(&mut self) {
        self.items = vec![Value::joined(&self.items, "").derive(ANY)];
    }
}

/// Drops repeated worlds, and folds too many into one. Returns false if functions were lost in that.
pub(super) fn merge(worlds: &mut Vec<World>) -> bool {
    if worlds.len() < 2 {
        return true;
    }
    let mut kept: Vec<World> = Vec::new();
    let mut is_exact = true;
    for world in worlds.drain(..) {
        if let Some(same) = kept.iter_mut().find(|kept| kept.is_same(&world)) {
            if same.status != world.status {
                same.status = Status::Either;
            }
        } else if kept.len() < MOST_WORLDS {
            kept.push(world);
        } else {
            let mut folded = world;
            kept.drain(..).for_each(|other| is_exact &= folded.widen(&other));
            kept.push(folded);
        }
    }
    *worlds = kept;
    is_exact
}
