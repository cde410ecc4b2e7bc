//! Signal masks and dispositions. The supervisor and init block every signal and read them instead.

use std::mem::{size_of, zeroed};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::io::Errno;

use super::sys::check;

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust's runtime ignores SIGPIPE before `main`, so what the caller chose is noted before that.
#[used]
// SAFETY: the section holds C functions to run at start-up, and this one needs no runtime.
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        SIGPIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Ordering::Relaxed);
    }
    note
};

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn set_ignored(signal: i32, ignored: bool) {
    // SAFETY: neither disposition runs any code.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Sends `signal` as `kill` does. A target that is already gone needs none.
pub fn send(target: i32, signal: i32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(target, signal) };
}

#[derive(Clone, Copy)]
pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn all() -> Self {
        // SAFETY: all zeros is a valid set for `sigfillset` to fill.
        unsafe {
            let mut set = zeroed();
            libc::sigfillset(&mut set);
            Self(set)
        }
    }

    pub fn only(signal: i32) -> Self {
        // SAFETY: all zeros is the empty set, and `sigaddset` checks the number.
        unsafe {
            let mut set = zeroed();
            libc::sigaddset(&mut set, signal);
            Self(set)
        }
    }

    /// Changes this thread's mask as `how` says, and returns the old one.
    fn apply(&self, how: i32) -> Self {
        let mut old = *self;
        // SAFETY: both pointers are to valid sets.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut old.0) };
        old
    }

    /// Lets the pending signals of this set take effect.
    pub fn deliver_pending(&self) {
        self.apply(libc::SIG_UNBLOCK).apply(libc::SIG_SETMASK);
    }

    /// Removes one pending signal of this set, and says whether there was one.
    pub fn take_pending(&self) -> bool {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the time are valid, and the details may be null.
        unsafe { libc::sigtimedwait(&self.0, null_mut(), &at_once) > 0 }
    }
}

/// Keeps every signal blocked while it lives, and remembers the state that the command inherits.
pub struct Blocked {
    mask: SignalSet,
    children_ignored: bool,
}

impl Blocked {
    pub fn new() -> Self {
        let mask = SignalSet::all().apply(libc::SIG_BLOCK);
        Self { mask, children_ignored: is_ignored(libc::SIGCHLD) }
    }

    /// Unblocks the signals, and lets those that came meanwhile take effect.
    pub fn release(self) {
        std::mem::ManuallyDrop::new(self).mask.apply(libc::SIG_SETMASK);
    }

    /// Gives the calling process the state that pinfold itself was started with.
    pub fn restore_for_command(&self) {
        set_ignored(libc::SIGPIPE, SIGPIPE_WAS_IGNORED.load(Ordering::Relaxed));
        set_ignored(libc::SIGCHLD, self.children_ignored);
        self.mask.apply(libc::SIG_SETMASK);
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // These were meant for the command, which has already answered them by ending.
        while SignalSet::all().take_pending() {}
        self.mask.apply(libc::SIG_SETMASK);
    }
}

/// Blocked signals, as a descriptor to poll.
pub struct SignalQueue(OwnedFd);

impl AsFd for SignalQueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl SignalQueue {
    pub fn new(set: SignalSet) -> Result<Self, Errno> {
        // SAFETY: the set is valid, and the new descriptor has no other owner.
        unsafe {
            let queue = check(libc::signalfd(-1, &set.0, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self(OwnedFd::from_raw_fd(queue)))
        }
    }

    pub fn take(&self) -> Option<libc::signalfd_siginfo> {
        let mut bytes = [0_u8; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(self, &mut bytes).ok()?;
        // SAFETY: the record is all integers, and the array has its size.
        Some(unsafe { bytes.as_ptr().cast::<libc::signalfd_siginfo>().read_unaligned() })
    }
}
