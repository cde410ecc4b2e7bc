//! A host and port in the one spelling that the gate sees.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use url::Host;

use crate::refusal::Refusal;

#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub host: Host<String>,
    pub port: u16,
}

impl Destination {
    pub fn from_address(address: IpAddr, port: u16) -> Self {
        let host = match address.to_canonical() {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        Self { host, port }
    }

    /// Takes a name or an IP literal. SOCKS clients send IPv6 with or without brackets.
    pub fn from_name(name: &str, port: u16) -> Result<Self, Refusal> {
        let unbracketed =
            name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(name);
        if let Ok(address) = unbracketed.parse::<Ipv6Addr>() {
            return Ok(Self::from_address(address.into(), port));
        }
        // Checked first, because the URL parser decodes `%2e` and folds look-alike letters.
        let name = name.strip_suffix('.').unwrap_or(name);
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let host = (name.len() <= 253 && name.split('.').all(is_label))
            .then(|| Host::parse(name).ok())
            .flatten();
        Ok(Self { host: host.ok_or(Refusal::Malformed("the host name is not valid"))?, port })
    }

    /// Takes `host:port`, or `host` alone if there is a default.
    pub fn from_authority(authority: &str, default_port: Option<u16>) -> Result<Self, Refusal> {
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, "")) => (host, default_port),
            Some((host, port)) => (host, port.parse().ok().filter(|_| !port.starts_with('+'))),
            None => (authority, default_port),
        };
        if host.contains(':') && !host.starts_with('[') {
            return Err(Refusal::Malformed("the host name is not valid"));
        }
        Self::from_name(host, port.ok_or(Refusal::Malformed("the port is missing or not valid"))?)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_become_one() {
        for (authority, normal) in [
            ("Example.COM.:443", "example.com:443"),
            ("a_b.example", "a_b.example:80"),
            ("example.com:", "example.com:80"),
            ("0x7f.1:1", "127.0.0.1:1"),
            ("2130706433", "127.0.0.1:80"),
            ("0177.0.0.1.", "127.0.0.1:80"),
            ("[::ffff:7f00:1]:2", "127.0.0.1:2"),
            ("[0:0::1]", "[::1]:80"),
        ] {
            assert_eq!(
                Destination::from_authority(authority, Some(80)).unwrap().to_string(),
                normal
            );
        }
    }

    #[test]
    fn odd_names_are_refused() {
        for authority in [
            "",
            ".",
            "a..b",
            "a\0.b",
            "a\r\nb",
            "a%2eb",
            "u@a",
            "a\\b",
            "ａ.b",
            "::1:80",
            "[fe80::1%lo]",
            "a:+1",
            "a:65536",
            "1.2.3.256",
        ] {
            assert!(Destination::from_authority(authority, Some(80)).is_err(), "{authority:?}");
        }
    }
}
