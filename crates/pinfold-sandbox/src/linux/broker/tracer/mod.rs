//! The broker on a host where the one seccomp listener is taken. It gets the same calls by tracing.
//!
//! A tracer can't hand a descriptor over. So it creates the file, and the caller's own `open` then
//! finds it there. Landlock still refuses to create anything, so a swapped path gains nothing.

mod tracee;

use std::collections::HashMap;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Pid, WaitStatus};

pub use self::tracee::Tracee;
use super::call::{Call, OpenHow};
use super::caller::Caller;
use super::lookup::Entry;
use super::{Broker, Change, Serve};
use crate::Block;
use crate::linux::seccomp::{Notification, Reply};
use crate::linux::sys::{handle, id_of, lstat, proc_link};

/// Marks the stop after a call, under `PTRACE_O_TRACESYSGOOD`.
const AFTER_CALL: i32 = libc::SIGTRAP | 0x80;
const PTRACE_EVENT_STOP: i32 = 128;

pub struct Tracer<'a> {
    broker: Broker<'a>,
    opening: HashMap<Tracee, Opening>,
}

/// An `open` that the kernel is making, and what to put right when it returns.
struct Opening {
    entry: Entry,
    file: Option<OwnedFd>,
    /// The position and value of the flags, which have lost `O_EXCL` meanwhile.
    flags: Option<(usize, u64)>,
    /// The mode of a new file, if that wouldn't let the caller open it.
    mode: Option<Mode>,
}

impl<'a> Tracer<'a> {
    pub fn new(broker: Broker<'a>) -> Self {
        Self { broker, opening: HashMap::new() }
    }

    /// `None` means that the thread has been resumed, or that another thread replies.
    fn answer(&mut self, thread: Tracee) -> Result<Option<Reply>, Errno> {
        let notification = thread.registers()?.call(thread);
        let caller = Caller::new(&notification);
        let call = Call::read(&caller, &notification)?;
        let reply = match &call {
            Call::Open { path, how } => {
                self.broker.file_to_open(&caller, path, *how).and_then(|found| {
                    let Some((entry, is_new)) = found else { return Ok(Some(Reply::Continue)) };
                    let opening = if is_new {
                        Opening::create(&caller, &notification, entry, *how)?
                    } else {
                        let file = handle(&entry.folder, &entry.name, OFlags::NOFOLLOW).ok();
                        Opening { entry, file, flags: None, mode: None }
                    };
                    self.opening.insert(thread, opening);
                    thread.resume_for_call();
                    Ok(None)
                })
            }
            call => self.broker.answer(&caller, call),
        };
        let reply = reply.unwrap_or_else(|errno| Some(Reply::Error(errno)));
        reply.inspect(|reply| self.broker.note_blocks(&caller, &call, reply));
        Ok(reply)
    }
}

impl Opening {
    fn create(
        caller: &Caller,
        call: &Notification,
        entry: Entry,
        how: OpenHow,
    ) -> Result<Self, Errno> {
        caller.lend_umask()?;
        let flags = OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(&entry.folder, &entry.name, flags, how.mode)?;
        // Whoever creates a file may open it, whatever its mode.
        let usable = Mode::RUSR | Mode::WUSR;
        let mode = Some(Mode::from_raw_mode(fs::fstat(&file)?.st_mode));
        let mode = mode.filter(|mode| !mode.contains(usable));
        mode.map(|mode| fs::fchmod(&file, mode | usable)).transpose()?;

        let position = if i64::from(call.data.nr) == libc::SYS_openat { 2 } else { 1 };
        let flags = call.data.args.get(position).filter(|_| how.flags.contains(OFlags::EXCL));
        if let Some(flags) = flags {
            Tracee(caller.thread).change_registers(|registers| {
                registers.set_argument(position, flags & !(libc::O_EXCL as u64));
            })?;
        }
        Ok(Self { entry, file: Some(file), flags: flags.map(|it| (position, *it)), mode })
    }

    fn finish(self, thread: Tracee) {
        if let Some((file, mode)) = self.file.as_ref().zip(self.mode) {
            let _ = fs::chmod(proc_link(file), mode);
        }
        let is_still_there = || {
            let held = self.file.as_ref().and_then(|file| fs::fstat(file).ok());
            let present = lstat(&self.entry.folder, &self.entry.name).ok();
            held.zip(present).is_some_and(|(held, present)| id_of(&held) == id_of(&present))
        };
        let _ = thread.change_registers(|registers| {
            if let Some((position, flags)) = self.flags {
                registers.set_argument(position, flags);
            }
            // Another process removed the file first, and Landlock refused to make it anew.
            if registers.failed_with(Errno::ACCESS) && !is_still_there() {
                registers.repeat();
            }
        });
    }
}

fn reply(thread: Tracee, reply: Reply) {
    let result = match reply {
        Reply::Continue => return thread.resume(0),
        Reply::Value(value) => value,
        Reply::Error(errno) => (-errno.raw_os_error()).into(),
    };
    // Left as they are, the registers would make the very call that has been refused.
    if thread.change_registers(|registers| registers.skip(result)).is_ok() {
        thread.resume(0);
    }
}

impl Serve for Tracer<'_> {
    fn calls(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn answer_next(&mut self) {
        for (thread, answer) in self.broker.line.take_waiting() {
            reply(Tracee(thread as i32), answer);
        }
    }

    fn on_change(&mut self, thread: Pid, status: WaitStatus) -> Change {
        let thread = Tracee(thread.as_raw_pid());
        if status.continued() {
            return Change::Tracing;
        }
        let opening = self.opening.remove(&thread);
        let Some(signal) = status.stopping_signal() else { return Change::Real };
        match (status.as_raw() >> 16, signal) {
            (libc::PTRACE_EVENT_SECCOMP, _) => {
                let answer = self.answer(thread).unwrap_or_else(|it| Some(Reply::Error(it)));
                answer.into_iter().for_each(|answer| reply(thread, answer));
            }
            (0, AFTER_CALL) => {
                opening.into_iter().for_each(|opening| opening.finish(thread));
                thread.resume(0);
            }
            (0, signal) => thread.resume(signal),
            (PTRACE_EVENT_STOP, libc::SIGTRAP) => {
                thread.resume(0);
                return Change::Continued;
            }
            (PTRACE_EVENT_STOP, _) => {
                thread.leave_stopped();
                return Change::Real;
            }
            _ => thread.resume(0),
        }
        Change::Tracing
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        self.broker.take_blocks()
    }
}
