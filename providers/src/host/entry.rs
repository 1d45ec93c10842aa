//! What a host says of its files, and the changes that it can be asked to make to them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What is at one path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: EntryKind,
    pub stamp: Stamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    File {
        mode: u32,
    },
    Dir {
        is_writable: bool,
    },
    Link(#[serde(with = "any_path")] PathBuf),
    /// A socket, a pipe or a device, none of which has content.
    Special,
}

/// Differs after any change to a file, whatever is done to its time of modification.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// In nanoseconds, by the host's own clock.
    pub changed_at: i64,
}

impl Entry {
    pub fn is_dir(&self) -> bool {
        matches!(self.kind, EntryKind::Dir { .. })
    }

    pub fn is_program(&self) -> bool {
        matches!(self.kind, EntryKind::File { mode } if mode & 0o100 != 0)
    }
}

/// Whether a link stands for itself or for what it leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Links {
    Kept,
    Followed,
}

/// One change at one path. The directories above it are made if need be, and a link there is never followed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// In one step, so that a crash leaves the old content or the new.
    Put {
        content: Vec<u8>,
        mode: u32,
    },
    /// Under git's lock for the file, and only if that still holds `old`. A missing file and an empty one are the same.
    /// If somebody else holds the lock or has changed the file, the error is `AlreadyExists`.
    Swap {
        old: Vec<u8>,
        new: Vec<u8>,
        mode: u32,
    },
    Append(Vec<u8>),
    LinkTo(#[serde(with = "any_path")] PathBuf),
    MakeDir {
        mode: u32,
    },
    /// With all that it holds, read-only directories too. What is gone already is no error.
    Remove,
    MoveFrom(#[serde(with = "any_path")] PathBuf),
    CopyFrom(#[serde(with = "any_path")] PathBuf),
    /// A second name for a file that is about to go, which takes no room. On another disk it is a copy.
    RescueFrom(#[serde(with = "any_path")] PathBuf),
    /// A copy of the directory `dir` of another checkout, by reflink where the disk has that.
    SeedFrom {
        #[serde(with = "any_path")]
        checkout: PathBuf,
        dir: String,
        seed: Seed,
    },
    /// A list of the packages that are in this directory now, for [`Seed::Packages`].
    InventoryOf(#[serde(with = "any_path")] PathBuf),
}

/// What a directory that is copied between checkouts holds, which says how much of it is safe to copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seed {
    /// Installed packages, such as `node_modules`. Only what the inventory in this file lists is copied.
    Packages {
        #[serde(with = "any_path")]
        inventory: PathBuf,
    },
    /// What Cargo built for one profile of the workspace in this directory.
    CargoProfile { workspace: String },
}

impl Action {
    pub fn put(content: impl Into<Vec<u8>>) -> Self {
        Self::Put { content: content.into(), mode: 0o666 }
    }

    pub fn make_dir() -> Self {
        Self::MakeDir { mode: 0o777 }
    }

    pub fn at(self, path: impl Into<PathBuf>) -> Edit {
        Edit { path: path.into(), action: self }
    }
}

/// serde refuses a path that is not UTF-8, and takes any `OsString`.
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
