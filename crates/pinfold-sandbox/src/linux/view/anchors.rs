//! The places that shape the view before any pattern does: writable, needed and replaced ones.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType};

use super::devices;
use super::layers::{Content, Marks};
use super::symlinks::Resolved;
use crate::Plan;
use crate::linux::sys::{kind_of, lstat};

/// Always there, since it is part of the sandbox's own `/dev`.
const SHARED_MEMORY: &str = "/dev/shm";

/// Every path is free of symlinks.
pub struct Anchors {
    pub working: PathBuf,
    pub writable: Vec<PathBuf>,
    /// The folders whose content on the host is replaced.
    pub replaced: Vec<PathBuf>,
    pub unsearched: Vec<PathBuf>,
    /// Where to keep what a search finds.
    pub store: Option<PathBuf>,
    /// What `TMPDIR` names.
    pub temp_folder: PathBuf,
    /// The working folder, the writable and needed paths, and the symlinks on the way to them.
    reachable: Vec<PathBuf>,
}

impl Anchors {
    pub fn resolve(plan: &Plan, working: &Path, marks: &mut Marks) -> Self {
        let mut reachable = vec![working.to_owned()];
        let mut writable = Vec::new();
        let granted: Vec<_> = plan
            .writable
            .iter()
            .chain(&plan.own_caches())
            .map(|path| Resolved::new(path))
            .collect();
        for place in &granted {
            // An earlier command may have planted a link in a writable folder to widen this grant.
            let is_planted =
                |link: &PathBuf| granted.iter().any(|other| link.starts_with(&other.path));
            let Some(kind) = place.kind else { continue };
            if devices::is_provided(&place.path)
                || place.path.starts_with("/proc")
                || place.links.iter().any(is_planted)
            {
                continue;
            }
            marks.at(&place.path, kind).writable = true;
            writable.push(place.path.clone());
        }
        for cache in plan.caches.iter().map(|cache| Resolved::new(&cache.folder)) {
            if cache.kind == Some(FileType::Directory) {
                marks.at(&cache.path, FileType::Directory).is_cache = true;
            }
        }
        if writable.iter().any(|path| path == Path::new("/")) {
            marks.at(Path::new("/sys"), FileType::Directory).read_only += 1;
        }
        for place in granted
            .into_iter()
            .chain(plan.needed.iter().chain(&plan.sockets).map(|path| Resolved::new(path)))
        {
            reachable.extend(place.links);
            reachable.push(place.path);
        }

        let on_host = ["/tmp", "/var/tmp"].into_iter().map(|path| Resolved::new(Path::new(path)));
        let on_host = on_host.filter(|temp| temp.kind == Some(FileType::Directory));
        let mut temps: Vec<_> = on_host.map(|temp| temp.path).collect();
        temps.push(SHARED_MEMORY.into());
        let temp_folder = temps.first().cloned().unwrap_or_default();
        temps.retain(|temp| !writable.contains(temp));

        let mut anchors = Self {
            working: working.to_owned(),
            writable,
            replaced: Vec::new(),
            unsearched: plan.unsearched.clone(),
            store: plan.store.clone(),
            temp_folder,
            reachable,
        };
        for temp in temps {
            for entry in anchors.names_towards(&temp).map(|name| temp.join(name)) {
                if let Ok(stat) = lstat(CWD, &entry) {
                    marks.at(&entry, kind_of(&stat)).carried = true;
                }
            }
            anchors.replace(temp, Content::Temp, marks);
        }
        anchors.replace("/dev".into(), Content::Devices, marks);
        anchors.replace("/proc".into(), Content::Processes, marks);
        anchors
    }

    fn replace(&mut self, folder: PathBuf, content: Content, marks: &mut Marks) {
        marks.at(&folder, FileType::Directory).replaced_by = Some(content);
        self.replaced.push(folder);
    }

    /// The entries of `folder` that lead to a place that the command must reach. May repeat.
    pub fn names_towards<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a OsStr> {
        self.reachable.iter().filter_map(move |path| path.strip_prefix(folder).ok()?.iter().next())
    }

    /// Whether `path` is, or holds, the working folder or a writable place.
    pub fn holds_work(&self, path: &Path) -> bool {
        self.writable.iter().chain([&self.working]).any(|place| place.starts_with(path))
    }
}
