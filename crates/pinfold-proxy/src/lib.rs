//! The only way from the sandbox to the network: HTTP, CONNECT and SOCKS5 on one port.
//!
//! Each protocol only works out a destination. The one connector asks the [`Gate`], looks the name
//! up, checks the address and dials, so no protocol can skip a step.
#![forbid(unsafe_code)]

mod address;
mod body;
mod client;
mod connector;
mod destination;
mod forward;
mod head;
mod http;
mod refusal;
mod server;
mod socks;
mod tunnel;

use std::net::IpAddr;

pub use server::serve;

/// Decides where connections may go. It is called from many threads at once.
pub trait Gate: Send + Sync {
    /// Decides on a host before any lookup, and may block to ask a person. The client is shown the error.
    ///
    /// A name is in lower case with no trailing dot. An IP literal in any spelling arrives as an
    /// address, and an IPv4-mapped one as IPv4.
    fn admit(&self, host: &url::Host<String>, port: u16) -> Result<(), String>;

    /// Whether an admitted name or literal may lead to this address, which isn't public.
    fn lists_address(&self, address: IpAddr, port: u16) -> bool;

    /// Whether this address is closed, whichever admitted name leads to it.
    fn denies_address(&self, _address: IpAddr, _port: u16) -> bool {
        false
    }

    /// Is told of every refusal, those of [`Gate::admit`] included. A host that is merely down isn't one.
    fn refused(&self, _reason: &str) {}
}
