//! `allowedHttpHookUrls`

use pinfold_glob::matches_stars;
use url::{Position, Url};

pub(super) fn is_listed(patterns: &[String], url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| patterns.iter().any(|pattern| matches(pattern, &url)))
}

/// The scheme, the host and the path are matched apart, so that no `*` reaches into the next.
fn matches(pattern: &str, url: &Url) -> bool {
    let (scheme, rest) = pattern
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains('/'))
        .unwrap_or(("*", pattern));
    let (server, path) = match rest.find('/') {
        Some(slash) => rest.split_at(slash),
        None if rest.ends_with('*') => (rest, "*"),
        None => (rest, "/"),
    };
    let (server, host) = (server.to_lowercase(), url.host_str().unwrap_or_default());
    let is_server = |port| matches_stars(&server, &format!("{host}:{port}"));
    matches_stars(&scheme.to_lowercase(), url.scheme())
        && (url.port_or_known_default().is_some_and(is_server)
            || (url.port().is_none() && matches_stars(&server, host)))
        && matches_stars(path, &url[Position::BeforePath..Position::AfterQuery])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_in_its_own_part() {
        for (pattern, url, expected) in [
            ("http://*.corp.example/*", "http://hooks.CORP.example/a/b?c", true),
            ("http://*.corp.example/*", "http://127.0.0.1:8099/.corp.example/x", false),
            ("http://*.corp.example/*", "http://other.example?.corp.example/x", false),
            ("http://*.corp.example/*", "http://other.example\\.corp.example/x", false),
            ("http://localhost:*", "http://localhost:8080/pre", true),
            ("http://localhost:*", "http://localhost:1@other.example/", false),
            ("https://a.example/hooks/*", "https://a.example/hooks/../admin", false),
            ("https://a.example", "https://a.example", true),
            ("https://a.example/*", "http://a.example/", false),
            ("*", "https://a.example/x", true),
        ] {
            assert_eq!(is_listed(&[pattern.to_owned()], url), expected, "{pattern} {url}");
        }
    }
}
