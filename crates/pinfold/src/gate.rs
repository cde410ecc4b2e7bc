//! Puts the policy's hosts in front of the proxy.

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;
use std::sync::Mutex;

use pinfold_policy::{Admission, Grant, Network};
use url::Host;

use crate::terminal;

/// A command that tries host after host shouldn't flood the terminal.
const MOST_REFUSALS_SHOWN: usize = 20;

pub struct Gate {
    network: Network,
    /// A refusal that holds one of these isn't shown.
    ignored: Vec<String>,
    shown: Mutex<HashSet<String>>,
    wanted: Mutex<BTreeSet<Grant>>,
}

impl Gate {
    pub fn new(network: Network, ignored: Vec<String>) -> Self {
        Self { network, ignored, shown: Mutex::default(), wanted: Mutex::default() }
    }

    pub fn is_ignored(&self, report: &str) -> bool {
        self.ignored.iter().any(|text| report.contains(text))
    }

    /// The grants for the hosts that were refused as unlisted.
    pub fn wanted(&self) -> BTreeSet<Grant> {
        self.wanted.lock().map(|wanted| wanted.clone()).unwrap_or_default()
    }
}

impl pinfold_proxy::Gate for Gate {
    fn admit(&self, host: &Host<String>, port: u16) -> Result<(), String> {
        match self.network.admit(host, port) {
            Admission::Allowed => Ok(()),
            Admission::Refused(reason) => Err(reason),
            Admission::Unlisted(unlisted) => {
                if let Ok(mut wanted) = self.wanted.lock()
                    && wanted.len() < MOST_REFUSALS_SHOWN
                    && !self.is_ignored(&unlisted.message)
                {
                    wanted.extend(unlisted.grant);
                }
                Err(unlisted.message)
            }
        }
    }

    fn lists_address(&self, address: IpAddr, port: u16) -> bool {
        self.network.lists_address(address, port)
    }

    fn denies_address(&self, address: IpAddr, port: u16) -> bool {
        self.network.denies_address(address, port)
    }

    /// Most clients don't show a proxy's answer, so the person is told as well.
    fn refused(&self, reason: &str) {
        if !self.is_ignored(reason)
            && self.shown.lock().is_ok_and(|mut shown| {
                shown.len() < MOST_REFUSALS_SHOWN && shown.insert(reason.to_owned())
            })
        {
            terminal::say(format_args!("blocked: {reason}"));
        }
    }
}
