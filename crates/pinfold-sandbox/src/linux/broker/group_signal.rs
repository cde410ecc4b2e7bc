//! `kill(0, ...)` on kernels where Landlock can't keep it inside the sandbox.
//!
//! The command starts in pinfold's process group, which is what lets a terminal treat the two as
//! one job. Every other target of a signal is named by a number, and so lies in the pid namespace.

use rustix::fs::CWD;
use rustix::io::Errno;

use super::caller::Caller;
use crate::linux::seccomp::Reply;
use crate::linux::signals;
use crate::linux::sys::Lister;

pub fn send(caller: &Caller, signal: i32) -> Result<Reply, Errno> {
    // A process that has left the shared group can't name it to go back.
    if group_of(caller.thread) > 0 {
        return Ok(Reply::Continue);
    }
    let mut members = Vec::new();
    Lister::new().list(CWD, "/proc", |name, _, _| {
        let process = name.to_str().and_then(|name| name.parse::<i32>().ok());
        members.extend(process.filter(|process| *process > 1 && group_of(*process) == 0));
    })?;
    for member in members {
        signals::send(member, signal);
    }
    Ok(Reply::Value(0))
}

/// 0 for the shared group, which has no number here, and -1 for a process that is gone.
fn group_of(process: i32) -> i32 {
    // SAFETY: the call takes no pointers.
    unsafe { libc::getpgid(process) }
}
