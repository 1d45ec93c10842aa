//! What is done for a pull request while it is open, and what about it needs the operator.

/// Work on a task's open pull request, during which the task stays `pr_open`.
#[apply(choice)]
#[derive(strum::Display)]
pub enum Maintenance {
    /// An agent is given the logs of the failed jobs.
    #[strum(to_string = "fixing CI")]
    FixCi,
    /// The branch is brought onto its base. An agent starts only if there are conflicts.
    #[strum(to_string = "rebasing")]
    Rebase,
    /// An agent is given the new review comments.
    #[strum(to_string = "addressing review comments")]
    Review,
    /// The branch is brought onto its base, and an agent is given the checks that failed when it was to land.
    #[strum(to_string = "mending its merge with the base")]
    FixMerge,
}

/// Something that the operator should know, and that coli will not put right by itself. It lasts for
/// as long as its cause does.
#[apply(small_record)]
pub struct Alert {
    /// What it is about, for programs.
    pub kind: AlertKind,
    /// What the operator is told.
    #[new(into)]
    pub text: String,
}

/// What an [`Alert`] is about.
#[apply(choice)]
pub enum AlertKind {
    /// The tracker no longer shows the issue.
    IssueMissing,
    /// The forge's checks fail, and no agent will mend that.
    RedCi,
    /// The pull request conflicts with its base, and its rebase is left to the operator.
    Conflict,
    /// Review comments that no agent will see.
    Feedback,
    /// An agent's replies wait to be posted.
    Replies,
    /// The last round of maintenance failed.
    Maintenance,
    /// The task waits for room on the disk.
    LowDisk,
    /// The task waits for a secret of its repository's environment, which a reboot has lost.
    LostSecret,
    /// The task waits for the answer to another's question about the repository's setup or checks.
    Commands,
    /// Something puts the checks' results in doubt.
    Evidence,
    /// Its coordinator has failed, or proposes sub-issues.
    Coordinator,
    /// The landing queue has refused it, or has sent it back.
    Landing,
    /// The forge's checks cannot be read with this token.
    UnreadableCi,
    /// The drafts that it is to be built on conflict with each other.
    Supports,
    /// A kind from a newer version.
    #[serde(other)]
    Unknown,
}

/// What an agent would answer to a review comment. Only the operator posts it.
#[apply(record)]
pub struct DraftReply {
    /// The forge's id for the thread. Absent for a review or a plain comment, which is answered in a comment.
    pub thread: Option<String>,
    /// Who said what, and where, in a line.
    pub about: String,
    /// The reply, in the agent's words.
    pub text: String,
}
