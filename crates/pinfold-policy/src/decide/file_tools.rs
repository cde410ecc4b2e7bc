//! The agent's own file tools: Read, Edit, Write, NotebookEdit, Grep, Glob and LSP.

use std::path::Path;

use pinfold_glob::has_wildcard;
use pinfold_shell::{Access, expand_braces, normalise};

use super::own_files::Ownership;
use super::paths::Use;
use super::{Judge, Weight};
use crate::files::Kind;
use crate::{Cause, Mode};

impl Judge<'_> {
    pub(super) fn file_tool(&mut self, parameters: &[&str], access: Access) {
        let call = self.call;
        let paths: Vec<&str> = parameters.iter().filter_map(|name| call.text(name)).collect();
        if paths.is_empty() || paths.iter().any(|path| path.is_empty() || path.contains('\0')) {
            return self.invalid(format!(
                "tool_input.{} should be a path",
                parameters.first().unwrap_or(&"")
            ));
        }
        paths.into_iter().for_each(|path| self.tool_path(path, access));
    }

    /// The client leaves denied files out of what a search finds, so only where it starts is checked.
    pub(super) fn search_tool(&mut self) {
        let start = match self.call.tool_input.get("path") {
            None | Some(serde_json::Value::Null) => ".",
            Some(serde_json::Value::String(path)) => path,
            Some(_) => return self.invalid("tool_input.path should be a path"),
        };
        let Some(pattern) = self.call.text("pattern").filter(|_| self.tool == "Glob") else {
            return self.tool_path(start, Access::Read);
        };
        let Some(patterns) = expand_braces(pattern) else {
            return self.invalid("the pattern's braces expand to more than 10,000 paths");
        };
        for pattern in patterns {
            // A `..` after a wildcard still leads upwards.
            let (fixed, rest) = pattern.split_inclusive('/').partition::<Vec<_>, _>({
                let mut is_fixed = true;
                move |name| {
                    is_fixed &= !has_wildcard(name);
                    is_fixed
                }
            });
            let upwards =
                "../".repeat(rest.iter().filter(|name| name.trim_end_matches('/') == "..").count());
            let fixed = fixed.concat() + &upwards;
            let path = if fixed.starts_with(['/', '~']) {
                fixed
            } else {
                Path::new(start).join(fixed).to_string_lossy().into_owned()
            };
            self.tool_path(&path, Access::List);
        }
    }

    fn tool_path(&mut self, text: &str, access: Access) {
        let (policy, files) = (self.policy, &*self.policy.files);
        let absolute = policy.places.absolute(text);
        // The tools work `..` out by the letter, but a restriction holds by either reading.
        let path = policy.places.locate(files, &normalise(&absolute));
        let subject = path.written.to_string_lossy().into_owned();
        let file = Use { access, path: &path, subject: &subject, by_shell: false };
        self.restrict_path(&file);
        if absolute != path.written && absolute.iter().any(|name| name == "..") {
            self.restrict_path(&Use { path: &policy.places.locate(files, &absolute), ..file });
        }
        if self.tool == "Write" && files.kind(&path.written) == Some(Kind::Link) {
            self.invalid(format!(
                "{subject} is a symbolic link; write to {} instead",
                path.real.display()
            ));
        }

        let is_network = text.starts_with(r"\\") || super::paths::is_network(&path.written);
        let is_inside = self.is_inside(&path.real);
        let ownership = self.ownership(&path, access);
        let rule = self.path_grant(&path, access, true).or_else(|| self.tool_rule(&policy.allow));
        let (cause, rule) = match (access.changes(), ownership) {
            _ if is_network => {
                self.is_routine = false;
                return self.unapproved(subject, Some("it is a network path"), None);
            }
            (_, Ownership::Own) | (false, Ownership::Likely) => (Cause::OwnFile, None),
            (true, Ownership::Likely)
                if self.mode == Mode::Plan || self.mode >= Mode::AcceptEdits =>
            {
                (Cause::OwnFile, None)
            }
            (false, _) if is_inside => (Cause::ReadOnly, None),
            (true, _) if self.mode == Mode::Plan => {
                return self.unapproved(subject, Some("plan mode asks before every edit"), None);
            }
            _ if rule.is_some() => (Cause::AllowRule, rule),
            (true, _) if is_inside && self.mode >= Mode::AcceptEdits => {
                (Cause::Mode(self.mode), None)
            }
            _ => match policy.risk_of_change(access, &path).filter(|_| self.is_auto()) {
                Some(risk) => return self.stop(subject, risk),
                None => return self.unapproved_path(&file),
            },
        };
        self.note(Weight::Approved, subject, cause, rule);
    }
}
