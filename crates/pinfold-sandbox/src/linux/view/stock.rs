//! The mounts that every view needs. They are made, detached, before the plan is known.

use std::os::fd::OwnedFd;

use rustix::fs::{self, CWD, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::mount::MountAttrFlags;
use rustix::process::umask;

use super::devices::Devices;
use super::mount_calls::{NO_DEVICES, NO_PROGRAMS, READ_ONLY, new_mount, restrict};
use crate::Error;
use crate::linux::descriptors::Descriptors;
use crate::linux::sys::{Step, handle};

pub const HIDDEN_FILE: &str = "file";
pub const HIDDEN_FOLDER: &str = "folder";
pub const DEVICE_FOLDER: &str = "dev";

pub struct Stock {
    /// The host's tree.
    pub root: OwnedFd,
    /// The one tmpfs from which all masks, temp folders and `/dev` are cut.
    pub files: OwnedFd,
    pub devices: Devices,
    /// A `/proc` that shows only the sandbox's processes.
    pub processes: OwnedFd,
}

impl Stock {
    pub fn new(descriptors: &Descriptors) -> Result<Self, Error> {
        let root = handle(CWD, "/", OFlags::empty()).step("open the root folder")?;
        restrict(&root, MountAttrFlags::MOUNT_ATTR_NOSUID)
            .step("detach its mounts from the host's")?;
        // Read-only, since uid 0 needs no capability to write to /proc/sys.
        let processes =
            new_mount("proc", &[], READ_ONLY | NO_DEVICES | NO_PROGRAMS).step("mount /proc")?;
        let callers_umask = umask(Mode::empty());
        let files = files().step("mount a tmpfs")?;
        let devices = Devices::prepare(&files, descriptors.terminal().as_deref())
            .step("copy device nodes")?;
        umask(callers_umask);
        Ok(Self { root, files, devices, processes })
    }
}

fn files() -> Result<OwnedFd, Errno> {
    let files = new_mount("tmpfs", &[], NO_DEVICES)?;
    fs::mknodat(&files, HIDDEN_FILE, FileType::RegularFile, Mode::empty(), 0)?;
    fs::mkdirat(&files, HIDDEN_FOLDER, Mode::empty())?;
    fs::mkdirat(&files, DEVICE_FOLDER, Mode::from_raw_mode(0o755))?;
    Ok(files)
}
