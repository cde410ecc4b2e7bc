//! Asks where what can't be analysed names something that is restricted.

use std::path::Path;
use std::rc::Rc;

use pinfold_shell::table::Nature;
use pinfold_shell::{ANY, Access, FileUse, Run, is_unknown};

use super::commands::{string_literals, subject, tokens};
use super::{Judge, Weight};
use crate::Cause;
use crate::places::Located;
use crate::rules::{CommandPattern, Rule};

/// What is known of the whole line, which would take long to find again for each of its commands.
#[derive(Default)]
pub(super) struct Doubts<'a> {
    /// The restrictions on commands whose words are all in it.
    named: Option<Vec<(&'a CommandPattern, &'a Rule)>>,
    /// The folders from which its paths have been checked, and for what.
    checked: Vec<(Option<Rc<Path>>, Access)>,
}

impl Judge<'_> {
    pub(super) fn doubt_command(&mut self, line: &str, run: &Run) {
        let is_opaque = run.nature == Nature::Unknown;
        let mut rule = None;
        if is_opaque || run.words.iter().any(|word| word.value.known().is_none()) {
            let restrictions = self.command_restrictions();
            let named = self.doubts.named.get_or_insert_with(|| {
                // Quotes and backslashes inside a name don't change it.
                let unquoted = line.replace("\\\n", "").replace(['\\', '\'', '"'], "");
                let words: Vec<&str> = tokens(&unquoted)
                    .flat_map(|token| [token, token.trim_start_matches(['-', '+', '$'])])
                    .collect();
                let named = restrictions.filter(|(pattern, ..)| pattern.is_named_in(&words));
                named.map(|(pattern, rule, _)| (pattern, rule)).collect()
            });
            let found =
                named.iter().find(|(pattern, _)| is_opaque || pattern.may_be_completed(run));
            rule = found.map(|(_, rule)| *rule);
        }
        if rule.is_none() && !run.code.is_empty() {
            let words: Vec<&str> =
                run.code.iter().flat_map(|code| quoted_tokens(&code.text)).collect();
            let found =
                self.command_restrictions().find(|(pattern, ..)| pattern.is_named_in(&words));
            rule = found.map(|(_, rule, _)| rule);
        }
        if rule.is_some() {
            self.note(Weight::Asks, subject(run), Cause::Doubt, rule);
        }
    }

    /// Checks the paths in a run's program text, and in the whole line if not even its program is known.
    pub(super) fn doubt_files(&mut self, line: &str, run: &Run) {
        let is_opaque = run.nature == Nature::Unknown;
        run.code.iter().for_each(|code| self.doubt_paths(run, &code.text, Access::Move));
        if is_opaque {
            self.doubt_line(line, run, Access::Move);
        }
        let has_code = is_opaque || run.code.iter().any(|code| !code.text.is_empty());
        if let Some(fence) =
            self.policy.read_fence.as_ref().filter(|_| has_code && !self.is_confined)
        {
            self.note(Weight::Asks, subject(run), Cause::UnknownUnderFence, Some(fence));
        }
    }

    fn doubt_line(&mut self, line: &str, run: &Run, access: Access) {
        let check = (run.directory.clone(), access);
        if !self.doubts.checked.contains(&check) {
            self.doubts.checked.push(check);
            self.doubt_paths(run, line, access);
        }
    }

    /// A path with an unknown part: what is known of it may still name something restricted.
    pub(super) fn restrict_unknown(&mut self, line: &str, run: &Run, file: &FileUse) {
        let (policy, places) = (self.policy, &self.policy.places);
        let subject = &subject(run);
        if file.access == Access::Remove && super::critical::may_be_critical(file) {
            self.note(Weight::Asks, subject, Cause::Critical, None);
        }
        let (start, _) = file.path.split_once(is_unknown).unwrap_or_default();
        let (_, end) = file.path.rsplit_once(is_unknown).unwrap_or_default();
        let folder = start
            .rsplit_once('/')
            .map(|(folder, _)| places.locate(&*policy.files, Path::new(&format!("{folder}/"))));
        let covering = |path: &Located| {
            self.restrictions(file.access)
                .find_map(|restriction| Some((restriction.rules.restricting(path)?, restriction)))
        };
        if let Some((rule, restriction)) = folder.as_ref().and_then(covering) {
            return self.note(restriction.weight, subject, restriction.cause, Some(rule));
        }
        let end = end.trim_start_matches('/');
        let ends = [&places.directory, &places.home]
            .map(|base| base.join(end))
            .into_iter()
            .filter(|_| !end.is_empty());
        let filled = ["", "x"]
            .map(|filler| file.path.replace(is_unknown, filler).into())
            .into_iter()
            .filter(|_| !start.is_empty());
        for path in ends.chain(filled) {
            self.doubt_path(subject, &places.locate(&*policy.files, &path), file.access);
        }

        if file.access != Access::Mention {
            self.doubt_line(line, run, file.access);
        }

        let fence = if file.access.changes() { &policy.write_fence } else { &policy.read_fence };
        // An unknown word below a known folder could only leave it by holding `..`.
        let stays_inside = folder.is_some_and(|folder| {
            let is_fenced = |inside: &std::path::PathBuf| folder.real.starts_with(inside);
            (policy.directories.fenced.iter().any(is_fenced) || places.is_temporary(&folder.real))
                && !file.path.contains(ANY)
        });
        if let Some(fence) = fence
            .as_ref()
            .filter(|_| !self.is_confined && !stays_inside && file.access != Access::Mention)
        {
            self.note(Weight::Asks, subject, Cause::UnknownUnderFence, Some(fence));
        }
    }

    /// Asks if text that can't be analysed names a restricted file.
    fn doubt_paths(&mut self, run: &Run, text: &str, access: Access) {
        let (places, files) = (&self.policy.places, &*self.policy.files);
        let directory = run.directory.as_deref().unwrap_or(&places.directory);
        let subject = &subject(run);
        let mut tokens: Vec<&str> =
            tokens(text).filter(|token| token.contains(['/', '.']) && token.len() > 2).collect();
        tokens.sort_unstable();
        tokens.dedup();
        for token in tokens {
            // Code often joins the home folder to the rest of a path.
            let in_home =
                places.home.join(token.trim_start_matches("$HOME").trim_start_matches(['~', '/']));
            for path in
                [directory.join(token)].into_iter().chain(token.contains('/').then_some(in_home))
            {
                let path = places.locate(files, &path);
                if path.kind.is_some() || self.is_settings(&path, Access::Write) {
                    self.doubt_path(subject, &path, access);
                }
            }
        }
    }

    fn doubt_path(&mut self, subject: &str, path: &Located, access: Access) {
        // Confined, the kernel keeps a denied file safe whatever the command turns out to do.
        let is_open = |weight: Weight| !self.is_confined || weight != Weight::Denied;
        let mut restrictions =
            self.restrictions(access).filter(|restriction| is_open(restriction.weight));
        if let Some(rule) = restrictions.find_map(|restriction| restriction.rules.restricting(path))
        {
            self.note(Weight::Asks, subject, Cause::Doubt, Some(rule));
        } else if access.changes()
            && !self.is_confined
            && (self.is_settings(path, Access::Write)
                || path.real.starts_with(&self.policy.places.state))
        {
            self.note(
                Weight::Asks,
                subject,
                Cause::Doubt,
                Some(&crate::protected::settings_guard()),
            );
        }
    }
}

/// The words inside the string literals of program text, where a command would have to stand.
fn quoted_tokens(code: &str) -> Vec<&str> {
    // Perl and Ruby also quote commands with `qx(...)` and `%x(...)`.
    let has_other_quotes = ["qx", "%x", "qw", "%w"].iter().any(|form| code.contains(form));
    if has_other_quotes {
        tokens(code).collect()
    } else {
        string_literals(code).flat_map(tokens).collect()
    }
}
