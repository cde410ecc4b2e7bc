//! The calls that change a file without opening it, or remove it.

use std::os::fd::{OwnedFd, RawFd};

use libc::c_long;
use rustix::fs::{self, AtFlags, CWD, Gid, Mode, OFlags, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::Errno;

use super::Gate;
use super::open::is_nameless;
use crate::Attempt;
use crate::linux::broker::caller::Caller;
use crate::linux::broker::lookup::Lookup;
use crate::linux::sys::{kind_of, path_of, proc_link};

const SYS_FCHMODAT2: c_long = 452;
#[cfg(target_arch = "x86_64")]
const SYS_TRUNCATE: c_long = libc::SYS_truncate;
#[cfg(target_arch = "aarch64")]
const SYS_TRUNCATE: c_long = 45;
const HERE: u64 = libc::AT_FDCWD as u64;
const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;
const LARGEST_ATTRIBUTE: u64 = 65536;

/// Landlock governs few of these, so each that the kernel has must be here or be refused.
pub const CHANGES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_fremovexattr,
    libc::SYS_fsetxattr,
    libc::SYS_lremovexattr,
    libc::SYS_lsetxattr,
    libc::SYS_removexattr,
    libc::SYS_setxattr,
    SYS_TRUNCATE,
    libc::SYS_unlinkat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
];

impl Gate<'_> {
    pub(super) fn change(
        &self,
        caller: &Caller,
        number: c_long,
        [a, b, c, d, e, _]: [u64; 6],
    ) -> Result<(), Errno> {
        let own = || self.changeable(caller.handle(a as RawFd)?);
        let at = |start, text, flags| self.changeable(resolve(caller, start, text, flags)?);
        let own_or_at = |flags| if b == 0 { own() } else { at(a, b, flags) };
        let with_attribute = || match number {
            libc::SYS_fsetxattr | libc::SYS_fremovexattr => own(),
            libc::SYS_lsetxattr | libc::SYS_lremovexattr => at(HERE, a, NO_FOLLOW),
            _ => at(HERE, a, 0),
        };
        match number {
            libc::SYS_fchmod => set_mode(&own()?, b),
            libc::SYS_fchmodat => set_mode(&at(a, b, 0)?, c),
            SYS_FCHMODAT2 => set_mode(&at(a, b, d)?, c),
            libc::SYS_fchown => set_owner(&own()?, b, c),
            libc::SYS_fchownat => set_owner(&at(a, b, e)?, c, d),
            libc::SYS_utimensat => set_times(&own_or_at(d)?, read_times(caller, c, Some(1))?),
            libc::SYS_setxattr | libc::SYS_lsetxattr | libc::SYS_fsetxattr => {
                if d > LARGEST_ATTRIBUTE {
                    return Err(Errno::TOOBIG);
                }
                let (name, value) = (caller.read_path(b)?, caller.read(c, d as usize)?);
                let (file, flags) = (with_attribute()?, XattrFlags::from_bits_retain(e as u32));
                fs::setxattr(proc_link(&file), name, &value, flags)
            }
            libc::SYS_removexattr | libc::SYS_lremovexattr | libc::SYS_fremovexattr => {
                let file = with_attribute()?;
                fs::removexattr(proc_link(&file), caller.read_path(b)?)
            }
            SYS_TRUNCATE => set_length(&at(HERE, a, 0)?, b),
            libc::SYS_unlinkat => self.remove(caller, a, b, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => set_mode(&at(HERE, a, 0)?, b),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chown => set_owner(&at(HERE, a, 0)?, b, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_lchown => set_owner(&at(HERE, a, NO_FOLLOW)?, b, c),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_futimesat => set_times(&own_or_at(0)?, read_times(caller, c, Some(1000))?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utimes => set_times(&at(HERE, a, 0)?, read_times(caller, b, Some(1000))?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_utime => set_times(&at(HERE, a, 0)?, read_times(caller, b, None)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rmdir => self.remove(caller, HERE, a, libc::AT_REMOVEDIR as u64),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink => self.remove(caller, HERE, a, 0),
            _ => Err(Errno::NOSYS),
        }
    }

    fn changeable(&self, file: OwnedFd) -> Result<OwnedFd, Errno> {
        let (stat, path) = (fs::fstat(&file)?, path_of(&file)?);
        if !is_nameless(&path, &stat) {
            self.broker.admit(Attempt::Write, &path, kind_of(&stat))?;
        }
        Ok(file)
    }

    fn remove(&self, caller: &Caller, start: u64, text: u64, flags: u64) -> Result<(), Errno> {
        let entry = Lookup::new(caller).entry(&caller.path_at(start, text)?)?;
        self.broker.admit_entry(&entry, entry.kind()?.ok_or(Errno::NOENT)?)?;
        fs::unlinkat(entry.folder, entry.spelled, AtFlags::from_bits_retain(flags as u32))
    }
}

fn resolve(caller: &Caller, start: u64, text: u64, flags: u64) -> Result<OwnedFd, Errno> {
    let (path, flags) = (caller.path_at(start, text)?, AtFlags::from_bits_retain(flags as u32));
    if !(AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW).contains(flags) {
        Err(Errno::INVAL)
    } else if path.text.is_empty() && flags.contains(AtFlags::EMPTY_PATH) {
        caller.handle(path.start)
    } else {
        Lookup::new(caller).file(&path, !flags.contains(AtFlags::SYMLINK_NOFOLLOW))
    }
}

fn set_mode(file: &OwnedFd, mode: u64) -> Result<(), Errno> {
    if kind_of(&fs::fstat(file)?).is_symlink() {
        return Err(Errno::OPNOTSUPP);
    }
    fs::chmod(proc_link(file), Mode::from_raw_mode(mode as u32))
}

fn set_owner(file: &OwnedFd, user: u64, group: u64) -> Result<(), Errno> {
    let [user, group] = [user, group].map(|id| Some(id as u32).filter(|id| *id != u32::MAX));
    fs::chownat(file, "", user.map(Uid::from_raw), group.map(Gid::from_raw), AtFlags::EMPTY_PATH)
}

fn set_length(file: &OwnedFd, length: u64) -> Result<(), Errno> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    fs::ftruncate(fs::open(proc_link(file), flags, Mode::empty())?, length)
}

fn set_times(file: &OwnedFd, [last_access, last_modification]: [Timespec; 2]) -> Result<(), Errno> {
    let times = Timestamps { last_access, last_modification };
    fs::utimensat(CWD, proc_link(file), &times, AtFlags::empty())
}

/// Reads two times: whole seconds, each followed by a count of `unit` nanoseconds if there is one.
fn read_times(caller: &Caller, address: u64, unit: Option<i64>) -> Result<[Timespec; 2], Errno> {
    if address == 0 {
        return Ok([Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }; 2]);
    }
    let bytes = caller.read(address, if unit.is_some() { 32 } else { 16 })?;
    let time = |seconds: &[u8; 8], part: &[u8; 8]| Timespec {
        tv_sec: i64::from_ne_bytes(*seconds),
        tv_nsec: i64::from_ne_bytes(*part).saturating_mul(unit.unwrap_or(0)),
    };
    match bytes.as_chunks().0 {
        [a, b, c, d] => Ok([time(a, b), time(c, d)]),
        [a, b] => Ok([time(a, &[0; 8]), time(b, &[0; 8])]),
        _ => Err(Errno::FAULT),
    }
}
