//! What a confined command may touch, as data.

use std::ffi::OsString;
use std::path::PathBuf;

use pinfold_glob::PathSet;
use serde::{Deserialize, Serialize};

use crate::raw_paths;

/// What a confined command may touch. By default it reads every file, and writes only to a private
/// temp folder. Every path is absolute.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Plan {
    /// Folders and files that may be changed. One that doesn't exist is skipped.
    #[serde(with = "raw_paths")]
    pub writable: Vec<PathBuf>,
    /// A path that any of these covers can't be read, changed, moved, removed or created.
    pub hidden: Vec<PathSet>,
    /// A path that any of these covers can't be changed, moved, removed or created.
    pub read_only: Vec<PathSet>,
    /// Paths that stay readable even if they lie in one of the host's temp folders, which the
    /// private one otherwise replaces. `hidden` still applies to them.
    #[serde(with = "raw_paths")]
    pub needed: Vec<PathBuf>,
    /// Folders that aren't searched for matches of wildcards, since only a program names what is in
    /// them. A set that covers such a folder still does, and no other folder can be moved in.
    #[serde(with = "raw_paths")]
    pub unsearched: Vec<PathBuf>,
    /// Clients send requests for `localhost` to the proxy, and so to the host, not to the sandbox's own loopback.
    pub proxies_loopback: bool,
    /// Git checkouts, in which git should find a hidden file unchanged.
    #[serde(with = "raw_paths")]
    pub checkouts: Vec<PathBuf>,
    /// Variables that the command can't see, not even through `/proc`.
    pub removed_variables: Vec<OsString>,
    /// Works as on a kernel whose Landlock ABI is at most this, to prove that the promises hold there.
    pub landlock_abi_limit: Option<u32>,
}
