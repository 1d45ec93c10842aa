//! What a task or a review needs of the operator.

use crate::{Hold, Review, ReviewStatus, Status, Task};

/// The operator's next move. The most pressing sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Need {
    /// The task has a question.
    Answer,
    /// It has failed.
    Mend,
    /// The task has an alert.
    Heed,
    /// The task's change waits to be promoted or landed.
    Decide,
    /// The task was stopped.
    Resume,
    /// The task was dispatched manually.
    HandOver,
    /// The review's findings wait to be posted or sent.
    Post,
    /// A review is asked for, and no round of it has finished.
    Review,
    /// The author has pushed, or has asked again.
    ReviewAgain,
}

impl Need {
    /// The most pressing one, or `None` if the task needs nothing of the operator.
    pub fn of_task(task: &Task) -> Option<Self> {
        match task.status {
            Status::NeedsInput => Some(Self::Answer),
            Status::Error => Some(Self::Mend),
            _ if !task.alerts.is_empty() => Some(Self::Heed),
            Status::PrOpen if task.maintenance.is_none() && task.queued_landing().is_none() => {
                Some(Self::Decide)
            }
            Status::Interrupted => Some(Self::Resume),
            _ => (task.hold == Some(Hold::AwaitingStart)).then_some(Self::HandOver),
        }
    }

    /// `None` if the review needs nothing of the operator now.
    pub fn of_review(review: &Review) -> Option<Self> {
        let requested_at = review.pr.as_ref().and_then(|pr| pr.requested_at);
        let last_post = review.posts.last();
        let is_asked_again = requested_at > last_post.map(|post| post.at);
        let has_approved = last_post.is_some_and(|post| post.verdict == crate::ReviewVerdict::Approve);
        match review.status {
            ReviewStatus::Requested | ReviewStatus::Failed => Some(Self::Review),
            ReviewStatus::Ready if review.is_outdated() => Some(Self::ReviewAgain),
            ReviewStatus::Ready => {
                (review.pr.is_some() || !review.requests().is_empty()).then_some(Self::Post)
            }
            ReviewStatus::Posted => {
                (is_asked_again || review.is_outdated() && !has_approved).then_some(Self::ReviewAgain)
            }
            ReviewStatus::Reviewing
            | ReviewStatus::Attached
            | ReviewStatus::Posting
            | ReviewStatus::Closed => None,
        }
    }
}
