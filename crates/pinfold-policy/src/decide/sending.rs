//! Asks before a call sends private text to the network.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use pinfold_shell::table::{Role, Trait};
use pinfold_shell::{Access, Run};
use serde_json::Value;

use super::commands::{subject, tokens};
use super::{Judge, Weight};
use crate::Cause;
use crate::auto::{host_in, is_loopback};
use crate::private::Finder;

/// With more files than this in one request, the later ones aren't opened.
const MOST_FILES: usize = 32;

impl<'a> Judge<'a> {
    /// For the web and MCP tools.
    pub(super) fn guard_tool_input(&mut self) {
        let (call, tool) = (self.call, self.tool);
        let url = call.text("url").filter(|_| tool == "WebFetch");
        let mut texts = Vec::new();
        match url {
            Some(url) => texts.extend(is_outside(url).then_some(url.into())),
            None if matches!(tool, "WebSearch" | "ReadMcpResourceTool")
                || tool.starts_with("mcp__")
                || call.tool_input.contains_key("ws") =>
            {
                call.tool_input.values().for_each(|value| add_strings(value, &mut texts));
            }
            None => {}
        }
        let finder = (!texts.is_empty()).then(|| self.finder()).flatten();
        if let Some(rule) =
            finder.and_then(|finder| texts.iter().find_map(|text| finder.find(text)))
        {
            self.note(Weight::Asks, url.unwrap_or(tool), Cause::Private, Some(rule));
        }
    }

    fn finder(&self) -> Option<&'a Finder> {
        self.policy.private.finder(&*self.policy.files, &self.policy.places)
    }

    pub(super) fn guard_commands(&mut self, runs: &[Run]) {
        let policy = self.policy;
        for index in (0..runs.len()).filter(|index| runs.get(*index).is_some_and(may_send)) {
            let Some(finder) = self.finder().filter(|_| !self.is_late()) else { return };
            let senders = senders(runs, index);
            let values = senders.iter().flat_map(|sender| sent_values(sender));
            let variables = values.clone().flat_map(|value| &value.variables);
            let variables = variables.filter_map(|name| policy.places.environment.variable(name));
            let mut found = values
                .map(|value| value.text.as_str())
                .chain(variables)
                .find_map(|text| finder.find(text));
            let paths = senders.iter().flat_map(|sender| sent_files(sender, &policy.places));
            for path in paths.take(MOST_FILES) {
                if found.is_none() && !self.searched.contains(&path) && !self.is_late() {
                    found = policy.files.read(&path).ok().and_then(|text| finder.find(&text));
                    self.searched.push(path);
                }
            }
            if let Some((rule, run)) = found.zip(runs.get(index)) {
                self.note(Weight::Asks, subject(run), Cause::Private, Some(rule));
            }
        }
    }
}

/// The run, those that write a file which it reads, and those whose output any of them takes.
fn senders(runs: &[Run], index: usize) -> Vec<&Run> {
    // A redirection is recorded just before the command whose output it takes.
    let with_command = |at: usize| {
        runs.get(at).into_iter().flat_map(move |run| {
            [run].into_iter().chain(runs.get(at + 1).filter(|_| run.words.is_empty()))
        })
    };
    let is_read = |path: &str| {
        with_command(index)
            .flat_map(|run| &run.files)
            .any(|file| file.access == Access::Read && file.path == path)
    };
    let fills = |at: &usize| {
        runs.get(*at).is_some_and(|run| {
            run.files.iter().any(|file| file.access == Access::Write && is_read(&file.path))
        })
    };
    let mut senders: Vec<&Run> =
        (0..index).filter(fills).chain([index]).flat_map(with_command).collect();
    let sources: Vec<usize> =
        senders.iter().flat_map(|run| run.values()).flat_map(|value| value.runs.clone()).collect();
    senders.extend(sources.into_iter().filter_map(|at| runs.get(at)));
    senders
}

fn add_strings<'a>(value: &'a Value, texts: &mut Vec<Cow<'a, str>>) {
    match value {
        Value::String(text) => texts.push(text.into()),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, texts)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| {
            texts.push(name.into());
            add_strings(value, texts);
        }),
        other => texts.push(other.to_string().into()),
    }
}

fn is_outside(target: &str) -> bool {
    !host_in(target).is_some_and(|host| is_loopback(&host))
}

/// Whether it connects, or is code that pinfold doesn't know and that is given a URL.
fn may_send(run: &Run) -> bool {
    let runs_code = || {
        let is_file = |(role, _)| matches!(role, Role::CodeFile | Role::ScriptFile);
        run.reading.rows.is_empty()
            || !run.code.is_empty()
            || run.reading.roles(&run.words).any(is_file)
    };
    let holds_url = |value: &pinfold_shell::Value| {
        let mut urls = value.text.split("://").skip(1);
        urls.any(|rest| tokens(rest).next().is_none_or(is_outside))
    };
    run.connects.iter().any(|target| is_outside(&target.text))
        || (run.connects.is_empty() && run.reading.has(Trait::Networked))
        || (runs_code() && run.values().chain(&run.code).any(holds_url))
}

/// git takes its author from variables and `-c`, and committing isn't sending.
fn sent_values(run: &Run) -> impl Iterator<Item = &pinfold_shell::Value> + Clone {
    let is_sent = |text: &str| {
        !text.starts_with("user.") && !text.starts_with("GIT_") && !text.starts_with("EMAIL=")
    };
    let is_git = run.reading.has(Trait::Repository);
    let values: Vec<_> = run.values().chain(&run.code).chain(&run.connects).collect();
    values.into_iter().filter(move |value| !is_git || is_sent(&value.text))
}

/// The files that it reads. `git config user.email` and `git log` print what git's configuration holds.
fn sent_files(run: &Run, places: &crate::Places) -> impl Iterator<Item = PathBuf> {
    let prints_author = run.reading.has(Trait::Repository)
        && !run.reading.has(Trait::Networked)
        && run.words.iter().any(|word| {
            ["email", "%ae", "%aE", "%ce", "_IDENT"].iter().any(|mark| word.text().contains(mark))
        });
    let own = places.repository.iter().map(|repository| repository.common_folder.join("config"));
    let shared = [".gitconfig", ".config/git/config"].map(|name| places.home.join(name));
    let read = run.files.iter().filter(|file| file.access == Access::Read);
    read.map(|file| Path::new(&file.path).to_owned())
        .chain(own.chain(shared).filter(move |_| prints_author))
}
