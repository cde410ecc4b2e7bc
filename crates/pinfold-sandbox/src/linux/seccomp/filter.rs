//! Which system calls are refused, and which go to the broker.

use libc::c_long;

use super::bpf::Field::{Architecture, Argument, Number};
use super::bpf::{Label, Program};
use super::gated;
use crate::linux::host::Features;

#[cfg(target_arch = "x86_64")]
const NATIVE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const NATIVE: u32 = 0xc000_00b7;
/// Marks the x32 entry, which shares x86-64's architecture value.
const X32_BIT: i32 = 0x4000_0000;
const SOCKET_TYPE_MASK: u32 = 0xf;

/// These make names. Landlock refuses whatever way of doing so is missing here.
const BROKERED: &[c_long] = &[
    libc::SYS_bind,
    libc::SYS_linkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_openat2,
    crate::linux::broker::SYS_RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_symlinkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_creat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_mknod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_symlink,
];

/// The mounts refuse these where they must. The broker only looks on.
const CHANGING: &[c_long] = &[
    libc::SYS_fchmodat,
    libc::SYS_unlinkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
];

/// A filter can't see what these are asked to do. Programs fall back when they are missing.
const MISSING: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
];

/// These reach what no namespace separates, or large parts of the kernel that no build needs.
const REFUSED: &[c_long] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_keyctl,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_userfaultfd,
];

/// Which calls go to the broker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Brokering {
    /// Those that make names, and with `reports_all` those that the mounts may refuse.
    Names { reports_all: bool },
    /// The same, by way of `ptrace`.
    TracedNames { reports_all: bool },
    /// All that namespaces would otherwise make safe.
    Everything,
}

#[derive(Clone, Copy)]
pub struct Verdicts {
    pub allow: Label,
    pub broker: Label,
    pub refuse: Label,
    pub missing: Label,
}

pub fn filter(features: Features, brokering: Brokering) -> Vec<libc::sock_filter> {
    let mut program = Program::default();
    let error = |errno: i32| libc::SECCOMP_RET_ERRNO | errno as u32;
    let allow = program.verdict(libc::SECCOMP_RET_ALLOW);
    let is_traced = matches!(brokering, Brokering::TracedNames { .. });
    let broker = program.verdict(if is_traced {
        libc::SECCOMP_RET_TRACE
    } else {
        libc::SECCOMP_RET_USER_NOTIF
    });
    let refuse = program.verdict(error(libc::EPERM));
    let missing = program.verdict(error(libc::ENOSYS));
    let kill = program.verdict(libc::SECCOMP_RET_KILL_PROCESS);
    let to = Verdicts { allow, broker, refuse, missing };
    let is_gated = brokering == Brokering::Everything;

    // Of two verdicts on a call, the first counts.
    let mut calls = match brokering {
        Brokering::Names { reports_all } | Brokering::TracedNames { reports_all } => {
            naming_calls(&mut program, to, features, reports_all)
        }
        Brokering::Everything => gated::calls(&mut program, to, features),
    };
    if is_traced || is_gated {
        // A listener of the command's own would outrank the broker, and could let every call through.
        // The kernel refuses one only while another is open.
        let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
        let busy = program.verdict(error(libc::EBUSY));
        calls.push((libc::SYS_seccomp, program.if_any_bit(Argument(1), listens, busy, allow)));
        // Its flags are in memory, where they can be neither filtered nor safely changed.
        calls.push((libc::SYS_openat2, missing));
    }
    for (numbers, verdict) in [(BROKERED, broker), (MISSING, missing), (REFUSED, refuse)] {
        calls.extend(numbers.iter().map(|number| (*number, verdict)));
    }

    // The command could be the tracer of an untraced child.
    let escapes = libc::CLONE_NEWUSER | if is_traced { libc::CLONE_UNTRACED } else { 0 };
    let new_namespace = program.if_any_bit(Argument(0), escapes, refuse, allow);
    calls.extend([(libc::SYS_clone, new_namespace), (libc::SYS_unshare, new_namespace)]);

    // The first two type into the terminal, for the user's shell to read; the third breaks it.
    let requests = [libc::TIOCSTI, libc::TIOCLINUX, libc::TIOCSETD].map(|it| (it as u32, refuse));
    let others = if is_gated { gated::other_requests(&mut program, to) } else { allow };
    calls.push((libc::SYS_ioctl, program.switch(Argument(1), &requests, others)));

    let pair = sockets(&mut program, features, allow, allow, refuse);
    let socket =
        if is_gated { sockets(&mut program, features, broker, refuse, refuse) } else { pair };
    calls.extend([(libc::SYS_socket, socket), (libc::SYS_socketpair, pair)]);
    if !features.scoped_signals && !is_gated {
        calls.push((libc::SYS_kill, program.switch(Argument(0), &[(0, broker)], allow)));
    }

    let mut calls: Vec<_> = calls.into_iter().map(|(number, to)| (number as u32, to)).collect();
    calls.sort_by_key(|(number, _)| *number);
    calls.dedup_by_key(|(number, _)| *number);
    let by_number = program.switch(Number, &calls, allow);
    let native = if is_gated {
        gated::only_known_calls(&mut program, to, by_number)
    } else {
        program.if_any_bit(Number, X32_BIT, missing, by_number)
    };
    program.switch(Architecture, &[(NATIVE, native)], kill);
    program.finish()
}

fn naming_calls(
    program: &mut Program,
    Verdicts { allow, broker, .. }: Verdicts,
    features: Features,
    reports_all: bool,
) -> Vec<(c_long, Label)> {
    let mut calls = Vec::new();
    let watched = if reports_all { broker } else { allow };
    calls.extend(CHANGING.iter().filter(|_| reports_all).map(|number| (*number, broker)));
    // Opening to write needs no broker, but it is rare enough for every refusal to be reported.
    let writes = libc::O_CREAT | libc::O_WRONLY | libc::O_RDWR;
    calls.push((libc::SYS_openat, program.if_any_bit(Argument(2), writes, broker, watched)));
    #[cfg(target_arch = "x86_64")]
    calls.push((libc::SYS_open, program.if_any_bit(Argument(1), writes, broker, watched)));
    if !features.scoped_unix_sockets {
        calls.push((libc::SYS_connect, broker));
    }
    calls
}

/// Allows TCP, Unix sockets and route lookups, and sends UDP to `udp`. Others, such as vsock,
/// ignore the namespace.
fn sockets(
    program: &mut Program,
    features: Features,
    allow: Label,
    udp: Label,
    refuse: Label,
) -> Label {
    let mut choose = |argument, mask, cases: &[(i32, Label)]| {
        let cases: Vec<_> = cases.iter().map(|(value, label)| (*value as u32, *label)).collect();
        program.masked_switch(Argument(argument), mask, &cases, refuse)
    };
    let tcp = choose(2, u32::MAX, &[(0, allow), (libc::IPPROTO_TCP, allow)]);
    let udp = choose(2, u32::MAX, &[(0, udp), (libc::IPPROTO_UDP, udp)]);
    let inet = choose(1, SOCKET_TYPE_MASK, &[(libc::SOCK_STREAM, tcp), (libc::SOCK_DGRAM, udp)]);
    let netlink = choose(2, u32::MAX, &[(libc::NETLINK_ROUTE, allow)]);
    // A datagram names its receiver with each message, where the broker doesn't see it.
    let unix = if features.scoped_unix_sockets {
        allow
    } else {
        choose(1, SOCKET_TYPE_MASK, &[(libc::SOCK_STREAM, allow), (libc::SOCK_SEQPACKET, allow)])
    };
    let families = [
        (libc::AF_UNIX, unix),
        (libc::AF_INET, inet),
        (libc::AF_INET6, inet),
        (libc::AF_NETLINK, netlink),
    ];
    choose(0, u32::MAX, &families)
}
