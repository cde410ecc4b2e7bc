//! What the filter adds on a host without namespaces.

use libc::c_long;

use super::bpf::Field::{Argument, Number};
use super::bpf::{Label, Program};
use super::filter::Verdicts;
use crate::linux::broker::CHANGES;
use crate::linux::host::Features;

/// The call after `mseal`. A later one may open or change a file without the broker, as
/// `setxattrat` and `file_setattr` do.
const FIRST_UNKNOWN: u32 = 463;
const F_SETOWN_EX: i32 = 15;

/// The host's System V objects and message queues have no paths to judge them by.
const REFUSED: &[c_long] = &[
    libc::SYS_fanotify_init,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_uselib,
];

/// Each takes a process first, where 0 is the caller.
const TUNING: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

const SIGNALLING: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_tgkill,
    libc::SYS_tkill,
];

/// `FS_IOC_GETFLAGS`, `FS_IOC_FSGETXATTR` and `FS_IOC_FIEMAP` only read. `FICLONE` and
/// `FICLONERANGE` need a descriptor that is open for writing.
const FILE_REQUESTS: [u32; 5] = [0x8008_6601, 0x801c_581f, 0xc020_660b, 0x4004_9409, 0x4020_940d];

/// The verdicts that replace the usual ones for these calls.
pub fn calls(program: &mut Program, to: Verdicts, features: Features) -> Vec<(c_long, Label)> {
    let Verdicts { allow, broker, refuse, missing } = to;
    let mut calls = Vec::new();
    let of_others = program.switch(Argument(0), &[(0, allow)], broker);
    let others = [libc::SYS_connect, libc::SYS_ioprio_set, libc::SYS_listen, libc::SYS_setpriority];
    for (numbers, verdict) in
        [(CHANGES, broker), (&others, broker), (REFUSED, refuse), (TUNING, of_others)]
    {
        calls.extend(numbers.iter().map(|number| (*number, verdict)));
    }
    // A bare handle gives no access, and can't be handed over.
    calls.push((libc::SYS_openat, program.if_any_bit(Argument(2), libc::O_PATH, allow, broker)));
    #[cfg(target_arch = "x86_64")]
    calls.push((libc::SYS_open, program.if_any_bit(Argument(1), libc::O_PATH, allow, broker)));

    // The broker couldn't read the calls of an undumpable process.
    let pretend = program.verdict(libc::SECCOMP_RET_ERRNO);
    let dumpable = [(libc::PR_SET_DUMPABLE as u32, pretend)];
    calls.push((libc::SYS_prctl, program.switch(Argument(0), &dumpable, allow)));

    // Fast Open connects without `connect`, and a source route picks another first hop.
    let third = program.if_any_bit(Argument(2), libc::MSG_FASTOPEN, refuse, allow);
    let fourth = program.if_any_bit(Argument(3), libc::MSG_FASTOPEN, refuse, allow);
    calls.extend([(libc::SYS_sendmsg, third), (libc::SYS_sendto, fourth)]);
    calls.push((libc::SYS_sendmmsg, fourth));
    let route = program.switch(Argument(2), &[(libc::IP_OPTIONS as u32, refuse)], allow);
    let levels = [(libc::IPPROTO_IP as u32, route)];
    calls.push((libc::SYS_setsockopt, program.switch(Argument(1), &levels, allow)));

    if !features.scoped_signals {
        calls.extend(SIGNALLING.iter().map(|number| (*number, broker)));
        calls.push((libc::SYS_pidfd_send_signal, missing));
        let owners = [(libc::F_SETOWN as u32, broker), (F_SETOWN_EX as u32, refuse)];
        calls.push((libc::SYS_fcntl, program.switch(Argument(1), &owners, allow)));
    }
    calls
}

/// File systems have requests that change a file, or make one, through a descriptor that is only
/// open for reading. So only those of terminals and network interfaces pass, and a few known others.
pub fn other_requests(program: &mut Program, to: Verdicts) -> Label {
    let unknown = program.verdict(libc::SECCOMP_RET_ERRNO | libc::ENOTTY as u32);
    let kinds = [(0x5400, to.allow), (0x8900, to.allow)];
    let by_kind = program.masked_switch(Argument(1), 0xff00, &kinds, unknown);
    // `FIOSETOWN` and `SIOCSPGRP` aim signals. Landlock refuses `TIOCGPTPEER`, but only after this
    // error do libraries open the terminal by its name.
    let refused = [0x8901, 0x8902, libc::TIOCGPTPEER as u32].map(|request| (request, to.refuse));
    let known = [&FILE_REQUESTS.map(|request| (request, to.allow))[..], &refused].concat();
    program.switch(Argument(1), &known, by_kind)
}

pub fn only_known_calls(program: &mut Program, to: Verdicts, known: Label) -> Label {
    program.if_at_least(Number, FIRST_UNKNOWN, to.missing, known)
}
