//! Puts a layer of the project's own over each of the host's caches, which takes all writes.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, OFlags};
use rustix::process::{getegid, geteuid};

use super::mount_calls::{NO_DEVICES, new_mount};
use crate::linux::sys::{handle, proc_link};

/// Two mounts can't share a layer, so runs at the same time take one set of layers each.
const MOST_SETS: usize = 64;

/// One set of layers, which is this run's until it ends.
pub struct CacheLayers {
    folder: PathBuf,
    _lock: File,
}

impl CacheLayers {
    pub fn claim(store: &Path) -> Option<Self> {
        (0..MOST_SETS).find_map(|number| {
            let folder = store.join(format!("layers/{number}"));
            let open = || File::open(&folder);
            let lock =
                open().or_else(|_| std::fs::create_dir_all(&folder).and_then(|()| open())).ok()?;
            lock.try_lock().ok().map(|()| Self { folder, _lock: lock })
        })
    }

    /// A detached overlay. It fails on file systems that can't hold one, such as NFS or another overlay.
    pub fn over(&self, cache: &Path) -> io::Result<OwnedFd> {
        let name = cache
            .as_os_str()
            .as_bytes()
            .escape_ascii()
            .to_string()
            .replace('%', "%%")
            .replace('/', "%");
        // Nothing can be copied up whose owner or group the namespace doesn't map.
        let (owner, user) = (rustix::fs::stat(cache)?, geteuid());
        if !user.is_root() && (owner.st_uid, owner.st_gid) != (user.as_raw(), getegid().as_raw()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let [upper, work] = ["upper", "work"].map(|part| self.folder.join(&name).join(part));
        if !work.is_dir() {
            [&upper, &work].into_iter().try_for_each(std::fs::create_dir_all)?;
        }
        // `volatile` spares the disk a sync after every run, and leaves this mark behind.
        let _ = std::fs::remove_dir_all(work.join("work/incompat"));
        // A path may hold `:` or `,`, which the options would read as separators.
        let open = |path: &Path| handle(CWD, path, OFlags::DIRECTORY | OFlags::NOFOLLOW);
        let folders = [open(cache)?, open(&upper)?, open(&work)?];
        let [lower, upper, work] = folders.each_ref().map(proc_link);
        let options = [
            ("lowerdir", &*lower),
            ("upperdir", &upper),
            ("workdir", &work),
            ("userxattr", ""),
            ("volatile", ""),
        ];
        Ok(new_mount("overlay", &options, NO_DEVICES)?)
    }
}
