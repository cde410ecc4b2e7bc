//! The sandbox's network: a loopback device, and the proxy's listener on it.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::sys::check;

/// The port is above the ephemeral range, and unlike 3128 or 8080 no command's own server wants it.
pub const PROXY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 61080);

/// Listens on a free port of the host's loopback.
pub fn listen_on_host() -> io::Result<(OwnedFd, SocketAddrV4)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    net::listen(&listener, libc::SOMAXCONN)?;
    let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, listener.local_addr()?.port());
    Ok((listener.into(), address))
}

/// Brings the loopback device of a new network namespace up, and listens on it.
pub fn listen() -> Result<OwnedFd, Errno> {
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    [ifr_name[0], ifr_name[1]] = [b'l' as _, b'o' as _];
    // SAFETY: all zeros is a valid `ifreq`.
    let mut request = libc::ifreq { ifr_name, ..unsafe { std::mem::zeroed() } };
    request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
    // SAFETY: this request reads one `ifreq`.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;
    net::bind(&socket, &PROXY)?;
    net::listen(&socket, libc::SOMAXCONN)?;
    Ok(socket)
}
