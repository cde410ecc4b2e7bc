//! The view on a host without namespaces: the same layers, looked up by the broker and never mounted.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, CWD, FileType, OFlags, access};

use super::layers::Content;
use super::symlinks::Resolved;
use super::{Layout, View, is_kind, programs, rules_for, socket_at};
use crate::linux::descriptors::Descriptors;
use crate::linux::sys::{Step, handle};
use crate::{Error, Plan, caches};

/// The broker picks among these itself.
const DEVICES: [&str; 8] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"];

/// The content at each path where it changes.
#[derive(Default)]
pub struct Chart(BTreeMap<PathBuf, Content>);

impl Chart {
    pub fn content(&self, path: &Path) -> Content {
        path.ancestors().find_map(|above| self.0.get(above)).copied().unwrap_or_default()
    }

    /// Where the layer that holds the entry `path` starts.
    pub fn layer_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors().skip(1).find(|above| self.0.contains_key(*above))
    }

    /// The layers at and below `top`.
    pub fn within<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a Path, Content)> {
        let from_top = self.0.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from_top
            .map(|(path, content)| (&**path, *content))
            .take_while(move |(path, _)| path.starts_with(top))
    }

    /// Moves the layers in each folder along with it, as mounts would.
    pub fn follow_moves(&mut self, moves: &[(&Path, &Path)]) {
        let moved = moves.iter().flat_map(|(from, to)| {
            self.within(from).filter_map(move |(path, content)| {
                Some((path.to_owned(), to.join(path.strip_prefix(from).ok()?), content))
            })
        });
        let moved: Vec<_> = moved.collect();
        for (old, _, _) in &moved {
            self.0.remove(old);
        }
        self.0.extend(moved.into_iter().map(|(_, new, content)| (new, content)));
    }
}

impl<'a> View<'a> {
    /// The view of `layout`, with `temp_folder` for the command's own.
    pub fn chart(
        plan: &'a Plan,
        layout: Layout,
        temp_folder: &Path,
        descriptors: &Descriptors,
    ) -> Result<(Self, Chart), Error> {
        if layout.is_incomplete {
            return Err(closed_folder(&layout));
        }
        let rules = rules_for(plan, &layout.working, &layout.links);
        let layers = layout.layers.into_iter().map(|layer| match layer.content {
            Content::Cache => (layer.path, Content::ReadOnly),
            content => (layer.path, content),
        });
        let chart = Chart(layers.chain([(temp_folder.to_owned(), Content::Writable)]).collect());

        let open = |path: &Path| handle(CWD, path, OFlags::NOFOLLOW);
        let writable = chart.0.iter().filter(|(_, content)| **content == Content::Writable);
        let writable = writable.map(|(path, _)| open(path)).collect::<Result<Vec<_>, _>>();
        let (writable_folders, mut writable_files): (Vec<_>, Vec<_>) = writable
            .step("open the writable folders")?
            .into_iter()
            .partition(|place| is_kind(place, FileType::Directory));
        let devices = DEVICES.iter().map(|name| Path::new("/dev").join(name));
        writable_files.extend(devices.flat_map(|path| handle(CWD, path, OFlags::empty())));
        let git_configs = plan.git_configs.iter().filter_map(|path| {
            let file = open(path).ok().filter(|file| is_kind(file, FileType::RegularFile))?;
            Some((path.clone(), file))
        });
        descriptors.reopen_rest().step("reopen inherited descriptors")?;
        let view = Self {
            rules,
            temp_folder: temp_folder.to_owned(),
            writable_folders,
            writable_files,
            programs: Some(programs::places(&chart)),
            reopened: Vec::new(),
            sockets: plan.sockets.iter().filter_map(|path| socket_at(path)).collect(),
            git_configs: git_configs.collect(),
            variables: caches::redirections(plan, |cache| {
                chart.content(&Resolved::new(cache).path) == Content::Writable
            }),
            _caches: None,
        };
        Ok((view, chart))
    }
}

fn closed_folder(layout: &Layout) -> Error {
    let is_closed = |path: &&Path| access(*path, Access::READ_OK | Access::EXEC_OK).is_err();
    let folders = layout.layers.iter().filter(|layer| layer.is_folder);
    let closed = folders.flat_map(|layer| layer.path.ancestors().filter(is_closed).last()).next();
    Error::Unenforceable {
        missing: format!(
            "{} can't be searched for links to guarded files, since this host has no user namespaces",
            closed.map_or("a folder of yours".into(), Path::to_string_lossy)
        ),
        fix: "open it with `chmod u+rx`, or remove it".into(),
    }
}
