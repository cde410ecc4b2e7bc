//! The four mount operations that the view is made of.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags,
};
use rustix::path::Arg;

use crate::linux::sys::check;

pub const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
pub const NO_DEVICES: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NODEV;
pub const NO_PROGRAMS: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOEXEC;

/// A new file system of this kind, detached. An option with no value is a flag.
pub fn new_mount(
    kind: &str,
    options: &[(&str, &str)],
    flags: MountAttrFlags,
) -> Result<OwnedFd, Errno> {
    let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    options.iter().try_for_each(|(name, value)| match *value {
        "" => mount::fsconfig_set_flag(&context, *name),
        value => mount::fsconfig_set_string(&context, *name, value),
    })?;
    mount::fsconfig_create(&context)?;
    mount::fsmount(
        &context,
        FsMountFlags::FSMOUNT_CLOEXEC,
        flags | MountAttrFlags::MOUNT_ATTR_NOSUID,
    )
}

/// A detached copy of what is at `path`, with the mounts below it. A symlink is copied as itself.
pub fn copy_tree(folder: impl AsFd, path: impl Arg) -> Result<OwnedFd, Errno> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    mount::open_tree(folder, path, flags)
}

/// Sets `flags` on every mount of `tree`, and keeps the host's later mounts from appearing in it.
pub fn restrict(tree: impl AsFd, flags: MountAttrFlags) -> Result<(), Errno> {
    let attributes = libc::mount_attr {
        attr_set: flags.bits().into(),
        attr_clr: 0,
        propagation: libc::MS_PRIVATE,
        userns_fd: 0,
    };
    // SAFETY: the path is a C string, and the size is that of the attributes.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_fd().as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
    .map(drop)
}

/// Mounts `tree` on `path`, or on the symlink itself if that is one.
pub fn attach(tree: &OwnedFd, path: &Path) -> Result<(), Errno> {
    mount::move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    // A lookup starts below whatever is mounted on the root.
    if path.parent().is_none() {
        rustix::process::fchdir(tree)?;
        rustix::process::chroot(".")?;
    }
    Ok(())
}
