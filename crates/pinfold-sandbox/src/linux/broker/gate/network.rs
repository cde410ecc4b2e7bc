//! Sockets on the host's own network: TCP reaches the proxy and nothing else, and never listens.

use std::collections::VecDeque;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use rustix::fs::{self, FileType};
use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::net::{self, AddressFamily, SocketAddrUnix, sockopt};

use super::Gate;
use crate::linux::broker::caller::Caller;
use crate::linux::broker::sockets::Address;
use crate::linux::seccomp::Reply;
use crate::linux::sys::{FileId, check, id_of, kind_of};

/// Past this, the oldest can no longer be given an address.
const MOST_UNADDRESSED: usize = 512;

/// The broker's copies of the sockets that neither listen nor have a peer yet.
///
/// Docker refuses `pidfd_getfd`, so the broker makes each socket to have one. It lets go as soon as
/// it can, since a copy would keep the peer from seeing the command close it.
#[derive(Default)]
pub struct Unaddressed(VecDeque<(FileId, OwnedFd)>);

impl Unaddressed {
    /// Runs `act` on the caller's socket, and lets go of it if `is_final` says so of the result.
    fn with<T>(
        &mut self,
        caller: &Caller,
        socket: RawFd,
        act: impl FnOnce(OwnedFd, AddressFamily) -> Result<T, Errno>,
        is_final: impl FnOnce(&T) -> bool,
    ) -> Result<T, Errno> {
        let stat = fs::fstat(caller.handle(socket)?)?;
        if kind_of(&stat) != FileType::Socket {
            return Err(Errno::NOTSOCK);
        }
        let (_, own) = self.0.iter().find(|(id, _)| *id == id_of(&stat)).ok_or(Errno::ISCONN)?;
        let result = act(fcntl_dupfd_cloexec(own, 0)?, sockopt::socket_domain(own)?)?;
        if is_final(&result) {
            self.0.retain(|(id, _)| *id != id_of(&stat));
        }
        Ok(result)
    }
}

impl Gate<'_> {
    /// The filter has checked the arguments, none of which is in memory.
    pub(super) fn socket(
        &mut self,
        caller: &Caller,
        [family, kind, protocol]: [i32; 3],
    ) -> Result<Reply, Errno> {
        // SAFETY: the call takes no pointers, and the new descriptor has no other owner.
        let socket = unsafe {
            OwnedFd::from_raw_fd(check(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol))?)
        };
        let held = &mut self.unaddressed.0;
        if held.len() >= MOST_UNADDRESSED {
            held.pop_front();
        }
        held.push_back((id_of(&fs::fstat(&socket)?), fcntl_dupfd_cloexec(&socket, 0)?));
        let close_on_exec = kind & libc::SOCK_CLOEXEC != 0;
        let number = self.broker.line.hand_over(caller.call_id, socket, close_on_exec)?;
        Ok(Reply::Value(number.into()))
    }

    pub(super) fn bind(
        &mut self,
        caller: &Caller,
        socket: RawFd,
        address: &Address,
    ) -> Result<Reply, Errno> {
        let bind = |socket, family| match (family, address.path()) {
            (AddressFamily::UNIX, Some(path)) => {
                self.broker.bind_path(caller, &socket, address, &path).map(|()| family)
            }
            (AddressFamily::NETLINK, _) => address.bind(&socket).map(|_| family),
            _ => Err(Errno::ACCESS),
        };
        self.unaddressed.with(caller, socket, bind, |family| *family == AddressFamily::NETLINK)?;
        Ok(Reply::Value(0))
    }

    pub(super) fn listen(
        &mut self,
        caller: &Caller,
        socket: RawFd,
        backlog: i32,
    ) -> Result<Reply, Errno> {
        let listen = |socket: OwnedFd, _| match SocketAddrUnix::try_from(net::getsockname(&socket)?)
        {
            Ok(name) if name.path_bytes().is_some() => net::listen(&socket, backlog),
            _ => Err(Errno::ACCESS),
        };
        self.unaddressed.with(caller, socket, listen, |()| true).map(|()| Reply::Value(0))
    }

    pub(super) fn connect(
        &mut self,
        caller: &Caller,
        socket: RawFd,
        address: Address,
    ) -> Result<Option<Reply>, Errno> {
        let connect = |socket, family| {
            let is_allowed = match family {
                // An abstract name is the host's.
                AddressFamily::UNIX => address.path().is_some(),
                AddressFamily::INET | AddressFamily::INET6 => address.ipv4() == Some(self.proxy),
                _ => false,
            };
            if is_allowed {
                self.broker.connect(caller, socket, address)
            } else {
                Err(Errno::ACCESS)
            }
        };
        let is_final = |reply: &Option<Reply>| match reply {
            Some(Reply::Error(errno)) => *errno == Errno::INPROGRESS,
            _ => true,
        };
        self.unaddressed.with(caller, socket, connect, is_final)
    }
}
