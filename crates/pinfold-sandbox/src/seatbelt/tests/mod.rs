//! The compiler's tests. They read a profile's text back, so they cover its quoting too.

mod differential;
mod files;
mod reader;
mod snapshots;

use std::path::Path;

use pinfold_glob::{Case, Effect, PathPattern, PathSet};

/// The shape of the list of protected paths.
const PROTECTED: &str = "**/.mcp.json **/.vscode **/.zshrc **/.config/git **/.claude \
    +**/.claude/worktrees !**/node_modules/**/* !**/vendor/**/* **/.git !**/.git/ **/.git/config \
    **/.git/hooks **/.git/modules/**/config";

/// The set of these patterns. `!` marks an exception, and `+` a reopening.
fn set(base: impl AsRef<Path>, patterns: &str, case: Case) -> PathSet {
    let entry = |text: &str| {
        let (effect, pattern) = match text.split_at_checked(1) {
            Some(("!", pattern)) => (Effect::Except, pattern),
            Some(("+", pattern)) => (Effect::Reopen, pattern),
            _ => (Effect::Cover, text),
        };
        (PathPattern::under(base.as_ref(), pattern, case), effect)
    };
    patterns.split_whitespace().map(entry).collect()
}
