//! Turns what is known about single paths into the fewest mounts that give each its due.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::linux::rules::Guard;

/// What a mount shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum Content {
    #[default]
    ReadOnly,
    Writable,
    /// The host's folder, under a layer that takes all writes.
    Cache,
    /// A file or folder that nobody may open.
    Hidden,
    Temp,
    Devices,
    Processes,
}

#[derive(Deserialize, Serialize)]
pub struct Layer {
    #[serde(with = "crate::raw_paths")]
    pub path: PathBuf,
    pub is_folder: bool,
    pub content: Content,
}

/// How a path differs from its parent.
#[derive(Default)]
pub struct Mark {
    /// The change in the number of sets that hide it.
    pub hidden: i32,
    /// The change in the number of sets that make it read-only.
    pub read_only: i32,
    pub writable: bool,
    pub is_cache: bool,
    /// It stays visible though the folder around it is replaced.
    pub carried: bool,
    pub replaced_by: Option<Content>,
}

impl Mark {
    pub fn count(&mut self, guard: Guard, change: i32) {
        match guard {
            Guard::Hidden => self.hidden += change,
            Guard::ReadOnly => self.read_only += change,
        }
    }
}

/// The sum of the marks from the root down to a path.
#[derive(Clone, Copy, Default)]
struct State {
    hidden: i32,
    read_only: i32,
    writable: bool,
    replaced: bool,
    shown: Content,
}

#[derive(Default)]
pub struct Marks {
    paths: BTreeMap<PathBuf, (FileType, Mark)>,
    /// A folder that the command could open up was closed to the survey.
    pub met_closed_folder: bool,
}

impl Marks {
    /// The mark of `path`. Any mark on a symlink pins it, so that it can't be removed or replaced.
    pub fn at(&mut self, path: &Path, kind: FileType) -> &mut Mark {
        &mut self.paths.entry(path.to_owned()).or_insert_with(|| (kind, Mark::default())).1
    }

    /// The mounts to make, each folder directly before all that is in it.
    pub fn into_layers(self) -> Vec<Layer> {
        let mut layers = Vec::new();
        let mut above: Vec<(&Path, State)> = Vec::new();
        for (path, (kind, mark)) in &self.paths {
            while above.pop_if(|(folder, _)| !path.starts_with(folder)).is_some() {}
            let parent = above.last().map(|(_, state)| *state).unwrap_or_default();
            let state = parent.enter(*kind, mark);
            if state.shown != parent.shown {
                layers.push(Layer {
                    path: path.clone(),
                    is_folder: kind.is_dir(),
                    content: state.shown,
                });
            }
            above.push((path, state));
        }
        layers
    }
}

impl State {
    fn enter(self, kind: FileType, mark: &Mark) -> Self {
        let hidden = self.hidden + mark.hidden;
        let read_only = self.read_only + mark.read_only;
        let writable = self.writable || mark.writable;
        let replaced =
            mark.replaced_by.is_some() || (self.replaced && !mark.carried && !mark.writable);
        let shown = if replaced {
            mark.replaced_by.unwrap_or(self.shown)
        } else if kind == FileType::Symlink {
            // A link gives nothing away: its target has a guard of its own.
            if hidden > 0 && self.shown == Content::Hidden { self.shown } else { Content::ReadOnly }
        } else if hidden > 0 {
            Content::Hidden
        } else if writable && read_only <= 0 {
            Content::Writable
        } else if (mark.is_cache || self.shown == Content::Cache) && read_only <= 0 {
            Content::Cache
        } else {
            Content::ReadOnly
        };
        Self { hidden, read_only, writable, replaced, shown }
    }
}
