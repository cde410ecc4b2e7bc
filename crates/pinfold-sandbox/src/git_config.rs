//! Tells whether a new git configuration differs from the old one only in harmless keys.

/// No value of these names a program, a file or a host. `*` stands for a branch or a remote.
const HARMLESS: &[&str] = &[
    "branch.*.description",
    "branch.*.gh-merge-base",
    "branch.*.merge",
    "branch.*.rebase",
    "branch.*.vscode-merge-base",
    "core.autocrlf",
    "core.filemode",
    "fetch.prune",
    "init.defaultbranch",
    "lfs.repositoryformatversion",
    "pull.ff",
    "pull.rebase",
    "push.autosetupremote",
    "push.default",
    "rebase.autosquash",
    "rebase.autostash",
    "remote.*.gh-resolved",
    "rerere.enabled",
    "user.email",
    "user.name",
];
/// These are harmless while they name a remote that exists. Otherwise git takes them for a URL.
const NAMING_REMOTE: &[&str] = &["branch.*.pushremote", "branch.*.remote", "remote.pushdefault"];

#[derive(PartialEq)]
struct Setting<'a> {
    /// In lower case, with `*` for the subsection.
    key: String,
    subsection: Option<&'a str>,
    value: Option<&'a str>,
}

/// False also if either text is more than plain lines, since git might read it differently.
pub fn differs_harmlessly(old: &str, new: &str) -> bool {
    risky_settings(old).is_some_and(|old| Some(old) == risky_settings(new))
}

fn risky_settings(text: &str) -> Option<Vec<Setting<'_>>> {
    let mut settings = settings(text)?;
    let remotes = settings.iter().filter(|setting| setting.key == "remote.*.url");
    let remotes: Vec<_> = remotes.map(|remote| remote.subsection).chain([Some(".")]).collect();
    settings.retain(|Setting { key, value, .. }| {
        let names_remote = NAMING_REMOTE.contains(&key.as_str()) && remotes.contains(value);
        !names_remote && !HARMLESS.contains(&key.as_str())
    });
    Some(settings)
}

fn settings(text: &str) -> Option<Vec<Setting<'_>>> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|char| char.is_ascii_alphanumeric() || char == '-')
    };
    let (mut settings, mut section) = (Vec::new(), None);
    for line in text.lines().map(|line| line.trim_matches([' ', '\t'])) {
        if line.ends_with('\\') || line.contains(|char: char| char.is_control() && char != '\t') {
            return None;
        } else if let Some(header) = line.strip_prefix('[') {
            let header = header.strip_suffix(']')?;
            section = Some(match header.split_once(" \"") {
                Some((name, rest)) => {
                    (name, Some(rest.strip_suffix('"').filter(|it| !it.contains(['"', '\\']))?))
                }
                None => (header, None),
            });
            section.filter(|(name, _)| is_name(name))?;
        } else if !line.is_empty() && !line.starts_with(['#', ';']) {
            let (name, value) = line.split_once('=').map_or((line, None), |(name, value)| {
                (name.trim_end_matches([' ', '\t']), Some(value.trim_start_matches([' ', '\t'])))
            });
            let (section, subsection) = section.filter(|_| is_name(name))?;
            let key = [section, if subsection.is_some() { ".*." } else { "." }, name].concat();
            settings.push(Setting { key: key.to_ascii_lowercase(), subsection, value });
        }
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    use super::differs_harmlessly;

    const OLD: &str =
        "[core]\n\tbare = false\n\thooksPath = h\n[remote \"origin\"]\n\turl = ../r\n";

    #[test]
    fn tracking_may_be_added_and_nothing_that_names_a_program_or_a_host() {
        let adds = |text: &str| differs_harmlessly(OLD, &[OLD, text].concat());
        assert!(adds("[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n"));
        assert!(adds("[User]\n\tName = \"A; b\" # c\n"));
        for risky in [
            "[branch \"a\"]\n\tremote = ext::sh\n",
            "[branch \"a\"]\n\tmergeOptions = -s x\n",
            "[core]\n\tfsmonitor = x\n",
            "[include]\n\tpath = x\n",
            "[remote \"b\"]\n\turl = x\n",
            "[user] name = a\n",
            "[core][user]\n\tname = a\n",
            "[user \"a\"]\n\tname = a\n",
            "[user]\n\tname = a\r[core]pager=x\n",
            "[user]\n\tname = a\\\n[user]\n",
        ] {
            assert!(!adds(risky), "{risky}");
        }
        assert!(!differs_harmlessly(OLD, &OLD.replace("\thooksPath = h\n", "")));
    }
}
