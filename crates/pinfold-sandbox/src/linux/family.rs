//! The processes that descend from this one. Without a pid namespace, they are the sandbox.

use rustix::fs::{self, CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, WaitOptions};

use super::signals;
use super::sys::Lister;

/// From `/proc/*/stat`.
pub struct Standing {
    parent: i32,
    pub group: i32,
    /// The device number of its controlling terminal, or 0.
    pub terminal: i32,
}

impl Standing {
    pub fn of(process: i32) -> Result<Self, Errno> {
        let file = fs::open(format!("/proc/{process}/stat"), OFlags::CLOEXEC, Mode::empty());
        let mut start = [0; 256];
        rustix::io::read(file.map_err(|_| Errno::SRCH)?, &mut start)?;
        // The process chooses its name, so only the last bracket is the kernel's.
        let fields = start.rsplit(|byte| *byte == b')').next().unwrap_or_default();
        let mut numbers =
            fields.split(|byte| *byte == b' ').map(|it| str::from_utf8(it).ok()?.parse().ok());
        let mut next = |skipped| numbers.nth(skipped).flatten().ok_or(Errno::SRCH);
        Ok(Self { parent: next(2)?, group: next(0)?, terminal: next(1)? })
    }
}

/// Makes orphans this process's children, so that none can leave the family.
pub fn adopt_orphans() -> Result<(), Errno> {
    process::set_child_subreaper(Some(process::getpid()))
}

/// Fails unless the process or thread `id` descends from this process.
pub fn check_member(id: i32) -> Result<(), Errno> {
    /// Bounds the search while ancestors keep ending under it.
    const MOST_STEPS: usize = 4096;
    let this = process::getpid().as_raw_pid();
    let mut at = id;
    for _ in 0..MOST_STEPS {
        at = match Standing::of(at) {
            Ok(standing) if standing.parent == this => return Ok(()),
            Ok(standing) if standing.parent > 1 => standing.parent,
            Ok(_) => break,
            Err(errno) if at == id => return Err(errno),
            Err(_) => id,
        };
    }
    Err(Errno::PERM)
}

/// Every process on the host, the highest number first.
pub fn all_processes() -> Vec<i32> {
    let mut all = Vec::new();
    let _ = Lister::new().list(CWD, "/proc", |name, _, _| {
        all.extend(name.to_str().and_then(|name| name.parse::<i32>().ok()));
    });
    all.reverse();
    all
}

/// Kills the whole family, and returns when it is gone.
///
/// Only children are signalled: their numbers can't be reused before they are collected, and their
/// own children then take their place.
pub fn end_all() {
    let this = process::getpid().as_raw_pid();
    let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
    while let Ok(ended) = process::wait(any_kind | WaitOptions::NOHANG) {
        if ended.is_some() {
            continue;
        }
        let is_child = |id: &i32| Standing::of(*id).is_ok_and(|it| it.parent == this);
        let children = all_processes().into_iter().filter(is_child);
        if children.inspect(|child| signals::send(*child, libc::SIGKILL)).count() > 0 {
            let _ = process::wait(any_kind);
        }
    }
}
