//! The review of a pull request, or of a task's own change.

use std::path::PathBuf;

use crate::{
    Conversation, Finding, FindingSeverity, PullRequestState, ReviewKey, ReviewVerdict, SessionId, Spend,
    Timestamp,
};

/// The name of a review's document in its worktree.
pub const REVIEW_FILE: &str = ".colinear-review.md";

/// A document about a change, the conversation that wrote it, and what was posted of it.
#[apply(record)]
pub struct Review {
    /// Its pull request, or the task whose own change is reviewed.
    pub key: ReviewKey,
    /// Its pull request's, or its task's.
    pub title: String,
    /// Where it stands.
    pub status: ReviewStatus,
    /// When it came to this status.
    pub status_since: Timestamp,
    /// Absent for a task's own change.
    pub pr: Option<ReviewedPull>,
    /// What went wrong last, or what is being waited out.
    pub error: Option<String>,
    /// The model chosen for all its sessions, which outranks the configured one.
    pub model: Option<String>,
    /// The operator's own words, for all its sessions.
    pub instructions: Option<String>,
    /// How many rounds the agent has finished.
    #[builder(default)]
    pub rounds: u32,
    /// The checkout that its agent reads. Absent while it has none.
    pub worktree: Option<PathBuf>,
    /// The commit in its worktree.
    pub commit: Option<String>,
    /// That of the last round that was finished.
    pub finished_commit: Option<String>,
    /// The text of [`REVIEW_FILE`].
    #[builder(default)]
    pub document: String,
    /// What its fence holds. While that cannot be read, what it last held.
    pub findings: Vec<Finding>,
    /// Why its fence cannot be read.
    pub problem: Option<String>,
    /// The latest exchanges with the agent.
    pub chat: Vec<Exchange>,
    /// Each time that it was posted, oldest first.
    pub posts: Vec<PostedReview>,
    /// The findings that have gone out, but for verdicts.
    pub posted: Vec<Finding>,
    /// The session that runs for it now.
    pub session: Option<SessionId>,
    /// The conversation that wrote the document, which later turns resume.
    pub conversation: Option<Conversation>,
    /// Its ledger: an entry for each session.
    pub spend: Vec<Spend>,
}

impl Review {
    /// Whether the author has pushed since the commit that the document is about.
    pub fn is_outdated(&self) -> bool {
        self.pr
            .as_ref()
            .zip(self.finished_commit.as_ref().or(self.commit.as_ref()))
            .is_some_and(|(pr, commit)| pr.head != *commit)
    }

    /// The finding that leads the posted body.
    pub fn lead(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.is_verdict())
    }

    /// What a post would carry beside the lead. A finding that has gone out stays in the document, and
    /// goes no second time, even if it has moved.
    pub fn unposted(&self) -> Vec<Finding> {
        let is_lead = |it: &Finding| self.lead().is_some_and(|lead| std::ptr::eq(lead, it));
        let postable =
            self.findings.iter().filter(|it| it.severity != Some(FindingSeverity::Info) && !is_lead(it));
        let (mut left, mut posted) = (Vec::from_iter(postable.cloned()), Vec::from_iter(&self.posted));
        for may_have_moved in [false, true] {
            posted.retain(|old| {
                let is_it =
                    |it: &Finding| it.comment == old.comment && (may_have_moved || it.place() == old.place());
                left.iter().position(is_it).map(|place| left.remove(place)).is_none()
            });
        }
        left
    }

    /// The unposted findings that ask for something.
    pub fn requests(&self) -> Vec<Finding> {
        self.unposted().into_iter().filter(|it| it.severity != Some(FindingSeverity::Praise)).collect()
    }

    /// The document, without its fence.
    pub fn prose(&self) -> &str {
        crate::findings_fence::locate(&self.document)
            .map_or(&self.document, |fence| &self.document[..fence.span.start])
    }
}

/// Where a [`Review`] stands.
#[apply(keyword)]
pub enum ReviewStatus {
    /// No agent has looked at it.
    Requested,
    /// Its agent is at work.
    Reviewing,
    /// A terminal has the conversation.
    Attached,
    /// Its document waits for the operator.
    Ready,
    /// Its findings are on their way to the forge.
    Posting,
    /// Its findings have gone to the forge, or to the task's agent.
    Posted,
    /// No round has finished, and the last one failed or was stopped.
    Failed,
    /// Its pull request is merged or closed, or its task is over.
    Closed,
}

/// The pull request of a [`Review`].
#[apply(record)]
#[builder(on(u64, default))]
pub struct ReviewedPull {
    /// The forge's own id for it.
    pub id: String,
    /// The forge's host.
    pub forge: String,
    /// Its page on the forge.
    pub url: String,
    /// The login of whoever opened it.
    pub author: String,
    /// Whether the operator opened it.
    #[builder(default)]
    pub is_mine: bool,
    /// Where it stands.
    pub state: PullRequestState,
    /// The branch that it merges into.
    pub base: String,
    /// The commit at its tip, which may be later than the reviewed one.
    pub head: String,
    /// How many lines it adds.
    pub additions: u64,
    /// How many lines it removes.
    pub deletions: u64,
    /// When the forge last saw it change.
    pub updated_at: Timestamp,
    /// When the operator or a team was last asked to review it, while that request is open.
    pub requested_at: Option<Timestamp>,
}

/// Something that the operator said to a review's agent or to a planner, and its reply.
#[apply(record)]
pub struct Exchange {
    /// Absent for the agent's account of a round.
    pub said: Option<String>,
    /// Absent until the agent has replied.
    pub reply: Option<String>,
    /// When it began.
    pub at: Timestamp,
}

/// One posting of a [`Review`].
#[apply(record)]
pub struct PostedReview {
    /// What it said of the change as a whole.
    pub verdict: ReviewVerdict,
    /// The commit that was reviewed, to which the post is pinned.
    pub commit: String,
    /// Its page on the forge, if it has one.
    pub url: Option<String>,
    /// When it was posted.
    pub at: Timestamp,
}

/// A question about some lines of a reviewed change.
#[apply(record)]
pub struct LineQuestion {
    /// The file, from the repository's root.
    pub file: String,
    /// The first and the last line, in the new file.
    pub from: u32,
    /// The last line, which is included.
    pub to: u32,
    /// Without one, the lines are explained.
    pub question: Option<String>,
    /// For this question alone.
    pub model: Option<String>,
}

/// A change to a [`Review`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum ReviewChange {
    /// Adds the review, or replaces it.
    Saved {
        /// The whole record.
        review: Box<Review>,
        /// Whether an agent's turn has just ended.
        #[serde(default)]
        is_turn_over: bool,
    },
    /// Drops the review.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
