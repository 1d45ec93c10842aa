//! The options that a task is dispatched with, and changes to them.

use std::path::PathBuf;

use bincode::{Decode, Encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Scope;
use crate::command::yes;

/// How an issue is to be worked on.
#[apply(record)]
pub struct DispatchOptions {
    /// Whether a read-only session looks at the issue first. By default one does.
    #[serde(default = "yes")]
    #[builder(default = true)]
    pub triage: bool,
    /// Cut the worktree and start no agent until `resume`.
    #[serde(default)]
    #[builder(default)]
    pub manual: bool,
    /// The task's own model, which outranks the configured ones.
    pub model: Option<String>,
    /// Pins the task to this repository: a configured name, or an absolute path.
    pub repo: Option<String>,
    /// A name under `hosts`, or `local`. By default, the repository's `host`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The directory that the client was run in, which picks the repository and the package in it.
    pub root: Option<PathBuf>,
    /// The operator's own words, which are added to the task's prompts.
    pub instructions: Option<String>,
    /// What the task is to change. By default, what its approved plan says.
    #[serde(default, skip_serializing_if = "Scope::is_empty")]
    #[builder(default)]
    pub scope: Scope,
    /// Start on the checked drafts of its blockers, and do not wait until they land. An approved plan sets it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[builder(default)]
    pub stack: bool,
}

impl Default for DispatchOptions {
    fn default() -> Self {
        Self::builder().build()
    }
}

/// What to do with an optional value. In JSON: leave the field out, give `null`, or give the value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Decode)]
pub enum Patch<T = String> {
    /// Leaves the value as it is.
    #[default]
    Keep,
    /// Removes the value.
    Clear,
    /// Replaces the value.
    Set(T),
}

impl<T> Patch<T> {
    /// Whether it changes nothing.
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    /// Keeps, clears or replaces `value`.
    pub fn apply_to(self, value: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Clear => *value = None,
            Self::Set(new) => *value = Some(new),
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Set(value) => value.serialize(to),
            Self::Keep | Self::Clear => to.serialize_none(),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(from)?.map_or(Self::Clear, Self::Set))
    }
}
