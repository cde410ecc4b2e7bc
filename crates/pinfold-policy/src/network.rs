//! Which hosts a confined command may reach.

use std::net::IpAddr;

use url::Host;

use crate::rules::{Cited, HostPattern, Rule, RuleList, host_of};
use crate::settings::{Origin, Scope, Settings, not_repository};

/// The hosts that the proxy lets through.
#[derive(Clone, Debug, Default)]
pub struct Network {
    allowed: Vec<HostPattern>,
    denied: Vec<(HostPattern, Rule)>,
    /// Hosts under an ask rule.
    asked: Vec<HostPattern>,
    /// The setting under which an unlisted host is refused rather than asked about.
    strict: Option<Rule>,
}

/// What the proxy does with a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It goes through.
    Allowed,
    /// A person may allow it. The text is the refusal if nobody does.
    Unlisted(String),
    /// It is refused, for this reason.
    Refused(String),
}

impl Network {
    pub(crate) fn load(
        settings: &Settings,
        allow: &RuleList,
        ask: &RuleList,
        deny: &RuleList,
    ) -> Self {
        let managed_only = settings.lock("sandbox.network.allowManagedDomainsOnly");
        let is_managed = |origin: &Origin| {
            settings.layers.iter().any(|layer| {
                layer.source.scope == Scope::Managed && layer.source.name == origin.file
            })
        };
        let mut network = Self::default();
        for (layer, entry) in settings.grants("sandbox.network.allowedDomains", |scope| {
            managed_only.is_none() || scope == Scope::Managed
        }) {
            match HostPattern::new(&entry.value) {
                Some(pattern) => network.allowed.push(pattern),
                None => layer.report(&entry, "this should be a host such as `example.com`, `*.example.com` or `[::1]:80`, so it is ignored"),
            }
        }
        let counted =
            allow.web.iter().filter(|(_, rule)| managed_only.is_none() || is_managed(&rule.origin));
        network.allowed.extend(counted.map(|(pattern, _)| pattern.host.clone()));

        for (layer, entry) in settings.restrictions("sandbox.network.deniedDomains") {
            match HostPattern::as_meant(&entry.value) {
                Some(pattern) => network.denied.push((
                    pattern,
                    Cited::new(format!("deniedDomains: {}", entry.value), entry.origin),
                )),
                None => {
                    layer.report(
                        &entry,
                        "this should be a host; until it is, no host is allowed unasked",
                    );
                    network.allowed.clear();
                }
            }
        }
        // The proxy can't see the path in an encrypted request, so a rule on a path closes the whole host.
        network
            .denied
            .extend(deny.web.iter().map(|(pattern, rule)| (pattern.host.clone(), rule.clone())));
        network.asked.extend(ask.web.iter().map(|(pattern, _)| pattern.host.clone()));
        if settings.layers.iter().any(|layer| layer.broken.is_some()) {
            network.allowed.clear();
        }

        let strict = settings
            .switch("sandbox.network.strictAllowlist", not_repository)
            .map(|origin| Cited::new("strictAllowlist", origin));
        network.strict =
            managed_only.map(|origin| Cited::new("allowManagedDomainsOnly", origin)).or(strict);
        network
    }

    /// Decides a connection to a host that a client names.
    pub fn admit(&self, host: &Host<String>, port: u16) -> Admission {
        let name = host_of(host);
        let matches = |pattern: &HostPattern| pattern.matches(&name, Some(port));
        if let Some((_, rule)) = self.denied.iter().find(|(pattern, _)| matches(pattern)) {
            return Admission::Refused(format!("{host}:{port} is denied by {rule}"));
        }
        if self.asked.iter().any(matches) {
            return Admission::Unlisted(format!("{host}:{port} is under a WebFetch ask rule"));
        }
        if self.allowed.iter().any(matches) {
            return Admission::Allowed;
        }
        let unlisted = format!(
            "{host}:{port} isn't allowed; add \"{host}\" to sandbox.network.allowedDomains"
        );
        match &self.strict {
            Some(rule) => Admission::Refused(format!("{unlisted}, as {rule} is set")),
            None => Admission::Unlisted(unlisted),
        }
    }

    /// Whether the settings spell out this address, so that a name may resolve to it even if it is private.
    pub fn lists_address(&self, address: IpAddr, port: u16) -> bool {
        let is_denied = self.denied.iter().any(|(pattern, _)| pattern.lists(address, port));
        !is_denied && self.allowed.iter().any(|pattern| pattern.lists(address, port))
    }
}
