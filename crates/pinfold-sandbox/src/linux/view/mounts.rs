//! Carries a list of layers out, in place: nothing is unmounted, since each unmount waits for RCU.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::umask;

use super::cache_layers::CacheLayers;
use super::devices::Devices;
use super::layers::{Content, Layer};
use super::mount_calls::{NO_DEVICES, READ_ONLY, attach, copy_tree, restrict};
use super::stock::{DEVICE_FOLDER, HIDDEN_FILE, HIDDEN_FOLDER, Stock};
use crate::Error;
use crate::linux::descriptors::{Descriptors, Reopened};
use crate::linux::sys::{Step, handle};

/// Where the stock is mounted. The sandbox's own `/proc` then covers it.
const STOCK: &str = "/proc";
/// Thousands of hidden files are a cache that git ignores, and a mask of its own for each is slow.
const MOST_LOOK_ALIKES: usize = 1000;
/// A hidden folder with something reopened in it can be passed through, but not listed.
const PASS_THROUGH: Mode = Mode::from_raw_mode(0o111);

#[derive(Default)]
pub struct Mounted {
    pub writable_folders: Vec<OwnedFd>,
    pub writable_files: Vec<OwnedFd>,
    pub reopened: Vec<Reopened>,
    pub look_alikes: usize,
    /// The folders that can be written to, if only into a layer.
    pub writable_paths: Vec<PathBuf>,
}

pub fn apply(
    stock: Stock,
    layers: &[Layer],
    checkouts: &[PathBuf],
    caches: Option<&CacheLayers>,
    descriptors: &Descriptors,
) -> Result<Mounted, Error> {
    let Stock { root, files, devices, processes } = stock;
    // 1. Copy what stays writable, while it still is.
    let writable = layers
        .iter()
        .map(|layer| copy_if_writable(layer, caches))
        .collect::<Result<Vec<_>, _>>()?;

    // 2. Make the host's whole tree read-only.
    restrict(&root, READ_ONLY | NO_DEVICES).step("make the host's files read-only")?;
    let reopened = descriptors.reopen_files().step("reopen inherited files")?;

    // 3. Mount the layers, from the top down.
    attach(&files, Path::new(STOCK)).step("mount a tmpfs")?;
    let callers_umask = umask(Mode::empty());
    let mut builder = Builder {
        stock: files,
        stock_folders: 0,
        checkouts,
        devices,
        processes,
        above: Vec::new(),
        mounted: Mounted { reopened, ..Mounted::default() },
    };
    for (index, (layer, copy)) in layers.iter().zip(writable).enumerate() {
        let has_inner =
            layers.get(index + 1).is_some_and(|next| next.path.starts_with(&layer.path));
        match builder.add(layer, copy, has_inner) {
            // Removed since the survey, as by a build that runs alongside.
            Err(Errno::NOENT) if matches!(layer.content, Content::Hidden | Content::ReadOnly) => {}
            Err(Errno::NOSPC) => return Err(too_many(layers)),
            other => other.step(format_args!("mount {}", layer.path.display()))?,
        }
    }
    umask(callers_umask);
    Ok(builder.mounted)
}

fn copy_if_writable(layer: &Layer, caches: Option<&CacheLayers>) -> Result<Option<OwnedFd>, Error> {
    match layer.content {
        Content::Writable => {}
        // Without its layer a cache stays read-only, and its tool is sent elsewhere.
        Content::Cache => return Ok(caches.and_then(|caches| caches.over(&layer.path).ok())),
        _ => return Ok(None),
    }
    let copy = copy_tree(CWD, &layer.path).and_then(|copy| {
        let is_device = layer.path.starts_with("/dev") && !layer.path.starts_with("/dev/shm");
        if !is_device {
            restrict(&copy, NO_DEVICES)?;
        }
        Ok(Some(copy))
    });
    copy.step(format_args!("keep {} writable", layer.path.display()))
}

fn too_many(layers: &[Layer]) -> Error {
    Error::Unenforceable {
        missing: format!("the rules need {} mounts, more than the kernel allows", layers.len()),
        fix: "name folders instead of the files in them, or raise the sysctl fs.mount-max".into(),
    }
}

struct Builder<'a> {
    stock: OwnedFd,
    stock_folders: usize,
    checkouts: &'a [PathBuf],
    devices: Devices,
    processes: OwnedFd,
    /// The layers around the present one, outermost first.
    above: Vec<Outer<'a>>,
    mounted: Mounted,
}

struct Outer<'a> {
    layer: &'a Layer,
    /// What the layer covers. Below the outermost one, that is the host's read-only tree.
    covered: OwnedFd,
    /// Its folder in the stock, where inner layers need something to be mounted on.
    in_stock: Option<PathBuf>,
}

impl<'a> Builder<'a> {
    fn add(
        &mut self,
        layer: &'a Layer,
        copy: Option<OwnedFd>,
        has_inner: bool,
    ) -> Result<(), Errno> {
        let path = layer.path.as_path();
        while self.above.pop_if(|outer| !path.starts_with(&outer.layer.path)).is_some() {}
        self.make_mount_point(layer)?;
        if layer.content == Content::Processes {
            return attach(&self.processes, path);
        }
        let covered = has_inner.then(|| handle(CWD, path, OFlags::NOFOLLOW)).transpose()?;
        let in_stock = match layer.content {
            Content::Temp => Some(self.new_stock_folder(Mode::from_raw_mode(0o1777))?),
            Content::Devices => Some(DEVICE_FOLDER.into()),
            Content::Hidden if has_inner => Some(self.new_stock_folder(PASS_THROUGH)?),
            _ => None,
        };
        let is_writable = copy.is_some();
        self.mounted.writable_paths.extend(is_writable.then(|| path.to_owned()));
        let tree = match (copy, &in_stock, layer.content) {
            (Some(copy), _, _) => copy,
            (_, Some(folder), _) => copy_tree(&self.stock, folder)?,
            (_, _, Content::Hidden) if layer.is_folder => copy_tree(&self.stock, HIDDEN_FOLDER)?,
            (_, _, Content::Hidden) => self.file_mask(path)?,
            _ => self.copy_from_host(path)?,
        };
        if layer.content == Content::Hidden {
            restrict(&tree, READ_ONLY)?;
        }
        attach(&tree, path)?;
        match layer.content {
            Content::Devices => {
                self.devices.fill(&tree)?;
                self.mounted.writable_files.push(tree);
            }
            Content::Writable | Content::Temp if layer.is_folder => {
                self.mounted.writable_folders.push(tree);
            }
            Content::Cache if is_writable => self.mounted.writable_folders.push(tree),
            Content::Writable => self.mounted.writable_files.push(tree),
            _ => {}
        }
        self.above.extend(covered.map(|covered| Outer { layer, covered, in_stock }));
        Ok(())
    }

    /// Where git may be tracking the file, the mask gets the file's size and time.
    fn file_mask(&mut self, path: &Path) -> Result<OwnedFd, Errno> {
        let may_be_tracked = self.checkouts.iter().any(|checkout| path.starts_with(checkout));
        if !may_be_tracked || self.mounted.look_alikes >= MOST_LOOK_ALIKES {
            return copy_tree(&self.stock, HIDDEN_FILE);
        }
        let original = fs::statat(CWD, path, fs::AtFlags::SYMLINK_NOFOLLOW)?;
        self.mounted.look_alikes += 1;
        let name = format!("{HIDDEN_FILE}{}", self.mounted.look_alikes);
        let mode = Mode::from_raw_mode(original.st_mode) & Mode::XUSR;
        let mask = fs::openat(
            &self.stock,
            &name,
            OFlags::CREATE | OFlags::WRONLY | OFlags::CLOEXEC,
            mode,
        )?;
        // A limit on file sizes may refuse this, and the mask holds all the same.
        let _ = fs::ftruncate(&mask, original.st_size.unsigned_abs());
        let time = fs::Timespec { tv_sec: original.st_mtime, tv_nsec: original.st_mtime_nsec as _ };
        fs::futimens(&mask, &fs::Timestamps { last_access: time, last_modification: time })?;
        copy_tree(&self.stock, &name)
    }

    /// Copying looks at every mount on the source's, so copying from the tree that is being built
    /// would take quadratic time.
    fn copy_from_host(&self, path: &Path) -> Result<OwnedFd, Errno> {
        match self.above.first() {
            Some(outer) => copy_tree(&outer.covered, outer.relative(path)?),
            None => copy_tree(CWD, path),
        }
    }

    fn new_stock_folder(&mut self, mode: Mode) -> Result<PathBuf, Errno> {
        self.stock_folders += 1;
        let name = PathBuf::from(self.stock_folders.to_string());
        fs::mkdirat(&self.stock, &name, mode)?;
        Ok(name)
    }

    fn make_mount_point(&self, layer: &Layer) -> Result<(), Errno> {
        let Some(outer @ Outer { in_stock: Some(folder), .. }) = self.above.last() else {
            return Ok(());
        };
        let mut point = folder.clone();
        let mut names = outer.relative(&layer.path)?.iter().peekable();
        while let Some(name) = names.next() {
            point.push(name);
            let made = if names.peek().is_some() || layer.is_folder {
                fs::mkdirat(&self.stock, &point, PASS_THROUGH)
            } else {
                fs::mknodat(&self.stock, &point, FileType::RegularFile, Mode::empty(), 0)
            };
            if made != Err(Errno::EXIST) {
                made?;
            }
        }
        Ok(())
    }
}

impl Outer<'_> {
    fn relative<'p>(&self, path: &'p Path) -> Result<&'p Path, Errno> {
        path.strip_prefix(&self.layer.path).map_err(|_| Errno::INVAL)
    }
}
