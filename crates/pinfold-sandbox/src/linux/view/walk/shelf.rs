//! Keeps trees in the project's store, one file for each question that a search has answered.
//!
//! A file is a checksum and then the tree. The checksum takes in the format and the question, so a
//! file that is damaged, or was written for anything else, reads as none.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::tree::Tree;

/// Raise this when a tree's encoding changes, or what a search leaves out of one.
const FORMAT_VERSION: u32 = 1;
/// Beyond this, the oldest files go. So do the drafts of runs that were killed.
const MOST_FILES: usize = 12;

pub struct Shelf {
    pub folder: PathBuf,
}

impl Shelf {
    pub fn in_store(store: &Path) -> Self {
        Self { folder: store.join("searches") }
    }

    pub fn load(&self, question: impl Hash) -> Option<Tree> {
        // Most projects are small and have no shelf. They are spared the hashing.
        fs::symlink_metadata(&self.folder).ok()?;
        let fingerprint = fingerprint(question);
        let mut options = File::options();
        options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let mut file = options.open(self.path(fingerprint)).ok()?;
        let metadata = file.metadata().ok()?;
        let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
        if !metadata.is_file() || !is_own || metadata.mode() & 0o022 != 0 {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (sum, body) = bytes.split_first_chunk()?;
        (*sum == checksum(fingerprint, body)).then(|| postcard::from_bytes(body).ok())?
    }

    /// Replaces the file in one step. Of two runs the later wins, and either's tree is true.
    pub fn save(&self, question: impl Hash, tree: &Tree) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let fingerprint = fingerprint(question);
        let body = postcard::to_stdvec(tree).map_err(io::Error::other)?;
        // Writing past this limit would end the process with SIGXFSZ.
        let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
        if limit.is_some_and(|limit| limit < (size_of::<u64>() + body.len()) as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let draft = self.folder.join(format!("draft-{}-{}", std::process::id(), now.as_nanos()));
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(&checksum(fingerprint, &body))
            .and_then(|()| file.write_all(&body))
            .and_then(|()| fs::rename(&draft, self.path(fingerprint)))
            .inspect_err(|_| drop(fs::remove_file(&draft)))?;
        self.drop_oldest()
    }

    fn drop_oldest(&self) -> io::Result<()> {
        let dated =
            |file: fs::DirEntry| Some((file.metadata().ok()?.modified().ok()?, file.path()));
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(dated).collect();
        files.sort_unstable();
        files.iter().rev().skip(MOST_FILES).try_for_each(|(_, path)| fs::remove_file(path))
    }

    fn path(&self, fingerprint: u64) -> PathBuf {
        self.folder.join(format!("{fingerprint:016x}"))
    }
}

fn fingerprint(question: impl Hash) -> u64 {
    hash((FORMAT_VERSION, env!("CARGO_PKG_VERSION"), question))
}

fn checksum(fingerprint: u64, body: &[u8]) -> [u8; 8] {
    hash((fingerprint, body)).to_le_bytes()
}

/// Another build may hash differently, and then walks once more.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
