//! The slips that people make in writing a restriction, and what they most likely meant.

use unicode_normalization::UnicodeNormalization;

use super::{split_rules, tool};

const INTERPRETERS: &str = "bash node perl php python python3 ruby sh";
const PROJECT_VARIABLES: &[&str] = &["$CLAUDE_PROJECT_DIR/", "${CLAUDE_PROJECT_DIR}/"];

/// The rules in `Bash(curl *), Bash(wget *)`, if the text holds several.
pub(super) fn several_rules(text: &str) -> Option<Vec<&str>> {
    let rules = Some(text)
        .filter(|text| text.contains(", ") || text.contains("),") || text.contains(") "))
        .map(split_rules)?;
    let is_rule = |rule: &&str| tool::is_known(rule.split('(').next().unwrap_or_default());
    (rules.len() > 1 && rules.iter().all(is_rule)).then_some(rules)
}

/// The tool that `Bsah` stands for.
pub(super) fn misspelled_tool(name: &str) -> Option<&'static str> {
    let is_near = |tool: &&str| {
        tool.len() > 3 && strsim::osa_distance(&tool.to_lowercase(), &name.to_lowercase()) == 1
    };
    tool::TOOLS
        .iter()
        .copied()
        .filter(|_| !tool::is_known(name) && !name.contains('*'))
        .find(is_near)
}

/// Other readings of a specifier, which hold beside the one that is written.
pub(super) fn other_readings(tool: &str, specifier: &str) -> Vec<String> {
    let is_path = matches!(tool, "Read" | "Edit" | "Write");
    let unquoted = ['"', '\'', '`']
        .into_iter()
        .find_map(|quote| specifier.strip_prefix(quote)?.strip_suffix(quote));
    let in_project = PROJECT_VARIABLES
        .iter()
        .find_map(|variable| specifier.strip_prefix(variable))
        .filter(|_| is_path);
    let mut readings: Vec<String> = unquoted
        .map(str::to_owned)
        .into_iter()
        .chain(in_project.map(|rest| format!("./{rest}")))
        .collect();
    // `python manage.py flush` is `./manage.py flush` too.
    let script = specifier.split_once(' ').filter(|(program, rest)| {
        tool == "Bash"
            && INTERPRETERS.split(' ').any(|it| it == *program)
            && rest.starts_with(|first: char| first.is_alphanumeric() || first == '.')
    });
    readings.extend(script.map(|(_, rest)| format!("./{}", rest.trim_start_matches("./"))));
    if is_path && specifier.contains('\\') && !specifier.contains('/') {
        readings.push(specifier.replace('\\', "/"));
    }
    if !specifier.is_ascii() {
        // An accent may be saved as part of its letter or after it, and a pasted space may not be one.
        readings.extend([
            specifier.nfc().collect(),
            specifier.nfd().collect(),
            specifier.replace(char::is_whitespace, " "),
        ]);
    }
    readings.retain(|reading| reading != specifier);
    readings
}
