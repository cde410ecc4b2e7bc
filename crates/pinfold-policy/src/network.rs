//! Which hosts a confined command may reach.

use std::net::IpAddr;

use url::Host;

use crate::auto::is_loopback;
use crate::rules::{Cited, HostPattern, Rule, RuleList, host_of};
use crate::settings::{Layer, Origin, Scope, Settings, not_repository};
use crate::{Explanation, Grant};

/// The hosts that the proxy lets through.
#[derive(Clone, Debug, Default)]
pub struct Network {
    allowed: Vec<HostPattern>,
    denied: Vec<(HostPattern, Rule)>,
    /// Hosts under an ask rule.
    asked: Vec<(HostPattern, Rule)>,
    /// The setting under which an unlisted host is refused rather than asked about.
    strict: Option<Rule>,
}

/// What the proxy does with a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It goes through.
    Allowed,
    /// A person may allow it.
    Unlisted(Explanation),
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
        network
            .asked
            .extend(ask.web.iter().map(|(pattern, rule)| (pattern.host.clone(), rule.clone())));
        let is_misread = |layer: &Layer| {
            layer.broken.is_some()
                || layer.restrictions("sandbox.network.deniedDomains").unreadable.is_some()
        };
        if settings.layers.iter().any(is_misread) {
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
        if let Some((_, rule)) = self.asked.iter().find(|(pattern, _)| matches(pattern)) {
            let message = format!("{host}:{port} needs approval under {rule}");
            return Admission::Unlisted(Explanation { message, grant: None });
        }
        // A wildcard is for the internet, not for this machine's own services.
        if self
            .allowed
            .iter()
            .any(|pattern| matches(pattern) && (!is_loopback(&name) || pattern.name() == name))
        {
            return Admission::Allowed;
        }
        let entry = if matches!(port, 80 | 443) && !is_loopback(&name) {
            host.to_string()
        } else {
            format!("{host}:{port}")
        };
        let unlisted = format!(
            "{host}:{port} isn't allowed; add \"{entry}\" to sandbox.network.allowedDomains"
        );
        match &self.strict {
            Some(rule) => Admission::Refused(format!("{unlisted}, as {rule} is set")),
            None => {
                let grant = Grant {
                    key: "sandbox.network.allowedDomains",
                    value: entry,
                    needs_user_scope: false,
                };
                Admission::Unlisted(Explanation { message: unlisted, grant: Some(grant) })
            }
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.allowed.is_empty()
    }

    /// Whether the settings name a server on the host's own loopback.
    pub(crate) fn allows_loopback(&self) -> bool {
        self.allowed.iter().any(|pattern| is_loopback(pattern.name()))
    }

    /// Whether the settings spell out this address, so that a name may resolve to it even if it is private.
    pub fn lists_address(&self, address: IpAddr, port: u16) -> bool {
        self.allowed.iter().any(|pattern| pattern.lists(address, port))
    }

    /// Whether the settings deny this address, whichever name leads to it.
    pub fn denies_address(&self, address: IpAddr, port: u16) -> bool {
        self.denied
            .iter()
            .any(|(pattern, _)| pattern.matches(&address.to_canonical().to_string(), Some(port)))
    }
}
