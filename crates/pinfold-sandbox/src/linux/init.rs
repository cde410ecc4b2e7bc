//! The sandbox's first process: builds it, starts the command, and serves it until it ends.

use std::ffi::{CStr, OsString, c_char};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use landlock::RulesetCreated;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{self, UnshareFlags};

use super::broker::{Broker, Change, Gate, Line, Serve, Tracer};
use super::channel::{Channel, Message};
use super::descriptors::Descriptors;
use super::host::{self, Features};
use super::launch::Launch;
use super::order::Order;
use super::seccomp::Brokering;
use super::signals::{self, Blocked, SignalQueue, SignalSet};
use super::sys::{Step, check};
use super::view::{Layout, Stock, View};
use super::{access, family, identity, network, seccomp};
use crate::{Error, Exit, Plan, environment};

/// Busy tracees always have another stop to report, and must not keep signals waiting.
const MOST_AT_ONCE: usize = 64;

/// What init has from its caller, of which it is a fork.
pub struct Job<'a> {
    pub descriptors: &'a Descriptors,
    pub signals: &'a Blocked,
}

pub fn main(job: &Job, channel: &Channel) -> ! {
    report(channel, || run(job, channel))
}

/// Tells the supervisor how `run` ends, and ends this process.
pub fn report(channel: &Channel, run: impl FnOnce() -> Result<Exit, Error>) -> ! {
    if let Ok(ended) = catch_unwind(AssertUnwindSafe(run)) {
        let _ = channel.send(&ended.map_or_else(Message::Failed, Message::Ended));
        // The supervisor is often woken on this processor, and must not wait behind the teardown.
        std::thread::yield_now();
    }
    leave()
}

pub fn leave() -> ! {
    // SAFETY: ending here skips exit handlers and buffers, which belong to the supervisor.
    unsafe { libc::_exit(0) }
}

fn run(job: &Job, channel: &Channel) -> Result<Exit, Error> {
    // When pid 1 dies, the kernel kills everything else in its namespace.
    process::set_parent_process_death_signal(Some(Signal::KILL)).step("tie itself to pinfold")?;
    signals::set_ignored(libc::SIGCHLD, false);

    take_own_name();
    let (listener, stock) = match prepare(job, channel) {
        Err(error) if host::withholds_namespaces(&error) => {
            let _ = channel.send(&Message::NoNamespaces);
            leave()
        }
        prepared => prepared?,
    };
    let Some(Message::Order(order)) = channel.receive() else {
        return Err(Errno::SRCH).step("hear from pinfold");
    };
    let Order { plan, command, layout } = Order::from_file(order).step("read its order")?;
    let features = Features::detect(&plan)?;
    let view = View::build(&plan, layout, stock, job.descriptors)?;

    let variables =
        environment::for_command(&plan, network::PROXY, &view.temp_folder, &view.variables);
    let launch = Launch::new(&command, variables)?;
    let for_broker = access::for_broker(&view, job.descriptors, features)?;
    identity::become_broker().step("drop its capabilities")?;
    access::enforce(for_broker).step("confine its broker")?;
    let reports_all = plan.reports_all;
    let (ruleset, filter) = bounds(&view, features, Brokering::Names { reports_all })?;
    let (command, line, traced) = match launch.start(ruleset, &filter, job.signals)? {
        Some((command, calls)) => (command, Line::Listener(calls), None),
        None => {
            let (ruleset, filter) =
                bounds(&view, features, Brokering::TracedNames { reports_all })?;
            let (command, start) = launch.start_traced(ruleset, &filter, job.signals)?;
            (command, Line::Tracer(Mutex::default()), Some(start))
        }
    };
    job.descriptors.release_all();
    channel.send(&Message::Started(listener)).step("hand its listener over")?;

    let mut broker =
        Broker::new(line, view.rules, &plan.unsearched, view.git_configs, &view.sockets, features);
    let broker: &mut dyn Serve =
        if traced.is_some() { &mut Tracer::new(broker) } else { &mut broker };
    let exit = serve(command, broker, channel, 0);
    signals::send(-1, libc::SIGKILL);
    while process::wait(WaitOptions::from_bits_retain(libc::__WALL as u32)).is_ok() {}
    if let Some(Message::Failed(error)) = traced.and_then(|start| start.receive()) {
        return Err(error);
    }
    report_blocks(broker, channel);
    view.reopened.iter().for_each(|file| file.hand_offset_back());
    exit
}

/// All that needs no plan, which can be done while the supervisor makes one.
fn prepare(job: &Job, channel: &Channel) -> Result<(OwnedFd, Stock), Error> {
    // SAFETY: these flags leave the descriptor table alone.
    unsafe { thread::unshare_unsafe(UnshareFlags::NEWNET | UnshareFlags::NEWIPC) }
        .step("make its namespaces")?;
    let listener = network::listen().step("listen on its loopback")?;
    let Some(Message::Mapped) = channel.receive() else {
        return Err(Errno::SRCH).step("hear from pinfold");
    };
    Ok((listener, Stock::new(job.descriptors)?))
}

pub fn run_without_namespaces(
    job: &Job,
    channel: &Channel,
    plan: &Plan,
    command: &[OsString],
    layout: Layout,
    temp_folder: &Path,
) -> Result<Exit, Error> {
    host::check_callers_readable()?;
    family::adopt_orphans().step("adopt orphans")?;
    // The broker makes every connection here, so Landlock would take no socket for the command's own.
    let features = Features { scoped_unix_sockets: false, ..Features::detect(plan)? };
    let (listener, proxy) = network::listen_on_host().step("listen on the loopback")?;
    let (view, chart) = View::chart(plan, layout, temp_folder, job.descriptors)?;

    let variables = environment::for_command(plan, proxy, temp_folder, &view.variables);
    let launch = Launch::new(command, variables)?;
    let for_broker = access::for_broker(&view, job.descriptors, features)?;
    identity::become_gate().step("drop its capabilities")?;
    access::enforce(for_broker).step("confine its broker")?;
    let (ruleset, filter) = bounds(&view, features, Brokering::Everything)?;
    let started = launch.start(ruleset, &filter, job.signals)?;
    let (command, calls) = started.ok_or_else(host::neither_namespaces_nor_listener)?;
    let line = Line::Listener(calls);
    job.descriptors.release_all();

    let broker =
        Broker::new(line, view.rules, &plan.unsearched, view.git_configs, &view.sockets, features);
    let mut gate = Gate::new(broker, chart, job.descriptors, temp_folder, proxy);
    let exit = channel
        .send(&Message::Started(listener))
        .step("hand its listener over")
        .and_then(|()| serve(command, &mut gate, channel, process::getpgrp().as_raw_pid()));
    family::end_all();
    report_blocks(&mut gate, channel);
    exit
}

/// The command's ruleset and filter. To be called just before it starts.
fn bounds(
    view: &View,
    features: Features,
    brokering: Brokering,
) -> Result<(RulesetCreated, Vec<libc::sock_filter>), Error> {
    let ruleset = access::for_command(view, features, brokering)?;
    let filter = seccomp::filter(features, brokering);
    // The command isn't there to get these from its group, so their forwarded copies must count.
    while SignalSet::all().take_pending() {}
    Ok((ruleset, filter))
}

fn report_blocks(broker: &mut dyn Serve, channel: &Channel) {
    for block in broker.take_blocks() {
        let _ = channel.send(&Message::Blocked(block));
    }
}

/// A signal that reaches both init and the supervisor is taken to have reached the command too, so
/// `pkill pinfold` must not match init.
pub fn take_own_name() {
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

/// `shared_group` is the supervisor's process group, which in a pid namespace reads as 0.
fn serve(
    command: Pid,
    broker: &mut dyn Serve,
    channel: &Channel,
    shared_group: i32,
) -> Result<Exit, Error> {
    let children = SignalQueue::new(SignalSet::only(libc::SIGCHLD)).step("watch its children")?;
    // The listener hangs up when its last process exits, a moment before that one can be reaped.
    let mut watched = if broker.calls().is_some() { 3 } else { 2 };
    loop {
        let calls = broker.calls().unwrap_or(channel.as_fd());
        let mut sources = [children.as_fd(), channel.as_fd(), calls]
            .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(sources.get_mut(..watched).unwrap_or_default(), None))
            .step("wait for the command")?;
        let [child, told, call] = sources.map(|source| source.revents());
        if !child.is_empty() {
            children.take();
        }
        if call.contains(PollFlags::IN) || (!child.is_empty() && broker.calls().is_none()) {
            broker.answer_next();
        } else if !call.is_empty() {
            watched = 2;
        }
        if !told.is_empty() {
            match channel.receive() {
                Some(Message::Signal(signal)) => forward(signal, command, shared_group),
                _ => return Err(Errno::SRCH).step("hear from pinfold"),
            }
        }
        if !child.is_empty()
            && let Some(exit) = reap(command, broker, channel)
        {
            return Ok(exit);
        }
    }
}

/// Passes on a signal that the supervisor got, unless the command got it as well.
///
/// Init shares the supervisor's process group, so its own pending copy shows that the signal went
/// to the whole group, as Ctrl+C does.
fn forward(signal: i32, command: Pid, shared_group: i32) {
    let command = command.as_raw_pid();
    if !SignalSet::only(signal).take_pending() {
        return signals::send(command, signal);
    }
    // Unconfined, a job's leader that makes a group of its own stays where it is.
    // SAFETY: the call takes no pointers.
    if let Ok(own_group @ 1..) = check(unsafe { libc::getpgid(command) })
        && own_group != shared_group
    {
        signals::send(-own_group, signal);
    }
}

/// Collects orphans, tells the supervisor when the command stops or goes on, and returns its end.
fn reap(command: Pid, broker: &mut dyn Serve, channel: &Channel) -> Option<Exit> {
    let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
    for _ in 0..MOST_AT_ONCE {
        let (child, status) = process::wait(options).ok()??;
        match broker.on_change(child, status) {
            Change::Real if child == command => {}
            Change::Continued if child == command => {
                let _ = channel.send(&Message::Continued);
                continue;
            }
            _ => continue,
        }
        let exit = status.exit_status().map(Exit::Code);
        if let Some(exit) = exit.or(status.terminating_signal().map(Exit::Signal)) {
            return Some(exit);
        }
        let _ =
            channel.send(&status.stopping_signal().map_or(Message::Continued, Message::Stopped));
    }
    signals::send(process::getpid().as_raw_pid(), libc::SIGCHLD);
    None
}
