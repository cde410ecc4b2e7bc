//! The broker on a host without namespaces, where it also stands in for the mounts.
//!
//! It makes every call that opens or changes a file, or that gives a socket an address. It resolves
//! the path to a handle, judges where that handle is, and acts on the handle. No call with a path or
//! an address in it is ever left to the kernel, so there is nothing to swap after the check.

mod changes;
mod devices;
mod network;
mod open;
mod places;
mod processes;

use std::net::SocketAddrV4;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::rc::Rc;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::changes::CHANGES;
use self::devices::Terminals;
use self::network::Unaddressed;
pub use self::places::Places;
use super::call::Call;
use super::caller::Caller;
use super::{Broker, Serve};
use crate::Block;
use crate::linux::descriptors::Descriptors;
use crate::linux::seccomp::{Notification, Reply};
use crate::linux::view::{Chart, Content};

pub struct Gate<'a> {
    broker: Broker<'a>,
    inherited: &'a Descriptors,
    terminals: Terminals,
    unaddressed: Unaddressed,
    proxy: SocketAddrV4,
    /// What stands in for `/dev/shm`.
    shared_memory: Option<Rc<Path>>,
}

impl<'a> Gate<'a> {
    /// To be called once the command has started, since it raises this process's limits.
    pub fn new(
        mut broker: Broker<'a>,
        chart: Chart,
        inherited: &'a Descriptors,
        temp_folder: &Path,
        proxy: SocketAddrV4,
    ) -> Self {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let is_replaced =
            chart.within(Path::new("/dev/shm")).map(|(_, content)| content).eq([Content::Temp]);
        broker.places = Some(Places::new(chart));
        Self {
            broker,
            inherited,
            terminals: Terminals::default(),
            unaddressed: Unaddressed::default(),
            proxy,
            shared_memory: is_replaced.then(|| temp_folder.into()),
        }
    }

    /// `None` means that another thread replies.
    fn answer(&mut self, caller: &Caller, call: &Notification) -> Result<Option<Reply>, Errno> {
        let (number, arguments @ [a, b, c, ..]) = (call.data.nr.into(), call.data.args);
        if CHANGES.contains(&number) {
            return self.change(caller, number, arguments).map(|()| Some(Reply::Value(0)));
        }
        if let Some(reply) = processes::answer(caller, number, arguments) {
            return reply.map(Some);
        }
        match number {
            libc::SYS_socket => {
                return self.socket(caller, [a, b, c].map(|it| it as i32)).map(Some);
            }
            libc::SYS_listen => return self.listen(caller, a as i32, b as i32).map(Some),
            _ => {}
        }
        match Call::read(caller, call)? {
            Call::Open { path, how } => self.open(caller, &path, how),
            Call::Bind { socket, address } => self.bind(caller, socket, &address).map(Some),
            Call::Connect { socket, address } => self.connect(caller, socket, address),
            call @ (Call::MakeFolder { .. }
            | Call::MakeNode { .. }
            | Call::Symlink { .. }
            | Call::Link { .. }
            | Call::Rename { .. }) => self.broker.answer(caller, &call),
            Call::Change { .. } | Call::SignalOwnGroup { .. } => Err(Errno::NOSYS),
        }
    }
}

impl Serve for Gate<'_> {
    fn calls(&self) -> Option<BorrowedFd<'_>> {
        self.broker.calls()
    }

    fn answer_next(&mut self) {
        let Some(Ok(call)) = self.broker.line.listener().map(|it| it.receive()) else { return };
        let caller = Caller { shared_memory: self.shared_memory.clone(), ..Caller::new(&call) };
        if let Some(reply) = self.answer(&caller, &call).unwrap_or_else(|it| Some(Reply::Error(it)))
        {
            self.broker.line.reply(caller.call_id, reply);
        }
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        self.broker.places.as_ref().map(Places::take_blocks).unwrap_or_default()
    }
}
