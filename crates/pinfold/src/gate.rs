//! Puts the policy's hosts in front of the proxy.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Mutex;

use pinfold_policy::{Admission, Network};
use url::Host;

use crate::terminal;

/// A command that tries host after host shouldn't flood the terminal.
const MOST_REFUSALS_SHOWN: usize = 20;

pub struct Gate {
    network: Network,
    shown: Mutex<HashSet<String>>,
}

impl Gate {
    pub fn new(network: Network) -> Self {
        Self { network, shown: Mutex::default() }
    }
}

impl pinfold_proxy::Gate for Gate {
    fn admit(&self, host: &Host<String>, port: u16) -> Result<(), String> {
        match self.network.admit(host, port) {
            Admission::Allowed => Ok(()),
            Admission::Unlisted(reason) | Admission::Refused(reason) => Err(reason),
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
        if self.shown.lock().is_ok_and(|mut shown| {
            shown.len() < MOST_REFUSALS_SHOWN && shown.insert(reason.to_owned())
        }) {
            terminal::say(format_args!("blocked: {reason}"));
        }
    }
}
