//! Takes the terminal back from a shell that ran in the sandbox.

use std::os::fd::OwnedFd;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{getpgrp, test_kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

/// The terminal, while this process's group is in its foreground.
///
/// A shell with job control hands the terminal back when it exits. In the sandbox it can't: the
/// group that it came from has no number in its pid namespace.
pub struct Foreground(OwnedFd);

impl Foreground {
    pub fn note() -> Option<Self> {
        let flags = OFlags::NONBLOCK | OFlags::CLOEXEC;
        let terminal = fs::open("/dev/tty", flags, Mode::empty()).ok()?;
        (tcgetpgrp(&terminal) == Ok(getpgrp())).then_some(Self(terminal))
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        if tcgetpgrp(&self.0).and_then(test_kill_process_group) == Err(Errno::SRCH) {
            let _ = tcsetpgrp(&self.0, getpgrp());
        }
    }
}
