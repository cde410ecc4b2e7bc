//! What init is to run, and the form in which it travels there from the supervisor.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};

use super::view::Layout;
use crate::Plan;

#[derive(Deserialize, Serialize)]
pub struct Order<'a> {
    pub plan: Cow<'a, Plan>,
    pub command: Cow<'a, [OsString]>,
    pub layout: Layout,
}

impl Order<'_> {
    /// A file in memory, since a layout can be larger than a message.
    pub fn to_file(&self) -> io::Result<OwnedFd> {
        let mut file = File::from(memfd_create("order", MemfdFlags::CLOEXEC)?);
        file.write_all(&postcard::to_stdvec(self).map_err(io::Error::other)?)?;
        file.rewind()?;
        Ok(file.into())
    }

    pub fn from_file(file: OwnedFd) -> io::Result<Self> {
        let mut bytes = Vec::new();
        File::from(file).read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}
