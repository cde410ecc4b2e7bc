//! Pathname expansion, against the files that are there and those that the script has made.

use std::path::Path;
use std::rc::Rc;

use pinfold_glob::{Case, NamePattern};

use super::Analyser;
use super::world::World;
use crate::value::Detail;
use crate::{ANY, Access, Arg, NUMBER, Reach, Value};

/// A glob that has to look at more names than this stands for everything below its fixed part.
const MOST_NAMES: usize = 20_000;

impl Analyser<'_> {
    /// Adds what `pattern` matches, or `arg` as it is if nothing does.
    pub(super) fn glob(&mut self, mut arg: Arg, pattern: &str, world: &World, args: &mut Vec<Arg>) {
        let directory = if pattern.starts_with('/') {
            Some(Path::new("/"))
        } else {
            world.directory.as_deref()
        };
        arg.pattern = Some(arg.text().into());
        let Some(directory) =
            directory.filter(|_| arg.value.known().is_some() && !self.place.remote)
        else {
            return args.push(arg);
        };
        match self.matches(pattern, directory, world.loose_globs) {
            Some(found) if found.is_empty() => args.push(arg),
            Some(found) => args.extend(
                found.into_iter().map(|path| Arg { value: arg.value.derive(path), ..arg.clone() }),
            ),
            None => {
                let fixed = arg
                    .text()
                    .split(['*', '?', '[', '('])
                    .next()
                    .and_then(|text| text.rsplit_once('/'));
                let root = fixed.map_or_else(String::new, |(folder, _)| format!("{folder}/"));
                let include =
                    pattern.rsplit('/').next().into_iter().map(without_extensions).collect();
                let reach =
                    Some(Rc::new(Reach { include, follows_links: true, ..Reach::default() }));
                let files = self.file_uses(
                    &arg.piece(&format!("{root}.")),
                    Access::Read,
                    reach,
                    Some(directory),
                );
                let detail = Some(Rc::new(Detail::Names(files)));
                args.push(Arg {
                    value: Value { detail, ..arg.value.derive(format!("{root}{ANY}")) },
                    splits: true,
                    ..arg
                });
            }
        }
    }

    /// The sorted paths that match, or `None` if there are too many names to look at.
    pub(super) fn matches(
        &mut self,
        pattern: &str,
        directory: &Path,
        is_loose: bool,
    ) -> Option<Vec<String>> {
        let case = if is_loose { Case::Ignore } else { Case::Exact };
        let mut found = vec![String::new()];
        let (mut looked_at, mut is_verified) = (0, true);
        let mut segments = pattern.split('/').peekable();
        while let Some(segment) = segments.next() {
            let slash = if segments.peek().is_some() { "/" } else { "" };
            let glob = without_extensions(segment).replace(NUMBER, "[0-9]*");
            if let Some(name) = NamePattern::new(&glob, case).as_literal() {
                found.iter_mut().for_each(|path| path.extend([name, slash]));
                is_verified = false;
                continue;
            }
            let wanted = NamePattern::new(&glob, case);
            let sees_hidden = is_loose
                || segment.starts_with('.')
                || segment.starts_with("\\.")
                || glob != segment;
            // `**` goes down in zsh, and in bash with `globstar`.
            let descends = segment == "**";
            let mut pending = std::mem::take(&mut found);
            if descends && !slash.is_empty() {
                found.clone_from(&pending);
            }
            while let Some(folder) = pending.pop() {
                let path = directory.join(&folder);
                let names = self.names_in(&path);
                looked_at += 1 + names.len();
                if looked_at > MOST_NAMES || !self.spend(1 + names.len() / 8) {
                    return None;
                }
                for name in names
                    .iter()
                    .filter(|name| (sees_hidden || !name.starts_with('.')) && wanted.matches(name))
                {
                    let is_folder =
                        (descends || !slash.is_empty()) && self.is_folder(&path.join(name));
                    if descends && is_folder {
                        pending.push(format!("{folder}{name}/"));
                    }
                    if slash.is_empty() || is_folder {
                        found.push(format!("{folder}{name}{slash}"));
                    }
                }
            }
            is_verified = true;
        }
        found.retain(|path| is_verified || self.exists(&directory.join(path)));
        found.sort_unstable();
        Some(found)
    }
}

/// Replaces each extended glob such as `@(a|b)` by `*`, which matches at least as much.
fn without_extensions(segment: &str) -> String {
    let group = segment.find('(').zip(segment.rfind(')')).and_then(|(open, close)| {
        let before = segment.get(..open)?.strip_suffix(['@', '!', '+', '*', '?'])?;
        Some(format!("{before}*{}", segment.get(close + 1..)?))
    });
    group.unwrap_or_else(|| segment.to_owned())
}
