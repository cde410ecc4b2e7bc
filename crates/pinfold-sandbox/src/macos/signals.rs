//! Passes signals on. The command shares the caller's process group, so job control needs nothing.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const PASSED_ON: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

static COMMAND: AtomicI32 = AtomicI32::new(0);
static TERMINAL: AtomicI32 = AtomicI32::new(-1);

/// Runs `command` to its end.
pub fn stand_in_for(command: &mut Command) -> io::Result<ExitStatus> {
    let terminal = File::open("/dev/tty").ok();
    TERMINAL.store(terminal.as_ref().map_or(-1, AsRawFd::as_raw_fd), SeqCst);
    let mut child = command.spawn()?;
    COMMAND.store(child.id().cast_signed(), SeqCst);
    let handler = pass_on as extern "C" fn(c_int) as libc::sighandler_t;
    // SAFETY: the handler makes only calls that are safe in one.
    let before = PASSED_ON.map(|signal| (signal, unsafe { libc::signal(signal, handler) }));
    let status = child.wait();
    for (signal, handler) in before {
        // SAFETY: this is what was installed before.
        unsafe { libc::signal(signal, handler) };
    }
    status
}

extern "C" fn pass_on(signal: c_int) {
    // SAFETY: `errno` is this thread's own, and the other calls take no pointer.
    unsafe {
        let errno = *libc::__error();
        // The terminal sends these to the whole foreground group.
        let has_it_already = matches!(signal, libc::SIGINT | libc::SIGQUIT)
            && libc::tcgetpgrp(TERMINAL.load(SeqCst)) == libc::getpgrp();
        if !has_it_already {
            libc::kill(COMMAND.load(SeqCst), signal);
        }
        *libc::__error() = errno;
    }
}
