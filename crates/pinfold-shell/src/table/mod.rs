//! The program table: what each program does with its arguments. Its rows are in `programs/`.

mod row;
mod stop;

use std::sync::OnceLock;

pub use row::{Form, Nature, Prints, Role, Row, Style, Trait};
pub use stop::{Risk, Stop};

/// Where a piece of `TEXT` starts and ends.
type Span = [u32; 2];

include!(concat!(env!("OUT_DIR"), "/table.rs"));

static ROWS: [OnceLock<Option<Box<Row>>>; ROW_COUNT] = [const { OnceLock::new() }; ROW_COUNT];

/// The row for a program, and the name that it stands for: `pip3` is `pip`.
pub fn program(name: &str) -> Option<(&'static str, &'static Row)> {
    if name.contains(' ') {
        return None;
    }
    // python3.12 and gcc-14 read their arguments like python and gcc.
    let unversioned =
        name.trim_end_matches(|char: char| char.is_ascii_digit() || "-.".contains(char));
    find(name).or_else(|| find(unversioned).filter(|(_, row)| row.form.has(Trait::Versioned)))
}

/// The row for a subcommand of `parent`, and the name that it stands for: `i` is `install`.
pub fn subcommand(parent: &Row, name: &str) -> Option<(&'static str, &'static Row)> {
    if name.contains(' ') {
        return None;
    }
    find(&[parent.key.as_str(), name].join(" "))
}

/// The program and the subcommand that a name such as `git-push` or `docker-compose` runs.
pub(crate) fn joined_subcommand(name: &str) -> Option<(&str, &str)> {
    let (program, subcommand) = name.split_once('-')?;
    entry(&[find(program)?.1.key.as_str(), subcommand].join(" ")).and(Some((program, subcommand)))
}

/// The row that holds the stops which several programs share under this name.
pub(crate) fn shared(name: &str) -> Option<&'static Row> {
    find(&[":", name].concat()).map(|(_, row)| row)
}

/// The name that a program's name stands for, found without reading its row.
pub fn main_name(name: &str) -> &str {
    let is_versioned = name.ends_with(|char: char| char.is_ascii_digit());
    entry(name)
        .map(|(name, _)| name)
        .or_else(|| is_versioned.then(|| program(name))??.0.into())
        .or_else(|| Some(entry(joined_subcommand(name)?.0)?.0))
        .unwrap_or(name)
}

fn text_at([start, end]: Span) -> &'static str {
    TEXT.get(start as usize..end as usize).unwrap_or_default()
}

fn entry(key: &str) -> Option<(&'static str, usize)> {
    let &(_, name, number) =
        INDEX.get(INDEX.binary_search_by_key(&key, |entry| text_at(entry.0)).ok()?)?;
    Some((text_at(name), number as usize))
}

fn find(key: &str) -> Option<(&'static str, &'static Row)> {
    let (name, number) = entry(key)?;
    let text = text_at(*ROW_SPANS.get(number)?);
    let row = ROWS.get(number)?.get_or_init(|| serde_json::from_str(text).ok());
    Some((name, row.as_deref()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// serde can't reject a misspelled key in a flattened struct.
    const KEYS: &str = "after-dashes any count has-subcommands input is key last leading means operands options \
        prints same-as shares stops style synonyms traits when without";

    #[test]
    fn every_row_loads_and_its_conditions_name_its_options() {
        for text in ROW_SPANS.map(text_at) {
            let row: Row =
                serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"));
            let ancestors = row.key.match_indices(' ').map(|(space, _)| row.key.split_at(space).0);
            let mut rows: Vec<&Row> = ancestors.map(|key| find(key).unwrap().1).collect();
            rows.push(&row);
            assert!(row.shares.iter().all(|name| shared(name).is_some()), "{}", row.key);
            let fields: serde_json::Map<_, _> = serde_json::from_str(text).unwrap();
            let forms = fields.get("when").and_then(|when| when.as_array()).into_iter().flatten();
            for key in fields.keys().chain(forms.flat_map(|form| form.as_object().unwrap().keys()))
            {
                assert!(
                    KEYS.split(' ').any(|known| known == key),
                    "{}: `{key}` isn't a key",
                    row.key
                );
            }
            let tested = row.stops.iter().flat_map(|stop| [&stop.any, &stop.all, &stop.unless]);
            for name in tested
                .flat_map(|options| options.split_whitespace())
                .filter_map(|option| option.split('=').next())
            {
                let first = rows
                    .iter()
                    .rev()
                    .find_map(|row| row.option(name))
                    .map_or(name, |option| option.0);
                assert_eq!(first, name, "{}: use the option's first spelling", row.key);
            }
            let conditions = row.when.iter().flat_map(|form| form.any.split_whitespace());
            assert!(
                row.same_as.iter().all(|name| name == "*" || subcommand(rows[0], name).is_some())
            );
            let meanings = row.means.values().flat_map(|options| options.split_whitespace());
            for name in conditions.chain(meanings) {
                let first =
                    rows.iter().rev().find_map(|row| row.option(name)).map(|option| option.0);
                assert_eq!(first, Some(name), "{}: use the option's first spelling", row.key);
            }
        }
    }

    #[test]
    fn names_resolve_to_what_they_stand_for() {
        assert_eq!(program("python3.12").unwrap().0, "python");
        assert_eq!(subcommand(program("npm").unwrap().1, "i").unwrap().0, "install");
        assert!(program("cat2").is_none() && program("git status").is_none());
    }
}
