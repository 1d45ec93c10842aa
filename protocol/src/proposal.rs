//! An issue or a project that an agent writes from a sentence, and that is shown before it is filed.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{Milestone, NewIssue, ProposalId, SessionId, Spend, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Proposal {
    pub id: ProposalId,
    pub kind: ProposalKind,
    /// What the operator asked for.
    pub sentence: String,
    pub state: ProposalState,
    /// The session that writes it now.
    pub session: Option<SessionId>,
    #[builder(default)]
    pub spend: Vec<Spend>,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ProposalKind {
    Issue,
    Project,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProposalState {
    Writing,
    /// Waits to be filed or discarded.
    Written {
        content: Proposed,
    },
    Failed {
        error: String,
    },
    /// `name` is the issue's key or the project's name.
    Filed {
        name: String,
    },
    Discarded,
}

/// Where a proposed issue goes, whatever the agent writes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Placement {
    pub team: Option<String>,
    pub project: Option<String>,
    /// These come before the agent's.
    #[serde(default)]
    #[builder(default)]
    pub labels: Vec<String>,
}

/// What a [`Proposal`] would file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Proposed {
    Issue(NewIssue),
    Project { name: String, description: String, milestones: Vec<Milestone> },
}

/// A change to a [`Proposal`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProposalChange {
    /// Adds the proposal, or replaces it.
    Saved {
        proposal: Box<Proposal>,
    },
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
