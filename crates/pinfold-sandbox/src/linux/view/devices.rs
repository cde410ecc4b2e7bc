//! The sandbox's `/dev`: harmless devices, the caller's own terminal, and ptys of its own.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self, CWD, FileType, Mode};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount};

use super::mount_calls::{READ_ONLY, attach, copy_tree, restrict};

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

/// Copies of the host's device nodes, since a user namespace can't make any.
pub struct Devices(Vec<(&'static str, OwnedFd)>);

impl Devices {
    /// To be called before the host's mounts are closed to devices.
    pub fn copy(terminal: Option<&Path>) -> Result<Self, Errno> {
        let nodes = NODES.map(|name| (name, Path::new("/dev").join(name)));
        let mut copies = Vec::new();
        for (name, path) in nodes.into_iter().chain(terminal.map(|it| (OWN_TERMINAL, it.into()))) {
            match copy_tree(CWD, path) {
                Err(Errno::NOENT) => {}
                copy => copies.push((name, copy?)),
            }
        }
        Ok(Self(copies))
    }

    /// Fills the empty folder that is mounted on `/dev`, and makes it read-only.
    pub fn fill(&self, dev: &OwnedFd) -> Result<(), Errno> {
        for (name, node) in &self.0 {
            fs::mknodat(dev, *name, FileType::RegularFile, Mode::empty(), 0)?;
            attach(node, &Path::new("/dev").join(name))?;
        }
        for (name, target) in LINKS {
            fs::symlinkat(target, dev, name)?;
        }
        fs::mkdirat(dev, "pts", Mode::empty())?;
        restrict(dev, READ_ONLY)?;
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=0666,mode=0620")
    }
}
