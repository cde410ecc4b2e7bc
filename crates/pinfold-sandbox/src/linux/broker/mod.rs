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
mod lookup;
mod names;
mod own_sockets;
mod sockets;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;

use self::call::Call;
pub use self::call::SYS_RENAMEAT;
use self::caller::Caller;
use self::gate::Places;
pub use self::gate::{CHANGES, Gate};
use self::own_sockets::OwnSockets;
use super::host::Features;
use super::rules::Rules;
use super::seccomp::{Listener, Reply};
use crate::Block;

pub struct Broker<'a> {
    listener: Arc<Listener>,
    rules: Rules<'a>,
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

/// Answers the command's filtered calls. Its descriptor is readable when one is waiting.
pub trait Serve: AsFd {
    fn answer_next(&mut self);
    /// What has been refused so far.
    fn take_blocks(&mut self) -> Vec<Block>;
}

impl AsFd for Broker<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl<'a> Broker<'a> {
    pub fn new(
        listener: Listener,
        rules: Rules<'a>,
        unsearched: &'a [PathBuf],
        git_configs: Vec<(PathBuf, OwnedFd)>,
        sockets: &'a [OwnedFd],
        features: Features,
    ) -> Self {
        let own_sockets = (!features.scoped_unix_sockets).then(OwnSockets::default);
        Self {
            listener: Arc::new(listener),
            rules,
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
    fn answer_next(&mut self) {
        let Ok(notification) = self.listener.receive() else { return };
        let caller = Caller::new(&notification);
        let call = match Call::read(&caller, &notification) {
            Ok(call) => call,
            Err(errno) => return self.listener.reply(caller.call_id, Reply::Error(errno)),
        };
        if let Some(reply) =
            self.answer(&caller, &call).unwrap_or_else(|errno| Some(Reply::Error(errno)))
        {
            self.note_blocks(&caller, &call, &reply);
            self.listener.reply(caller.call_id, reply);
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
