//! What triage concluded about an issue.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

/// The result of a read-only look at an issue and its repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Triage {
    pub verdict: Verdict,
    pub reason: String,
    #[builder(default)]
    pub plan: String,
    #[builder(default)]
    pub acceptance_criteria: Vec<String>,
    #[builder(default)]
    pub verification: Verification,
    pub difficulty: Option<Difficulty>,
    /// The proposed sub-issues, when the verdict is `too_big`.
    #[builder(default)]
    pub split: Vec<SplitItem>,
}

/// Whether an issue can be worked on as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    Do,
    TooBig,
    NeedsInfo,
}

/// Triage's estimate of how much work an issue is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Difficulty {
    Easy,
    Medium,
    Hard,
}

/// Where a change can be shown to work.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Verification {
    /// In the worktree.
    #[default]
    Local,
    /// Only by the repository's CI.
    Ci,
    /// Only in a deployed environment.
    NeedsEnvironment,
}

/// A proposed sub-issue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct SplitItem {
    pub title: String,
    #[builder(default)]
    pub description: String,
    /// Earlier items that must land first, numbered from 1.
    #[builder(default)]
    pub blocked_by: Vec<u32>,
}
