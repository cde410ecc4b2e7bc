//! Unix sockets with a path: binding one makes a name, and connecting to one may leave the sandbox.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustix::fs::{self, FileType, OFlags};
use rustix::io::Errno;
use rustix::process::fchdir;

use super::Broker;
use super::call::CallerPath;
use super::caller::Caller;
use super::lookup::Lookup;
use crate::linux::seccomp::Reply;
use crate::linux::sys::{check, id_of, proc_link};

const UNIX_FAMILY: [u8; 2] = (libc::AF_UNIX as u16).to_ne_bytes();

/// The bytes of a `struct sockaddr`.
#[derive(Clone)]
pub struct Address(Vec<u8>);

impl Address {
    pub fn read(caller: &Caller, address: u64, length: u64) -> Result<Self, Errno> {
        let length = length as u32 as usize;
        if length > size_of::<libc::sockaddr_storage>() {
            return Err(Errno::INVAL);
        }
        caller.read(address, length).map(Self)
    }

    fn of_path(path: &[u8]) -> Self {
        Self([&UNIX_FAMILY, path].concat())
    }

    /// `None` for other families and for abstract names, which the network namespace separates.
    pub fn path(&self) -> Option<CallerPath> {
        let text = self.0.strip_prefix(&UNIX_FAMILY)?.split(|byte| *byte == 0).next()?;
        (!text.is_empty()).then(|| CallerPath { start: libc::AT_FDCWD, text: text.to_vec() })
    }

    /// Also if it is mapped into IPv6.
    pub fn ipv4(&self) -> Option<SocketAddrV4> {
        let (family, rest) = self.0.split_first_chunk()?;
        let (port, rest) = rest.split_first_chunk()?;
        let host = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => Ipv4Addr::from(*rest.first_chunk::<4>()?),
            libc::AF_INET6 => {
                Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).to_ipv4_mapped()?
            }
            _ => return None,
        };
        Some(SocketAddrV4::new(host, u16::from_be_bytes(*port)))
    }

    pub fn bind(&self, socket: &OwnedFd) -> Result<i32, Errno> {
        // SAFETY: the kernel reads no more than the given length.
        check(unsafe { libc::bind(socket.as_raw_fd(), self.0.as_ptr().cast(), self.0.len() as _) })
    }

    fn connect(&self, socket: &OwnedFd) -> Result<i32, Errno> {
        // SAFETY: the kernel reads no more than the given length.
        check(unsafe {
            libc::connect(socket.as_raw_fd(), self.0.as_ptr().cast(), self.0.len() as _)
        })
    }
}

impl Broker<'_> {
    pub(super) fn bind(
        &mut self,
        caller: &Caller,
        socket: RawFd,
        address: &Address,
    ) -> Result<Reply, Errno> {
        let Some(path) = address.path() else { return Ok(Reply::Continue) };
        self.bind_path(caller, &caller.duplicate(socket)?, address, &path).map(|()| Reply::Value(0))
    }

    pub(super) fn bind_path(
        &mut self,
        caller: &Caller,
        socket: &OwnedFd,
        address: &Address,
        path: &CallerPath,
    ) -> Result<(), Errno> {
        // There is no `bindat`, and `getsockname` must give back the path as the caller spelled it.
        // So the kernel resolves it again, from the same folder, unless it could lead elsewhere.
        let working = caller.handle(libc::AT_FDCWD)?;
        let mut lookup = Lookup::starting_at(caller, &working);
        let entry = match self.new_entry(&mut lookup, path, FileType::Socket) {
            Err(Errno::EXIST) => return Err(Errno::ADDRINUSE),
            entry => entry?,
        };
        caller.lend_umask()?;
        if lookup.through_proc {
            fchdir(&entry.folder)?;
            Address::of_path(entry.spelled.as_bytes()).bind(socket)?;
        } else {
            if !path.text.starts_with(b"/") {
                fchdir(&working)?;
            }
            address.bind(socket)?;
        }
        if let Some(own) = &mut self.own_sockets {
            // The socket is bound either way. If it is already removed, nobody can connect.
            let _ = own.add(&entry);
        }
        Ok(())
    }

    /// Connects for the caller, on kernels where Landlock can't keep it from the host's sockets.
    /// With no such backstop, no call may continue: its socket and address could still be swapped.
    pub(super) fn connect(
        &self,
        caller: &Caller,
        socket: OwnedFd,
        mut address: Address,
    ) -> Result<Option<Reply>, Errno> {
        let server = address.path().map(|path| Lookup::new(caller).follow(&path)).transpose()?;
        if let Some(server) = &server {
            let id = id_of(&fs::fstat(server)?);
            let is_allowed = |socket| fs::fstat(socket).is_ok_and(|stat| id_of(&stat) == id);
            if !self.own_sockets.as_ref().is_some_and(|own| own.contains(id))
                && !self.sockets.iter().any(is_allowed)
            {
                return Err(Errno::ACCESS);
            }
            address = Address::of_path(proc_link(server).as_bytes());
        }
        let may_wait = !fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
        let connect = move || {
            let _open_until_connected = server;
            address.connect(&socket).map_or_else(Reply::Error, |_| Reply::Value(0))
        };
        if !may_wait {
            return Ok(Some(connect()));
        }
        // The server may need the broker before it accepts.
        let (line, id) = (Arc::clone(&self.line), caller.call_id);
        let thread = std::thread::Builder::new().spawn(move || line.reply(id, connect()));
        thread.map(|_| None).map_err(|_| Errno::AGAIN)
    }
}
