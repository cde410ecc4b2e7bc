//! Creates names for the command, which Landlock forbids to create any itself.
//!
//! The broker copies a call's arguments once, resolves them to an open folder and a name, checks
//! those and acts on those. It answers one call at a time, and nothing else in the sandbox can
//! create or move a name, so what it has checked can't change before it acts.

mod call;
mod caller;
mod create;
mod group_signal;
mod lookup;
mod names;
mod own_sockets;
mod sockets;

use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;

use self::call::Call;
pub use self::call::SYS_RENAMEAT;
use self::caller::Caller;
use self::own_sockets::OwnSockets;
use super::host::Features;
use super::rules::Rules;
use super::seccomp::{Listener, Reply};

pub struct Broker<'a> {
    listener: Arc<Listener>,
    rules: Rules<'a>,
    unsearched: &'a [PathBuf],
    /// The Unix sockets bound in the sandbox, on kernels where Landlock doesn't know them.
    own_sockets: Option<OwnSockets>,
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
        features: Features,
    ) -> Self {
        let own_sockets = (!features.scoped_unix_sockets).then(OwnSockets::default);
        Self { listener: Arc::new(listener), rules, unsearched, own_sockets }
    }

    pub fn answer_next(&mut self) {
        let Ok(notification) = self.listener.receive() else { return };
        let caller = Caller::new(&notification);
        let reply = Call::read(&caller, &notification).and_then(|call| self.answer(&caller, call));
        if let Some(reply) = reply.unwrap_or_else(|errno| Some(Reply::Error(errno))) {
            self.listener.reply(caller.call_id, reply);
        }
    }

    /// `None` means that another thread replies.
    fn answer(&mut self, caller: &Caller, call: Call) -> Result<Option<Reply>, Errno> {
        let done = |()| Reply::Value(0);
        Ok(Some(match call {
            Call::Open { path, how } => self.open(caller, &path, how)?,
            Call::MakeFolder { path, mode } => done(self.make_folder(caller, &path, mode)?),
            Call::MakeNode { path, mode } => done(self.make_node(caller, &path, mode)?),
            Call::Symlink { target, path } => done(self.symlink(caller, &target, &path)?),
            Call::Link { from, to, flags } => done(self.link(caller, &from, &to, flags)?),
            Call::Rename { from, to, flags } => done(self.rename(caller, &from, &to, flags)?),
            Call::Bind { socket, address } => self.bind(caller, socket, &address)?,
            Call::Connect { socket, address } => return self.connect(caller, socket, address),
            Call::SignalOwnGroup { signal } => group_signal::send(caller, signal)?,
        }))
    }
}
