//! The one place that looks names up and dials.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use url::Host;

use crate::Gate;
use crate::address::is_public;
use crate::destination::Destination;
use crate::refusal::Refusal;

/// Short, so that a dead route (often IPv6) soon gives way to the next address.
const TIMEOUT_WITH_ALTERNATIVE: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn connect(destination: &Destination, gate: &dyn Gate) -> Result<TcpStream, Refusal> {
    gate.admit(&destination.host, destination.port).map_err(Refusal::NotAdmitted)?;
    let unreachable = |error| Refusal::Unreachable(destination.clone(), error);
    let addresses = permitted(destination, resolve(&destination.host).map_err(unreachable)?, gate)?;
    dial(&addresses, destination.port).map_err(unreachable)
}

fn resolve(host: &Host<String>) -> io::Result<Vec<IpAddr>> {
    Ok(match host {
        Host::Domain(name) => {
            (name.as_str(), 0).to_socket_addrs()?.map(|found| found.ip().to_canonical()).collect()
        }
        Host::Ipv4(address) => vec![(*address).into()],
        Host::Ipv6(address) => vec![(*address).into()],
    })
}

/// Keeps the addresses that may be dialled. Nothing is looked up again, so an answer can't change after this.
fn permitted(
    destination: &Destination,
    found: Vec<IpAddr>,
    gate: &dyn Gate,
) -> Result<Vec<IpAddr>, Refusal> {
    // A literal is checked too, since it may have been admitted only by a wildcard.
    let is_localhost = matches!(&destination.host, Host::Domain(name) if name == "localhost");
    let (kept, dropped): (Vec<_>, Vec<_>) = found.into_iter().partition(|&address| {
        let is_open = is_public(address)
            || (is_localhost && address.is_loopback())
            || gate.lists_address(address, destination.port);
        is_open && !gate.denies_address(address, destination.port)
    });
    match dropped.first() {
        Some(&address) if kept.is_empty() => Err(Refusal::NotPublic(destination.clone(), address)),
        _ => Ok(kept),
    }
}

fn dial(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (last, earlier) = addresses.split_last().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let attempt = |address: &IpAddr, timeout| {
        TcpStream::connect_timeout(&SocketAddr::new(*address, port), timeout)
    };
    let connected =
        earlier.iter().find_map(|address| attempt(address, TIMEOUT_WITH_ALTERNATIVE).ok());
    let stream = connected.map_or_else(|| attempt(last, TIMEOUT), Ok)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct ListsOne;

    impl Gate for ListsOne {
        fn admit(&self, _: &Host<String>, _: u16) -> Result<(), String> {
            Ok(())
        }

        fn lists_address(&self, address: IpAddr, port: u16) -> bool {
            address == IpAddr::from([10, 0, 0, 7]) && port == 443
        }
    }

    fn kept(authority: &str, found: &str) -> Option<String> {
        let destination = Destination::from_authority(authority, Some(443)).unwrap();
        let found = found.split(' ').map(|address| address.parse().unwrap()).collect();
        permitted(&destination, found, &ListsOne).ok().map(|kept| format!("{kept:?}"))
    }

    #[test]
    fn a_name_leads_only_to_public_or_listed_addresses() {
        assert_eq!(kept("a.example", "127.0.0.1 ::1"), None);
        assert_eq!(kept("a.example", "10.0.0.1 1.1.1.1 10.0.0.7").unwrap(), "[1.1.1.1, 10.0.0.7]");
        assert_eq!(kept("a.example:22", "10.0.0.7"), None);
    }

    #[test]
    fn a_private_literal_must_be_listed_as_well_as_admitted() {
        assert_eq!(kept("10.0.0.1", "10.0.0.1"), None);
        assert_eq!(kept("10.0.0.7", "10.0.0.7").unwrap(), "[10.0.0.7]");
        assert_eq!(kept("1.1.1.1", "1.1.1.1").unwrap(), "[1.1.1.1]");
    }

    #[test]
    fn localhost_means_loopback() {
        assert_eq!(kept("localhost", "::1 10.0.0.1").unwrap(), "[::1]");
        assert_eq!(kept("a.localhost", "127.0.0.1"), None);
    }
}
