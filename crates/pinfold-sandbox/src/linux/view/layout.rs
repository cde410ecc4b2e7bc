//! What the supervisor finds out about the files while init makes the network namespace, and the
//! form in which it travels to init.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{MemfdFlags, memfd_create};

use super::anchors::Anchors;
use super::layers::{Content, Layer, Marks};
use super::survey;
use crate::linux::rules::Rules;
use crate::linux::sys::Step;
use crate::{Error, Plan};

/// The letter of each content's record.
const CONTENTS: [(u8, Content); 6] = [
    (b'r', Content::ReadOnly),
    (b'w', Content::Writable),
    (b'h', Content::Hidden),
    (b't', Content::Temp),
    (b'd', Content::Devices),
    (b'p', Content::Processes),
];

#[derive(Default)]
pub struct Layout {
    pub(super) working: PathBuf,
    pub(super) temp_folder: PathBuf,
    pub(super) layers: Vec<Layer>,
    /// The guarded symlinks that each round of the survey found.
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

    /// A file in memory, of records: a letter, a path and a zero byte. A layer's letter is in upper
    /// case if it is a folder.
    pub fn to_file(&self) -> io::Result<OwnedFd> {
        let mut bytes = Vec::new();
        let mut record = |letter: u8, path: &Path| {
            bytes.push(letter);
            bytes.extend(path.as_os_str().as_bytes());
            bytes.push(0);
        };
        record(b'.', &self.working);
        record(b'$', &self.temp_folder);
        if self.is_incomplete {
            record(b'?', Path::new(""));
        }
        for layer in &self.layers {
            let known = CONTENTS.iter().find(|(_, content)| *content == layer.content);
            let (letter, _) = known.ok_or(io::ErrorKind::InvalidData)?;
            record(
                if layer.is_folder { letter.to_ascii_uppercase() } else { *letter },
                &layer.path,
            );
        }
        for round in &self.links {
            record(b'+', Path::new(""));
            round.iter().for_each(|link| record(b'@', link));
        }
        let mut file = File::from(memfd_create("layout", MemfdFlags::CLOEXEC)?);
        file.write_all(&bytes)?;
        file.rewind()?;
        Ok(file.into())
    }

    pub fn from_file(file: OwnedFd) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::from(file).read_to_end(&mut bytes)?;
        let mut layout = Self::default();
        for (letter, path) in bytes.split(|byte| *byte == 0).filter_map(<[u8]>::split_first) {
            let path = PathBuf::from(OsStr::from_bytes(path));
            match letter {
                b'.' => layout.working = path,
                b'$' => layout.temp_folder = path,
                b'?' => layout.is_incomplete = true,
                b'+' => layout.links.push(Vec::new()),
                b'@' => layout.links.last_mut().ok_or(io::ErrorKind::InvalidData)?.push(path),
                _ => {
                    let known = CONTENTS.iter().find(|(it, _)| it.eq_ignore_ascii_case(letter));
                    let (_, content) = *known.ok_or(io::ErrorKind::InvalidData)?;
                    let is_folder = letter.is_ascii_uppercase();
                    layout.layers.push(Layer { path, is_folder, content });
                }
            }
        }
        Ok(layout)
    }
}
