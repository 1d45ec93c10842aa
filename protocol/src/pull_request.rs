//! A change that is offered for review, on any forge.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

/// A pull request. On the local forge it is a branch with a title and a body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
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
