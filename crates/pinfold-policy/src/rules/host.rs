//! Patterns for hosts and URLs.

use std::net::{IpAddr, Ipv6Addr};

use pinfold_glob::matches_stars;
use url::{Host, Url};

/// `example.com`, `*.example.com`, `10.0.0.1:8080` or `[::1]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HostPattern {
    /// As `host_of` spells a host, with wildcards.
    name: String,
    port: Option<u16>,
}

/// A WebFetch rule.
#[derive(Clone, Debug)]
pub(crate) struct WebPattern {
    pub host: HostPattern,
    /// Only a restriction that is written as a URL has one.
    pub path: Option<String>,
}

/// A host in the one spelling that patterns are matched against.
pub(crate) fn host_of<T: AsRef<str>>(host: &Host<T>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').to_ascii_lowercase(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => IpAddr::V6(*address).to_canonical().to_string(),
    }
}

impl HostPattern {
    /// `None` if the text can't name a host.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Some(Self { name: host_of::<&str>(&Host::Ipv6(address)), port: None });
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, "*")) => (name, None),
            Some((name, port)) => (name, Some(port.parse().ok()?)),
            None => (text, None),
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"*-._".contains(&byte);
        let is_address = name
            .trim_end_matches('.')
            .rsplit('.')
            .next()
            .is_some_and(|last| last.starts_with(|char: char| char.is_ascii_digit()));
        let name = if name.bytes().all(is_plain) && (name.contains('*') || !is_address) {
            host_of(&Host::Domain(name))
        } else {
            host_of(&Host::parse(name).ok()?)
        };
        (!name.is_empty()).then_some(Self { name, port })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A restriction as it was meant, even if it is written as a URL.
    pub fn as_meant(text: &str) -> Option<Self> {
        WebPattern::new(text, true).map(|pattern| pattern.host)
    }

    pub fn matches(&self, host: &str, port: Option<u16>) -> bool {
        let same_labels = |pattern: &str, host: &str| {
            pattern.split('.').count() == host.split('.').count()
                && pattern
                    .split('.')
                    .zip(host.split('.'))
                    .all(|(wanted, label)| matches_stars(wanted, label))
        };
        let names_host = match self.name.strip_prefix("*.") {
            Some(parent) => host
                .match_indices('.')
                .any(|(dot, _)| host.get(dot + 1..).is_some_and(|rest| same_labels(parent, rest))),
            None => self.name == "*" || same_labels(&self.name, host),
        };
        names_host && self.port.is_none_or(|wanted| port.is_none_or(|port| port == wanted))
    }

    /// Whether it spells out this very address, rather than matching it by a wildcard.
    pub fn lists(&self, address: IpAddr, port: u16) -> bool {
        self.name == address.to_canonical().to_string()
            && self.port.is_none_or(|wanted| wanted == port)
    }
}

impl WebPattern {
    pub fn new(specifier: &str, restricts: bool) -> Option<Self> {
        let domain = specifier.strip_prefix("domain:");
        if !restricts {
            return Some(Self { host: HostPattern::new(domain?)?, path: None });
        }
        let text = domain.unwrap_or(specifier).trim();
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (host, path) = text.split_once('/').unwrap_or((text, ""));
        let path = Some(path.trim_end_matches(['*', '/']))
            .filter(|path| !path.is_empty())
            .map(|_| format!("/{path}"));
        Some(Self { host: HostPattern::new(host.rsplit('@').next()?)?, path })
    }

    pub fn matches(&self, url: &Url) -> bool {
        let names_path = |wanted: &String| {
            let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
            let below = format!("{}/*", wanted.trim_end_matches('/'));
            matches_stars(wanted, &path) || matches_stars(&below, &format!("{path}/"))
        };
        url.host()
            .is_some_and(|host| self.host.matches(&host_of(&host), url.port_or_known_default()))
            && self.path.as_ref().is_none_or(names_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_match_in_any_spelling_and_ports_limit() {
        for (pattern, host, port, expected) in [
            ("Example.COM.", "example.com", 443, true),
            ("*.example.com", "a.b.example.com", 443, true),
            ("*.example.com", "example.com", 443, false),
            ("example.*", "example.evil.com", 443, false),
            ("example.com:443", "example.com", 80, false),
            ("[0:0::1]:80", "::1", 80, true),
            ("0x7f.1", "127.0.0.1", 80, true),
            ("bücher.example", "xn--bcher-kva.example", 80, true),
        ] {
            assert_eq!(
                HostPattern::new(pattern).unwrap().matches(host, Some(port)),
                expected,
                "{pattern}"
            );
        }
        assert!(
            HostPattern::new("https://example.com").is_none() && HostPattern::new("a@b").is_none()
        );
    }
}
