//! Finds a checkout that the sandbox would leave half done.
//!
//! git goes on past a file that it can't replace, so it has to be refused before it starts.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::Result;
use clap::Args;
use pinfold_policy::{Checkout, Needs};
use pinfold_sandbox::{Plan, Sandbox};

use crate::flags::{PolicyFlags, load_quietly};
use crate::hooks::worker::another_pinfold;

#[derive(Args)]
pub struct Arguments {
    #[arg(last = true)]
    query: Vec<OsString>,
    #[command(flatten)]
    policy: PolicyFlags,
}

/// A guarded file that the checkout would have to change.
pub fn obstacle(checkout: &Checkout, plan: &Plan, flags: &PolicyFlags) -> Option<PathBuf> {
    let names = checkout.queries.iter().find_map(|query| {
        let mut command = another_pinfold().ok()?;
        command
            .arg("git-query")
            .args(flags.for_worker())
            .args(["--", "-C"])
            .arg(&checkout.directory);
        let output = command.args(query).stdin(Stdio::null()).output().ok()?;
        output.status.success().then_some(output.stdout)
    })?;
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| checkout.root.join(OsStr::from_bytes(name))).find(|path| {
        plan.hidden.iter().chain(&plan.read_only).any(|set| set.covering(path, false).is_some())
    })
}

/// `pinfold git-query`. Even a diff runs filters and hooks, so git gets nothing to write to, and no network.
pub fn query(arguments: &Arguments) -> Result<u8> {
    let sandbox = Sandbox::start();
    let mut plan = load_quietly(&arguments.policy.options()?)?.plan(&Needs::default());
    plan.needed.append(&mut plan.writable);
    plan.sockets.clear();
    let words = [&["git".into()], arguments.query.as_slice()].concat();
    sandbox.run(&plan, &words, drop)?.exit.pass_on()
}
