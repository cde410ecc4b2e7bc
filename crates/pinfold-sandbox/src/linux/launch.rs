//! Starts the command: a child that borrows init's memory, confines itself and calls `execve`.

use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr::null;

use landlock::RulesetCreated;
use rustix::io::Errno;
use rustix::process::{DumpableBehavior, Pid, set_dumpable_behavior};

use super::broker::Tracee;
use super::channel::{Channel, Message};
use super::seccomp::{Listener, install_alone};
use super::signals::Blocked;
use super::sys::{Step, check, fork, last_errno};
use super::{access, host, identity, init};
use crate::Error;

const CHILD_STACK: usize = 256 << 10;

pub struct Launch {
    program: CString,
    arguments: Vec<CString>,
    variables: Vec<CString>,
}

impl Launch {
    pub fn new(command: &[OsString], variables: Vec<(OsString, OsString)>) -> Result<Self, Error> {
        let arguments = command.iter().map(|word| CString::new(word.as_bytes()));
        let arguments = arguments.collect::<Result<Vec<_>, _>>().step("read the command")?;
        let variables = variables.into_iter().map(|(mut assignment, value)| {
            assignment.extend([OsStr::new("="), &value]);
            CString::new(assignment.into_vec())
        });
        let variables = variables.collect::<Result<_, _>>().step("read the environment")?;
        Ok(Self { program: arguments.first().cloned().unwrap_or_default(), arguments, variables })
    }

    /// Returns the running command, and the listener for its filtered calls. `None` means that
    /// nothing ran, since this process is already under a listener.
    pub fn start(
        &self,
        ruleset: RulesetCreated,
        filter: &[libc::sock_filter],
        signals: &Blocked,
    ) -> Result<Option<(Pid, Listener)>, Error> {
        let (arguments, variables) = (pointers(&self.arguments), pointers(&self.variables));
        let mut ruleset = Some(ruleset);
        let mut confined = Err(Errno::SRCH).step("start the command");
        let mut refused = None;
        // For a script without `#!`, the C library copies the arguments to the stack.
        let stack = CHILD_STACK + size_of_val(arguments.as_slice());
        let child = vfork(stack, &mut || {
            let Some(ruleset) = ruleset.take() else { return };
            confined = confine(ruleset).and_then(|()| match Listener::install(filter) {
                Err(Errno::BUSY) => Ok(None),
                listener => listener.map(Some).step("install its seccomp filter"),
            });
            if matches!(confined, Ok(Some(_))) {
                refused = Some(self.execute(&arguments, &variables, signals));
            }
        });
        let started = Some(child.step("start the command")?).zip(confined?);
        refused.map_or(Ok(started), |errno| Err(self.explain(errno)))
    }

    /// Starts the command as this thread's tracee. Once it has ended, the channel says whether it
    /// failed to start: waiting for that here would leave its stops unanswered.
    pub fn start_traced(
        &self,
        ruleset: RulesetCreated,
        filter: &[libc::sock_filter],
        signals: &Blocked,
    ) -> Result<(Pid, Channel), Error> {
        let (channel, own) = Channel::pair().step("open a channel to the command")?;
        let Some(child) = fork().step("start the command")? else {
            drop(channel);
            init::report(&own, || {
                // Nothing else runs in the sandbox yet that could read this copy of init's memory.
                set_dumpable_behavior(DumpableBehavior::Dumpable).step("let itself be traced")?;
                own.send(&Message::Continued).step("reach its init")?;
                own.receive().ok_or(Errno::SRCH).step("hear from its init")?;
                confine(ruleset)?;
                install_alone(filter).step("install its seccomp filter")?;
                let (arguments, variables) = (pointers(&self.arguments), pointers(&self.variables));
                Err(self.explain(self.execute(&arguments, &variables, signals)))
            })
        };
        drop(own);
        if let Some(Message::Failed(error)) = channel.receive() {
            return Err(error);
        }
        Tracee(child.as_raw_pid()).seize().map_err(host::neither_listener_nor_tracing)?;
        channel.send(&Message::Continued).step("start the command")?;
        Ok((child, channel))
    }

    /// Takes the [`pointers`] to this launch's strings. Returns only if it fails.
    fn execute(
        &self,
        arguments: &[*const c_char],
        variables: &[*const c_char],
        signals: &Blocked,
    ) -> Errno {
        signals.restore_for_command();
        // SAFETY: both arrays end in null, and point to strings that `self` keeps alive.
        unsafe { libc::execvpe(self.program.as_ptr(), arguments.as_ptr(), variables.as_ptr()) };
        last_errno()
    }

    fn explain(&self, errno: Errno) -> Error {
        let program = OsStr::from_bytes(self.program.as_bytes()).to_owned();
        // The search also says EACCES when it only met a folder that it can't enter.
        let nowhere_on_path = || {
            let path = std::env::var_os("PATH").unwrap_or_default();
            !program.as_bytes().contains(&b'/')
                && std::env::split_paths(&path).all(|folder| !folder.join(&program).exists())
        };
        if errno == Errno::NOENT || (errno == Errno::ACCESS && nowhere_on_path()) {
            Error::NotFound { program }
        } else {
            Error::NotExecutable { program, source: errno.into() }
        }
    }
}

fn confine(ruleset: RulesetCreated) -> Result<(), Error> {
    identity::become_command().step("drop the command's capabilities")?;
    access::enforce(ruleset).step("apply Landlock")
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([null()]).collect()
}

/// Runs `body` in a child that shares this process's memory and descriptors until it calls
/// `execve` or returns. This process sleeps meanwhile.
fn vfork(stack_size: usize, mut body: &mut dyn FnMut()) -> Result<Pid, Errno> {
    extern "C" fn enter(body: *mut c_void) -> c_int {
        // SAFETY: this is the pointer passed below, and its owner sleeps while the child uses it.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() };
        127
    }
    let mut stack = Vec::<u128>::with_capacity(stack_size / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
    // SAFETY: the stack is aligned and outlives the child's use of it. Init has one thread, which
    // sleeps, so the child has the heap and the thread-local data to itself.
    let child = check(unsafe { libc::clone(enter, top.cast(), flags, (&raw mut body).cast()) })?;
    Pid::from_raw(child).ok_or(Errno::SRCH)
}
