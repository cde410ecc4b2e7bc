//! One walk down the host's tree, going only where the rules can match.

mod memo;
mod recheck;
mod shelf;
mod tree;

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::hash::{Hash, Hasher};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pinfold_glob::{NameSieve, Segment};
use rustix::fs::{self, Access, AtFlags, CWD, FileType, OFlags};
use rustix::io::Errno;

pub use self::memo::{Entry, Memo, Visit};
use super::anchors::Anchors;
use super::hard_links::HardLinks;
use super::layers::Marks;
use crate::linux::rules::{Guard, Position, Rules};
use crate::linux::sys::{Lister, handle, kind_of, lstat};

/// How many entries of a guarded folder outside the writable ones are checked for other names.
/// That is all of `~/.ssh`, without reading a whole browser profile at each start.
const ALLOWANCE: usize = 128;
/// Below this, an entry's path could be too long to mount on.
const LONGEST_FOLDER_PATH: usize = 4096 - 257;

pub struct Walk<'a> {
    rules: &'a Rules<'a>,
    anchors: &'a Anchors,
    marks: &'a mut Marks,
    hard_links: &'a mut HardLinks,
    /// The symlinks that are guarded, or lie on the way to a guarded path.
    links: Vec<PathBuf>,
    lister: Lister,
    memo: Memo<Question<'a>>,
    path: PathBuf,
    allowance: usize,
}

/// A position, with what makes it cheap to pass the many names that no pattern mentions.
struct Place {
    position: Position,
    guard: Option<Guard>,
    sieve: OnceCell<Box<NameSieve>>,
    /// The place of a subfolder that no pattern mentions, or `None` if that is this one again.
    plain_subfolder: OnceCell<Option<Box<Place>>>,
}

/// What has to be looked at in a folder.
#[derive(Default)]
struct Search {
    names: Vec<OsString>,
    /// The strictest guard whose matches only a listing finds.
    listing_for: Option<Guard>,
    /// Whether its entries are guarded, and are to be checked for other names.
    inspect: bool,
}

/// In a folder that no set covers, the rules alone decide which entries matter. The anchors, which
/// differ from one command to the next, only decide whether the folder is listed.
struct Question<'a>(&'a Rules<'a>);

impl Hash for Question<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for (guard, set, _) in self.0.each(&self.0.at_folder(Path::new("/"))) {
            (guard, set).hash(state);
        }
    }
}

impl<'a> Walk<'a> {
    /// Marks each path where a set starts or stops covering, and returns the symlinks to follow.
    pub fn run(
        rules: &'a Rules,
        anchors: &'a Anchors,
        marks: &'a mut Marks,
        hard_links: &'a mut HardLinks,
    ) -> Vec<PathBuf> {
        let path = PathBuf::from("/");
        let root = Place::new(rules, rules.at_folder(&path));
        for (guard, _, cursor) in rules.each(&root.position) {
            marks.at(&path, FileType::Directory).count(guard, cursor.covered_by().is_some().into());
        }
        let (links, lister) = (Vec::new(), Lister::new());
        let memo = Memo::load(anchors.store.as_deref(), Question(rules));
        let top = memo.top(&path);
        let mut walk =
            Self { rules, anchors, marks, hard_links, links, lister, memo, path, allowance: 0 };
        walk.folder(CWD, &top, &root, false);
        walk.memo.save(walk.marks);
        walk.links
    }

    /// Searches the folder `entry`, which is at `self.path`.
    fn folder(&mut self, parent: BorrowedFd, entry: &Entry, at: &Place, writable: bool) {
        let Some(visit) = self.memo.enter(entry) else { return };
        let writable = writable || self.is_one_of(&self.anchors.writable);
        let search = self.search(at, writable);
        if let Some((folder, mut entries)) = self.entries(parent, &entry.name, at, &search, &visit)
        {
            // Files first, so that the allowance goes to those nearest the top.
            entries.sort_by_key(|entry| entry.kind.is_dir());
            for entry in entries {
                self.path.push(&entry.name);
                let inspect = search.inspect && (writable || self.allowance > 0);
                self.allowance = self.allowance.saturating_sub(1);
                self.entry(folder.as_fd(), &entry, at, writable, inspect);
                self.path.pop();
            }
        }
        self.memo.leave(visit);
    }

    fn entry(
        &mut self,
        folder: BorrowedFd,
        entry: &Entry,
        parent: &Place,
        writable: bool,
        inspect: bool,
    ) {
        let (name, kind) = (entry.name.as_os_str(), entry.kind);
        let rules = self.rules;
        let stepped;
        let mentioned = parent.may_mention(rules, name);
        let at = if mentioned {
            // A link is judged as the folder that it may lead to.
            let as_folder = kind.is_dir() || kind.is_symlink();
            stepped = Place::new(rules, rules.step(&parent.position, name, as_folder));
            &stepped
        } else {
            parent.plain_subfolder(rules)
        };
        let newly_guarded = mentioned && self.mark_changes(kind, parent, at);
        let guard = at.guard.filter(|_| newly_guarded || inspect);
        let is_followed =
            kind.is_symlink() && (guard.is_some() || rules.leads_to_guard(&parent.position, name));
        if parent.guard.is_none() && !kind.is_dir() && (newly_guarded || is_followed) {
            self.memo.note(entry);
        }
        match (kind, guard) {
            (FileType::Directory, _) => {
                if newly_guarded {
                    self.allowance = ALLOWANCE;
                }
                self.folder(folder, entry, at, writable);
            }
            (FileType::Symlink, _) if is_followed => {
                self.marks.met_closed_folder |= lstat(folder, name).err() == Some(Errno::ACCESS);
                self.links.push(self.path.clone());
            }
            (FileType::RegularFile, Some(guard)) => match lstat(folder, name) {
                Ok(stat) => self.hard_links.note(&self.path, &stat, guard),
                Err(errno) => self.marks.met_closed_folder |= errno == Errno::ACCESS,
            },
            _ => {}
        }
    }

    /// Returns whether a set starts covering here.
    fn mark_changes(&mut self, kind: FileType, parent: &Place, at: &Place) -> bool {
        let mut starts = false;
        let cursors = self.rules.each(&parent.position).zip(self.rules.each(&at.position));
        for ((guard, _, above), (_, _, here)) in cursors {
            let change =
                i32::from(here.covered_by().is_some()) - i32::from(above.covered_by().is_some());
            if change != 0 {
                self.marks.at(&self.path, kind).count(guard, change);
                starts |= change > 0;
            }
        }
        starts
    }

    fn search(&self, at: &Place, writable: bool) -> Search {
        let mut search = Search::default();
        let towards_anchors = || self.anchors.names_towards(&self.path).map(OsStr::to_owned);
        if self.is_one_of(&self.anchors.replaced) {
            search.names.extend(towards_anchors());
        } else {
            let is_searched =
                self.path.as_os_str() != "/sys" && !self.is_one_of(&self.anchors.unsearched);
            let mut sets = self.rules.each(&at.position);
            let hidden_throughout = at.guard == Some(Guard::Hidden)
                && sets.any(|(guard, set, cursor)| {
                    guard == Guard::Hidden
                        && cursor.covered_by().is_some()
                        && !set.may_differ_below(cursor)
                });
            for (guard, set, cursor) in self.rules.each(&at.position).filter(|_| !hidden_throughout)
            {
                // Outside the writable folders, a read-only path matters only if it leads into one.
                let may_list = (writable || guard == Guard::Hidden) && is_searched;
                if !may_list {
                    search.names.extend(set.deciding(cursor).filter_map(spelling));
                    search.names.extend(towards_anchors());
                } else if let Some(names) =
                    set.names_to_try(cursor).filter(|names| are_exact(names))
                {
                    search.names.extend(names.into_iter().map(OsString::from));
                } else {
                    search.listing_for = search.listing_for.max(Some(guard));
                }
            }
            search.inspect = at.guard.is_some()
                && !self.holds_only_stores()
                && (writable || (self.allowance > 0 && !self.anchors.holds_work(&self.path)));
        }
        search.names.sort_unstable();
        search.names.dedup();
        search
    }

    /// The entries that `search` has to look at, from the memo if it has them.
    fn entries(
        &mut self,
        parent: BorrowedFd,
        name: &OsStr,
        at: &Place,
        search: &Search,
        visit: &Visit,
    ) -> Option<(OwnedFd, Vec<Entry>)> {
        if search.listing_for.is_some() {
            if let Some(recalled) = self.memo.recall(visit, parent) {
                return Some(recalled);
            }
        } else if search.names.is_empty() && !search.inspect {
            return None;
        }
        let (folder, mut entries) = self.read(parent, name, at, search, visit)?;
        self.memo.recognise(visit, &mut entries);
        Some((folder, entries))
    }

    fn read(
        &mut self,
        parent: BorrowedFd,
        name: &OsStr,
        at: &Place,
        search: &Search,
        visit: &Visit,
    ) -> Option<(OwnedFd, Vec<Entry>)> {
        let mut entries = Vec::new();
        let mut length = 0;
        let mut sealed_by = None;
        if search.listing_for.is_some() || search.inspect {
            let listed = if self.path.as_os_str().len() > LONGEST_FOLDER_PATH {
                Err(Errno::NAMETOOLONG)
            } else {
                self.lister.list(parent, name, |name, kind, _| {
                    length += 1;
                    let leads_on = kind.is_dir() || kind.is_symlink();
                    if leads_on || search.inspect || at.may_mention(self.rules, name) {
                        entries.push(Entry::new(name, kind));
                    }
                })
            };
            match listed {
                Ok(folder) => {
                    if at.guard.is_none() {
                        self.memo.stamp(visit, &folder, length);
                    }
                    return Some((folder, entries));
                }
                Err(Errno::NOENT | Errno::NOTDIR) => return None,
                Err(_) => {
                    sealed_by =
                        search.listing_for.filter(|_| self.seal(parent, name, search.listing_for))
                }
            }
        }
        let folder = handle(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW).ok()?;
        let mut names = search.names.clone();
        if sealed_by.is_some() {
            names = self.anchors.names_towards(&self.path).map(OsStr::to_owned).collect();
            names.sort_unstable();
            names.dedup();
        }
        entries.clear();
        for entry in names {
            match lstat(&folder, &entry) {
                Ok(stat) => entries.push(Entry::new(entry, kind_of(&stat))),
                Err(Errno::NOENT | Errno::NAMETOOLONG) => {}
                Err(_) => {
                    self.seal(parent, name, Some(Guard::Hidden));
                    return None;
                }
            }
        }
        // The way to the project stays open through a `/home` that can be entered but not listed.
        if let Some(guard) = sealed_by {
            for Entry { name, kind, .. } in &entries {
                self.marks.at(&self.path.join(name), *kind).count(guard, -1);
            }
        }
        Some((folder, entries))
    }

    /// Guards all of a folder that can't be searched, if the command can enter it or, as its owner,
    /// open it up. Returns whether it did.
    fn seal(&mut self, parent: BorrowedFd, name: &OsStr, guard: Option<Guard>) -> bool {
        let user = rustix::process::geteuid().as_raw();
        // In a parent that can be listed but not entered, the owner can't be learnt.
        let may_be_own = lstat(parent, name)
            .map_or_else(|errno| errno == Errno::ACCESS, |stat| stat.st_uid == user);
        let within_reach =
            may_be_own || fs::accessat(parent, name, Access::EXEC_OK, AtFlags::EACCESS).is_ok();
        self.marks.met_closed_folder |= may_be_own;
        let Some(guard) = guard.filter(|_| within_reach) else { return false };
        self.marks.at(&self.path, FileType::Directory).count(guard, 1);
        true
    }

    /// Whether this is the project's store, or an unsearched folder around it. Only pinfold names
    /// the files there, and they can be very many.
    fn holds_only_stores(&self) -> bool {
        self.anchors.store.as_ref().is_some_and(|store| {
            *store == self.path
                || (self.is_one_of(&self.anchors.unsearched) && store.starts_with(&self.path))
        })
    }

    fn is_one_of(&self, paths: &[PathBuf]) -> bool {
        paths.iter().any(|path| Path::as_os_str(path) == self.path.as_os_str())
    }
}

impl Place {
    fn new(rules: &Rules, position: Position) -> Self {
        let guard = rules.guard(&position);
        Self { position, guard, sieve: OnceCell::new(), plain_subfolder: OnceCell::new() }
    }

    fn may_mention(&self, rules: &Rules, name: &OsStr) -> bool {
        let patterns = || rules.each(&self.position).flat_map(|(_, set, at)| set.next_names(at));
        self.sieve.get_or_init(|| Box::new(patterns().collect())).may_match(name.as_bytes())
    }

    fn plain_subfolder(&self, rules: &Rules) -> &Self {
        let other = self.plain_subfolder.get_or_init(|| {
            // Every pattern here has an initial, so none matches the empty name.
            let position = rules.step(&self.position, OsStr::new(""), true);
            (position != self.position).then(|| Box::new(Self::new(rules, position)))
        });
        other.as_deref().unwrap_or(self)
    }
}

fn spelling(segment: &Segment) -> Option<OsString> {
    match segment {
        Segment::Name(name) => name.as_literal().map(OsString::from),
        Segment::AnyDepth => None,
    }
}

/// A name that isn't UTF-8 is kept in patterns with replacement characters, and can't be looked up.
fn are_exact(names: &[&str]) -> bool {
    names.iter().all(|name| !name.contains(char::REPLACEMENT_CHARACTER))
}
