//! How the broker's replies reach the command.

use std::os::fd::OwnedFd;
use std::sync::Mutex;

use rustix::io::Errno;

use crate::linux::seccomp::{Listener, Reply};
use crate::linux::signals;

pub enum Line {
    Listener(Listener),
    /// Only the tracing thread can reply. The others leave their replies here, and wake it.
    Tracer(Mutex<Vec<(u64, Reply)>>),
}

impl Line {
    pub fn listener(&self) -> Option<&Listener> {
        match self {
            Self::Listener(listener) => Some(listener),
            Self::Tracer(_) => None,
        }
    }

    pub fn reply(&self, id: u64, reply: Reply) {
        match self {
            Self::Listener(listener) => listener.reply(id, reply),
            Self::Tracer(waiting) => {
                waiting.lock().iter_mut().for_each(|waiting| waiting.push((id, reply)));
                signals::send(std::process::id() as i32, libc::SIGCHLD);
            }
        }
    }

    pub fn take_waiting(&self) -> Vec<(u64, Reply)> {
        let Self::Tracer(waiting) = self else { return Vec::new() };
        waiting.lock().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default()
    }

    pub fn hand_over(&self, id: u64, file: OwnedFd, close_on_exec: bool) -> Result<i32, Errno> {
        self.listener().ok_or(Errno::NOSYS)?.hand_over(id, file, close_on_exec)
    }
}
