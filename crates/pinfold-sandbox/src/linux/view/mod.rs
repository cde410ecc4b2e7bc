//! What the command sees of the files: the host's tree, read-only, with layers mounted on it.
//!
//! [`anchors`] resolves the plan's places, [`survey`] finds the guarded files, [`layers`] turns both
//! into a list of mounts, and [`mounts`] carries that out.

mod anchors;
mod devices;
mod hard_links;
mod layers;
mod mount_calls;
mod mounts;
mod survey;
mod symlinks;
mod walk;

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use self::anchors::Anchors;
use self::layers::Marks;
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
}

impl<'a> View<'a> {
    /// Changes this process's mount namespace, and moves its working folder and descriptors there.
    pub fn build(plan: &'a Plan, descriptors: &Descriptors) -> Result<Self, Error> {
        let working = std::env::current_dir().step("find the working folder")?;
        let mut marks = Marks::default();
        let anchors = Anchors::resolve(plan, &working, &mut marks);
        let rules = survey::survey(Rules::of(plan), &anchors, &mut marks);
        let mounted = mounts::apply(&marks.into_layers(), descriptors)?;
        std::env::set_current_dir(&working)
            .step(format_args!("enter {}, which may be hidden", working.display()))?;
        descriptors.reopen_rest().step("reopen inherited descriptors")?;
        Ok(Self {
            rules,
            temp_folder: anchors.temp_folder,
            writable_folders: mounted.writable_folders,
            writable_files: mounted.writable_files,
            reopened: mounted.reopened,
        })
    }
}
