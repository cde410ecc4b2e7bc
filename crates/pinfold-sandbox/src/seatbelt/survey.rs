//! What a profile must know of the files. Seatbelt judges a file by its real path, so this follows
//! symlinks, finds hard links, and notes the folders whose renaming would change a guarded path.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use pinfold_glob::{Case, Cursor, Effect, PathPattern, PathSet, Segment, escape};

use crate::Plan;

/// The kernel's limit.
const MOST_LINKS: usize = 32;
/// How many entries of a guarded folder are checked for links, outside the places of work.
const MOST_ENTRIES_ELSEWHERE: usize = 128;
/// Hiding a folder with a virtual environment in it must not hide the system's Python.
const SYSTEM_FOLDERS: [&str; 8] =
    ["/Applications", "/Library", "/System", "/bin", "/nix", "/opt", "/sbin", "/usr"];

/// A plan in terms of real paths.
#[derive(Default)]
pub struct Survey {
    pub temp_folder: PathBuf,
    /// With the temp folder.
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathSet>,
    pub read_only: Vec<PathSet>,
    /// Folders and symlinks that can't be made, moved or removed.
    pub pinned: BTreeSet<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub terminals: Vec<PathBuf>,
}

impl Survey {
    pub fn new(plan: &Plan, working: &Path, temp_folder: &Path, terminals: Vec<PathBuf>) -> Self {
        let temp_folder = Resolved::new(temp_folder).path;
        let mut writable = real_writable(plan);
        let mut search = Search {
            work: writable.iter().cloned().chain([Resolved::new(working).path]).collect(),
            unsearched: plan.unsearched.iter().map(|path| Resolved::new(path).path).collect(),
            ..Search::default()
        };
        let hidden = search.extend(&plan.hidden);
        let read_only = search.extend(&plan.read_only);
        writable.push(temp_folder.clone());
        let sockets: Vec<_> = plan.sockets.iter().map(|path| Resolved::new(path).path).collect();
        writable.iter().for_each(|path| search.pin(path));
        let mut pinned = search.pinned;
        pinned.retain(|path| writable.iter().any(|place| path.starts_with(place)));
        Self { temp_folder, writable, hidden, read_only, pinned, sockets, terminals }
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        let path = Resolved::new(path).path;
        self.writable.iter().any(|place| path.starts_with(place))
    }
}

fn real_writable(plan: &Plan) -> Vec<PathBuf> {
    let own_caches = plan.own_caches();
    let granted: Vec<_> =
        plan.writable.iter().chain(&own_caches).map(|path| Resolved::new(path)).collect();
    // An earlier command may have planted a link in a writable folder to widen a grant.
    let is_planted = |link: &PathBuf| granted.iter().any(|other| link.starts_with(&other.path));
    let kept = granted.iter().filter(|it| it.path.exists() && !it.links.iter().any(is_planted));
    kept.map(|place| place.path.clone()).collect()
}

/// Where a path leads, or would if what is missing were made, and the symlinks on the way.
struct Resolved {
    path: PathBuf,
    links: Vec<PathBuf>,
}

impl Resolved {
    fn new(path: &Path) -> Self {
        let mut resolved = Self { path: "/".into(), links: Vec::new() };
        resolved.follow(path);
        resolved
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::ParentDir => drop(self.path.pop()),
                Component::CurDir => {}
                _ => self.path.push(component),
            }
            if let Ok(target) = fs::read_link(&self.path)
                && self.links.len() < MOST_LINKS
            {
                self.links.push(self.path.clone());
                self.path.pop();
                self.follow(&target);
            } else if let Ok(as_stored) = fs::canonicalize(&self.path) {
                self.path = as_stored;
            }
        }
    }
}

#[derive(Default)]
struct Search {
    /// The working folder and the writable places.
    work: Vec<PathBuf>,
    unsearched: Vec<PathBuf>,
    pinned: BTreeSet<PathBuf>,
    /// Each folder is listed once, however many sets lead there.
    listings: HashMap<PathBuf, Option<Vec<Listed>>>,
    /// Sets that symlinks have given, and that are yet to be searched.
    pending: Vec<PathSet>,
    /// Paths to guard whole, beyond what the sets say.
    extra: BTreeSet<PathBuf>,
    /// The inode and device of each guarded file that has other names.
    linked: HashSet<(u64, u64)>,
}

#[derive(Clone)]
struct Listed {
    name: OsString,
    kind: FileType,
    inode: u64,
}

impl Search {
    /// `sets`, and more that guard the same files under their other names.
    fn extend(&mut self, sets: &[PathSet]) -> Vec<PathSet> {
        self.pending = sets.iter().rev().cloned().collect();
        let mut done = Vec::new();
        while let Some(set) = self.pending.pop() {
            let set = self.on_real_paths(&set);
            if !done.contains(&set) {
                self.visit(&set, Path::new("/"), &set.root(), &mut { MOST_ENTRIES_ELSEWHERE });
                done.push(set);
            }
        }
        for name in self.other_names() {
            if done.iter().all(|set| set.covering(&name, false).is_none()) {
                self.extra.insert(name);
            }
        }
        let extra = std::mem::take(&mut self.extra);
        extra.iter().filter_map(|path| path.parent()).for_each(|folder| self.pin(folder));
        done.push(extra.iter().map(|path| (PathPattern::exact(path), Effect::Cover)).collect());
        done
    }

    fn on_real_paths(&mut self, set: &PathSet) -> PathSet {
        let mut real = PathSet::default();
        for (pattern, effect) in set.entries() {
            let names = pattern.segments().iter().map_while(|segment| match segment {
                Segment::Name(name) => name.only_name(),
                Segment::AnyDepth => None,
            });
            let start: PathBuf = ["/"].into_iter().chain(names.clone()).collect();
            let rest = pattern.segments().get(names.count()..).unwrap_or_default();
            let Resolved { path, links } = Resolved::new(&start);
            if *effect != Effect::Cover {
                // Such a link could have been planted, to lift the guard on its target.
                let is_planted = links.iter().any(|link| self.is_in_work(link));
                real.push(respell(if is_planted { &start } else { &path }, rest, pattern), *effect);
            } else if !path.starts_with("/dev") {
                links.iter().for_each(|link| self.pin(link));
                let existing = path.ancestors().find(|path| path.exists()).unwrap_or(&path);
                self.pin(existing);
                real.push(ignoring_case(existing, &path, rest, pattern), Effect::Cover);
            }
        }
        real
    }

    fn visit(&mut self, set: &PathSet, folder: &Path, at: &Cursor, budget: &mut usize) {
        let (is_covered, is_in_work) = (at.covered_by().is_some(), self.is_in_work(folder));
        let is_near = is_in_work || self.holds_work(folder);
        let is_unbounded = set.deciding(at).any(|segment| *segment == Segment::AnyDepth);
        if self.unsearched.iter().any(|it| it == folder) || (is_unbounded && !is_near) {
            return;
        }
        let entries = match set.names_to_try(at).filter(|_| !is_covered) {
            Some(names) => names.into_iter().filter_map(|name| look_up(folder, name)).collect(),
            None => self.list(folder),
        };
        for Listed { name, kind, .. } in entries {
            let path = folder.join(&name);
            let is_counted = is_covered && !is_in_work && !self.holds_work(&path);
            if is_counted && *budget == 0 {
                continue;
            }
            *budget -= usize::from(is_counted);
            let is_folder = kind.is_dir() || (kind.is_symlink() && !path.is_file());
            let cursor = set.step(at, &name, is_folder);
            let covered = cursor.covered_by().is_some();
            if covered && !is_covered {
                self.pin(folder);
                *budget = MOST_ENTRIES_ELSEWHERE;
            }
            if kind.is_symlink() && (covered || (is_folder && set.leads_to_cover(at, &name))) {
                self.follow(set, &path, &cursor, covered && cursor.covered_by() == at.covered_by());
            } else if kind.is_dir() && (covered || set.may_differ_below(&cursor)) {
                self.visit(set, &path, &cursor, budget);
            } else if covered && let Ok(file) = fs::symlink_metadata(&path) {
                self.linked.extend((file.nlink() > 1).then(|| (file.ino(), file.dev())));
            }
        }
    }

    /// Guards the target of `link` as `set` guards the link.
    fn follow(&mut self, set: &PathSet, link: &Path, at: &Cursor, only_by_its_folder: bool) {
        let Resolved { path, links } = Resolved::new(link);
        links.iter().for_each(|link| self.pin(link));
        let is_shared = SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || self.holds_work(&path)
            || set.covering(&path, path.is_dir()).is_some();
        if !(only_by_its_folder && is_shared) {
            self.pending.push(set.moved_below(at, &path));
        }
    }

    /// Every name, in the places of work, of the files in `linked`.
    fn other_names(&mut self) -> Vec<PathBuf> {
        let linked = std::mem::take(&mut self.linked);
        let inodes: HashSet<_> = linked.iter().map(|(inode, _)| *inode).collect();
        let mut folders = if linked.is_empty() { Vec::new() } else { self.work.clone() };
        let mut names = Vec::new();
        while let Some(folder) = folders.pop() {
            for Listed { name, kind, inode } in self.list(&folder) {
                let path = folder.join(name);
                if kind.is_dir() {
                    folders.push(path);
                } else if inodes.contains(&inode)
                    && let Ok(file) = fs::symlink_metadata(&path)
                    && linked.contains(&(file.ino(), file.dev()))
                {
                    names.push(path);
                }
            }
        }
        names
    }

    /// A folder of work that can't be listed is guarded whole, since the command could open it.
    fn list(&mut self, folder: &Path) -> Vec<Listed> {
        let listing = self.listings.entry(folder.to_owned()).or_insert_with(|| {
            let entries = fs::read_dir(folder.join(".")).ok()?.flatten().filter_map(|entry| {
                let kind = entry.file_type().ok()?;
                Some(Listed { name: entry.file_name(), kind, inode: entry.ino() })
            });
            Some(entries.collect())
        });
        let listing = listing.clone();
        if listing.is_none() && self.is_in_work(folder) && folder.is_dir() {
            self.extra.insert(folder.to_owned());
        }
        listing.unwrap_or_default()
    }

    fn pin(&mut self, path: &Path) {
        self.pinned.extend(path.ancestors().map(Path::to_owned));
    }

    fn is_in_work(&self, path: &Path) -> bool {
        self.work.iter().any(|place| path.starts_with(place))
    }

    fn holds_work(&self, path: &Path) -> bool {
        self.work.iter().any(|place| place.starts_with(path))
    }
}

fn look_up(folder: &Path, name: &str) -> Option<Listed> {
    let file = fs::symlink_metadata(folder.join(name)).ok()?;
    Some(Listed { name: name.into(), kind: file.file_type(), inode: file.ino() })
}

/// The pattern for `rest` below `start`, each name with the case rule that it had.
fn respell(start: &Path, rest: &[Segment], original: &PathPattern) -> PathPattern {
    let is_exact = |it: &Segment| matches!(it, Segment::Name(name) if name.case() == Case::Exact);
    let case = if rest.iter().any(is_exact) { Case::Exact } else { Case::Ignore };
    PathPattern::under(start, &glob(Path::new(""), rest, original), case)
}

/// The pattern for `rest` below `start`, ignoring case below the part that exists: on most volumes,
/// a new `.ZSHRC` is opened as `.zshrc`.
fn ignoring_case(
    existing: &Path,
    start: &Path,
    rest: &[Segment],
    original: &PathPattern,
) -> PathPattern {
    let missing = start.strip_prefix(existing).unwrap_or(start);
    PathPattern::under(existing, &glob(missing, rest, original), Case::Ignore)
}

fn glob(start: &Path, rest: &[Segment], original: &PathPattern) -> String {
    let rest = rest.iter().map(|segment| match segment {
        Segment::Name(name) => name.as_literal().map_or_else(|| name.as_str().to_owned(), escape),
        Segment::AnyDepth => "**".to_owned(),
    });
    let end = if original.folders_only() { "" } else { "." };
    let pieces = [escape(&start.to_string_lossy())].into_iter().chain(rest).chain([end.to_owned()]);
    pieces.collect::<Vec<_>>().join("/")
}
