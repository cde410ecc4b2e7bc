//! What restricts and what approves the use of one path, by a file tool or by the shell.

use std::path::Path;
use std::slice::from_ref;

use pinfold_shell::Access;

use super::own_files::Ownership;
use super::{Judge, Weight};
use crate::places::Located;
use crate::rules::{PathRules, Rule};
use crate::settings::not_repository;
use crate::{Cause, Policy, protected};

/// One use of one path.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub access: Access,
    pub path: &'a Located,
    pub subject: &'a str,
    pub by_shell: bool,
}

/// Rules that restrict a kind of access, and what a match means.
pub(super) struct Restriction<'a> {
    pub rules: &'a PathRules,
    pub weight: Weight,
    pub cause: Cause,
    /// They are Edit rules, not rules on reading.
    pub is_on_edits: bool,
}

/// Paths that the system mounts from another machine as soon as they are touched.
pub(super) fn is_network(path: &Path) -> bool {
    ["/net", "/Network/Servers"]
        .iter()
        .any(|folder| path.starts_with(folder) && path != Path::new(folder))
}

impl<'a> Judge<'a> {
    /// The rule sets that bear on this kind of access, strictest first.
    pub(super) fn restrictions(
        &self,
        access: Access,
    ) -> impl Iterator<Item = Restriction<'a>> + use<'a> {
        let Policy { deny, ask, credentials, files, places, sandbox, .. } = self.policy;
        // The sandbox's own lists would refuse the path anyway, and here the refusal can name them.
        let is_listed = self.is_confined && !self.policy.opens_files();
        let linked = credentials.linked(&**files, places);
        let each = |applies: bool, lists: &'a [PathRules], weight, cause: Cause, is_on_edits| {
            let lists = lists.iter().filter(move |rules| applies && !rules.is_empty());
            lists.map(move |rules| Restriction { rules, weight, cause: cause.clone(), is_on_edits })
        };
        // What may not be read may not be changed either, though asking before a read says nothing of edits.
        let (touches, searches) = (access != Access::Enter, matches!(self.tool, "Grep" | "Glob"));
        let reads = touches && !matches!(access, Access::Write | Access::Remove);
        [
            each(access.changes(), &deny.edits, Weight::Denied, Cause::DenyRule, true),
            each(touches, &deny.reads, Weight::Denied, Cause::DenyRule, false),
            each(searches, &deny.searches, Weight::Denied, Cause::DenyRule, false),
            each(touches, from_ref(&credentials.listed), Weight::Denied, Cause::Credential, false),
            each(
                touches,
                from_ref(&credentials.built_in),
                Weight::Denied,
                Cause::Credential,
                false,
            ),
            each(touches, from_ref(linked), Weight::Denied, Cause::Credential, false),
            each(touches && is_listed, &sandbox.hidden, Weight::Denied, Cause::DenyRule, false),
            each(
                access.changes() && is_listed,
                &sandbox.read_only,
                Weight::Denied,
                Cause::DenyRule,
                true,
            ),
            each(access.changes(), &ask.edits, Weight::Asks, Cause::AskRule, true),
            each(reads, &ask.reads, Weight::Asks, Cause::AskRule, false),
            each(searches, &ask.searches, Weight::Asks, Cause::AskRule, false),
        ]
        .into_iter()
        .flatten()
    }

    pub(super) fn restrict_path(&mut self, file: &Use) {
        let (policy, Use { access, path, subject, .. }) = (self.policy, *file);
        let found = self
            .restrictions(access)
            .find_map(|restriction| Some((restriction.rules.restricting(path)?, restriction)));
        if let Some((rule, restriction)) = found {
            self.note(restriction.weight, subject, restriction.cause, Some(rule));
        }
        if path.real.starts_with("/proc") && path.real.ends_with("environ") {
            self.note(
                Weight::Asks,
                subject,
                Cause::Unapproved { note: Some("it holds a process's secrets"), rule: None },
                None,
            );
        }
        if self.is_record(path, access) {
            self.note(Weight::Denied, subject, Cause::Records, None);
        }

        let fence = if access.changes() { &policy.write_fence } else { &policy.read_fence };
        let is_own = (fence.is_some() || access.changes())
            && self.ownership(path, access) != Ownership::Other;
        if let Some(fence) = fence.as_ref().filter(|_| !is_own && !self.is_within_fence(file)) {
            let weight = if access == Access::Mention { Weight::Asks } else { Weight::Denied };
            self.note(weight, subject, Cause::Fence, Some(fence));
        }
        if access.changes() && self.is_settings(path, access) {
            // Asking would be no use where the sandbox refuses the change anyway.
            let weight = if policy.write_fence.is_some() || self.is_confined {
                Weight::Denied
            } else {
                Weight::Asks
            };
            self.note(weight, subject, Cause::Settings, policy.write_fence.as_ref());
        } else if let Some(name) =
            (access.changes() && !is_own).then(|| self.protected_name(path)).flatten()
        {
            let is_blocked = |folder: &std::path::PathBuf| {
                protected::below(folder).covering(&path.real, path.may_be_folder()).is_some()
            };
            let weight = if self.is_confined
                && !policy.opens_files()
                && policy.directories.all.iter().any(is_blocked)
            {
                Weight::Denied
            } else {
                Weight::Guarded
            };
            self.note(weight, subject, Cause::Protected(name), None);
        }
    }

    fn protected_name(&self, path: &Located) -> Option<&'static str> {
        let (policy, places) = (self.policy, &self.policy.places);
        let linked = policy.linked_start_up_files.get_or_init(|| {
            let real = |name: &&'static str| {
                (places.real(&*policy.files, &places.home.join(name)).0, *name)
            };
            protected::START_UP_FILES.iter().map(real).collect()
        });
        path.forms()
            .find_map(protected::name_in)
            .or_else(|| linked.iter().find(|(real, _)| *real == path.real).map(|(_, name)| *name))
    }

    fn is_record(&self, path: &Located, access: Access) -> bool {
        let places = &self.policy.places;
        // Removing home itself is a critical removal, which a person may approve.
        let holds_state = |form: &Path| {
            matches!(access, Access::Move | Access::Remove)
                && places.state.starts_with(form)
                && !places.home.starts_with(form)
        };
        path.forms().any(|form| {
            form.starts_with(&places.state)
                || holds_state(form)
                || (access.changes() && form == places.client_record)
        })
    }

    pub(super) fn is_settings(&self, path: &Located, access: Access) -> bool {
        let (policy, places) = (self.policy, &self.policy.places);
        // Making an empty `.claude`, or touching one that exists, changes no setting.
        let is_plain_folder = access == Access::Write && path.kind == Some(crate::Kind::Folder);
        let is_named = |form: &Path| {
            (protected::is_settings(form) || form == places.config) && !is_plain_folder
        };
        let is_loaded = |file: &std::path::PathBuf| {
            *file == path.written || places.real(&*policy.files, file).0 == path.real
        };
        let may_be_linked = path.real.extension().is_some_and(|extension| extension == "json")
            || !path.real.starts_with(&places.directory);
        path.forms().any(|form| is_named(form) || form.starts_with(&places.managed))
            || (may_be_linked && policy.settings_files.iter().any(is_loaded))
    }

    fn is_within_fence(&self, file: &Use) -> bool {
        let (policy, real) = (self.policy, &file.path.real);
        let is_granted = |(path, scope): &(std::path::PathBuf, _)| {
            not_repository(*scope) && real.starts_with(policy.places.real(&*policy.files, path).0)
        };
        policy.directories.fenced.iter().any(|folder| real.starts_with(folder))
            || (file.by_shell
                && (policy.places.is_temporary(real)
                    || policy.sandbox.writable.iter().any(is_granted)))
    }

    pub(super) fn is_inside(&self, real: &Path) -> bool {
        self.policy.directories.hold(real)
    }

    /// The allow rule for a path. It must cover a link and its target alike.
    pub(super) fn path_grant(
        &self,
        path: &Located,
        access: Access,
        edit_implies_read: bool,
    ) -> Option<&'a Rule> {
        let allow = &self.policy.allow;
        let reads = allow.reads.iter().filter(|_| !access.changes());
        let lists =
            reads.chain(allow.edits.iter().filter(|_| access.changes() || edit_implies_read));
        let covering = |form: &Path| {
            lists.clone().find_map(|rules| rules.covering(form, path.may_be_folder()))
        };
        let is_written_fine = path.written == path.real
            || covering(&path.written).is_some()
            || (!access.changes() && self.is_inside(&path.written));
        covering(&path.real).filter(|_| is_written_fine)
    }

    pub(super) fn unapproved_path(&mut self, file: &Use) {
        let (places, real) = (&self.policy.places, &file.path.real);
        let escaped = |path: &Path| pinfold_glob::escape(&path.to_string_lossy());
        let pattern = match (real.strip_prefix(&places.directory), real.strip_prefix(&places.home))
        {
            (Ok(inside), _) => format!("/{}", escaped(inside)),
            (_, Ok(inside)) => format!("~/{}", escaped(inside)),
            _ => format!("/{}", escaped(real)),
        };
        let rule = format!("{}({pattern})", if file.access.changes() { "Edit" } else { "Read" });
        let note = (!self.is_inside(real)).then_some("it is outside the working directories");
        self.unapproved(file.subject, note, Some(rule));
    }
}
