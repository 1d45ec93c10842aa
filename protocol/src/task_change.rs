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
    Created {
        task: Box<Task>,
    },
    #[non_exhaustive]
    Issue {
        title: String,
        url: Option<String>,
        parent: Option<IssueKey>,
        project: Option<String>,
        issue_closed: bool,
    },
    #[non_exhaustive]
    Repo {
        repo: String,
        repo_path: PathBuf,
        repo_pinned: bool,
    },
    #[non_exhaustive]
    Workspace {
        branch: Option<String>,
        base: Option<String>,
        worktree: Option<PathBuf>,
        stacked_on: Option<IssueKey>,
        port: Option<u16>,
    },
    #[non_exhaustive]
    Workplace {
        workplace: Option<Workplace>,
    },
    #[non_exhaustive]
    Setup {
        setup: Option<Box<CheckResult>>,
    },
    #[non_exhaustive]
    Options {
        model: Option<String>,
        instructions: Option<String>,
        auto_rebase: Option<bool>,
        auto_dispatch_subs: Option<bool>,
        day_budget_waived_until: Option<Timestamp>,
    },
    #[non_exhaustive]
    Scope {
        scope: Scope,
    },
    #[non_exhaustive]
    Clashes {
        clashes: Vec<Clash>,
    },
    #[non_exhaustive]
    Integration {
        integration: Option<Box<Integration>>,
    },
    #[non_exhaustive]
    Blockers {
        blockers: Vec<Blocker>,
    },
    #[non_exhaustive]
    SubIssues {
        sub_issues: Vec<IssueLink>,
    },
    #[non_exhaustive]
    ProposedSplit {
        proposed_split: Vec<SplitItem>,
    },
    #[non_exhaustive]
    Triage {
        triage: Option<Triage>,
    },
    #[non_exhaustive]
    Subtasks {
        subtasks: Vec<Subtask>,
    },
    #[non_exhaustive]
    Question {
        question: Option<QuestionSet>,
    },
    #[non_exhaustive]
    Checks {
        checks: Vec<CheckResult>,
        checked_commit: Option<String>,
        checks_void: bool,
    },
    #[non_exhaustive]
    Evidence {
        evidence: Option<Box<Evidence>>,
    },
    #[non_exhaustive]
    Pr {
        pr: Option<Box<PullRequest>>,
        pr_pinned: bool,
    },
    #[non_exhaustive]
    Replies {
        replies: Vec<DraftReply>,
    },
    #[non_exhaustive]
    Alerts {
        alerts: Vec<Alert>,
    },
    #[non_exhaustive]
    Maintenance {
        maintenance: Option<Maintenance>,
    },
    #[non_exhaustive]
    Hold {
        hold: Option<Hold>,
    },
    #[non_exhaustive]
    Delay {
        delay: Option<Delay>,
    },
    #[non_exhaustive]
    Slot {
        slot: Option<SlotClaim>,
    },
    #[non_exhaustive]
    Session {
        session: Option<SessionId>,
    },
    #[non_exhaustive]
    Conversation {
        conversation: Option<Conversation>,
    },
    #[non_exhaustive]
    Context {
        context: Option<ContextFill>,
    },
    #[non_exhaustive]
    Route {
        route: Option<Box<Route>>,
    },
    #[non_exhaustive]
    Status {
        status: Status,
        status_since: Timestamp,
        error: Option<String>,
    },
    /// Adds the message, or replaces the one with its id.
    Message {
        message: Message,
    },
    /// Adds the entry, or replaces the one for its session.
    Spend {
        entry: Spend,
    },
    Activity(Activity),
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
    Repo { repo, repo_path, repo_pinned },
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
