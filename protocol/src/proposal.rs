//! An issue or a project that an agent writes from a sentence, and that is shown before it is filed.

use crate::{Milestone, NewIssue, ProposalId, SessionId, Spend, Timestamp};

/// An issue or a project that an agent writes from a sentence. Nothing is filed until the operator says so.
#[apply(record)]
pub struct Proposal {
    /// What `FileProposal` and `DiscardProposal` take.
    pub id: ProposalId,
    /// Whether it is an issue or a project.
    pub kind: ProposalKind,
    /// What the operator asked for.
    pub sentence: String,
    /// Where it stands.
    pub state: ProposalState,
    /// The session that writes it now.
    pub session: Option<SessionId>,
    /// Its ledger: an entry for each session.
    pub spend: Vec<Spend>,
    /// When it was asked for.
    pub created_at: Timestamp,
}

/// What a [`Proposal`] is to become.
#[apply(keyword)]
pub enum ProposalKind {
    /// One issue.
    Issue,
    /// A project, with its milestones.
    Project,
}

/// Where a [`Proposal`] stands.
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum ProposalState {
    /// Its agent is at work.
    Writing,
    /// Waits to be filed or discarded.
    Written {
        /// What the agent wrote.
        content: Proposed,
    },
    /// Its agent gave nothing that could be filed.
    Failed {
        /// What went wrong.
        error: String,
    },
    /// `name` is the issue's key or the project's name.
    Filed {
        /// What the tracker now has it under.
        name: String,
    },
    /// The operator has dropped it, and nothing was filed.
    Discarded,
}

/// Where a proposed issue goes, whatever the agent writes.
#[apply(record)]
#[derive(Default)]
pub struct Placement {
    /// A team's key; by default, the configured one.
    pub team: Option<String>,
    /// A project's name or id.
    pub project: Option<String>,
    /// These come before the agent's.
    #[serde(default)]
    pub labels: Vec<String>,
}

/// What a [`Proposal`] would file.
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum Proposed {
    /// One issue.
    Issue(NewIssue),
    /// A project, with its milestones.
    Project {
        /// The name of the new project.
        name: String,
        /// What the project is for, in prose.
        description: String,
        /// Its stages.
        milestones: Vec<Milestone>,
    },
}

/// A change to a [`Proposal`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum ProposalChange {
    /// Adds the proposal, or replaces it.
    Saved {
        /// The whole record.
        proposal: Box<Proposal>,
    },
    /// Drops the proposal. What was filed from it stays.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
