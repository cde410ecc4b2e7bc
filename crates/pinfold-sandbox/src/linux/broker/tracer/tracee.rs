//! The kernel's interface for stopping another thread at its system calls: `ptrace(2)`.

use rustix::io::Errno;

use crate::linux::seccomp::Notification;
use crate::linux::sys::check;

/// Where registers are among the words that `PTRACE_GETREGSET` gives on x86-64.
const RESULT: usize = 10;
const NUMBER: usize = 15;
const INSTRUCTION: usize = 16;
const ARGUMENTS: [usize; 6] = [14, 13, 12, 7, 9, 8];
const SYSCALL_LENGTH: u64 = 2;

/// A thread that this one traces. If it has died, each request fails and nothing is left to do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tracee(pub i32);

pub struct Registers([u64; 27]);

impl Tracee {
    /// Traces the thread and all that it starts, without stopping it.
    pub fn seize(self) -> Result<(), Errno> {
        if !cfg!(target_arch = "x86_64") {
            return Err(Errno::NOSYS);
        }
        let options = libc::PTRACE_O_TRACESECCOMP
            | libc::PTRACE_O_TRACESYSGOOD
            | libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_EXITKILL;
        // SAFETY: the request takes its options by value.
        check(unsafe { libc::ptrace(libc::PTRACE_SEIZE, self.0, 0_usize, options as usize) })
            .map(drop)
    }

    /// Lets it go on, and delivers `signal` unless that is 0.
    pub fn resume(self, signal: i32) {
        // SAFETY: the request takes the signal by value.
        unsafe { libc::ptrace(libc::PTRACE_CONT, self.0, 0_usize, signal as usize) };
    }

    /// Lets it go on until its call returns.
    pub fn resume_for_call(self) {
        // SAFETY: the request takes no pointers.
        unsafe { libc::ptrace(libc::PTRACE_SYSCALL, self.0, 0_usize, 0_usize) };
    }

    /// Leaves it stopped by job control, until a SIGCONT.
    pub fn leave_stopped(self) {
        // SAFETY: the request takes no pointers.
        unsafe { libc::ptrace(libc::PTRACE_LISTEN, self.0, 0_usize, 0_usize) };
    }

    pub fn registers(self) -> Result<Registers, Errno> {
        let mut registers = Registers([0; _]);
        self.transfer(&mut registers, false).map(|()| registers)
    }

    pub fn change_registers(self, change: impl FnOnce(&mut Registers)) -> Result<(), Errno> {
        let mut registers = self.registers()?;
        change(&mut registers);
        self.transfer(&mut registers, true)
    }

    fn transfer(self, Registers(words): &mut Registers, sets: bool) -> Result<(), Errno> {
        let request = if sets { libc::PTRACE_SETREGSET } else { libc::PTRACE_GETREGSET };
        let mut buffer =
            libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: size_of_val(words) };
        // SAFETY: the kernel touches no more of the array than the given length.
        check(unsafe { libc::ptrace(request, self.0, libc::NT_PRSTATUS as usize, &raw mut buffer) })
            .map(drop)
    }
}

impl Registers {
    /// The call as a listener would get it, with the thread's number for its id.
    pub fn call(&self, Tracee(thread): Tracee) -> Notification {
        let args = ARGUMENTS.map(|index| self.0.get(index).copied().unwrap_or(0));
        let data =
            libc::seccomp_data { nr: self.0[NUMBER] as i32, arch: 0, instruction_pointer: 0, args };
        Notification { id: thread as u64, pid: thread as u32, flags: 0, data }
    }

    pub fn set_argument(&mut self, position: usize, value: u64) {
        if let Some(register) = ARGUMENTS.get(position).and_then(|index| self.0.get_mut(*index)) {
            *register = value;
        }
    }

    /// Before a call: returns `result` without making it.
    pub fn skip(&mut self, result: i64) {
        (self.0[NUMBER], self.0[RESULT]) = (u64::MAX, result as u64);
    }

    /// After a call: whether it failed with `errno`.
    pub fn failed_with(&self, errno: Errno) -> bool {
        self.0[RESULT] as i64 == -i64::from(errno.raw_os_error())
    }

    /// After a call: makes it again.
    pub fn repeat(&mut self) {
        self.0[RESULT] = self.0[NUMBER];
        self.0[INSTRUCTION] = self.0[INSTRUCTION].wrapping_sub(SYSCALL_LENGTH);
    }
}
