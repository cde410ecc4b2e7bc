//! Where programs may be run from on a host without namespaces.
//!
//! `execve` is the one way to open a file that the broker can't do for the command, and whoever runs
//! a program can read it. Landlock can't deny inside a tree that it allows, so it is given all the
//! neighbours of each barred path. A name made later beside a barred path has no such rule. So in a
//! writable folder, a hidden path is barred only if it holds something that the kernel would run.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType};
use rustix::io::Errno;

use super::chart::Chart;
use super::layers::Content;
use crate::linux::sys::{Lister, kind_of, lstat};

/// Hidden paths past this many entries are barred unseen.
const MOST_ENTRIES: usize = 200_000;

pub fn places(chart: &Chart) -> Vec<PathBuf> {
    let root = Path::new("/");
    let is_shut = |content| matches!(content, Content::Hidden | Content::Temp);
    let mut budget = MOST_ENTRIES;
    let mut barred = BTreeSet::new();
    for (path, content) in chart.within(root).filter(|(_, content)| is_shut(*content)) {
        let is_in_writable = path.ancestors().any(|it| chart.content(it) == Content::Writable);
        if content == Content::Temp || !is_in_writable || holds_program(path, &mut budget) {
            barred.insert(path);
        }
    }
    let reopened = chart.within(root).filter(|(_, content)| !is_shut(*content));
    let mut pending: BTreeSet<PathBuf> = reopened.map(|(path, _)| path.to_owned()).collect();
    // These are named, since a folder such as `/home` may be entered but not listed.
    let above: BTreeSet<_> = barred.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let mut lister = Lister::new();
    for folder in above.iter().filter(|folder| !is_shut(chart.content(folder))) {
        let _ = lister.list(CWD, *folder, |name, kind, _| {
            if kind.is_dir() || kind.is_file() {
                pending.insert(folder.join(name));
            }
        });
    }
    pending.insert(root.to_owned());
    pending.retain(|path| !above.contains(&**path) && !barred.contains(&**path));
    pending.into_iter().collect()
}

fn holds_program(top: &Path, budget: &mut usize) -> bool {
    let mut lister = Lister::new();
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        let Some(left) = budget.checked_sub(1) else { return true };
        *budget = left;
        let found = lstat(CWD, &path).and_then(|stat| match kind_of(&stat) {
            FileType::Directory => {
                lister.list(CWD, &path, |name, _, _| pending.push(path.join(name))).map(|_| false)
            }
            FileType::RegularFile => Ok(stat.st_mode & 0o111 != 0 && may_be_program(&path)),
            _ => Ok(false),
        });
        if found.unwrap_or_else(|errno| errno != Errno::NOENT) {
            return true;
        }
    }
    false
}

/// Some file systems, such as Windows drives, call every file executable.
fn may_be_program(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).is_err()
        || [&b"\x7fELF"[..], b"#!", b"MZ"].iter().any(|magic| start.starts_with(magic))
}
