//! What auto mode trusts in git: the remotes that the session started with, and the commits made since.

use std::path::{Path, PathBuf};

use pinfold_shell::Run;
use pinfold_shell::table::Risk;

use super::Line;
use super::sensitive::host_in;
use crate::{Files, Kind, Places};

/// Pushing to one of these publishes.
const DEPLOY_BRANCHES: &[&str] = &["deploy", "gh-pages", "live", "prod", "production"];

/// The repository as it was when the session started.
#[derive(Clone, Debug, Default)]
pub(crate) struct GitStart {
    /// Each remote's name and URL.
    remotes: Vec<(String, String)>,
    /// The length of the log of where HEAD has been.
    head_log_length: usize,
}

impl GitStart {
    pub fn read(files: &dyn Files, places: &Places) -> Self {
        let Some(repository) = &places.repository else { return Self::default() };
        let mut start =
            Self { remotes: Vec::new(), head_log_length: head_log(files, places).len() };
        let mut remote = None;
        for line in files
            .read(&repository.common_folder.join("config"))
            .unwrap_or_default()
            .lines()
            .map(str::trim)
        {
            if line.starts_with('[') {
                remote = line
                    .strip_prefix("[remote \"")
                    .and_then(|rest| rest.split('"').next())
                    .map(str::to_owned);
            } else if let (Some(name), Some((key, url))) = (&remote, line.split_once('=')) {
                start.remotes.extend(
                    matches!(key.trim(), "url" | "pushurl")
                        .then(|| (name.clone(), url.trim().to_owned())),
                );
            }
        }
        start
    }

    pub fn has_host(&self, host: &str) -> bool {
        self.remotes.iter().any(|(_, url)| host_in(url).as_deref() == Some(host))
    }

    /// Whether `owner/name` or a URL is one of the remotes.
    fn has_repository(&self, named: &str) -> bool {
        let tail = |text: &str| {
            text.trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':'])
                .take(2)
                .map(str::to_lowercase)
                .collect::<Vec<_>>()
        };
        let is_same_host = |url: &str| !named.contains(':') || host_in(url) == host_in(named);
        self.remotes.iter().any(|(_, url)| tail(url) == tail(named) && is_same_host(url))
    }
}

fn head_log(files: &dyn Files, places: &Places) -> String {
    let log = places.repository.as_ref().map(|repository| repository.own_folder.join("logs/HEAD"));
    log.and_then(|log| files.read(&log).ok()).unwrap_or_default()
}

fn is_git(run: &Run, subcommand: &str) -> bool {
    run.reading.program == "git" && run.reading.subcommands == [subcommand]
}

impl Line<'_> {
    pub(super) fn risk_of_push(&self, run: &Run) -> Option<Risk> {
        let start = &self.policy.git;
        let mut operands = run
            .reading
            .operands
            .iter()
            .filter_map(|operand| run.words.get(operand.position))
            .map(|word| word.text());
        if matches!(run.reading.program.as_ref(), "gh" | "glab") && run.words.windows(2).any(|pair| matches!(pair, [noun, verb] if ["pr", "mr"].contains(&noun.text()) && verb.text() == "create")) {
            let option = run.reading.options.iter().find(|option| ["-R", "--repo"].contains(&option.name.as_ref()))?;
            let named = option.value.as_ref().or(run.words.get(option.position + 1))?;
            return (!start.has_repository(named.text())).then_some(Risk::OtherDestination);
        }
        let remote =
            operands.next().filter(|_| is_git(run, "push") && !run.reading.has_option("-n"))?;
        let is_url = remote.contains([':', '/']);
        // With no remote at the start a name leads nowhere, and adding one is a stop of its own.
        let is_known = start.remotes.iter().any(|(name, _)| name == remote)
            || if is_url { start.has_repository(remote) } else { start.remotes.is_empty() };
        if !is_known {
            return Some(Risk::OtherDestination);
        }
        operands
            .any(|refspec| {
                refspec.rsplit([':']).next().is_some_and(|branch| {
                    DEPLOY_BRANCHES.contains(&branch.trim_start_matches("refs/heads/"))
                })
            })
            .then_some(Risk::Deploy)
    }

    /// Whether HEAD, by the time of the run at `index`, is a commit of this session that no remote has.
    pub(super) fn amends_own_commit(&self, index: usize) -> bool {
        let moves_or_shares = |run: &&Run| {
            run.reading.program == "git"
                && run.nature > pinfold_shell::table::Nature::Edit
                && !is_git(run, "add")
        };
        if let Some(last) = self.runs.iter().take(index).rfind(moves_or_shares) {
            return is_git(last, "commit") && !last.reading.has_option("--amend");
        }
        let (files, places) = (&*self.policy.files, &self.policy.places);
        let log = head_log(files, places);
        let entry = log
            .get(self.policy.git.head_log_length..)
            .and_then(|since| since.lines().last())
            .and_then(|entry| entry.split_once('\t'));
        let commit = entry
            .filter(|(_, action)| action.starts_with("commit"))
            .and_then(|(ids, _)| ids.split(' ').nth(1));
        let is_here = self
            .runs
            .get(index)
            .is_some_and(|run| run.directory.as_deref() == Some(&places.directory));
        let remotes = places
            .repository
            .as_ref()
            .map(|repository| repository.common_folder.join("logs/refs/remotes"));
        commit.zip(remotes).is_some_and(|(commit, remotes)| {
            is_here && !is_mentioned_below(files, &remotes, commit)
        })
    }
}

fn is_mentioned_below(files: &dyn Files, folder: &Path, commit: &str) -> bool {
    let mentions = |(path, kind): (PathBuf, Kind)| match kind {
        Kind::Folder => is_mentioned_below(files, &path, commit),
        _ => files.read(&path).is_ok_and(|log| log.contains(commit)),
    };
    files
        .list(folder)
        .unwrap_or_default()
        .into_iter()
        .map(|(name, kind)| (folder.join(name), kind))
        .any(mentions)
}
