//! Paths that other programs load code or settings from, so that changing one escapes every guard.

use std::path::Path;

use pinfold_glob::{Case, Effect, NamePattern, PathPattern, PathSet};

use crate::rules::{Cited, PathRules, Rule};
use crate::{Origin, Policy};

const NAMES: &[&str] = &[
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".bazeliskrc",
    ".bazelrc",
    ".bazelversion",
    ".bunfig.toml",
    ".cargo",
    ".claude.json",
    ".codex",
    ".config/fish",
    ".config/git",
    ".config/opencode",
    ".copilot",
    ".cshrc",
    ".cursor/cli.json",
    ".cursor/environment.json",
    ".cursor/hooks",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".devcontainer",
    ".devcontainer.json",
    ".envrc",
    ".gemini",
    ".gitconfig",
    ".github/copilot",
    ".github/hooks",
    ".github/mcp.json",
    ".gitmodules",
    ".husky",
    ".idea",
    ".kshrc",
    ".lefthook.yaml",
    ".lefthook.yml",
    ".mcp.json",
    ".mvn",
    ".npmrc",
    ".opencode",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    ".pnpmfile.cjs",
    ".pre-commit-config.yaml",
    ".profile",
    ".ripgreprc",
    ".tcshrc",
    ".vscode",
    ".yarn",
    ".yarnrc",
    ".yarnrc.yml",
    ".zed",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    "bunfig.toml",
    "gradle-wrapper.properties",
    "lefthook.yaml",
    "lefthook.yml",
    "maven-wrapper.properties",
    "opencode.json",
    "opencode.jsonc",
    "pyrightconfig.json",
];

/// The parts of a `.git` folder that can name a program, or say whose settings apply. A confined git may write the rest.
const IN_GIT_FOLDER: &[&str] = &[
    "commondir",
    "config",
    "config.worktree",
    "hooks",
    "modules/**/commondir",
    "modules/**/config",
    "modules/**/config.worktree",
    "modules/**/hooks",
    "worktrees/*/commondir",
    "worktrees/*/config.worktree",
    "worktrees/*/gitdir",
];

/// In the home folder these run at every login or git command. They are often links into a repository.
pub(crate) const START_UP_FILES: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".config/git/config",
    ".gitconfig",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// Packages ship such files, and nothing loads them from there.
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", "site-packages"];

/// The protected name that the path is at or below. A decision protects all of `.git`.
pub(crate) fn name_in(path: &Path) -> Option<&'static str> {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let is_at = |index: usize, wanted: &str| {
        wanted
            .split('/')
            .zip(index..)
            .all(|(wanted, at)| names.get(at).is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
    };
    (0..names.len()).find_map(|index| {
        let in_client_folder =
            (is_at(index, ".claude") && !is_at(index, ".claude/worktrees")).then_some(".claude");
        in_client_folder
            .or_else(|| [".git"].iter().chain(NAMES).copied().find(|wanted| is_at(index, wanted)))
    })
}

/// Whether the path is a settings file of some project, or a folder that holds them.
pub(crate) fn is_settings(path: &Path) -> bool {
    let is_named = |path: &Path, pattern| {
        path.file_name().is_some_and(|name| {
            NamePattern::new(pattern, Case::Ignore).matches(&name.to_string_lossy())
        })
    };
    is_named(path, ".claude")
        || (path.parent().is_some_and(|folder| is_named(folder, ".claude"))
            && is_named(path, "settings*.json"))
}

pub(crate) fn settings_guard() -> Rule {
    Cited::new("the guard on settings and trust", Origin::whole("pinfold"))
}

/// What a change that goes down into a folder may not reach unasked.
pub(crate) struct Guarded {
    /// The session's own settings and records.
    pub own: PathRules,
    /// Every project's settings.
    pub settings: PathRules,
    pub protected: PathRules,
}

impl Guarded {
    pub fn of(policy: &Policy) -> Self {
        let (places, root) = (&policy.places, Path::new("/"));
        let own = policy.settings_files.iter().chain([&places.state, &places.client_record]);
        let settings =
            [(PathPattern::under(root, "**/.claude/settings*.json", Case::Ignore), Effect::Cover)];
        Self {
            own: PathRules::of(PathSet::exactly(own), &settings_guard()),
            settings: PathRules::of(settings.into_iter().collect(), &settings_guard()),
            protected: PathRules::of(
                below(root),
                &Cited::new("the list of protected paths", Origin::whole("pinfold")),
            ),
        }
    }
}

/// What a confined command can't change below a working directory.
pub(crate) fn below(root: &Path) -> PathSet {
    names_in(root, "**/")
}

/// What it can't change in another writable folder. Caches unpack packages that hold such names.
pub(crate) fn at_top_of(root: &Path) -> PathSet {
    names_in(root, "")
}

fn names_in(root: &Path, depth: &str) -> PathSet {
    let base = PathPattern::exact(root);
    let entry =
        |pattern: &str, effect| (base.join(&[depth, pattern].concat(), Case::Ignore), effect);
    let names = NAMES.iter().map(|name| entry(name, Effect::Cover));
    let client = [entry(".claude", Effect::Cover), entry(".claude/worktrees", Effect::Reopen)];
    let dependencies =
        DEPENDENCY_FOLDERS.iter().map(|folder| entry(&format!("{folder}/**/*"), Effect::Except));
    // A `.git` file can point git at any folder's `config`.
    let git_file = [entry(".git", Effect::Cover), entry(".git/", Effect::Except)];
    let git = IN_GIT_FOLDER.iter().map(|name| entry(&format!(".git/{name}"), Effect::Cover));
    // With a `HEAD` at the top, git would take the folder itself for a repository and read `./config`.
    let bare_repository = (base.join("HEAD", Case::Exact), Effect::Cover);
    names
        .chain(client)
        .chain(dependencies)
        .chain(git_file)
        .chain(git)
        .chain([bare_repository])
        .collect()
}

/// What a confined command can't change in a `.git` folder that lies outside the working directories.
pub(crate) fn in_git_folder(folder: &Path) -> PathSet {
    IN_GIT_FOLDER
        .iter()
        .map(|name| (PathPattern::under(folder, name, Case::Ignore), Effect::Cover))
        .collect()
}
