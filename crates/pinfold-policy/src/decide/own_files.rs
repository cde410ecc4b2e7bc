//! The files that Claude Code keeps for the agent outside the project, which the fences leave open.

use std::path::Path;

use pinfold_shell::Access;

use super::Judge;
use crate::places::Located;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    /// It is this session's or this project's own.
    Own,
    /// It is a plan or a scratchpad, though which session's isn't known.
    Likely,
    Other,
}

impl Judge<'_> {
    pub(super) fn ownership(&self, path: &Located, access: Access) -> Ownership {
        let (policy, places) = (self.policy, &self.policy.places);
        if path.real.starts_with(&places.directory)
            && !policy.plans_folder.starts_with(&places.directory)
        {
            return Ownership::Other;
        }
        // The real path must be inside too, or a link planted there would lead anywhere.
        let is_in = |folder: &Path| path.real.starts_with(places.real(&*policy.files, folder).0);
        let is_note =
            path.real.extension().is_some_and(|extension| extension == "md") || !access.changes();

        let project = places
            .environment
            .variable("CLAUDE_CODE_PROJECT_DIR_NAME")
            .map_or_else(|| slug(places.workspace()), Into::into);
        let memory = policy
            .memory_folder
            .clone()
            .unwrap_or_else(|| places.config.join("projects").join(project).join("memory"));
        let job = places.environment.path("CLAUDE_JOB_DIR").filter(|job| {
            job.parent().and_then(Path::file_name).is_some_and(|name| name == "jobs")
        });
        if (is_note && is_in(&memory)) || job.is_some_and(|job| is_in(&job.join("tmp"))) {
            Ownership::Own
        } else if is_note
            && path
                .real
                .parent()
                .is_some_and(|folder| folder == places.real(&*policy.files, &policy.plans_folder).0)
        {
            Ownership::Likely
        } else {
            self.scratchpad_ownership(&path.real).unwrap_or(Ownership::Other)
        }
    }

    /// A scratchpad is `TEMP/claude-UID/PROJECT/SESSION/scratchpad`.
    fn scratchpad_ownership(&self, real: &Path) -> Option<Ownership> {
        let (places, files) = (&self.policy.places, &*self.policy.files);
        let temp = ["CLAUDE_CODE_TMPDIR", "TMPDIR"]
            .iter()
            .find_map(|name| places.environment.path(name))
            .unwrap_or(Path::new("/tmp"));
        let mut names =
            real.strip_prefix(places.real(files, temp).0).ok()?.iter().map(|name| name.to_str());
        let [user, project, session, folder] =
            [names.next()??, names.next()??, names.next()??, names.next()??];
        let is_scratchpad = user.starts_with("claude-")
            && project == slug(&places.directory)
            && folder == "scratchpad";
        match self
            .call
            .session_id
            .as_deref()
            .or(places.environment.variable("CLAUDE_CODE_SESSION_ID"))
        {
            Some(own) => (is_scratchpad && own == session).then_some(Ownership::Own),
            None => is_scratchpad.then_some(Ownership::Likely),
        }
    }
}

/// The name that Claude Code gives a project's folder.
fn slug(project: &Path) -> String {
    project.to_string_lossy().replace(|char: char| !char.is_ascii_alphanumeric(), "-")
}
