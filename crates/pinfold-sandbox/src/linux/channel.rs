//! The messages between the supervisor and init.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};

use crate::{Attempt, Block, Error, Exit};

const LONGEST_MESSAGE: usize = 4608;

pub enum Message {
    /// To init: its ids are mapped, so it can make files.
    Mapped,
    /// To init: this file holds what to mount and run.
    Order(OwnedFd),
    /// To init: the supervisor got this signal.
    Signal(i32),
    /// The host withholds something that init needs of its namespaces.
    NoNamespaces,
    /// The command is running, and this is the listener that it reaches.
    Started(OwnedFd),
    /// The command was stopped by this signal.
    Stopped(i32),
    Continued,
    /// The command was refused this.
    Blocked(Block),
    /// The command and every other process in the sandbox are gone.
    Ended(Exit),
    Failed(Error),
}

pub struct Channel(OwnedFd);

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Channel {
    pub fn pair() -> Result<(Self, Self), Errno> {
        let (one, other) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((Self(one), Self(other)))
    }

    pub fn send(&self, message: &Message) -> Result<(), Errno> {
        let attached;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Message::Order(file) | Message::Started(file) = message {
            attached = [file.as_fd()];
            control.push(SendAncillaryMessage::ScmRights(&attached));
        }
        let bytes = message.encode();
        net::sendmsg(self, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL).map(drop)
    }

    /// Waits for a message. `None` means that the other side is gone.
    pub fn receive(&self) -> Option<Message> {
        let mut bytes = [0; LONGEST_MESSAGE];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let length = loop {
            let buffers = &mut [IoSliceMut::new(&mut bytes)];
            match net::recvmsg(self, buffers, &mut control, RecvFlags::CMSG_CLOEXEC) {
                // A peer that left with unread messages is reported once, ahead of its last words.
                Err(Errno::INTR | Errno::CONNRESET) => {}
                received => break received.ok()?.bytes,
            }
        };
        let attached = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Message::decode(bytes.get(..length)?, attached)
    }
}

impl Message {
    /// A letter, a number and perhaps text.
    fn encode(&self) -> Vec<u8> {
        let pack = |letter: u8, number: i32, text: &[u8]| {
            [&[letter][..], &number.to_ne_bytes(), text].concat()
        };
        let errno = |error: &io::Error| error.raw_os_error().unwrap_or(libc::EINVAL);
        match self {
            Self::Mapped => pack(b'i', 0, b""),
            Self::NoNamespaces => pack(b'n', 0, b""),
            Self::Order(_) => pack(b'm', 0, b""),
            Self::Signal(signal) => pack(b'g', *signal, b""),
            Self::Started(_) => pack(b'r', 0, b""),
            Self::Stopped(signal) => pack(b's', *signal, b""),
            Self::Blocked(Block { attempt, path }) => {
                pack(b'b', (*attempt == Attempt::Write).into(), path.as_os_str().as_bytes())
            }
            Self::Continued => pack(b'c', 0, b""),
            Self::Ended(Exit::Code(code)) => pack(b'e', *code, b""),
            Self::Ended(Exit::Signal(signal)) => pack(b'k', *signal, b""),
            Self::Failed(Error::NotFound { program }) => pack(b'N', 0, program.as_bytes()),
            Self::Failed(Error::NotExecutable { program, source }) => {
                pack(b'X', errno(source), program.as_bytes())
            }
            Self::Failed(Error::Unsupported { missing, fix }) => {
                pack(b'U', 0, format!("{missing}\0{fix}").as_bytes())
            }
            Self::Failed(Error::Unenforceable { missing, fix }) => {
                pack(b'E', 0, format!("{missing}\0{fix}").as_bytes())
            }
            Self::Failed(Error::Failed { step, source }) => {
                pack(b'F', errno(source), step.as_bytes())
            }
        }
    }

    fn decode(bytes: &[u8], attached: Option<OwnedFd>) -> Option<Self> {
        let (letter, rest) = bytes.split_first()?;
        let (number, text) = rest.split_first_chunk()?;
        let number = i32::from_ne_bytes(*number);
        let program = OsString::from_vec(text.to_vec());
        let text = String::from_utf8_lossy(text);
        let source = io::Error::from_raw_os_error(number);
        Some(match letter {
            b'i' => Self::Mapped,
            b'n' => Self::NoNamespaces,
            b'm' => Self::Order(attached?),
            b'g' => Self::Signal(number),
            b'r' => Self::Started(attached?),
            b's' => Self::Stopped(number),
            b'b' => Self::Blocked(Block {
                attempt: if number == 0 { Attempt::Read } else { Attempt::Write },
                path: program.into(),
            }),
            b'c' => Self::Continued,
            b'e' => Self::Ended(Exit::Code(number)),
            b'k' => Self::Ended(Exit::Signal(number)),
            b'N' => Self::Failed(Error::NotFound { program }),
            b'X' => Self::Failed(Error::NotExecutable { program, source }),
            b'U' => {
                let (missing, fix) = text.split_once('\0')?;
                Self::Failed(Error::Unsupported { missing: missing.into(), fix: fix.into() })
            }
            b'E' => {
                let (missing, fix) = text.split_once('\0')?;
                Self::Failed(Error::Unenforceable { missing: missing.into(), fix: fix.into() })
            }
            b'F' => Self::Failed(Error::Failed { step: text.into(), source }),
            _ => return None,
        })
    }
}
