//! What a forge is given to merge, and what it says of that.

pub use coli_protocol::MergeMethod;
use coli_protocol::PullRequest;

/// Promoted pull requests of one base, in the order in which they land.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    pub base: String,
    /// The tip of the base that they were checked on.
    pub onto: String,
    /// Without one, the forge takes the first that it allows of squash, merge and rebase.
    pub method: Option<MergeMethod>,
    pub first: Change,
    pub rest: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub number: u64,
    /// The commit that was promoted. A pull request that has moved on from it is refused.
    pub head: String,
    /// The commit after which its work is its own, if it is stacked.
    pub fork_point: Option<String>,
    /// The tree that the base is to have once it has landed.
    pub tree: String,
    /// What its commit says under the title.
    pub description: String,
    /// The operator has asked to pass the branch's protection, and its merge queue.
    pub is_admin: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merged {
    /// `commit` is the tip that the merge gave the base, if the forge tells.
    Landed { pr: Box<PullRequest>, commit: Option<String> },
    /// The forge's own merge queue has it, and may yet drop it.
    Queued,
    /// The base is no longer at [`Batch::onto`], so nothing was merged.
    BaseMoved,
    /// A forge that [lands a batch whole](super::Forge::lands_whole_batches) has merged nothing, because of these.
    Refused { numbers: Vec<u64>, words: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clearance {
    pub pr: PullRequest,
    pub protection: Protection,
    pub is_in_merge_queue: bool,
}

/// What a base's rules say of a pull request, to somebody who has no right to pass them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Protection {
    Clear,
    /// The forge is still working it out.
    Unknown,
    /// It lacks something that may yet come, such as a review or a check. These are whole sentences.
    Blocked(String),
    /// Its branch has to be brought up to date with the base first. These are whole sentences.
    Behind(String),
}
