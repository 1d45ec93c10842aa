//! A change that is offered for review, on any forge.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

/// A pull request. On the local forge it is a branch with a title and a body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct PullRequest {
    pub number: u64,
    pub state: PullRequestState,
    pub title: String,
    pub body: String,
    pub branch: String,
    /// The branch that it merges into.
    pub base: String,
    /// The commit at its tip.
    pub head: String,
    pub url: Option<String>,
    /// `local`, or the forge's host.
    #[builder(default = "local".to_owned())]
    pub forge: String,
    /// The forge's own id for it.
    pub id: Option<String>,
    /// Its author, unless that is the operator. coli only watches someone else's pull request.
    pub opened_by: Option<String>,
    /// Whether its branch is in another repository than its base.
    #[builder(default)]
    pub from_fork: bool,
    #[builder(default)]
    pub ci: Ci,
    pub review: Option<ReviewDecision>,
    #[builder(default)]
    pub mergeability: Mergeability,
    /// The ids of the comments in unresolved threads, and of the standing change requests, from
    /// people with write access. coli's own posts are not among them.
    #[builder(default)]
    pub feedback: Vec<String>,
}

/// What the forge's checks say of a pull request's head.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ci {
    pub state: CiState,
    /// The jobs that have ended without passing.
    #[builder(default)]
    pub failures: Vec<CiFailure>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum CiState {
    /// Nothing has reported, which is no pass.
    #[default]
    None,
    /// Some job is queued or running, whatever the others did.
    Pending,
    Passing,
    Failing,
}

/// A job that did not pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct CiFailure {
    pub name: String,
    pub cause: CiCause,
    pub url: Option<String>,
}

/// Why a job did not pass. Only `Failed` can be the change's own doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CiCause {
    Failed,
    /// It could not start, or waits for somebody's approval.
    NotStarted,
    Cancelled,
    /// The same job fails on the base branch.
    RedOnBase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewDecision {
    Approved,
    ChangesRequested,
    ReviewRequired,
}

/// Whether a pull request conflicts with its base.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Mergeability {
    /// The forge has not worked it out. That is neither a conflict nor the end of one.
    #[default]
    Unknown,
    Mergeable,
    Conflicting,
}

/// Where a [`PullRequest`] stands.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Encode,
    Decode,
    strum::Display,
    strum::EnumString,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum PullRequestState {
    Draft,
    Ready,
    Merged,
    Closed,
}

impl PullRequestState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Draft | Self::Ready)
    }
}
