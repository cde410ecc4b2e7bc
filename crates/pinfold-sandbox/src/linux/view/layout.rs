//! What the supervisor finds out about the files while init makes its namespaces.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::anchors::Anchors;
use super::layers::{Layer, Marks};
use super::survey;
use crate::linux::rules::Rules;
use crate::linux::sys::Step;
use crate::{Error, Plan, raw_paths};

#[derive(Deserialize, Serialize)]
pub struct Layout {
    #[serde(with = "raw_paths")]
    pub(super) working: PathBuf,
    #[serde(with = "raw_paths")]
    pub temp_folder: PathBuf,
    pub(super) layers: Vec<Layer>,
    /// The guarded symlinks that each round of the survey found.
    #[serde(with = "raw_paths")]
    pub(super) links: Vec<Vec<PathBuf>>,
    /// A closed folder may hide a guarded name whose file has others. Init can look inside it.
    pub(super) is_incomplete: bool,
}

impl Layout {
    pub fn survey(plan: &Plan) -> Result<Self, Error> {
        let working = std::env::current_dir().step("find the working folder")?;
        let mut marks = Marks::default();
        let anchors = Anchors::resolve(plan, &working, &mut marks);
        let links = survey::mark_guarded(Rules::of(plan), &anchors, &mut marks);
        let is_incomplete = marks.met_closed_folder;
        Ok(Self {
            working,
            temp_folder: anchors.temp_folder,
            layers: marks.into_layers(),
            links,
            is_incomplete,
        })
    }
}
