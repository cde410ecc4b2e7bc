//! The sandbox's first process: builds it, starts the command, and serves it until it ends.

use std::ffi::{CStr, OsString, c_char};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{self, UnshareFlags};

use super::broker::{Broker, Gate, Serve};
use super::channel::{Channel, Message};
use super::descriptors::Descriptors;
use super::host::{self, Features};
use super::launch::Launch;
use super::order::Order;
use super::seccomp::{Brokering, Listener};
use super::signals::{self, Blocked, SignalQueue, SignalSet};
use super::sys::{Step, check};
use super::view::{Layout, Stock, View};
use super::{access, family, identity, network, seccomp};
use crate::{Error, Exit, Plan, environment};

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
    let brokering = Brokering::Names { reports_all: plan.reports_all };
    let (command, calls) = match start(job, &launch, &view, features, brokering, Listener::install)?
    {
        Some((command, calls)) => (command, Some(calls)),
        None => (start_without_broker(job, &launch, &view, features)?, None),
    };
    job.descriptors.release_all();
    channel.send(&Message::Started(listener)).step("hand its listener over")?;

    let mut broker = calls.map(|calls| {
        Broker::new(calls, view.rules, &plan.unsearched, view.git_configs, &view.sockets, features)
    });
    let exit = serve(command, broker.as_mut(), channel, 0);
    signals::send(-1, libc::SIGKILL);
    while process::wait(WaitOptions::from_bits_retain(libc::__WALL as u32)).is_ok() {}
    broker.iter_mut().for_each(|broker| report_blocks(broker, channel));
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
    let (command, calls) =
        start(job, &launch, &view, features, Brokering::Everything, Listener::install)?
            .ok_or_else(host::neither_namespaces_nor_listener)?;
    job.descriptors.release_all();

    let broker =
        Broker::new(calls, view.rules, &plan.unsearched, view.git_configs, &view.sockets, features);
    let mut gate = Gate::new(broker, chart, job.descriptors, temp_folder, proxy);
    let exit = channel
        .send(&Message::Started(listener))
        .step("hand its listener over")
        .and_then(|()| serve(command, Some(&mut gate), channel, process::getpgrp().as_raw_pid()));
    family::end_all();
    report_blocks(&mut gate, channel);
    exit
}

fn start<T>(
    job: &Job,
    launch: &Launch,
    view: &View,
    features: Features,
    brokering: Brokering,
    install: fn(&[libc::sock_filter]) -> Result<T, Errno>,
) -> Result<Option<(Pid, T)>, Error> {
    let ruleset = access::for_command(view, features, brokering)?;
    let filter = seccomp::filter(features, brokering);
    // The command isn't there to get these from its group, so their forwarded copies must count.
    while SignalSet::all().take_pending() {}
    launch.start(ruleset, || install(&filter), job.signals)
}

/// The mounts guard all that exists, so this is sound where no guarded name could be made.
fn start_without_broker(
    job: &Job,
    launch: &Launch,
    view: &View,
    features: Features,
) -> Result<Pid, Error> {
    let has_rules = |folder: &&PathBuf| view.rules.may_differ_below(&view.rules.at_folder(folder));
    if let Some(folder) = view.writable_paths.iter().filter(|path| path.is_dir()).find(has_rules) {
        return Err(host::names_need_listener(folder));
    }
    let started = start(job, launch, view, features, Brokering::Nothing, seccomp::install_alone)?;
    started.map(|(command, ())| command).ok_or(Errno::BUSY).step("install its seccomp filter")
}

fn report_blocks(broker: &mut impl Serve, channel: &Channel) {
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
    mut broker: Option<&mut impl Serve>,
    channel: &Channel,
    shared_group: i32,
) -> Result<Exit, Error> {
    let children = SignalQueue::new(SignalSet::only(libc::SIGCHLD)).step("watch its children")?;
    // The listener hangs up when its last process exits, a moment before that one can be reaped.
    let mut watched = if broker.is_some() { 3 } else { 2 };
    loop {
        let calls = broker.as_ref().map_or(channel.as_fd(), |broker| broker.as_fd());
        let mut sources = [children.as_fd(), channel.as_fd(), calls]
            .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(sources.get_mut(..watched).unwrap_or_default(), None))
            .step("wait for the command")?;
        let [child, told, call] = sources.map(|source| source.revents());
        if let Some(broker) = broker.as_mut().filter(|_| call.contains(PollFlags::IN)) {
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
