//! A plan: a project's design, the graph of issues that follows from it, and the conversation about both.

use std::path::PathBuf;

use crate::fence::{self, FenceError};
use crate::{
    Activity, Conversation, Exchange, IssueKey, IssueLink, Milestone, PlanId, Priority, ProjectId, Scope,
    SessionId, Spend, Timestamp,
};

/// The draft of one project, and what has been approved of it.
#[apply(record)]
pub struct Plan {
    /// Commands take this, or its project's name.
    pub id: PlanId,
    /// Its project's name.
    pub title: String,
    /// Absent for a new project, until it is first published or approved.
    pub project: Option<ProjectId>,
    /// Where it stands.
    #[builder(default)]
    pub status: PlanStatus,
    /// What went wrong last, or what is being waited out.
    pub error: Option<String>,
    /// The repository that the planner reads, and that an issue is for unless it names another.
    pub repo: String,
    /// The repository's checkout on the daemon's machine.
    pub repo_path: PathBuf,
    /// Where the planner reads the repository. Absent until one is made.
    pub worktree: Option<PathBuf>,
    /// The planner's.
    pub model: Option<String>,
    /// Prose, and one `plan` fence.
    #[builder(default)]
    pub draft: String,
    /// Counts the changes to the draft.
    #[builder(default)]
    pub revision: u64,
    /// The seal on this revision, which an approval has to name. A plan with problems has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// What keeps the draft from being approved.
    pub problems: Vec<String>,
    /// Issues that nothing orders, and whose scopes overlap. They will take turns.
    pub overlaps: Vec<String>,
    /// Those that the draft's fence names.
    pub milestones: Vec<Milestone>,
    /// By wave. Empty while there are problems.
    pub issues: Vec<PlannedIssue>,
    /// Whether the prose is what was last published or pulled.
    #[builder(default)]
    pub is_published: bool,
    /// The tracker's copy of the design, once somebody else has changed it.
    pub outside_edit: Option<String>,
    /// The latest, which may be of an earlier revision.
    pub approval: Option<Approval>,
    /// The latest exchanges with the planner.
    pub chat: Vec<Exchange>,
    /// The last few lines of its log.
    pub activity: Vec<Activity>,
    /// The planner's session, while one runs.
    pub session: Option<SessionId>,
    /// The planner's, which each turn resumes. Absent before the first.
    pub conversation: Option<Conversation>,
    /// Its ledger: an entry for each session.
    pub spend: Vec<Spend>,
    /// When it was started.
    #[builder(default)]
    pub created_at: Timestamp,
}

impl Plan {
    /// The draft without its fence, or all of it while that cannot be read.
    pub fn prose(&self) -> String {
        self.parts().map_or_else(|_| self.draft.trim().to_owned(), |(prose, _)| prose)
    }

    /// The prose, and the fence or nothing.
    #[doc(hidden)]
    pub fn parts(&self) -> Result<(String, &str), FenceError> {
        fence::split(&self.draft, "plan")
    }

    /// The issues that the latest approval filed or found.
    pub fn filed(&self) -> impl Iterator<Item = (&IssueKey, &PlannedIssue)> {
        self.approval.iter().flat_map(|it| &it.issues).filter_map(|issue| Some((issue.key.as_ref()?, issue)))
    }
}

/// Where a [`Plan`] stands.
#[apply(keyword)]
#[derive(Default)]
pub enum PlanStatus {
    /// This revision is not approved.
    #[default]
    Draft,
    /// The planner is at work.
    Planning,
    /// A terminal has the conversation.
    Attached,
    /// The prose is being written to the tracker.
    Publishing,
    /// What the project lacks is being filed.
    Approving,
    /// This revision is approved, and filed.
    Approved,
}

/// One node of a [`Plan`]'s graph.
#[apply(record)]
pub struct PlannedIssue {
    /// Unique in its plan, in any letter case. An approval finds an existing issue by it.
    pub title: String,
    /// The issue's body, which may be empty.
    #[builder(default)]
    pub description: String,
    /// The name of one of the plan's milestones.
    pub milestone: Option<String>,
    /// From 1, urgent, to 4, low. 0 is none.
    #[builder(default)]
    pub priority: Priority,
    /// Titles of other issues of the plan.
    pub blocked_by: Vec<String>,
    /// What its task is to change.
    #[builder(default)]
    pub scope: Scope,
    /// The name of its repository: the plan's, unless the draft gives another.
    pub repo: String,
    /// Its task's own model. Absent for the configured ones.
    pub model: Option<String>,
    /// Counts from 1. Its blockers are all in earlier waves.
    pub wave: u32,
    /// Once an approval has filed it, or found it in the project.
    pub key: Option<IssueKey>,
}

/// The operator's word on one revision of a [`Plan`], and what came of it.
#[apply(record)]
pub struct Approval {
    /// The seal that was approved.
    pub hash: String,
    /// The revision that had that seal.
    pub revision: u64,
    /// When the operator gave it.
    pub at: Timestamp,
    /// The graph as it was approved. Each has its `key` once it is filed or found.
    pub issues: Vec<PlannedIssue>,
    /// The project's open issues that the plan does not mention. They are left as they are.
    pub unmentioned: Vec<IssueLink>,
    /// Whether later waves start on their blockers' checked drafts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[builder(default)]
    pub stacks: bool,
}

/// A change to a [`Plan`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum PlanChange {
    /// Adds the plan, or replaces it.
    Saved {
        /// The whole record.
        plan: Box<Plan>,
        /// What has just happened, if it is worth telling somebody who looks elsewhere.
        notice: Option<String>,
    },
    /// Drops the plan. Its project and its issues stay.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
