//! A change that is offered for review, on any forge.

/// A pull request. On the local forge it is a branch with a title and a body.
#[apply(record)]
pub struct PullRequest {
    /// As in `#7`, on its forge.
    pub number: u64,
    /// Where it stands.
    pub state: PullRequestState,
    /// As the forge has it now.
    pub title: String,
    /// Its description, with the evidence that coli adds.
    pub body: String,
    /// The branch that has its commits.
    pub branch: String,
    /// The branch that it merges into.
    pub base: String,
    /// The commit at its tip.
    pub head: String,
    /// Its page. Absent on the local forge.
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
    /// What the forge's checks say of `head`.
    #[builder(default)]
    pub ci: Ci,
    /// Absent if the forge gives no decision.
    pub review: Option<ReviewDecision>,
    /// Whether it conflicts with `base`.
    #[builder(default)]
    pub mergeability: Mergeability,
    /// The ids of what trusted people have written: comments, the bodies of reviews, and comments in unresolved
    /// threads. coli's own posts are not among them.
    pub feedback: Vec<String>,
}

/// What the forge's checks say of a pull request's head.
#[apply(record)]
#[derive(Default)]
pub struct Ci {
    /// All the jobs, taken together.
    pub state: CiState,
    /// The jobs that have ended without passing.
    pub failures: Vec<CiFailure>,
    /// The names of the jobs that have not ended, and of the required ones that have not reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<String>,
    /// The names of the jobs that were skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// The names of the jobs that ran and passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<String>,
}

/// What a pull request's jobs say, taken together.
#[apply(keyword)]
#[derive(Default)]
pub enum CiState {
    /// Nothing has reported, which is no pass.
    #[default]
    None,
    /// No job has failed so far, and some have not ended or not reported.
    Pending,
    /// Every job has ended, none is among the failures, and some ran, every required one among them.
    Passing,
    /// At least one job did not pass, whatever the others do.
    Failing,
    /// No job has failed, but all of them were skipped, or a required one was. That is no pass.
    Skipped,
    /// The token may not read some of the jobs, and none of the others has failed. That is no pass.
    Unreadable,
}

/// A job that did not pass.
#[apply(record)]
pub struct CiFailure {
    /// As the forge shows it.
    pub name: String,
    /// Why it did not pass.
    pub cause: CiCause,
    /// The job's page, if the forge gives one.
    pub url: Option<String>,
}

/// Why a job did not pass. Only `Failed` can be the change's own doing.
#[apply(choice)]
pub enum CiCause {
    /// It ran, and failed or timed out.
    Failed,
    /// It could not start, or waits for somebody's approval.
    NotStarted,
    /// It was stopped before its end.
    Cancelled,
    /// The same job fails on the base branch.
    RedOnBase,
}

/// What a pull request's reviews come to, by the forge's own rules.
#[apply(keyword)]
pub enum ReviewDecision {
    /// It has the approval that it needs.
    Approved,
    /// A reviewer has asked for changes.
    ChangesRequested,
    /// It needs an approval before it can merge.
    ReviewRequired,
}

/// Whether a pull request conflicts with its base.
#[apply(keyword)]
#[derive(Default)]
pub enum Mergeability {
    /// The forge has not worked it out. That is neither a conflict nor the end of one.
    #[default]
    Unknown,
    /// It merges with no conflict.
    Mergeable,
    /// It does not merge until its conflicts are resolved.
    Conflicting,
}

/// Where a [`PullRequest`] stands.
#[apply(keyword)]
#[derive(strum::EnumString)]
pub enum PullRequestState {
    /// It is open, and not promoted yet.
    Draft,
    /// It is open, and promoted for review.
    Ready,
    /// It has landed.
    Merged,
    /// It was closed without being merged.
    Closed,
}

impl PullRequestState {
    /// Whether it is neither merged nor closed.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Draft | Self::Ready)
    }
}
