//! The process outside, which stands in for the command until it ends.

use std::ffi::OsString;
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use super::channel::{Channel, Message};
use super::descriptors::Descriptors;
use super::host::{self, Features};
use super::identity;
use super::init::{self, Job};
use super::signals::{self, Blocked, SignalQueue, SignalSet};
use super::sys::{Step, check};
use super::terminal::Foreground;
use super::view::Layout;
use crate::{Error, Exit, Plan};

type OnListener = Box<dyn FnOnce(TcpListener) + Send>;

/// See [`crate::run`].
pub fn run(plan: &Plan, command: &[OsString], on_listener: OnListener) -> Result<Exit, Error> {
    let features = Features::detect(plan)?;
    let descriptors = Descriptors::survey()?;
    let (channel, inner_channel) = Channel::pair().step("open a channel to its init")?;
    let signals = Blocked::new();
    let Some(init) = fork_into_namespaces().map_err(host::no_namespaces)? else {
        drop(channel);
        let job = Job { plan, command, features, descriptors: &descriptors, signals: &signals };
        init::main(&job, &inner_channel)
    };
    drop(inner_channel);
    let prepared = prepare(init, plan, &channel);
    let _foreground = Foreground::note();
    let ended = prepared.and_then(|()| watch(&channel, &descriptors, on_listener));
    // After a normal end only init is left, and waiting for its namespaces to go takes milliseconds.
    if ended.is_err() {
        let _ = process::kill_process(init, Signal::KILL);
        let _ = process::waitpid(Some(init), WaitOptions::empty());
    }
    ended
}

/// Returns twice, like `fork`: with `None` in the child.
fn fork_into_namespaces() -> Result<Option<Pid>, Errno> {
    let flags = libc::CLONE_NEWUSER | libc::CLONE_NEWPID | libc::CLONE_NEWNS | libc::SIGCHLD;
    // SAFETY: without a stack this is a fork. The caller has one thread, so the child finds no lock
    // taken, and it never returns to the caller's code.
    let child = check(unsafe {
        libc::syscall(libc::SYS_clone, flags as libc::c_ulong, 0_usize, 0_usize, 0_usize, 0_usize)
    })?;
    Ok(Pid::from_raw(child as i32))
}

/// Does the supervisor's share of the set-up, while init makes the network namespace.
fn prepare(init: Pid, plan: &Plan, channel: &Channel) -> Result<(), Error> {
    let processors = move_aside(init);
    identity::map_ids(init).map_err(host::no_namespaces)?;
    let layout = Layout::survey(plan)?.to_file().step("write its layout")?;
    // The command inherits init's processors.
    if let Some(processors) = processors {
        sched_setaffinity(Some(init), &processors).step("give its init every processor back")?;
    }
    match channel.send(&Message::Layout(layout)) {
        // Init has already failed, and its message says why.
        Err(Errno::PIPE | Errno::CONNRESET) => Ok(()),
        sent => sent.step("send its layout"),
    }
}

/// Sends init to another processor, since a scheduler may queue it behind this process even while
/// one is idle. Returns the processors that it had.
fn move_aside(init: Pid) -> Option<CpuSet> {
    let allowed = sched_getaffinity(None).ok()?;
    let mut others = allowed;
    others.unset(Some(sched_getcpu()).filter(|own| *own < CpuSet::MAX_CPU)?);
    sched_setaffinity(Some(init), &others).ok().map(|()| allowed)
}

fn watch(
    channel: &Channel,
    descriptors: &Descriptors,
    on_listener: OnListener,
) -> Result<Exit, Error> {
    let queue = SignalQueue::new(SignalSet::all()).step("watch for signals")?;
    let mut on_listener = Some(on_listener);
    let mut listener: Option<OwnedFd> = None;
    loop {
        let idle_listener = listener.as_ref().map_or(channel.as_fd(), AsFd::as_fd);
        let mut sources = [queue.as_fd(), channel.as_fd(), idle_listener]
            .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut sources, None)).step("wait for the command")?;
        let [signalled, told, connected] = sources.map(|source| !source.revents().is_empty());
        if signalled {
            forward_signals(&queue, channel);
        }
        if connected
            && let Some(listener) = listener.take()
            && let Some(serve) = on_listener.take()
        {
            let proxy = std::thread::Builder::new().spawn(move || serve(listener.into()));
            proxy.step("start the proxy")?;
        }
        if !told {
            continue;
        }
        match channel.receive() {
            Some(Message::Started(bound)) => {
                listener = Some(bound);
                descriptors.release_pipes();
            }
            Some(Message::Stopped(signal)) => stop_like_command(signal, channel),
            Some(Message::Ended(exit)) => return Ok(exit),
            Some(Message::Failed(error)) => return Err(error),
            Some(Message::Continued | Message::Layout(_) | Message::Signal(_)) => {}
            None => return Err(Errno::SRCH).step("keep its init running"),
        }
    }
}

fn forward_signals(queue: &SignalQueue, channel: &Channel) {
    while let Some(info) = queue.take() {
        let signal = info.ssi_signo as i32;
        let woken_by_init =
            signal == libc::SIGCONT && (1..libc::SI_KERNEL).contains(&info.ssi_code);
        if signal != libc::SIGCHLD && info.ssi_pid != std::process::id() && !woken_by_init {
            let _ = channel.send(&Message::Signal(signal));
        }
    }
}

/// Stops this process, so that its shell sees the job stop.
///
/// Something in the sandbox may continue the command, and init can't signal outwards. So for that
/// time any message on the channel makes the kernel send SIGCONT.
fn stop_like_command(signal: i32, channel: &Channel) {
    const F_SETSIG: i32 = 10;
    let this = std::process::id() as i32;
    // SAFETY: each request used here takes an integer.
    let control =
        |request, value: i32| unsafe { libc::fcntl(channel.as_fd().as_raw_fd(), request, value) };
    control(libc::F_SETOWN, this);
    control(F_SETSIG, libc::SIGCONT);
    control(libc::F_SETFL, libc::O_ASYNC);
    if poll(&mut [PollFd::new(channel, PollFlags::IN)], Some(&Timespec::default())) == Ok(0) {
        signals::send(this, signal);
        SignalSet::only(signal).deliver_pending();
    }
    control(libc::F_SETFL, 0);
}
