//! What a task's duties find or do.

use std::path::PathBuf;

use coli_protocol::{Flag, Issue, IssueKey, IssueLink, PullRequest, Subtask, Support};
use coli_providers::forge::{Feedback, JobLog, Pushed};
use coli_providers::git::{Combined, Committed, Cut, WorkSoFar, Worktree};
use coli_runtimes::runner::Check;

use super::state::{Footing, Obstacle, Proof, Wait};
use crate::checking::Examined;
use crate::settings::recipe::Recipe;
use crate::world::issues::Background;

/// What a [`Duty`](super::duty::Duty) found or did.
#[derive(Debug, Clone)]
pub enum Progress {
    /// It has no result to give.
    Done,
    /// Names the files that the setup left, which will stay out of the change.
    SetAside(Option<String>),
    /// There was nothing to take a checkpoint of.
    WorktreeGone,
    Rewound {
        worktree: Worktree,
        /// The checkpoint that undoes it.
        before: u32,
    },
    /// The worktree has what the operator has committed at home.
    TakenIn,
    /// What is left of the setup.
    Seeded(Option<Check>),
    Examined {
        examined: Box<Examined>,
        /// The agent's ignored files that a failure's output points to.
        suspects: Vec<String>,
    },
    /// The other task that asks about the commands, if one does.
    Claimed(Option<IssueKey>),
    MustWait(Wait),
    /// These supports cannot be merged, for the reason that the words give.
    Unsupported {
        supports: Vec<Support>,
        words: String,
    },
    /// It was stacked, and this base has its change already.
    Absorbed(String),
    ScratchDir(PathBuf),
    Prepared(Box<Preparation>),
    Synced(Box<Sync>),
    Combined(Combined),
    Bundled(WorkSoFar),
    Committed {
        committed: Committed,
        subtasks: Option<Vec<Subtask>>,
        survey: Box<Survey>,
    },
    Pushed(Pushed),
    /// Somebody opened a pull request for the issue while the work went on.
    Preceded(Box<PullRequest>),
    /// The pull request was closed, merged or given another base while the work went on.
    Overtaken(Box<PullRequest>),
    Published {
        pr: Box<PullRequest>,
        /// The title and the body that it was given.
        written: (String, String),
        /// It has the change that was promoted, and only its base is another.
        is_still_promoted: bool,
    },
    /// The pull request, after it was promoted, made a draft again or closed.
    PullRequest(Box<PullRequest>),
    SplitFiled(Vec<IssueLink>),
    Checklist(Vec<Subtask>),
}

#[derive(Debug, Clone)]
pub struct Preparation {
    /// Absent when the tracker could not be reached. The work goes ahead on what is stored.
    pub issue: Option<(Issue, Background)>,
    /// The task's pull request as it stands now, or one for its issue that it should adopt.
    pub pr: Option<PullRequest>,
    pub worktree: Worktree,
    pub base: String,
    pub start_point: String,
    /// Absent unless the work is stacked.
    pub footing: Option<Footing>,
    /// Where the work leaves that footing.
    pub fork_point: Option<String>,
    pub has_uncommitted_work: bool,
    pub recipe: Recipe,
    /// The base's tip, if the work starts there and a prepared base can be had.
    pub base_to_prepare: Option<String>,
    /// What was done about `.coli.toml`.
    pub saved: Option<String>,
    pub port: u16,
    pub cut: Cut,
    /// The worktree's `post-checkout` hook waits for the setup.
    pub is_hook_due: bool,
    /// The branch was made again, and lacks what had been pushed.
    pub lacks_pushed: bool,
    /// What the worktree has to do without.
    pub warnings: Vec<String>,
}

/// What the engine reads in a branch's change.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub files: Vec<String>,
    pub flags: Vec<Flag>,
    pub proof: Proof,
    /// The recipe at the commit.
    pub recipe: Recipe,
}

#[derive(Debug, Clone, Default)]
pub struct Sync {
    /// The tip of the branch on the forge, now that the worktree has it.
    pub taken_in: Option<String>,
    /// The commit that the work was rebased on.
    pub rebased_on: Option<String>,
    pub obstacle: Option<Obstacle>,
    pub failed_jobs: Vec<JobLog>,
    pub feedback: Vec<Feedback>,
}
