//! What triage concluded about an issue.

/// The result of a read-only look at an issue and its repository.
#[apply(record)]
pub struct Triage {
    /// Whether the work can start.
    pub verdict: Verdict,
    /// Why, in the agent's words.
    pub reason: String,
    /// How to go about the work, for the agent that does it. It may be empty.
    #[builder(default)]
    pub plan: String,
    /// What the finished change has to do. `verify` judges the diff against these.
    pub acceptance_criteria: Vec<String>,
    /// Where the change can be shown to work.
    #[builder(default)]
    pub verification: Verification,
    /// Routing weighs it against the quota that is left. Absent if triage gave none.
    pub difficulty: Option<Difficulty>,
    /// The proposed sub-issues, when the verdict is `too_big`.
    pub split: Vec<SplitItem>,
}

/// Whether an issue can be worked on as it is.
#[apply(keyword)]
pub enum Verdict {
    /// The work can start.
    Do,
    /// It should be split into sub-issues first.
    TooBig,
    /// It is unclear, so the task asks the operator.
    NeedsInfo,
}

/// Triage's estimate of how much work an issue is.
#[apply(keyword)]
pub enum Difficulty {
    /// Little work.
    Easy,
    /// A fair amount of work.
    Medium,
    /// Much work, which wants the most quota left.
    Hard,
}

/// Where a change can be shown to work.
#[apply(keyword)]
#[derive(Default)]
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
#[apply(record)]
pub struct SplitItem {
    /// The one-line summary.
    pub title: String,
    /// The body, which may be empty.
    #[builder(default)]
    pub description: String,
    /// Earlier items that must land first, numbered from 1.
    pub blocked_by: Vec<u32>,
}
