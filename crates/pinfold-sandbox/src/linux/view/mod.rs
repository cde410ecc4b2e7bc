//! What the command sees of the files: the host's tree, read-only, with layers mounted on it.
//!
//! [`anchors`] resolves the plan's places, [`survey`] finds the guarded files, [`layers`] turns both
//! into the mounts of a [`Layout`], and [`mounts`] carries that out.

mod anchors;
mod cache_layers;
mod chart;
mod devices;
mod hard_links;
mod layers;
mod layout;
mod mount_calls;
mod mounts;
mod programs;
mod stock;
mod survey;
mod symlinks;
mod walk;

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, OFlags};

use self::anchors::Anchors;
use self::cache_layers::CacheLayers;
pub use self::chart::Chart;
pub use self::layers::Content;
use self::layers::Marks;
pub use self::layout::Layout;
pub use self::stock::Stock;
use super::descriptors::{Descriptors, Reopened};
use super::rules::Rules;
use super::sys::{Step, handle};
use crate::{Error, Plan, caches, environment};

pub struct View<'a> {
    /// The plan's rules, extended to where their symlinks lead.
    pub rules: Rules<'a>,
    pub temp_folder: PathBuf,
    /// The folders in which anything may be changed.
    pub writable_folders: Vec<OwnedFd>,
    /// Files, and folders of devices, that may only be written to.
    pub writable_files: Vec<OwnedFd>,
    /// The only places that programs may be run from, where no mount hides the others.
    pub programs: Option<Vec<PathBuf>>,
    pub reopened: Vec<Reopened>,
    /// The host's sockets that may be connected to.
    pub sockets: Vec<OwnedFd>,
    /// Each with a handle that stays writable.
    pub git_configs: Vec<(PathBuf, OwnedFd)>,
    /// What the command's tools have to be told about this view.
    pub variables: Vec<(OsString, OsString)>,
    _caches: Option<CacheLayers>,
}

impl<'a> View<'a> {
    /// Changes this process's mount namespace, and moves its working folder and descriptors there.
    pub fn build(
        plan: &'a Plan,
        layout: Layout,
        stock: Stock,
        descriptors: &Descriptors,
    ) -> Result<Self, Error> {
        let layout = if layout.is_incomplete { Layout::survey(plan)? } else { layout };
        let Layout { working, temp_folder, layers, links, .. } = layout;
        let rules = rules_for(plan, &working, &links);
        let has_caches = layers.iter().any(|layer| layer.content == Content::Cache);
        let cache_layers =
            plan.store.as_deref().filter(|_| has_caches).and_then(CacheLayers::claim);
        let git_configs = plan.git_configs.iter().filter_map(|path| writable_copy(path)).collect();
        let mounted =
            mounts::apply(stock, &layers, &plan.checkouts, cache_layers.as_ref(), descriptors)?;
        let is_writable = |cache: &Path| {
            let real = symlinks::Resolved::new(cache).path;
            mounted.writable_paths.iter().any(|folder| real.starts_with(folder))
        };
        let mut variables = caches::redirections(plan, is_writable);
        variables.extend(
            (mounted.look_alikes > 0).then(environment::git_settings).into_iter().flatten(),
        );
        std::env::set_current_dir(&working)
            .step(format_args!("enter {}, which may be hidden", working.display()))?;
        descriptors.reopen_rest().step("reopen inherited descriptors")?;
        Ok(Self {
            rules,
            temp_folder,
            writable_folders: mounted.writable_folders,
            writable_files: mounted.writable_files,
            programs: None,
            reopened: mounted.reopened,
            sockets: plan.sockets.iter().filter_map(|path| socket_at(path)).collect(),
            git_configs,
            variables,
            _caches: cache_layers,
        })
    }
}

/// The plan's rules, extended to where the symlinks that the survey found lead.
fn rules_for<'a>(plan: &'a Plan, working: &Path, links: &[Vec<PathBuf>]) -> Rules<'a> {
    if links.is_empty() {
        return Rules::of(plan);
    }
    let anchors = Anchors::resolve(plan, working, &mut Marks::default());
    survey::extend(Rules::of(plan), links, &anchors)
}

/// A mount of a regular file that is in no tree, and so stays writable. A link isn't followed.
fn writable_copy(path: &Path) -> Option<(PathBuf, OwnedFd)> {
    let copy = mount_calls::copy_tree(CWD, path).ok()?;
    is_kind(&copy, FileType::RegularFile).then(|| (path.to_owned(), copy))
}

fn socket_at(path: &Path) -> Option<OwnedFd> {
    handle(CWD, path, OFlags::empty()).ok().filter(|file| is_kind(file, FileType::Socket))
}

fn is_kind(file: &OwnedFd, kind: FileType) -> bool {
    rustix::fs::fstat(file).is_ok_and(|stat| super::sys::kind_of(&stat) == kind)
}
