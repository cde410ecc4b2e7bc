//! Every row of the program table does what its examples say.
#![cfg(test)]

mod support;

use std::collections::BTreeMap;

use pinfold_shell::table::Nature;

/// The first command's nature, then its files, hosts, code, the commands that it runs, and its stop.
fn summary(command: &str) -> String {
    let effects = support::effects(command);
    let (index, run) =
        effects.runs.iter().enumerate().find(|(_, run)| !run.words.is_empty()).unwrap();
    let nature = if run.nature == Nature::ReadOnly {
        "read-only".into()
    } else {
        format!("{:?}", run.nature)
    };
    let mut items = vec![nature.to_lowercase()];
    items.extend(support::files(run));
    items.extend(run.connects.iter().map(|host| format!("connects {}", host.text)));
    items.extend(run.code.iter().any(|code| !code.text.is_empty()).then(|| "code".to_owned()));
    let inner =
        effects.runs.iter().filter(|inner| inner.parent == Some(index) && !inner.words.is_empty());
    items.extend(inner.map(|inner| format!("runs {}", support::words(inner))));
    let stop =
        (0..effects.runs.len()).find_map(|index| pinfold_shell::stop_for(&effects.runs, index));
    let risk = stop.map(|stop| {
        pinfold_shell::name_parts(&format!("{:?}", stop.risk)).collect::<Vec<_>>().join("-")
    });
    items.extend(risk.map(|risk| format!("stops {risk}")));
    items.join("; ")
}

#[test]
fn every_row_has_examples_and_they_hold() {
    let mut faults = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/programs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        let rows: BTreeMap<String, toml::Table> =
            toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        for (key, row) in rows {
            let examples = row.get("examples").and_then(toml::Value::as_table);
            faults.extend(examples.is_none().then(|| format!("{key} has no examples")));
            for (command, expected) in examples.into_iter().flatten() {
                let found = summary(command);
                faults.extend(
                    (Some(found.as_str()) != expected.as_str())
                        .then(|| format!("{command}: \"{found}\", not {expected}")),
                );
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
