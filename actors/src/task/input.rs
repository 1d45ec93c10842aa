//! Everything that can happen to a task.

use std::collections::BTreeSet;
use std::path::PathBuf;

use coli_protocol::{
    DispatchOptions, Issue, IssueKey, IssueLink, OperationId, Patch, PullRequest, QuestionId, SessionId,
    Subtask, Task, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::git::{Committed, Worktree};
use coli_providers::host::ProcessId;
use coli_runtimes::runner::{Check, Numbered};

use super::duty::Duty;
use crate::issues::Background;

#[derive(Debug, Clone)]
pub enum Input {
    /// From the operator. It may be refused, and a repeat of its id does nothing.
    Order { id: OperationId, order: Order },
    /// From the scheduler or a poller.
    News(News),
    /// From the task's session.
    Events { session: SessionId, events: Vec<Numbered> },
    /// From the task's own work off its mailbox.
    Progress { duty: Duty, result: Result<Progress, ProviderError> },
    /// The actor of the task or of its session keeps crashing.
    Abandoned { cause: String },
}

#[derive(Debug, Clone)]
pub enum Order {
    Dispatch {
        issue: Box<Issue>,
        /// `None` leaves a task where it is, and cannot start a new one.
        repo: Option<RepoChoice>,
        options: DispatchOptions,
    },
    Answer {
        answers: Vec<String>,
        question: Option<QuestionId>,
    },
    Send {
        text: String,
        wake: bool,
    },
    Cancel,
    /// The daemon is stopping.
    Suspend,
    Resume,
    Force,
    Ready {
        force: bool,
        has_uncommitted_work: bool,
    },
    Land,
    Edit {
        model: Patch,
        instructions: Patch,
        repo: Option<RepoChoice>,
    },
    Forget,
    ApproveSplit {
        drop: Vec<u32>,
        dispatch: bool,
    },
    Attach {
        client: ProcessId,
    },
    Detach,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepoChoice {
    pub name: String,
    pub path: PathBuf,
    pub pinned: bool,
}

#[derive(Debug, Clone)]
pub enum News {
    Admitted {
        ticket: u64,
    },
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
}

/// What a [`Duty`] found or did.
#[derive(Debug, Clone)]
pub enum Progress {
    Cleared,
    /// Names files that will stay out of the change.
    SetAside(String),
    Prepared(Box<Preparation>),
    Committed {
        committed: Committed,
        subtasks: Option<Vec<Subtask>>,
    },
    /// The pull request, after it was opened, promoted or merged.
    PullRequest(Box<PullRequest>),
    IssueMoved,
    SplitFiled(Vec<IssueLink>),
    Alarm(Timestamp),
    Checklist(Vec<Subtask>),
    TerminalGone,
}

#[derive(Debug, Clone)]
pub struct Preparation {
    /// Absent when the tracker could not be reached. The work goes ahead on what is stored.
    pub issue: Option<(Issue, Background)>,
    /// The task's open pull request, as it stands now.
    pub pr: Option<PullRequest>,
    pub worktree: Worktree,
    pub base: String,
    pub start_point: String,
    pub checks: Vec<Check>,
}

/// What a task's record keeps of its issue. While the two agree, there is no news.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IssueFacts {
    is_open: bool,
    title: String,
    url: Option<String>,
    parent: Option<IssueKey>,
    open_blockers: BTreeSet<IssueKey>,
    sub_issues: Vec<IssueLink>,
}

impl IssueFacts {
    pub fn of(issue: &Issue) -> Self {
        let open_blockers = issue.blocked_by.iter().filter(|link| link.state.is_open());
        Self {
            is_open: issue.state.is_open(),
            title: issue.title.clone(),
            url: issue.url.clone(),
            parent: issue.parent.as_ref().map(|parent| parent.key.clone()),
            open_blockers: open_blockers.map(|link| link.key.clone()).collect(),
            sub_issues: issue.sub_issues.clone(),
        }
    }

    pub fn known_to(task: &Task) -> Self {
        let open_blockers = task.blockers.iter().filter(|blocker| blocker.open);
        Self {
            is_open: !task.status.is_finished(),
            title: task.title.clone(),
            url: task.url.clone(),
            parent: task.parent.clone(),
            open_blockers: open_blockers.map(|blocker| blocker.key.clone()).collect(),
            sub_issues: task.sub_issues.clone(),
        }
    }
}
