//! Pid 1 of the sandbox: builds it, starts the command, and serves it until it ends.

use std::ffi::{CStr, c_char};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{self, UnshareFlags};

use super::broker::Broker;
use super::channel::{Channel, Message};
use super::descriptors::Descriptors;
use super::host::{self, Features};
use super::launch::Launch;
use super::order::Order;
use super::signals::{self, Blocked, SignalQueue, SignalSet};
use super::sys::{Step, check};
use super::view::{Stock, View};
use super::{access, identity, network, seccomp};
use crate::{Error, Exit, environment};

/// What init has from its caller, of which it is a fork.
pub struct Job<'a> {
    pub descriptors: &'a Descriptors,
    pub signals: &'a Blocked,
}

pub fn main(job: &Job, channel: &Channel) -> ! {
    if let Ok(ended) = catch_unwind(AssertUnwindSafe(|| run(job, channel))) {
        let _ = channel.send(&ended.map_or_else(Message::Failed, Message::Ended));
        // The supervisor is often woken on this processor, and must not wait behind the teardown.
        std::thread::yield_now();
    }
    // SAFETY: ending here skips exit handlers and buffers, which belong to the supervisor.
    unsafe { libc::_exit(0) }
}

fn run(job: &Job, channel: &Channel) -> Result<Exit, Error> {
    // When pid 1 dies, the kernel kills everything else in its namespace.
    process::set_parent_process_death_signal(Some(Signal::KILL)).step("tie itself to pinfold")?;
    signals::set_ignored(libc::SIGCHLD, false);

    take_own_name();
    // All that needs no plan comes first, since it can be done while the supervisor makes one.
    // SAFETY: these flags leave the descriptor table alone.
    unsafe { thread::unshare_unsafe(UnshareFlags::NEWNET | UnshareFlags::NEWIPC) }
        .map_err(host::no_namespaces)?;
    let listener = match network::listen() {
        Err(errno @ (Errno::PERM | Errno::ACCESS)) => return Err(host::no_namespaces(errno)),
        listener => listener.step("listen on its loopback")?,
    };
    let Some(Message::Mapped) = channel.receive() else {
        return Err(Errno::SRCH).step("hear from pinfold");
    };
    let stock = Stock::new(job.descriptors)?;
    let Some(Message::Order(order)) = channel.receive() else {
        return Err(Errno::SRCH).step("hear from pinfold");
    };
    let Order { plan, command, layout } = Order::from_file(order).step("read its order")?;
    let features = Features::detect(&plan)?;
    let view = View::build(&plan, layout, stock, job.descriptors)?;

    let variables =
        environment::for_command(&plan, network::PROXY, &view.temp_folder, &view.variables);
    let launch = Launch::new(&command, variables)?;
    let (for_broker, for_command) = access::rulesets(&view, job.descriptors, features)?;
    identity::become_broker().step("drop its capabilities")?;
    access::enforce(for_broker).step("confine its broker")?;
    // The command isn't there to get these from its group, so their forwarded copies must count.
    while SignalSet::all().take_pending() {}
    let (command, calls) =
        launch.start(for_command, &seccomp::filter(features, plan.reports_all), job.signals)?;
    job.descriptors.release_all();
    channel.send(&Message::Started(listener)).step("hand its listener over")?;

    let mut broker =
        Broker::new(calls, view.rules, &plan.unsearched, view.git_configs, &view.sockets, features);
    let exit = serve(command, &mut broker, channel);
    signals::send(-1, libc::SIGKILL);
    while process::wait(WaitOptions::from_bits_retain(libc::__WALL as u32)).is_ok() {}
    for block in broker.blocks {
        let _ = channel.send(&Message::Blocked(block));
    }
    view.reopened.iter().for_each(|file| file.hand_offset_back());
    exit
}

/// A signal that reaches both init and the supervisor is taken to have reached the command too, so
/// `pkill pinfold` must not match init.
fn take_own_name() {
    unsafe extern "C" {
        static program_invocation_name: *mut c_char;
    }
    let _ = thread::set_name(c"sandbox-init");
    // SAFETY: the C library points this at the first argument. The kernel lays the others out after
    // it in writable memory, and each is compared before it is wiped. Nothing reads them afterwards.
    unsafe {
        let mut next = program_invocation_name;
        for argument in std::env::args_os() {
            if next.is_null() || CStr::from_ptr(next).to_bytes() != argument.as_bytes() {
                break;
            }
            next.write_bytes(0, argument.len());
            next = next.add(argument.len() + 1);
        }
    }
}

fn serve(command: Pid, broker: &mut Broker, channel: &Channel) -> Result<Exit, Error> {
    let children = SignalQueue::new(SignalSet::only(libc::SIGCHLD)).step("watch its children")?;
    // The listener hangs up when its last process exits, a moment before that one can be reaped.
    let mut watched = 3;
    loop {
        let mut sources = [children.as_fd(), channel.as_fd(), broker.as_fd()]
            .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(sources.get_mut(..watched).unwrap_or_default(), None))
            .step("wait for the command")?;
        let [child, told, call] = sources.map(|source| source.revents());
        if call.contains(PollFlags::IN) {
            broker.answer_next();
        } else if !call.is_empty() {
            watched = 2;
        }
        if !told.is_empty() {
            match channel.receive() {
                Some(Message::Signal(signal)) => forward(signal, command),
                _ => return Err(Errno::SRCH).step("hear from pinfold"),
            }
        }
        if !child.is_empty() {
            children.take();
            if let Some(exit) = reap(command, channel) {
                return Ok(exit);
            }
        }
    }
}

/// Passes on a signal that the supervisor got, unless the command got it as well.
///
/// Init shares the supervisor's process group, so its own pending copy shows that the signal went
/// to the whole group, as Ctrl+C does.
fn forward(signal: i32, command: Pid) {
    let command = command.as_raw_pid();
    if !SignalSet::only(signal).take_pending() {
        return signals::send(command, signal);
    }
    // Unconfined, a job's leader that makes a group of its own stays where it is. The shared group
    // has no number here, and reads as 0.
    // SAFETY: the call takes no pointers.
    if let Ok(own_group @ 1..) = check(unsafe { libc::getpgid(command) }) {
        signals::send(-own_group, signal);
    }
}

/// Collects orphans, tells the supervisor when the command stops or goes on, and returns its end.
fn reap(command: Pid, channel: &Channel) -> Option<Exit> {
    let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
    while let Ok(Some((child, status))) = process::wait(options) {
        if child != command {
            continue;
        }
        let exit = status.exit_status().map(Exit::Code);
        if let Some(exit) = exit.or(status.terminating_signal().map(Exit::Signal)) {
            return Some(exit);
        }
        let _ =
            channel.send(&status.stopping_signal().map_or(Message::Continued, Message::Stopped));
    }
    None
}
