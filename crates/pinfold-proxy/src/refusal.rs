//! Why a client got no connection.

use std::io;
use std::net::IpAddr;

use crate::Gate;
use crate::destination::Destination;

/// No message quotes text from the client that hasn't been checked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    NotAdmitted(String),
    #[error(
        "{0} leads to {1}, which is denied or isn't a public address; allow that address too if you mean to reach it"
    )]
    NotPublic(Destination, IpAddr),
    #[error("malformed request: {0}")]
    Malformed(&'static str),
    #[error("unsupported request: {0}")]
    Unsupported(&'static str),
    #[error("unsupported request: the SOCKS address type is unknown")]
    UnknownAddressType,
    #[error("the request's head is too large")]
    TooLarge,
    #[error("the request did not arrive in time")]
    TimedOut,
    #[error("too many connections are open at once")]
    Busy,
    #[error("cannot reach {0}: {1}")]
    Unreachable(Destination, io::Error),
}

impl Refusal {
    pub fn report(&self, gate: &dyn Gate) {
        if !matches!(self, Self::Unreachable(..)) {
            gate.refused(&self.to_string());
        }
    }
}

/// For errors in reading a request.
impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => Self::TimedOut,
            io::ErrorKind::QuotaExceeded => Self::TooLarge,
            _ => Self::Malformed("it ends early"),
        }
    }
}
