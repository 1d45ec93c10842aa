//! The work of several tasks, as one change.

use crate::{CheckResult, IssueKey};

/// What integrating some tasks would do. The task that does it keeps this.
#[apply(record)]
pub struct Integration {
    /// Names this base and these commits, and no others. Absent while there are problems.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// The name of the repository that the sources are in.
    pub repo: String,
    /// The branch that the whole merges into.
    pub base: String,
    /// The commit of that branch into which the sources are merged.
    pub base_commit: String,
    /// In the order of merging: each after its blockers.
    pub sources: Vec<IntegrationSource>,
    /// What has to be put right first.
    pub problems: Vec<String>,
}

impl Integration {
    /// Whether any source conflicts with what comes before it.
    pub fn has_conflicts(&self) -> bool {
        self.sources.iter().any(|source| !source.conflicts.is_empty())
    }
}

/// One task's part in an [`Integration`].
#[apply(record)]
pub struct IntegrationSource {
    /// The task's key.
    pub key: IssueKey,
    /// The task's title.
    pub title: String,
    /// The task's branch, which the integration never changes.
    pub branch: String,
    /// The commit that is merged.
    pub head: String,
    /// A short id and a subject each, oldest first.
    pub commits: Vec<String>,
    /// Its own checks on that commit, without their output.
    pub checks: Vec<CheckResult>,
    /// What its evidence asks a reviewer to look at.
    pub concerns: Vec<String>,
    /// The files that it changed outside its scope. The whole has no scope to tell them by.
    pub out_of_scope: Vec<String>,
    /// The files in which it conflicts with the base and the sources before it.
    pub conflicts: Vec<String>,
}
