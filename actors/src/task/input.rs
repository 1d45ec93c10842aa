//! The orders, the news and the results that a task takes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use coli_protocol::{
    AlertKind, Clash, DispatchOptions, Flag, Integration, Issue, IssueKey, IssueLink, Patch, PullRequest,
    QuestionId, Scope, Sender, SplitItem, Subtask, Task, Timestamp,
};
use coli_providers::forge::{Feedback, JobLog, Pushed};
use coli_providers::git::{Combined, Committed, Cut, WorkSoFar, Worktree};
use coli_providers::host::ProcessId;
use coli_runtimes::runner::Check;
use serde::{Deserialize, Serialize};

use super::state::{Obstacle, Proof, RebaseTurn, Wait};
use crate::Settings;
use crate::checking::Examined;
use crate::issues::Background;
use crate::moves::Moved;
use crate::recipe::Recipe;

#[derive(Debug, Clone)]
pub enum Order {
    Dispatch {
        issue: Box<Issue>,
        /// `None` leaves a task where it is, and cannot start a new one.
        repo: Option<RepoChoice>,
        options: DispatchOptions,
    },
    Integrate {
        issue: Box<Issue>,
        repo: RepoChoice,
        integration: Box<Integration>,
    },
    Answer {
        answers: Vec<String>,
        question: Option<QuestionId>,
    },
    Send {
        text: String,
        wake: bool,
    },
    /// A message from its coordinator or its project's planner.
    Relay {
        from: Sender,
        text: String,
    },
    Cancel,
    /// A cancel by one of those.
    CallOff {
        by: Sender,
        reason: String,
    },
    /// From its own coordinator.
    Propose(Vec<SplitItem>),
    /// The daemon is stopping.
    Suspend,
    Resume,
    Force {
        stack: Option<Stack>,
    },
    Rebase,
    Handover {
        model: String,
    },
    Compact,
    PostReplies {
        drop: Vec<u32>,
        shown: Option<Vec<String>>,
    },
    Escalate,
    Ready {
        force: bool,
        has_uncommitted_work: bool,
    },
    Land,
    Edit(Box<Edit>),
    Forget,
    Rewind {
        number: u32,
    },
    ApproveSplit(Approval),
    Attach {
        client: ProcessId,
    },
    Detach,
    /// `None` is the daemon's machine.
    Move {
        to: Option<String>,
        is_lost: bool,
    },
    /// Its workplace is to stay up for as long as this process lives.
    Visit {
        client: ProcessId,
    },
}

impl Order {
    /// Dispatches a sub-issue with its parent's repository, scope, model and instructions.
    pub fn dispatch_under(parent: &Task, issue: Issue, settings: &Settings) -> Self {
        let repo = RepoChoice {
            name: parent.repo.clone(),
            path: parent.repo_path.clone(),
            pinned: parent.repo_pinned,
            package: parent.package.clone(),
        };
        let home = settings.home_of(&issue.key).filter(|_| issue.key.prefix() != parent.key.prefix());
        let options = DispatchOptions::builder()
            .maybe_scope(home.is_none().then(|| parent.scope.clone()))
            .maybe_host(parent.host())
            .maybe_model(parent.model.clone())
            .maybe_instructions(parent.instructions.clone());
        Self::Dispatch { issue: Box::new(issue), repo: Some(home.unwrap_or(repo)), options: options.build() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Edit {
    pub model: Patch,
    pub instructions: Patch,
    pub repo: Option<RepoChoice>,
    pub pr: Patch<PullRequest>,
    pub auto_rebase: Patch<bool>,
    pub auto_dispatch_subs: Patch<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct Approval {
    pub drop: Vec<u32>,
    pub dispatch: bool,
    pub shown: Option<Vec<SplitItem>>,
}

/// The blocker to build on, and its branch.
#[derive(Debug, Clone)]
pub struct Stack {
    pub on: IssueKey,
    pub branch: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoChoice {
    pub name: String,
    pub path: PathBuf,
    pub pinned: bool,
    /// The directory in it that the operator stood in, unless that is its root.
    pub package: Option<String>,
}

#[derive(Debug, Clone)]
pub enum News {
    Admitted {
        ticket: u64,
        /// The runtime that the slot counts against.
        runtime: Option<String>,
    },
    CurfewNears(Timestamp),
    /// `budget.dayUsd` is spent.
    DaySpent,
    /// A blocker or a sub-issue is done.
    Landed(IssueKey),
    /// A poller's news says what the task knew when the poll began. If the task has learnt more
    /// since, the news may be the older of the two, and waits for the next poll.
    Issue {
        was: IssueFacts,
        issue: Box<Issue>,
    },
    PullRequest {
        was: Box<PullRequest>,
        now: Box<PullRequest>,
    },
    IssueMissing,
    /// Somebody has opened a pull request for the issue.
    PullRequestFound(Box<PullRequest>),
    RebaseTurn(RebaseTurn),
    Clashes(Vec<Clash>),
    /// A later approval of its plan has it done in this way.
    Replanned {
        repo: Option<RepoChoice>,
        scope: Scope,
        model: Option<String>,
    },
    /// A later approval of its plan leaves it out.
    Unplanned,
    /// Its commit `head` has landed as a source of an integration.
    Integrated {
        by: IssueKey,
        head: String,
    },
    /// Something that was done about the operator's files, for its log.
    Notice(String),
    /// Its worktree has to be converted, or lacks what the operator has committed at home.
    Drifted,
    RepoMoved(Moved),
    SettingsChanged,
    /// It finished more than `retentionDays` ago.
    Expired,
}

/// What a [`Duty`](super::duty::Duty) found or did.
#[derive(Debug, Clone)]
pub enum Progress {
    Cleared,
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
    },
    /// The pull request, after it was promoted or merged.
    PullRequest(Box<PullRequest>),
    /// An intent that has no result was carried out.
    Done,
    SplitFiled(Vec<IssueLink>),
    Checklist(Vec<Subtask>),
    TerminalGone,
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
    /// Where the work leaves the branch that it is stacked on. Absent once it has left that stack.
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
    /// As it is at the commit.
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

/// What a task's record keeps of its issue. While the two agree, there is no news.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IssueFacts {
    pub is_missing: bool,
    pub is_open: bool,
    title: String,
    url: Option<String>,
    parent: Option<IssueKey>,
    project: Option<String>,
    open_blockers: BTreeSet<IssueKey>,
    sub_issues: Vec<IssueLink>,
}

impl IssueFacts {
    pub fn of(issue: &Issue) -> Self {
        let open_blockers = issue.blocked_by.iter().filter(|link| link.state.is_open());
        Self {
            is_missing: false,
            is_open: issue.state.is_open(),
            title: issue.title.clone(),
            url: issue.url.clone(),
            parent: issue.parent.as_ref().map(|parent| parent.key.clone()),
            project: issue.project.clone(),
            open_blockers: open_blockers.map(|link| link.key.clone()).collect(),
            sub_issues: issue.sub_issues.clone(),
        }
    }

    pub fn known_to(task: &Task) -> Self {
        let open_blockers = task.blockers.iter().filter(|blocker| blocker.open);
        Self {
            is_missing: task.alerts.iter().any(|alert| alert.kind == AlertKind::IssueMissing),
            is_open: !task.status.is_finished(),
            title: task.title.clone(),
            url: task.url.clone(),
            parent: task.parent.clone(),
            project: task.project.clone(),
            open_blockers: open_blockers.map(|blocker| blocker.key.clone()).collect(),
            sub_issues: task.sub_issues.clone(),
        }
    }
}
