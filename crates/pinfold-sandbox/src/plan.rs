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
    /// Caches that the command may write to, though the host's copies never change.
    pub caches: Vec<Cache>,
    /// A hidden folder of this project's own, which keeps what is written to `caches`, and what
    /// a search of its files found. It is made when it is needed.
    #[serde(with = "raw_paths")]
    pub store: Option<PathBuf>,
    /// The host's Unix sockets that may be connected to.
    #[serde(with = "raw_paths")]
    pub sockets: Vec<PathBuf>,
    /// Read-only git configuration files, in which git may still save harmless keys.
    #[serde(with = "raw_paths")]
    pub git_configs: Vec<PathBuf>,
    /// Refused reads and removals are reported too, which slows every `open`.
    pub reports_all: bool,
    /// Works as on a kernel whose Landlock ABI is at most this, to prove that the promises hold there.
    pub landlock_abi_limit: Option<u32>,
}

/// A folder in which a tool keeps what it downloads or builds.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Cache {
    /// Where it is on the host, if it exists at all.
    #[serde(with = "raw_paths")]
    pub folder: PathBuf,
    /// The variables that send the tool to another folder, where no layer can be put over this one.
    pub variables: Vec<String>,
}
