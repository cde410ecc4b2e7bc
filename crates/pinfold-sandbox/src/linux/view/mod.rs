//! What the command sees of the files: the host's tree, read-only, with layers mounted on it.
//!
//! [`anchors`] resolves the plan's places, [`survey`] finds the guarded files, [`layers`] turns both
//! into the mounts of a [`Layout`], and [`mounts`] carries that out.

mod anchors;
mod devices;
mod hard_links;
mod layers;
mod layout;
mod mount_calls;
mod mounts;
mod stock;
mod survey;
mod symlinks;
mod walk;

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use self::anchors::Anchors;
use self::layers::Marks;
pub use self::layout::Layout;
pub use self::stock::Stock;
use super::descriptors::{Descriptors, Reopened};
use super::rules::Rules;
use super::sys::Step;
use crate::{Error, Plan};

pub struct View<'a> {
    /// The plan's rules, extended to where their symlinks lead.
    pub rules: Rules<'a>,
    pub temp_folder: PathBuf,
    /// The folders in which anything may be changed.
    pub writable_folders: Vec<OwnedFd>,
    /// Files, and folders of devices, that may only be written to.
    pub writable_files: Vec<OwnedFd>,
    pub reopened: Vec<Reopened>,
    /// Some mask has the size and time of the file that it hides.
    pub has_look_alikes: bool,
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
        let mut rules = Rules::of(plan);
        if !links.is_empty() {
            let anchors = Anchors::resolve(plan, &working, &mut Marks::default());
            rules = survey::extend(rules, &links, &anchors);
        }
        let mounted = mounts::apply(stock, &layers, &plan.checkouts, descriptors)?;
        std::env::set_current_dir(&working)
            .step(format_args!("enter {}, which may be hidden", working.display()))?;
        descriptors.reopen_rest().step("reopen inherited descriptors")?;
        Ok(Self {
            rules,
            temp_folder,
            writable_folders: mounted.writable_folders,
            writable_files: mounted.writable_files,
            reopened: mounted.reopened,
            has_look_alikes: mounted.look_alikes > 0,
        })
    }
}
