//! The changes that a [`Task`] goes through: how each is applied, and how they are found.

use std::path::PathBuf;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    Activity, Alert, Blocker, CheckResult, Clash, ContextFill, Conversation, Delay, DraftReply, Evidence,
    Hold, Integration, IssueKey, IssueLink, Maintenance, Message, PullRequest, QuestionSet, Route, Scope,
    SessionId, SlotClaim, Spend, SplitItem, Status, Subtask, Task, Timestamp, Triage, Workplace,
};

/// A change to a [`Task`]. Most replace the task's fields of the same names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskChange {
    /// Adds the task, which must not exist yet.
    Created {
        /// The whole record, as it starts.
        task: Box<Task>,
    },
    /// What is known of its issue has changed.
    #[non_exhaustive]
    Issue {
        /// The new [`Task::title`].
        title: String,
        /// The new [`Task::url`].
        url: Option<String>,
        /// The new [`Task::parent`].
        parent: Option<IssueKey>,
        /// The new [`Task::project`].
        project: Option<String>,
        /// The new [`Task::issue_closed`].
        issue_closed: bool,
    },
    /// Its repository or its package has changed, or whether that repository is pinned.
    #[non_exhaustive]
    Repo {
        /// The new [`Task::repo`].
        repo: String,
        /// The new [`Task::repo_path`].
        repo_path: PathBuf,
        /// The new [`Task::repo_pinned`].
        repo_pinned: bool,
        /// The new [`Task::package`].
        #[serde(default, skip_serializing_if = "Option::is_none")]
        package: Option<String>,
    },
    /// Its branch or its worktree has changed, or what goes with them.
    #[non_exhaustive]
    Workspace {
        /// The new [`Task::branch`].
        branch: Option<String>,
        /// The new [`Task::base`].
        base: Option<String>,
        /// The new [`Task::worktree`].
        worktree: Option<PathBuf>,
        /// The new [`Task::stacked_on`].
        stacked_on: Option<IssueKey>,
        /// The new [`Task::port`].
        port: Option<u16>,
    },
    /// Its work has moved to a host, or away from one.
    #[non_exhaustive]
    Workplace {
        /// The new [`Task::workplace`].
        workplace: Option<Workplace>,
    },
    /// The result of the repository's `setup` has changed.
    #[non_exhaustive]
    Setup {
        /// The new [`Task::setup`].
        setup: Option<Box<CheckResult>>,
    },
    /// One of its own options has changed.
    #[non_exhaustive]
    Options {
        /// The new [`Task::model`].
        model: Option<String>,
        /// The new [`Task::instructions`].
        instructions: Option<String>,
        /// The new [`Task::auto_rebase`].
        auto_rebase: Option<bool>,
        /// The new [`Task::auto_dispatch_subs`].
        auto_dispatch_subs: Option<bool>,
        /// The new [`Task::day_budget_waived_until`].
        day_budget_waived_until: Option<Timestamp>,
    },
    /// Its write scope has changed.
    #[non_exhaustive]
    Scope {
        /// The new [`Task::scope`].
        scope: Scope,
    },
    /// Its conflicts with other tasks have changed.
    #[non_exhaustive]
    Clashes {
        /// The new [`Task::clashes`].
        clashes: Vec<Clash>,
    },
    /// The integration that it carries out has changed.
    #[non_exhaustive]
    Integration {
        /// The new [`Task::integration`].
        integration: Option<Box<Integration>>,
    },
    /// Its blockers have changed, or one has landed.
    #[non_exhaustive]
    Blockers {
        /// The new [`Task::blockers`].
        blockers: Vec<Blocker>,
    },
    /// Its sub-issues have changed, or one's state has.
    #[non_exhaustive]
    SubIssues {
        /// The new [`Task::sub_issues`].
        sub_issues: Vec<IssueLink>,
    },
    /// Its coordinator has proposed sub-issues, or they no longer wait.
    #[non_exhaustive]
    ProposedSplit {
        /// The new [`Task::proposed_split`].
        proposed_split: Vec<SplitItem>,
    },
    /// Triage's verdict has been given, or dropped.
    #[non_exhaustive]
    Triage {
        /// The new [`Task::triage`].
        triage: Option<Triage>,
    },
    /// Its agent's checklist has changed.
    #[non_exhaustive]
    Subtasks {
        /// The new [`Task::subtasks`].
        subtasks: Vec<Subtask>,
    },
    /// It has asked something, or no longer waits for the answer.
    #[non_exhaustive]
    Question {
        /// The new [`Task::question`].
        question: Option<QuestionSet>,
    },
    /// Its checks have new results, or the old ones no longer hold.
    #[non_exhaustive]
    Checks {
        /// The new [`Task::checks`].
        checks: Vec<CheckResult>,
        /// The new [`Task::checked_commit`].
        checked_commit: Option<String>,
        /// The new [`Task::checks_void`].
        checks_void: bool,
    },
    /// What is known of its checked commit has changed.
    #[non_exhaustive]
    Evidence {
        /// The new [`Task::evidence`].
        evidence: Option<Box<Evidence>>,
    },
    /// Its pull request has changed, or it has another or none.
    #[non_exhaustive]
    Pr {
        /// The new [`Task::pr`].
        pr: Option<Box<PullRequest>>,
        /// The new [`Task::pr_pinned`].
        pr_pinned: bool,
    },
    /// The replies that wait to be posted have changed.
    #[non_exhaustive]
    Replies {
        /// The new [`Task::replies`].
        replies: Vec<DraftReply>,
    },
    /// An alert has come, changed or gone.
    #[non_exhaustive]
    Alerts {
        /// The new [`Task::alerts`].
        alerts: Vec<Alert>,
    },
    /// A round of work on its open pull request has begun or ended.
    #[non_exhaustive]
    Maintenance {
        /// The new [`Task::maintenance`].
        maintenance: Option<Maintenance>,
    },
    /// Its worktree has gone to the operator, or has come back.
    #[non_exhaustive]
    Hold {
        /// The new [`Task::hold`].
        hold: Option<Hold>,
    },
    /// It waits to try something again, or no longer does.
    #[non_exhaustive]
    Delay {
        /// The new [`Task::delay`].
        delay: Option<Delay>,
    },
    /// It has claimed a slot, been granted one, or let go of it.
    #[non_exhaustive]
    Slot {
        /// The new [`Task::slot`].
        slot: Option<SlotClaim>,
    },
    /// A session has started for it, or has ended.
    #[non_exhaustive]
    Session {
        /// The new [`Task::session`].
        session: Option<SessionId>,
    },
    /// The conversation in which it works has changed.
    #[non_exhaustive]
    Conversation {
        /// The new [`Task::conversation`].
        conversation: Option<Conversation>,
    },
    /// How full its conversation is has changed.
    #[non_exhaustive]
    Context {
        /// The new [`Task::context`].
        context: Option<ContextFill>,
    },
    /// An agent has been chosen for it.
    #[non_exhaustive]
    Route {
        /// The new [`Task::route`].
        route: Option<Box<Route>>,
    },
    /// Its status has changed, or its error. It follows the other fields' changes of the same step.
    #[non_exhaustive]
    Status {
        /// The new [`Task::status`].
        status: Status,
        /// The new [`Task::status_since`].
        status_since: Timestamp,
        /// The new [`Task::error`].
        error: Option<String>,
    },
    /// Adds the message, or replaces the one with its id.
    Message {
        /// The whole message, in its present state.
        message: Message,
    },
    /// Adds the entry, or replaces the one for its session.
    Spend {
        /// The whole entry, with its totals so far.
        entry: Spend,
    },
    /// Adds a line to `activity`, which keeps the last five.
    Activity(Activity),
    /// Drops the task.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

/// Applies and detects the changes that replace fields from one list, so the two cannot disagree.
macro_rules! field_changes {
    ($($variant:ident { $($field:ident),+ },)+) => {
        fn replace_fields(task: &mut Task, change: &TaskChange) {
            match change {
                $(TaskChange::$variant { $($field),+ } => { $(task.$field.clone_from($field);)+ })+
                _ => {}
            }
        }

        fn replaced_fields(old: &Task, new: &Task) -> Vec<TaskChange> {
            let mut changes = Vec::new();
            $(if $(old.$field != new.$field)||+ {
                changes.push(TaskChange::$variant { $($field: new.$field.clone()),+ });
            })+
            changes
        }
    };
}

// The status comes last: a client that acts on it has already seen the question or the pull
// request that goes with it. So too, a worktree that awaits its setup follows the claim on a slot.
field_changes! {
    Issue { title, url, parent, project, issue_closed },
    Repo { repo, repo_path, repo_pinned, package },
    Workplace { workplace },
    Setup { setup },
    Options { model, instructions, auto_rebase, auto_dispatch_subs, day_budget_waived_until },
    Scope { scope },
    Clashes { clashes },
    Integration { integration },
    Blockers { blockers },
    SubIssues { sub_issues },
    ProposedSplit { proposed_split },
    Triage { triage },
    Subtasks { subtasks },
    Question { question },
    Checks { checks, checked_commit, checks_void },
    Evidence { evidence },
    Pr { pr, pr_pinned },
    Replies { replies },
    Alerts { alerts },
    Hold { hold },
    Delay { delay },
    Slot { slot },
    Workspace { branch, base, worktree, stacked_on, port },
    Route { route },
    Session { session },
    Conversation { conversation },
    Context { context },
    Maintenance { maintenance },
    Status { status, status_since, error },
}

impl TaskChange {
    /// The changes that turn `old` into `new`, leaving activity aside. Messages and ledger entries
    /// are only ever added or updated.
    #[doc(hidden)]
    pub fn between(old: &Task, new: &Task) -> Vec<Self> {
        let messages =
            added_or_updated(&old.messages, &new.messages).map(|message| Self::Message { message });
        let spend = added_or_updated(&old.spend, &new.spend).map(|entry| Self::Spend { entry });
        messages.chain(spend).chain(replaced_fields(old, new)).collect()
    }
}

impl Task {
    /// The part of [`State::apply`](crate::State::apply) that changes a task which exists.
    pub fn apply(&mut self, change: &TaskChange) {
        match change {
            TaskChange::Message { message } => {
                upsert(&mut self.messages, message, |old| old.id == message.id)
            }
            TaskChange::Spend { entry } => upsert(&mut self.spend, entry, |old| old.session == entry.session),
            TaskChange::Activity(line) => line.join(&mut self.activity),
            _ => replace_fields(self, change),
        }
    }
}

fn added_or_updated<T: Clone + PartialEq>(old: &[T], new: &[T]) -> impl Iterator<Item = T> {
    new.iter().enumerate().filter(|(place, item)| old.get(*place) != Some(item)).map(|(_, item)| item.clone())
}

pub(crate) fn upsert<T: Clone>(items: &mut Vec<T>, item: &T, is_same: impl Fn(&T) -> bool) {
    match items.iter_mut().find(|old| is_same(old)) {
        Some(old) => old.clone_from(item),
        None => items.push(item.clone()),
    }
}
