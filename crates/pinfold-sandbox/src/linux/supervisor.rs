//! The process outside, which stands in for the command until it ends.

use std::borrow::Cow;
use std::ffi::OsString;
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use super::channel::{Channel, Message};
use super::descriptors::Descriptors;
use super::host;
use super::identity;
use super::init::{self, Job};
use super::keeper;
use super::order::Order;
use super::signals::{self, Blocked, SignalQueue, SignalSet};
use super::sys::{Step, check};
use super::terminal::Foreground;
use super::view::Layout;
use crate::{Error, Outcome, Plan};

type OnListener = Box<dyn FnOnce(TcpListener) + Send>;

/// The caller's side of a sandbox. `None` on a host that has already refused namespaces.
pub struct Supervisor(Option<Namespaces>);

impl Supervisor {
    pub fn start() -> Result<Self, Error> {
        match Namespaces::start() {
            Err(error) if host::withholds_namespaces(&error) => Ok(Self(None)),
            started => started.map(Some).map(Self),
        }
    }

    pub fn run(
        self,
        plan: &Plan,
        command: &[OsString],
        on_listener: OnListener,
    ) -> Result<Outcome, Error> {
        let order = Order {
            plan: Cow::Borrowed(plan),
            command: command.into(),
            layout: Layout::survey(plan)?,
        };
        let mut on_listener = Some(on_listener);
        let signals = Blocked::new();
        let _foreground;
        if let Some(mut namespaces) = self.0 {
            namespaces.order(&order)?;
            _foreground = Foreground::note();
            let Namespaces { channel, descriptors, .. } = &namespaces;
            if let Some(outcome) = watch(channel, descriptors, &mut on_listener)? {
                // Only init is left, and waiting for its namespaces to go takes milliseconds.
                namespaces.init = None;
                return Ok(outcome);
            }
        }
        let descriptors = Descriptors::survey()?;
        let job = Job { descriptors: &descriptors, signals: &signals };
        let channel = keeper::start(&job, plan, command, order.layout)?;
        let _foreground = Foreground::note();
        watch(&channel, &descriptors, &mut on_listener)?
            .ok_or(Errno::PROTO)
            .step("hear from its init")
    }
}

/// An init that is running in new namespaces.
struct Namespaces {
    /// `None` once it has ended by itself.
    init: Option<Pid>,
    channel: Channel,
    descriptors: Descriptors,
    /// The processors that init had before it was sent aside.
    processors: Option<CpuSet>,
}

impl Namespaces {
    fn start() -> Result<Self, Error> {
        let descriptors = Descriptors::survey()?;
        let (channel, inner_channel) = Channel::pair().step("open a channel to its init")?;
        let signals = Blocked::new();
        let forked = fork_into_namespaces().transpose();
        let Some(init) = forked else {
            drop(channel);
            init::main(&Job { descriptors: &descriptors, signals: &signals }, &inner_channel)
        };
        signals.release();
        drop(inner_channel);
        let init = init.step("make its namespaces")?;
        let namespaces =
            Self { processors: move_aside(init), init: Some(init), channel, descriptors };
        identity::map_ids(init).step("map its ids")?;
        namespaces.tell(&Message::Mapped)?;
        Ok(namespaces)
    }

    fn order(&self, order: &Order) -> Result<(), Error> {
        let order = order.to_file().step("write its order")?;
        // The command inherits init's processors.
        if let Some((init, processors)) = self.init.zip(self.processors) {
            match sched_setaffinity(Some(init), &processors) {
                Err(Errno::SRCH) => {}
                restored => restored.step("give its init every processor back")?,
            }
        }
        self.tell(&Message::Order(order))
    }

    fn tell(&self, message: &Message) -> Result<(), Error> {
        match self.channel.send(message) {
            // Init has already failed, and its message says why.
            Err(Errno::PIPE | Errno::CONNRESET) => Ok(()),
            sent => sent.step("reach its init"),
        }
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        if let Some(init) = self.init {
            let _ = process::kill_process(init, Signal::KILL);
            let _ = process::waitpid(Some(init), WaitOptions::empty());
        }
    }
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

/// Sends init to another processor, since a scheduler may queue it behind this process even while
/// one is idle. Returns the processors that it had.
fn move_aside(init: Pid) -> Option<CpuSet> {
    let allowed = sched_getaffinity(None).ok()?;
    let mut others = allowed;
    others.unset(Some(sched_getcpu()).filter(|own| *own < CpuSet::MAX_CPU)?);
    sched_setaffinity(Some(init), &others).ok().map(|()| allowed)
}

/// `None` means that the host withholds namespaces, and nothing has run.
fn watch(
    channel: &Channel,
    descriptors: &Descriptors,
    on_listener: &mut Option<OnListener>,
) -> Result<Option<Outcome>, Error> {
    let queue = SignalQueue::new(SignalSet::all()).step("watch for signals")?;
    let mut listener: Option<OwnedFd> = None;
    let mut blocks = Vec::new();
    let mut has_started = false;
    loop {
        let idle_listener = listener.as_ref().map_or(channel.as_fd(), AsFd::as_fd);
        let signals = if has_started { queue.as_fd() } else { channel.as_fd() };
        let mut sources = [signals, channel.as_fd(), idle_listener]
            .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut sources, None)).step("wait for the command")?;
        let [signalled, told, connected] = sources.map(|source| !source.revents().is_empty());
        // Signals wait for the command, since another init may have to start it.
        if signalled && has_started {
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
                has_started = true;
                listener = Some(bound);
                descriptors.release_pipes();
            }
            Some(Message::Stopped(signal)) => stop_like_command(signal, channel),
            Some(Message::Blocked(block)) => blocks.push(block),
            Some(Message::Ended(exit)) => return Ok(Some(Outcome { exit, blocks })),
            Some(Message::NoNamespaces) => return Ok(None),
            Some(Message::Failed(error)) => return Err(error),
            Some(Message::Continued | Message::Mapped | Message::Order(_) | Message::Signal(_)) => {
            }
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
