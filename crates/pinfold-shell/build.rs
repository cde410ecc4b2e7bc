//! Compiles `programs/*.toml` into a sorted index of JSON rows.
//!
//! pinfold starts once per tool call, so it reads only the rows that a command needs.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs, path::Path};

use serde_json::{Map, Value};

type Rows = BTreeMap<String, Map<String, Value>>;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=programs");
    let mut rows = read_rows()?;
    link_subcommands(&mut rows);

    // Entries point into one text by offset. As `&str`, each would be relocated at every start.
    let mut text = String::new();
    let mut keep = |piece: &str| {
        text.push_str(piece);
        [text.len() - piece.len(), text.len()]
    };
    let (mut index, mut spans) = (BTreeMap::new(), Vec::new());
    for (number, (key, mut row)) in rows.into_iter().enumerate() {
        row.remove("examples");
        let (parent, name) = key.split_at(key.rfind(' ').map_or(0, |space| space + 1));
        let mut names = vec![(name.to_owned(), name.to_owned())];
        names
            .extend(words(row.remove("aliases")).into_iter().map(|alias| (alias, name.to_owned())));
        names.extend(words(row.remove("also")).into_iter().map(|other| (other.clone(), other)));
        for (written, meant) in names {
            if index.insert(format!("{parent}{written}"), (meant, number)).is_some() {
                return Err(format!("`{parent}{written}` is in the program table twice").into());
            }
        }
        row.insert("key".into(), key.into());
        spans.push(keep(&Value::Object(row).to_string()));
    }

    let index: Vec<_> =
        index.iter().map(|(written, (meant, row))| (keep(written), keep(meant), row)).collect();
    let code = format!(
        "const ROW_COUNT: usize = {};\nstatic TEXT: &str = {text:?};\nstatic ROW_SPANS: [Span; ROW_COUNT] = {spans:?};\n\
         static INDEX: &[(Span, Span, u32)] = &{index:?};\n",
        spans.len(),
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("table.rs"), code)?)
}

fn read_rows() -> Result<Rows, Box<dyn Error>> {
    let mut rows = Rows::new();
    for entry in fs::read_dir("programs")? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let file: Rows = toml::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        for (key, row) in file {
            if rows.insert(key.clone(), row).is_some() {
                return Err(format!("`{key}` is in the program table twice").into());
            }
        }
    }
    Ok(rows)
}

/// Gives `a b c` the parents `a b` and `a`, and tells them that they have subcommands.
fn link_subcommands(rows: &mut Rows) {
    let keys: Vec<String> = rows.keys().cloned().collect();
    for key in keys {
        for (space, _) in key.match_indices(' ') {
            let parent = rows.entry(key.split_at(space).0.to_owned()).or_default();
            parent.insert("has-subcommands".into(), true.into());
        }
    }
}

fn words(list: Option<Value>) -> Vec<String> {
    let list = list.as_ref().and_then(Value::as_str).unwrap_or_default();
    list.split_whitespace().map(str::to_owned).collect()
}
