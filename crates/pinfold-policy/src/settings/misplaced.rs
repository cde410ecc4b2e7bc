//! Restrictions that stand under a key where nothing reads them.

use super::Layer;

/// Where people put them, and where they belong.
const MISPLACED: &[(&str, &str)] = &[
    ("ask", "permissions.ask"),
    ("blockReadsOutsideWorkingDirectories", "permissions.blockReadsOutsideWorkingDirectories"),
    ("blockWritesOutsideWorkingDirectories", "permissions.blockWritesOutsideWorkingDirectories"),
    ("deny", "permissions.deny"),
    ("denyInsteadOfPrompting", "permissions.denyInsteadOfPrompting"),
    ("Permissions", "permissions"),
    ("permission", "permissions"),
    ("permissions.Deny", "permissions.deny"),
    ("permissions.denied", "permissions.deny"),
    ("sandbox.deniedDomains", "sandbox.network.deniedDomains"),
    ("sandbox.denyRead", "sandbox.filesystem.denyRead"),
    ("sandbox.denyWrite", "sandbox.filesystem.denyWrite"),
];

pub(crate) fn report_misplaced(layer: &Layer) {
    for (key, place) in MISPLACED {
        if let Some(value) = layer.last(key) {
            layer.wrong::<()>(
                value,
                &format!("`{key}` protects nothing; it belongs under `{place}`"),
            );
        }
    }
}
