//! Finds a checkout that the sandbox would leave half done.
//!
//! git goes on past a file that it can't replace, so it has to be refused before it starts.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pinfold_policy::Checkout;
use pinfold_sandbox::Plan;

/// A guarded file that the checkout would have to change.
pub fn obstacle(checkout: &Checkout, plan: &Plan) -> Option<PathBuf> {
    let git = system_git(plan)?;
    let names = checkout.queries.iter().find_map(|query| {
        let (subcommand, rest) = query.split_first()?;
        let mut command = Command::new(&git);
        command.current_dir(&checkout.root).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", subcommand]);
        command.args(["-r", "-z", "--name-only", "--ignore-submodules"]).args(rest).arg("--");
        command.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
    })?;
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| checkout.root.join(OsStr::from_bytes(name))).find(|path| {
        plan.hidden.iter().chain(&plan.read_only).any(|set| set.covering(path, false).is_some())
    })
}

/// This git runs unconfined, so it mustn't be one that a confined command could have put on `PATH`.
fn system_git(plan: &Plan) -> Option<PathBuf> {
    let is_safe = |path: &Path| {
        let writable = plan.writable.iter().filter_map(|folder| folder.canonicalize().ok());
        path.is_absolute()
            && path
                .canonicalize()
                .is_ok_and(|real| writable.into_iter().all(|folder| !real.starts_with(folder)))
    };
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .filter(|folder| is_safe(folder))
        .map(|folder| folder.join("git"))
        .find(|git| is_safe(git))
}
