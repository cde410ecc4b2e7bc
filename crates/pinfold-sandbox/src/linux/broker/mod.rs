//! Creates names for the command, which Landlock forbids to create any itself.
//!
//! The broker copies a call's arguments once, resolves them to an open folder and a name, checks
//! those and acts on those. It answers one call at a time, and nothing else in the sandbox can
//! create or move a name, so what it has checked can't change before it acts.

mod blocks;
mod call;
mod caller;
mod create;
mod gate;
mod git_configs;
mod group_signal;
mod line;
mod lookup;
mod names;
mod own_sockets;
mod shared_files;
mod sockets;
mod tracer;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Pid, WaitStatus};

use self::call::Call;
pub use self::call::SYS_RENAMEAT;
use self::caller::Caller;
use self::gate::Places;
pub use self::gate::{CHANGES, Gate};
pub use self::line::Line;
use self::own_sockets::OwnSockets;
pub use self::tracer::{Tracee, Tracer};
use super::host::Features;
use super::rules::Rules;
use super::seccomp::Reply;
use crate::Block;

pub struct Broker<'a> {
    line: Arc<Line>,
    names: names::Names<'a>,
    unsearched: &'a [PathBuf],
    /// The Unix sockets bound in the sandbox, on kernels where Landlock doesn't know them.
    own_sockets: Option<OwnSockets>,
    /// The host's sockets that the plan allows.
    sockets: &'a [OwnedFd],
    /// Each with a handle through which it is writable.
    git_configs: Vec<(PathBuf, OwnedFd)>,
    blocks: Vec<Block>,
    /// What stands in for the mounts, where there are none.
    places: Option<Places>,
}

/// Answers the command's filtered calls.
pub trait Serve {
    /// Readable when a call is waiting. Without it, SIGCHLD says that one may be.
    fn calls(&self) -> Option<BorrowedFd<'_>>;

    fn answer_next(&mut self);

    /// Gets all that `wait` reports.
    fn on_change(&mut self, _thread: Pid, _status: WaitStatus) -> Change {
        Change::Real
    }

    /// What has been refused so far.
    fn take_blocks(&mut self) -> Vec<Block>;
}

/// What a report from `wait` means.
pub enum Change {
    /// What it says.
    Real,
    /// The thread goes on after a stop, though the report is of one.
    Continued,
    /// Nothing: it only concerns the tracer.
    Tracing,
}

impl<'a> Broker<'a> {
    pub fn new(
        line: Line,
        rules: Rules<'a>,
        unsearched: &'a [PathBuf],
        git_configs: Vec<(PathBuf, OwnedFd)>,
        sockets: &'a [OwnedFd],
        features: Features,
    ) -> Self {
        let own_sockets = (!features.scoped_unix_sockets).then(OwnSockets::default);
        Self {
            line: Arc::new(line),
            names: names::Names::new(rules),
            unsearched,
            own_sockets,
            sockets,
            git_configs,
            blocks: Vec::new(),
            places: None,
        }
    }
}

impl Serve for Broker<'_> {
    fn calls(&self) -> Option<BorrowedFd<'_>> {
        self.line.listener().map(AsFd::as_fd)
    }

    fn answer_next(&mut self) {
        let Some(Ok(notification)) = self.line.listener().map(|it| it.receive()) else { return };
        let caller = Caller::new(&notification);
        let call = match Call::read(&caller, &notification) {
            Ok(call) => call,
            Err(errno) => return self.line.reply(caller.call_id, Reply::Error(errno)),
        };
        if let Some(reply) =
            self.answer(&caller, &call).unwrap_or_else(|errno| Some(Reply::Error(errno)))
        {
            self.note_blocks(&caller, &call, &reply);
            self.line.reply(caller.call_id, reply);
        }
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        std::mem::take(&mut self.blocks)
    }
}

impl Broker<'_> {
    /// `None` means that another thread replies.
    fn answer(&mut self, caller: &Caller, call: &Call) -> Result<Option<Reply>, Errno> {
        let done = |()| Reply::Value(0);
        Ok(Some(match call {
            Call::Open { path, how } => self.open(caller, path, *how)?,
            Call::MakeFolder { path, mode } => done(self.make_folder(caller, path, *mode)?),
            Call::MakeNode { path, mode } => done(self.make_node(caller, path, *mode)?),
            Call::Symlink { target, path } => done(self.symlink(caller, target, path)?),
            Call::Link { from, to, flags } => done(self.link(caller, from, to, *flags)?),
            Call::Rename { from, to, flags } => done(self.rename(caller, from, to, *flags)?),
            Call::Change { .. } => Reply::Continue,
            Call::Bind { socket, address } => self.bind(caller, *socket, address)?,
            Call::Connect { socket, address } => {
                return self.connect(caller, caller.duplicate(*socket)?, address.clone());
            }
            Call::SignalOwnGroup { signal } => group_signal::send(caller, *signal)?,
        }))
    }
}
