//! What a task can be told and asked.

use std::collections::BTreeSet;

use coli_protocol::{
    AlertKind, Clash, DispatchOptions, Error, Integration, Issue, IssueKey, IssueLink, Patch, PullRequest,
    QuestionId, Scope, Sender, SplitItem, Support, Task, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;
use serde::{Deserialize, Serialize};

use super::Addressee;
use super::queue::{Bulletin, Promoted};
use crate::settings::{RepoChoice, Settings};
use crate::support::address::Reply;
use crate::support::digest::Digest;
use crate::world::moves::Moved;

impl Addressee for IssueKey {
    type Order = Order;
    type News = News;
    type Query = Query;
}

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
    Revert {
        issue: Box<Issue>,
        repo: RepoChoice,
        revert: Box<Revert>,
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
        stack: Option<Support>,
    },
    /// From a task that is to be built on this one and on these, which conflict with it or with the base.
    Restack(Vec<Support>),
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
        /// Stands for the worktree's change, if that has work which the pull request lacks.
        unoffered: Option<Digest>,
        /// The tasks that are promoted, or have landed.
        promoted: Vec<IssueKey>,
    },
    Discard {
        reason: Option<String>,
    },
    Edit(Box<Edit>),
    Forget,
    Rewind {
        number: u32,
    },
    ApproveSplit(SplitApproval),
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
        let home =
            if issue.key.prefix() != parent.key.prefix() { settings.home_of(&issue.key) } else { None };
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
pub struct SplitApproval {
    pub drop: Vec<u32>,
    pub dispatch: bool,
    pub shown: Option<Vec<SplitItem>>,
}

/// What a task is to undo.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revert {
    pub of: IssueKey,
    pub base: String,
    /// The commit that undoes it, and that commit's parent.
    pub commit: String,
    pub parent: String,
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
    /// The drafts that it is to be built on now. If it is blocked, each of its blockers has one.
    Supports(Vec<Support>),
    Landing(Box<Bulletin>),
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

pub enum Query {
    Snapshot(Reply<Result<Snapshot, ProviderError>>),
    /// Its promoted change, or why that cannot land.
    Promoted(Reply<Result<Result<Promoted, Error>, ProviderError>>),
}

/// A task's work as it stands, uncommitted files included.
pub struct Snapshot {
    /// In the operator's repository.
    pub commit: String,
    /// The revision that the task's own work starts from.
    pub start: String,
}

/// Where a pull request that conflicts stands among those that it overlaps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RebaseTurn {
    Now,
    After(IssueKey),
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

/// The command that a task's question waits for.
pub fn way_to_answer(task: &Task) -> &'static str {
    match &task.question {
        Some(set) if set.kind == coli_protocol::QuestionKind::Window => "attach",
        _ => "answer",
    }
}
