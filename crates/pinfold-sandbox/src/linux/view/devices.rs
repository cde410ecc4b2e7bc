//! The sandbox's `/dev`: harmless devices, the caller's own terminal, and ptys of its own.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, CWD, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::mount_calls::{NO_PROGRAMS, READ_ONLY, attach, copy_tree, new_mount, restrict};
use super::stock::DEVICE_FOLDER;
use crate::linux::sys::handle;

const NODES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// `ttyname` looks through `/dev` when the host's name for a terminal leads nowhere.
const OWN_TERMINAL: &str = "console";
const LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

/// Whether the sandbox has its own `path`, so that the host's isn't wanted.
pub fn is_provided(path: &Path) -> bool {
    path.strip_prefix("/dev").is_ok_and(|rest| {
        rest.iter().next().is_none_or(|name| {
            NODES.iter().chain(&[OWN_TERMINAL, "pts", "ptmx"]).any(|own| name == *own)
        })
    })
}

/// The detached mounts of `/dev`. The nodes are copies of the host's, since a user namespace can't make any.
pub struct Devices(Vec<(&'static str, OwnedFd)>);

impl Devices {
    /// Lays `/dev` out in the stock. To be called before the host's mounts are closed to devices.
    pub fn prepare(stock: &OwnedFd, terminal: Option<&Path>) -> Result<Self, Errno> {
        let dev = handle(stock, DEVICE_FOLDER, OFlags::empty())?;
        let nodes = NODES.map(|name| (name, Path::new("/dev").join(name)));
        let mut mounts = Vec::new();
        for (name, path) in nodes.into_iter().chain(terminal.map(|it| (OWN_TERMINAL, it.into()))) {
            match copy_tree(CWD, path) {
                Err(Errno::NOENT) => continue,
                copy => mounts.push((name, copy?)),
            }
            fs::mknodat(&dev, name, FileType::RegularFile, Mode::empty(), 0)?;
        }
        for (name, target) in LINKS {
            fs::symlinkat(target, &dev, name)?;
        }
        fs::mkdirat(&dev, "pts", Mode::empty())?;
        mounts.push((
            "pts",
            new_mount("devpts", &[("ptmxmode", "0666"), ("mode", "0620")], NO_PROGRAMS)?,
        ));
        Ok(Self(mounts))
    }

    /// Fills the folder that is mounted on `/dev`, and makes it read-only.
    pub fn fill(&self, dev: &OwnedFd) -> Result<(), Errno> {
        let is_node = |(name, _): &&(&str, OwnedFd)| *name != "pts";
        let attach_one =
            |(name, mount): &(&str, OwnedFd)| attach(mount, &Path::new("/dev").join(name));
        self.0.iter().filter(is_node).try_for_each(attach_one)?;
        restrict(dev, READ_ONLY)?;
        self.0.iter().filter(|mount| !is_node(mount)).try_for_each(attach_one)
    }
}
