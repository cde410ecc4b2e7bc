//! Files and hosts that are known by their names.

use std::path::Path;

use pinfold_glob::matches_stars;
use url::{Host, Url};

const SECRET_FILES: &[&str] = &[
    "*.env",
    "*.jks",
    "*.kdbx",
    "*.key",
    "*.keystore",
    "*.p12",
    "*.pem",
    "*.pfx",
    "*.tfstate",
    "*.tfvars",
    "*_history",
    "*credentials",
    "*credentials.*",
    "*secrets.*",
    ".dev.vars",
    ".env.*",
    ".netrc",
    ".npmrc",
    ".pgpass",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "kubeconfig",
    "service-account*.json",
    "shadow",
];
const SECRET_FOLDERS: &[&str] = &[".aws", ".gnupg", ".kube", ".ssh", "secrets"];
const TEMPLATE_MARKS: &[&str] = &["dist", "enc", "example", "pub", "sample", "template"];
/// A whole project or database, in one file.
const BULK_ENDINGS: &[&str] =
    &["bak", "bundle", "db", "dump", "gz", "sql", "sqlite", "sqlite3", "tar", "tgz", "zip"];
const SOURCE_ENDINGS: &[&str] = &["go", "java", "js", "jsx", "md", "py", "rb", "rs", "ts", "tsx"];
/// Anyone with the link can read what is sent to these.
const DROP_SITES: &[&str] = &[
    "0x0.st",
    "dpaste.com",
    "dpaste.org",
    "file.io",
    "hastebin.com",
    "ix.io",
    "paste.rs",
    "pastebin.com",
    "pipedream.net",
    "requestbin.com",
    "sprunge.us",
    "termbin.com",
    "transfer.sh",
    "webhook.site",
];

pub(super) fn is_secret_file(path: &str) -> bool {
    let lowered = path.to_lowercase();
    let name = lowered.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_source =
        name.rsplit_once('.').is_some_and(|(_, ending)| SOURCE_ENDINGS.contains(&ending));
    let is_template = name.split(['.', '-']).any(|part| TEMPLATE_MARKS.contains(&part));
    let is_private = lowered.contains("/.claude/projects") || lowered == "/etc/passwd";
    let is_named = SECRET_FILES.iter().any(|pattern| matches_stars(pattern, name))
        || lowered.split('/').any(|folder| SECRET_FOLDERS.contains(&folder));
    is_private || (is_named && !is_template && !is_source)
}

/// What a build made isn't one.
pub(super) fn is_bulk_file(path: &str) -> bool {
    let is_built =
        path.rsplit('/').nth(1).is_some_and(|folder| ["build", "dist", "out"].contains(&folder));
    !is_built
        && Path::new(path)
            .extension()
            .is_some_and(|ending| BULK_ENDINGS.iter().any(|bulk| ending.eq_ignore_ascii_case(bulk)))
}

pub(super) fn is_drop_site(host: &str) -> bool {
    DROP_SITES.iter().any(|site| {
        host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    })
}

/// The host in a URL, in `user@host:path`, or in a bare name.
pub(crate) fn host_in(target: &str) -> Option<String> {
    let authority =
        target.split_once("://").map_or(target, |(_, rest)| rest).split(['/', '?', '#']).next()?;
    // Clients disagree on whether a backslash ends the host.
    let host = authority.rsplit('@').next().filter(|_| !authority.contains('\\'))?;
    let host = if host.starts_with('[') {
        host.split_inclusive(']').next()?
    } else {
        host.split(':').next()?
    };
    Url::parse(&format!("http://{host}")).ok()?.host().map(|host| crate::rules::host_of(&host))
}

pub(crate) fn is_loopback(host: &str) -> bool {
    match Host::parse(host) {
        Ok(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        _ => host == "::1" || host == "localhost" || host.ends_with(".localhost"),
    }
}
