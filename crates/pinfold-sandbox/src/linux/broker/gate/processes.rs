//! The calls that name another process, which must be one of the sandbox's.
//!
//! The number is in a register, where the caller can't change it, so the kernel makes the call.

use libc::c_long;
use rustix::io::Errno;

use crate::linux::broker::caller::Caller;
use crate::linux::family::{self, Standing};
use crate::linux::seccomp::Reply;
use crate::linux::signals;

const IOPRIO_WHO_PROCESS: i32 = 1;
const HIGHEST_SIGNAL: i32 = 64;

/// `None` if the call isn't one of these.
pub fn answer(
    caller: &Caller,
    number: c_long,
    arguments: [u64; 6],
) -> Option<Result<Reply, Errno>> {
    let [a, b, c, ..] = arguments.map(|argument| argument as i32);
    let target = match number {
        libc::SYS_kill if a <= 0 => return Some(signal_group(caller, a, b)),
        libc::SYS_kill
        | libc::SYS_prlimit64
        | libc::SYS_rt_sigqueueinfo
        | libc::SYS_rt_tgsigqueueinfo
        | libc::SYS_sched_setaffinity
        | libc::SYS_sched_setattr
        | libc::SYS_sched_setparam
        | libc::SYS_sched_setscheduler
        | libc::SYS_tgkill
        | libc::SYS_tkill => a,
        libc::SYS_setpriority if a == libc::PRIO_PROCESS as i32 => b,
        libc::SYS_ioprio_set if a == IOPRIO_WHO_PROCESS => b,
        libc::SYS_fcntl if b == libc::F_SETOWN && c >= 0 => c,
        libc::SYS_setpriority | libc::SYS_ioprio_set | libc::SYS_fcntl => {
            return Some(Err(Errno::PERM));
        }
        _ => return None,
    };
    let checked = if target == 0 { Ok(()) } else { family::check_member(target) };
    Some(checked.map(|()| Reply::Continue))
}

/// A group may have members outside, so the broker signals those inside one by one.
fn signal_group(caller: &Caller, target: i32, signal: i32) -> Result<Reply, Errno> {
    if !(0..=HIGHEST_SIGNAL).contains(&signal) {
        return Err(Errno::INVAL);
    }
    let group =
        if target == 0 { Standing::of(caller.thread)?.group } else { target.wrapping_neg() };
    let own = caller.process()?;
    let mut members = family::all_processes();
    members.retain(|id| match target {
        -1 => *id != own,
        _ => Standing::of(*id).is_ok_and(|standing| standing.group == group),
    });
    members.retain(|id| family::check_member(*id).is_ok());
    members.iter().for_each(|member| signals::send(*member, signal));
    if members.is_empty() { Err(Errno::SRCH) } else { Ok(Reply::Value(0)) }
}
