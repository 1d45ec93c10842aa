//! What a landing queue can be told, and what it and a task tell each other.

use std::convert::Infallible;
use std::path::Path;

use coli_protocol::{CheckResult, Delay, IssueKey, Maintenance, OperationId, PullRequest, QueueId, Task};
use serde::{Deserialize, Serialize};

use super::Addressee;
use crate::support::digest::Digest;

impl Addressee for QueueId {
    type Order = Order;
    type News = Infallible;
    type Query = Infallible;
}

pub fn queue_of(repo: &Path, base: &str) -> QueueId {
    QueueId::new(format!("{:.16}", Digest::of(&format!("{:?}", (repo, base))).0))
}

/// Each is done once the tasks have heard of it.
#[derive(Debug, Clone)]
pub enum Order {
    Join {
        /// The repository's name.
        repo: String,
        base: String,
        keys: Vec<IssueKey>,
        terms: Terms,
    },
    Withdraw(IssueKey),
    /// The daemon is stopping.
    Suspend,
}

/// How the operator has asked for a task to land.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub is_admin: bool,
    pub when_green: bool,
}

/// A task whose change is promoted as it stands.
#[derive(Debug, Clone)]
pub struct Promoted {
    pub task: Task,
    pub pr: PullRequest,
    /// The branch that it lands on. For stacked work, that is not the pull request's base.
    pub base: String,
    /// The commit after which its work is its own, if it is stacked.
    pub fork_point: Option<String>,
    /// What its commit says under the title.
    pub description: String,
    /// It was promoted despite its blockers and its checks.
    pub is_forced: bool,
    /// The round after which it may still be promoted.
    pub maintenance: Option<Maintenance>,
}

/// What a queue tells a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bulletin {
    pub queue: QueueId,
    /// The order by which the task joined.
    pub order: OperationId,
    pub standing: Standing,
    /// The outage that the queue waits out.
    pub delay: Option<Delay>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Waiting(String),
    /// It is in the batch, and has to stay as it is. A task that is no longer at rest on `head` ignores this.
    Held {
        words: String,
        head: String,
        /// The batch's checks run in its name, where its worktree is.
        hosts_checks: bool,
        is_merging: bool,
    },
    Landed {
        pr: Box<PullRequest>,
        span: Option<Span>,
        /// The forge merged it onto something other than what was checked.
        is_unchecked: bool,
    },
    Refused(String),
    SentBack {
        words: String,
        head: String,
        /// Empty if it conflicts.
        failures: Vec<CheckResult>,
    },
    Withdrawn,
}

impl Standing {
    pub fn is_leaving(&self) -> bool {
        !matches!(self, Self::Waiting(_) | Self::Held { .. })
    }
}

/// Two commits, whose difference is what a task has landed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub before: String,
    pub after: String,
}
