//! The sandbox on a host without namespaces, where the kernel clears nothing away by itself.
//!
//! The keeper is init's parent, in a process group of its own. Either of the two ends every process
//! if the other is killed, and the keeper removes the temp folder.

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::{self, WaitOptions};

use super::channel::{Channel, Message};
use super::init::{self, Job};
use super::seccomp::Listener;
use super::sys::{Step, check, fork};
use super::view::Layout;
use super::{family, host, signals};
use crate::{Error, Plan};

/// Starts the keeper, and returns the channel to its init.
pub fn start(
    job: &Job,
    plan: &Plan,
    command: &[OsString],
    layout: Layout,
) -> Result<Channel, Error> {
    let (channel, inner_channel) = Channel::pair().step("open a channel to its init")?;
    if fork().step("start its keeper")?.is_some() {
        return Ok(channel);
    }
    drop(channel);
    init::take_own_name();
    signals::set_ignored(libc::SIGCHLD, false);
    // Inside another sandbox a later step would fail first, and blame something else.
    if Listener::is_taken() {
        fail(&inner_channel, host::neither_namespaces_nor_listener());
    }
    let temp_folder = new_temp_folder(&layout.temp_folder).step("make a temp folder");
    let temp_folder = temp_folder.unwrap_or_else(|error| fail(&inner_channel, error));
    match family::adopt_orphans().and_then(|()| fork()).step("start its init") {
        Ok(Some(init)) => {
            let _ = process::setpgid(None, None);
            job.descriptors.release_all();
            drop(inner_channel);
            let _ = process::waitpid(Some(init), WaitOptions::empty());
            family::end_all();
            remove(&temp_folder);
            init::leave()
        }
        Ok(None) => init::report(&inner_channel, || {
            init::run_without_namespaces(job, &inner_channel, plan, command, layout, &temp_folder)
        }),
        Err(error) => {
            remove(&temp_folder);
            fail(&inner_channel, error)
        }
    }
}

fn fail(channel: &Channel, error: Error) -> ! {
    let _ = channel.send(&Message::Failed(error));
    init::leave()
}

fn new_temp_folder(parent: &Path) -> io::Result<PathBuf> {
    let mut random = [0; 6];
    // SAFETY: the call fills in no more than the given length.
    check(unsafe { libc::getrandom(random.as_mut_ptr().cast(), random.len(), 0) })?;
    let name: String = random.iter().map(|byte: &u8| format!("{byte:02x}")).collect();
    let folder = parent.join(format!("pinfold-{name}"));
    DirBuilder::new().mode(0o700).create(&folder).map(|()| folder)
}

fn remove(top: &Path) {
    if std::fs::remove_dir_all(top).is_ok() {
        return;
    }
    // Go, for one, leaves folders that their owner can't write to.
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let _ = std::fs::set_permissions(&path, Permissions::from_mode(0o700));
            pending.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    let _ = std::fs::remove_dir_all(top);
}
