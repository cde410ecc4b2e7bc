//! Reads a file of test cases. Whatever it doesn't understand is an error, so a typo can't pass.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow};
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use pinfold_policy::{Call, Mode, Origin, Verdict};

/// Each short form's key, with its tool and that tool's parameter.
const SHORT_FORMS: [(&str, &str, &str); 4] = [
    ("command", "Bash", "command"),
    ("read", "Read", "file_path"),
    ("write", "Write", "file_path"),
    ("url", "WebFetch", "url"),
];
const CASE_KEYS: &[&str] = &[
    "command", "read", "write", "url", "tool", "input", "expect", "rule", "mode", "confined",
    "name",
];

pub struct Case {
    pub origin: Origin,
    /// Its name, or else its call.
    pub title: String,
    pub call: Call,
    pub expected: Verdict,
    pub rule: Option<String>,
    pub mode: Option<Mode>,
    pub is_confined: Option<bool>,
}

pub fn read(path: &Path) -> Result<Vec<Case>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("can't read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}');
    let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
    Source { path, text, line_starts: [0].into_iter().chain(line_starts).collect() }.cases()
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl Source<'_> {
    fn cases(&self) -> Result<Vec<Case>> {
        let parsed = parse_to_ast(self.text, &CollectOptions::default(), &ParseOptions::default())
            .map_err(|error| {
                self.error(error.range().start, error.kind().to_string().to_lowercase())
            })?;
        let root = parsed.value.ok_or_else(|| self.error(0, "the file has no cases"))?;
        let list = field(self.object(&root, &["cases"])?, "cases");
        match list.and_then(Value::as_array).filter(|list| !list.elements.is_empty()) {
            Some(list) => list.elements.iter().map(|case| self.case(case)).collect(),
            None => {
                Err(self
                    .error(list.unwrap_or(&root).start(), "`cases` must list at least one case"))
            }
        }
    }

    fn case(&self, value: &Value) -> Result<Case> {
        let case = self.object(value, CASE_KEYS)?;
        let (call, shown) = self.call(case)?;
        let expected = self.parsed(case, "expect", |word| {
            let verdicts = [Verdict::Allow, Verdict::Ask, Verdict::Deny];
            let found = verdicts.into_iter().find(|verdict| verdict.to_string() == word);
            found.ok_or_else(|| "expected one of allow, ask, deny".to_owned())
        })?;
        let is_confined = field(case, "confined").map(|flag| match flag.as_boolean_lit() {
            Some(flag) => Ok(flag.value),
            None => Err(self.error(flag.start(), "`confined` must be true or false")),
        });
        Ok(Case {
            origin: Origin { column: 0, ..self.origin(case.start()) },
            title: self.string(case, "name")?.unwrap_or(shown),
            call,
            expected: expected.ok_or_else(|| self.error(case.start(), "a case needs `expect`"))?,
            rule: self.string(case, "rule")?,
            mode: self.parsed(case, "mode", str::parse)?,
            is_confined: is_confined.transpose()?,
        })
    }

    /// The case's call, and how to show it.
    fn call(&self, case: &Object) -> Result<(Call, String)> {
        let mut calls = Vec::new();
        for (key, tool, parameter) in SHORT_FORMS {
            let text = self.string(case, key)?;
            calls.extend(
                text.map(|text| (Call::new(tool, parameter, &text), format!("{tool}({text})"))),
            );
        }
        let input = field(case, "input");
        match (self.string(case, "tool")?, input.map(|input| input.clone().into())) {
            (None, None) => {}
            (Some(tool_name), None) => {
                calls.push((Call { tool_name: tool_name.clone(), ..Call::default() }, tool_name))
            }
            (Some(tool), Some(serde_json::Value::Object(tool_input))) => {
                calls.push((Call { tool_name: tool.clone(), tool_input, ..Call::default() }, tool))
            }
            (_, Some(_)) => {
                let start = input.map_or(case.start(), Ranged::start);
                return Err(self.error(start, "`input` must be an object, beside `tool`"));
            }
        }
        calls.pop().filter(|_| calls.is_empty()).ok_or_else(|| {
            self.error(case.start(), "a case needs just one of command, read, write, url, tool")
        })
    }

    /// The value as an object that has only these keys, each at most once.
    fn object<'v, 't>(&self, value: &'v Value<'t>, keys: &[&str]) -> Result<&'v Object<'t>> {
        let listed = || keys.join(", ");
        let object = value.as_object().ok_or_else(|| {
            self.error(value.start(), format!("expected an object, with keys from: {}", listed()))
        })?;
        let mut seen = Vec::new();
        for property in &object.properties {
            let (key, start) = (property.name.as_str(), property.start());
            if !keys.contains(&key) {
                return Err(self.error(start, format!("`{key}` isn't one of: {}", listed())));
            }
            if seen.contains(&key) {
                return Err(self.error(start, format!("`{key}` is given twice")));
            }
            seen.push(key);
        }
        Ok(object)
    }

    fn string(&self, object: &Object, key: &str) -> Result<Option<String>> {
        self.parsed(object, key, |text| Ok(text.to_owned()))
    }

    fn parsed<T>(
        &self,
        object: &Object,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some(value) = field(object, key) else { return Ok(None) };
        let text = value.as_string_lit().filter(|text| !text.value.trim().is_empty());
        let text = text.ok_or_else(|| "expected a string that isn't empty".to_owned());
        let parsed = text.and_then(|text| parse(&text.value));
        parsed.map(Some).map_err(|why| self.error(value.start(), format!("`{key}`: {why}")))
    }

    fn origin(&self, offset: usize) -> Origin {
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let before = self.line_starts.get(line - 1).and_then(|start| self.text.get(*start..offset));
        let column = before.unwrap_or_default().chars().count() + 1;
        Origin { file: self.path.to_string_lossy().into(), line, column }
    }

    fn error(&self, offset: usize, message: impl Display) -> Error {
        anyhow!("{}: {message}", self.origin(offset))
    }
}

fn field<'v, 't>(object: &'v Object<'t>, key: &str) -> Option<&'v Value<'t>> {
    object.get(key).map(|property| &property.value)
}
