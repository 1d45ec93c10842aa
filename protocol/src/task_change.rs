//! The changes that a [`Task`] goes through: how each is applied, and how they are found.

use std::path::PathBuf;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    Activity, Alert, Blocker, CheckResult, Clash, ContextFill, Conversation, Delay, DraftReply, Evidence,
    Hold, Integration, IssueKey, IssueLink, Landing, Maintenance, Message, MessageState, PullRequest,
    QuestionSet, RECENT_MESSAGES, Route, Scope, SessionId, SlotClaim, Spend, SplitItem, Status, Subtask,
    Support, Task, Timestamp, Triage, Workplace,
};

/// Adds the changes that replace fields to the enum, and applies and detects them, from one list.
macro_rules! task_changes {
    (
        $(#[$of_enum:meta])* pub enum TaskChange { $($others:tt)* }
        $($(#[$doc:meta])* $variant:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),+ $(,)? },)+
    ) => {
        $(#[$of_enum])*
        pub enum TaskChange {
            $($(#[$doc])* #[non_exhaustive] $variant {
                $(#[doc = concat!("The new [`Task::", stringify!($field), "`].")] $(#[$attribute])* $field: $type,)+
            },)+
            $($others)*
        }

        fn replace_fields(task: &mut Task, change: &TaskChange) {
            match change {
                $(TaskChange::$variant { $($field),+ } => { $(task.$field.clone_from($field);)+ })+
                _ => {}
            }
        }

        fn replaced_fields(old: &Task, new: &Task) -> Vec<TaskChange> {
            // The pattern has no `..`, so a field that no change carries does not compile.
            let Task { key: _, created_at: _, messages: _, spend: _, activity: _, $($($field),+),+ } = new;
            let mut changes = Vec::new();
            $(if $(old.$field != *$field)||+ {
                changes.push(TaskChange::$variant { $($field: $field.clone()),+ });
            })+
            changes
        }
    };
}

// The status comes last: a client that acts on it has already seen the question or the pull
// request that goes with it. A worktree that awaits its setup follows the claim on a slot for the same reason,
// and the end of a landing follows the status.
task_changes! {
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
        /// Adds the message, or replaces the one with its id. Then [`Task::messages`] drops what it no longer keeps.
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

    /// What is known of its issue has changed.
    Issue {
        title: String,
        url: Option<String>,
        parent: Option<IssueKey>,
        project: Option<String>,
        issue_closed: bool,
    },
    /// Its repository or its package has changed, or whether that repository is pinned.
    Repo {
        repo: String,
        repo_path: PathBuf,
        repo_pinned: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        package: Option<String>,
    },
    /// Its work has moved to a host, or away from one.
    Workplace { workplace: Option<Workplace> },
    /// The result of the repository's `setup` has changed.
    Setup { setup: Option<Box<CheckResult>> },
    /// One of its own options has changed.
    Options {
        model: Option<String>,
        instructions: Option<String>,
        auto_rebase: Option<bool>,
        auto_dispatch_subs: Option<bool>,
        day_budget_waived_until: Option<Timestamp>,
    },
    /// Its write scope has changed.
    Scope { scope: Scope },
    /// Its conflicts with other tasks have changed.
    Clashes { clashes: Vec<Clash> },
    /// The integration that it carries out has changed.
    Integration { integration: Option<Box<Integration>> },
    /// Its blockers have changed, or one has landed.
    Blockers { blockers: Vec<Blocker> },
    /// Its sub-issues have changed, or one's state has.
    SubIssues { sub_issues: Vec<IssueLink> },
    /// Its coordinator has proposed sub-issues, or they no longer wait.
    ProposedSplit { proposed_split: Vec<SplitItem> },
    /// Triage's verdict has been given, or dropped.
    Triage { triage: Option<Triage> },
    /// Its agent's checklist has changed.
    Subtasks { subtasks: Vec<Subtask> },
    /// It has asked something, or no longer waits for the answer.
    Question { question: Option<QuestionSet> },
    /// Its checks have new results, or the old ones no longer hold.
    Checks { checks: Vec<CheckResult>, checked_commit: Option<String>, checks_void: bool },
    /// What is known of its checked commit has changed.
    Evidence { evidence: Option<Box<Evidence>> },
    /// Its pull request has changed, or it has another or none.
    Pr {
        pr: Option<Box<PullRequest>>,
        pr_pinned: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        promotion_void: bool,
    },
    /// The drafts that it is built on have changed, or whether it may be built on any.
    Supports { supports: Vec<Support>, stacks: bool },
    /// The task that it undoes has changed.
    Reverts { reverts: Option<IssueKey> },
    /// The replies that wait to be posted have changed.
    Replies { replies: Vec<DraftReply> },
    /// An alert has come, changed or gone.
    Alerts { alerts: Vec<Alert> },
    /// Its worktree has gone to the operator, or has come back.
    Hold { hold: Option<Hold> },
    /// It waits to try something again, or no longer does.
    Delay { delay: Option<Delay> },
    /// It has claimed a slot, been granted one, or let go of it.
    Slot { slot: Option<SlotClaim> },
    /// Its branch or its worktree has changed, or what goes with them.
    Workspace {
        branch: Option<String>,
        base: Option<String>,
        worktree: Option<PathBuf>,
        stacked_on: Option<IssueKey>,
        port: Option<u16>,
    },
    /// An agent has been chosen for it.
    Route { route: Option<Box<Route>> },
    /// A session has started for it, or has ended.
    Session { session: Option<SessionId> },
    /// The conversation in which it works has changed.
    Conversation { conversation: Option<Conversation> },
    /// How full its conversation is has changed.
    Context { context: Option<ContextFill> },
    /// A round of work on its open pull request has begun or ended.
    Maintenance { maintenance: Option<Maintenance> },
    /// Its status has changed, or its error. It follows the other changes of the same step, but for `landing`.
    Status { status: Status, status_since: Timestamp, error: Option<String> },
    /// It has joined a landing queue, has got further there, or has left it. One that has landed is `done` by now.
    Landing { landing: Option<Box<Landing>> },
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
                upsert(&mut self.messages, message, |old| old.id == message.id);
                let older = self.messages.len().saturating_sub(RECENT_MESSAGES);
                self.messages.extract_if(..older, |old| old.state == MessageState::Delivered).for_each(drop);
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
