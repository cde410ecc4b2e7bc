//! Keeps a change to an installed package out of the cache that its files are hard links into.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::io::Errno;

/// pnpm and uv link what they install here.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// Replaces a package's file by a copy, if it has other names. Returns whether it did.
///
/// The command must be free to write to `path`, which holds no symlink.
pub fn make_own(path: &Path) -> Result<bool, Errno> {
    let is_installed = path.iter().any(|name| PACKAGE_FOLDERS.iter().any(|folder| name == *folder));
    let is_shared =
        || fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.nlink() > 1);
    if !is_installed || !is_shared() {
        return Ok(false);
    }
    replace_by_copy(path)
        .map(|()| true)
        .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
}

fn replace_by_copy(path: &Path) -> io::Result<()> {
    let draft = path.with_file_name(".pinfold-copy");
    let (mut original, mut copy) = (File::open(path)?, File::create_new(&draft)?);
    let replaced = io::copy(&mut original, &mut copy)
        .and_then(|_| copy.set_permissions(original.metadata()?.permissions()))
        .and_then(|()| fs::rename(&draft, path));
    replaced.inspect_err(|_| _ = fs::remove_file(&draft))
}
