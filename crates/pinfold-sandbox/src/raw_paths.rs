//! Serialises paths as they are. serde's own form is text, which a file's name need not be.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path, or a collection of them.
pub trait Paths {
    type Raw: Serialize + DeserializeOwned;
    fn to_raw(&self) -> Self::Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

impl Paths for PathBuf {
    type Raw = OsString;

    fn to_raw(&self) -> OsString {
        self.into()
    }

    fn from_raw(raw: OsString) -> Self {
        raw.into()
    }
}

impl<T: Paths> Paths for Vec<T> {
    type Raw = Vec<T::Raw>;

    fn to_raw(&self) -> Self::Raw {
        self.iter().map(T::to_raw).collect()
    }

    fn from_raw(raw: Self::Raw) -> Self {
        raw.into_iter().map(T::from_raw).collect()
    }
}

impl<T: Paths> Paths for Option<T> {
    type Raw = Option<T::Raw>;

    fn to_raw(&self) -> Self::Raw {
        self.as_ref().map(T::to_raw)
    }

    fn from_raw(raw: Self::Raw) -> Self {
        raw.map(T::from_raw)
    }
}

pub fn serialize<T: Paths, S: Serializer>(paths: &T, to: S) -> Result<S::Ok, S::Error> {
    paths.to_raw().serialize(to)
}

pub fn deserialize<'de, T: Paths, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Raw::deserialize(from).map(T::from_raw)
}
