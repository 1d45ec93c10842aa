//! Landing: the queue of each base, and where a task stands in it.

use crate::{Delay, Error, IssueKey, QueueId};

/// How a pull request's commits get into its base.
#[apply(keyword)]
pub enum MergeMethod {
    /// As one commit.
    Squash,
    /// As they are, under a merge commit.
    Merge,
    /// One by one, on top of the base.
    Rebase,
}

/// The tasks that are to land on one base. It exists for as long as it has any.
#[apply(record)]
pub struct LandingQueue {
    /// Stands for the repository and the base.
    pub id: QueueId,
    /// The repository's name.
    pub repo: String,
    /// The branch that they land on.
    pub base: String,
    /// In the order of their arrival. Each task's [`Landing`] says how far it has got.
    pub keys: Vec<IssueKey>,
}

/// A change to a [`LandingQueue`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum QueueChange {
    /// Adds the queue, or replaces it.
    Saved {
        /// The whole record.
        queue: Box<LandingQueue>,
    },
    /// Its last task has left it.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

/// Where a task stands in a landing queue, or why it left that without landing.
#[apply(small_record)]
pub struct Landing {
    /// The queue.
    pub queue: QueueId,
    /// For programs.
    pub stage: LandingStage,
    /// For people, in whole sentences.
    #[new(into)]
    pub words: String,
    /// Present while the queue waits out an outage.
    pub delay: Option<Delay>,
}

/// How far a [`Landing`] has got.
#[apply(keyword)]
pub enum LandingStage {
    /// It waits for its turn, for a blocker, for CI or for a review.
    Waiting,
    /// The checks run on the base, with its batch merged in.
    Checking,
    /// The forge is merging it.
    Merging,
    /// It has left the queue, and the next move is the operator's.
    Refused,
    /// It has left the queue for its agent, and returns as a draft.
    SentBack,
}

impl LandingStage {
    /// Whether the task is still in the queue.
    pub fn is_queued(self) -> bool {
        matches!(self, Self::Waiting | Self::Checking | Self::Merging)
    }
}

/// A draft that a task's work is built on.
#[apply(small_record)]
#[derive(Hash)]
pub struct Support {
    /// The task whose draft it is.
    pub key: IssueKey,
    /// The draft's commit.
    #[new(into)]
    pub head: String,
}

/// Why a command on several tasks has left one out.
#[apply(small_record)]
pub struct Refusal {
    /// The task.
    pub key: IssueKey,
    /// What the command would have said of it alone.
    pub error: Error,
}
