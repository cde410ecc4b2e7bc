//! Asks git, before a command runs, which files that command would replace.

use pinfold_shell::Run;

/// git's arguments for listing files by their paths from the top, each ended by NUL.
type Query = Vec<String>;

const NAMES: [&str; 5] =
    ["-z", "--name-only", "--ignore-submodules", "--no-renames", "--no-relative"];

/// For each step in which the command replaces files, the queries to try in turn.
pub(super) fn steps(run: &Run) -> Vec<Vec<Query>> {
    let reading = &run.reading;
    let operands = |after_dashes: bool| -> Option<Vec<&str>> {
        let operands =
            reading.operands.iter().filter(|operand| operand.after_options == after_dashes);
        operands.map(|operand| run.words.get(operand.position)?.value.known()).collect()
    };
    let Some((words, paths)) = operands(false).zip(operands(true)) else { return Vec::new() };
    let has = |options: &[&str]| options.iter().any(|option| reading.has_option(option));
    let source =
        reading.options.iter().find(|option| ["-s", "--source"].contains(&option.name.as_ref()));
    let source: Vec<&str> =
        source.iter().filter_map(|option| option.value.as_ref()?.value.known()).collect();
    let main = match [reading.subcommands.as_slice(), &words].concat().as_slice() {
        ["checkout", commit @ ..] if !paths.is_empty() => vec![from_files(commit, &paths)],
        ["checkout" | "switch", "-"] => vec![between("HEAD", "@{-1}")],
        ["switch", branch] => {
            vec![between("HEAD", branch), between("HEAD", &format!("origin/{branch}"))]
        }
        ["checkout", name] => vec![
            between("HEAD", name),
            between("HEAD", &format!("origin/{name}")),
            from_files(&[], &[name]),
        ],
        ["checkout", first, rest @ ..] => vec![from_files(&[first], rest), from_files(&[], &words)],
        ["restore", ..] if !has(&["-S", "--staged"]) || has(&["-W", "--worktree"]) => {
            vec![from_files(&source, &[words.clone(), paths.clone()].concat())]
        }
        ["rebase", base, ..] => vec![between("HEAD", base)],
        ["rebase"] if reading.options.is_empty() => vec![between("HEAD", "@{upstream}")],
        ["merge", branch] | ["pull", ".", branch] => vec![merging(branch)],
        ["pull"] => vec![merging("@{upstream}")],
        ["pull", remote, branch] => vec![merging(&format!("{remote}/{branch}"))],
        ["cherry-pick" | "revert", commit] => vec![between(&format!("{commit}^"), commit)],
        ["stash", "pop" | "apply", named @ ..] => {
            let stash = named.first().unwrap_or(&"stash");
            vec![between(&format!("{stash}^"), stash)]
        }
        ["stash"] | ["stash", "push"] => vec![from_files(&["HEAD"], &paths)],
        ["reset", commit @ ..] if has(&["--hard"]) => {
            vec![from_files(&[commit.first().unwrap_or(&"HEAD")], &[])]
        }
        _ => return Vec::new(),
    };
    let is_stash = reading.subcommands.first() == Some(&"stash");
    let untracked = ["ls-files", "-z", "--others", "--exclude-standard", "--full-name", "--", ":/"];
    let takes_untracked =
        is_stash && paths.is_empty() && has(&["-u", "--include-untracked", "-a", "--all"]);
    let before = [
        has(&["--autostash"]).then(|| from_files(&["HEAD"], &[])),
        takes_untracked.then(|| untracked.map(str::to_owned).to_vec()),
    ];
    before.into_iter().flatten().map(|query| vec![query]).chain([main]).collect()
}

fn query(subcommand: &[&str], commits: &[&str], paths: &[&str]) -> Query {
    [subcommand, &NAMES, &["--end-of-options"], commits, &["--"], paths]
        .concat()
        .into_iter()
        .map(Into::into)
        .collect()
}

fn between(old: &str, new: &str) -> Query {
    query(&["diff-tree", "-r"], &[old, new], &[])
}

fn merging(new: &str) -> Query {
    query(&["diff-tree", "-r", "--merge-base"], &["HEAD", new], &[])
}

/// With no commit, the files are compared with the index.
fn from_files(commit: &[&str], paths: &[&str]) -> Query {
    query(&["diff"], commit, paths)
}
