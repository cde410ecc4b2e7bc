//! One settings file, read key by key so that a wrong value loses only itself.

use std::cell::{OnceCell, RefCell};

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::{Origin, Problem, Source};

/// If one of these isn't an object, the restrictions that it should hold are lost.
const SECTIONS: &[&str] =
    &["permissions", "sandbox", "sandbox.filesystem", "sandbox.network", "sandbox.credentials"];

/// A string, and where it stands.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub value: String,
    pub origin: Origin,
    pub offset: usize,
}

/// A list that tightens.
#[derive(Default)]
pub(crate) struct Restrictions {
    pub entries: Vec<Entry>,
    /// Where something stands that may have been meant as an entry.
    pub unreadable: Option<Origin>,
}

/// The settings of one source.
pub(crate) struct Layer<'a> {
    pub source: &'a Source,
    /// Set if the file as a whole can't be read.
    pub broken: Option<Problem>,
    text: &'a str,
    root: Option<Value<'a>>,
    line_starts: OnceCell<Vec<usize>>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'a> Layer<'a> {
    pub fn read(source: &'a Source, problems: &'a RefCell<Vec<Problem>>) -> Self {
        let text = source.text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
        let mut layer =
            Self { source, broken: None, text, root: None, line_starts: OnceCell::new(), problems };
        let fault = match (
            &source.text,
            parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default()),
        ) {
            (Err(why), _) => Some((Origin::whole(&source.name), why.clone())),
            (_, Err(error)) => Some((
                layer.exact_origin(error.range().start),
                error.kind().to_string().to_lowercase(),
            )),
            (_, Ok(parsed)) => {
                layer.root = parsed.value;
                layer.misshapen_section()
            }
        };
        layer.broken = fault.map(|(origin, why)| {
            Problem::new(
                origin,
                format!("{why}; until the file can be read, nothing is approved unasked"),
            )
        });
        problems.borrow_mut().extend(layer.broken.clone());
        layer
    }

    fn misshapen_section(&self) -> Option<(Origin, String)> {
        let is_wrong = |value: &&Value| !matches!(value, Value::Object(_) | Value::NullKeyword(_));
        let root = self.root.iter().find(is_wrong).map(|value| ("the file".to_owned(), value));
        let section = || {
            SECTIONS.iter().find_map(|key| {
                Some((format!("`{key}`"), self.all(key).into_iter().find(is_wrong)?))
            })
        };
        root.or_else(section).map(|(name, value)| {
            (self.exact_origin(value.start()), format!("{name} should hold an object"))
        })
    }

    /// Every value of a dotted key. A key that is repeated by mistake must not lose a restriction.
    pub fn all(&self, key: &str) -> Vec<&Value<'a>> {
        key.split('.').fold(self.root.iter().collect(), |values, name| {
            let objects = values.into_iter().filter_map(Value::as_object);
            objects
                .flat_map(|object| &object.properties)
                .filter(|field| field.name.as_str() == name)
                .map(|field| &field.value)
                .collect()
        })
    }

    /// The value of a dotted key as JSON has it: the last, where one is repeated.
    pub fn last(&self, key: &str) -> Option<&Value<'a>> {
        let value = key
            .split('.')
            .try_fold(self.root.as_ref()?, |value, name| field(value.as_object()?, name));
        value.filter(|value| !matches!(value, Value::NullKeyword(_)))
    }

    pub fn has(&self, key: &str) -> bool {
        self.last(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<Entry> {
        let value = self.last(key)?;
        self.entry(value)
            .or_else(|| self.wrong(value, &format!("`{key}` should be a string, so it is ignored")))
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        let value = self.last(key)?;
        value.as_boolean_lit().map(|flag| flag.value).or_else(|| {
            self.wrong(value, &format!("`{key}` should be true or false, so it is ignored"))
        })
    }

    /// Where a switch that tightens is on. Any value that doesn't plainly say off counts as on.
    pub fn switch(&self, key: &str) -> Option<Origin> {
        let on = if key
            .rsplit('.')
            .next()
            .is_some_and(|name| name.starts_with("disable") && name.ends_with("Mode"))
        {
            "\"disable\""
        } else {
            "true"
        };
        let is_on = |value: &&Value| {
            let written = self.text.get(value.start()..value.end()).unwrap_or_default();
            let is_off = ["false", "null", "\"false\""].contains(&written);
            if !is_off && written != on {
                self.wrong::<()>(value, &format!("`{key}` should be {on}, and is taken to be"));
            }
            !is_off
        };
        self.all(key).into_iter().rfind(is_on).map(|value| self.origin(value.start()))
    }

    /// A list that loosens. What isn't a string in it grants nothing.
    pub fn grants(&self, key: &str) -> Vec<Entry> {
        let Some(value) = self.last(key) else { return Vec::new() };
        let list = value
            .as_array()
            .or_else(|| self.wrong(value, &format!("`{key}` should be a list, so it is ignored")));
        let entry = |item| {
            self.entry(item).or_else(|| {
                self.wrong(
                    item,
                    &format!("this entry of `{key}` should be a string, so it is ignored"),
                )
            })
        };
        list.iter().flat_map(|list| &list.elements).filter_map(entry).collect()
    }

    /// A list that tightens. A lone entry counts as a list of one.
    pub fn restrictions(&self, key: &str) -> Restrictions {
        let mut found = Restrictions::default();
        for item in self.items(key) {
            match self.entry(item) {
                Some(entry) => found.entries.push(entry),
                None => {
                    self.wrong::<()>(
                        item,
                        &format!("this entry of `{key}` should be a string, and can't be enforced"),
                    );
                    if matches!(item, Value::Object(_) | Value::Array(_)) {
                        found.unreadable = Some(self.origin(item.start()));
                    }
                }
            }
        }
        found
    }

    /// The items of a list that tightens, whatever they are.
    pub fn items(&self, key: &str) -> Vec<&Value<'a>> {
        let mut items = Vec::new();
        for value in self.all(key) {
            match value {
                Value::Array(list) => items.extend(&list.elements),
                Value::NullKeyword(_) => {}
                lone => {
                    self.wrong::<()>(
                        lone,
                        &format!("`{key}` should be a list, and is taken to be a list of one"),
                    );
                    items.push(lone);
                }
            }
        }
        items
    }

    /// The text in a field of an object.
    pub fn text_in(&self, object: &Value, name: &str) -> Option<Entry> {
        self.entry(field(object.as_object()?, name)?)
    }

    pub fn entry(&self, value: &Value) -> Option<Entry> {
        Some(Entry {
            value: value.as_string_lit()?.value.to_string(),
            origin: self.origin(value.start()),
            offset: value.start(),
        })
    }

    /// Reports a value, and gives nothing in its place.
    pub fn wrong<T>(&self, value: &Value, message: &str) -> Option<T> {
        let problem = Problem::new(self.exact_origin(value.start()), message);
        let mut problems = self.problems.borrow_mut();
        if problems.iter().rev().take(8).all(|known| *known != problem) {
            problems.push(problem);
        }
        None
    }

    /// Reports an entry of this layer.
    pub fn report(&self, entry: &Entry, message: impl Into<String>) {
        self.problems.borrow_mut().push(Problem::new(self.exact_origin(entry.offset), message));
    }

    pub fn origin_of(&self, value: &Value) -> Origin {
        self.origin(value.start())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        })
    }

    fn origin(&self, offset: usize) -> Origin {
        Origin {
            file: self.source.name.clone(),
            line: self.line_starts().partition_point(|start| *start <= offset),
            column: 0,
        }
    }

    fn exact_origin(&self, offset: usize) -> Origin {
        let before =
            self.text.get(..offset).and_then(|text| text.rsplit('\n').next()).unwrap_or_default();
        Origin { column: before.chars().count() + 1, ..self.origin(offset) }
    }
}

pub(crate) fn field<'a, 'v>(object: &'v Object<'a>, name: &str) -> Option<&'v Value<'a>> {
    object.properties.iter().rfind(|field| field.name.as_str() == name).map(|field| &field.value)
}
