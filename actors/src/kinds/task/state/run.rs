//! The session that a task runs, and what its sessions have used.

use coli_protocol::{ConversationId, MessageId, QuestionId, SessionId, SessionKind, Spend, Timestamp};
use coli_providers::git::WorkSoFar;
use serde::{Deserialize, Serialize};

use crate::settings::routing::Assignment;

/// The session that runs now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, derive_new::new)]
pub struct Run {
    pub id: SessionId,
    pub kind: SessionKind,
    /// Absent for commands.
    pub agent: Option<Assignment>,
    pub resume: Option<ConversationId>,
    /// The messages in its prompt.
    pub carries: Vec<MessageId>,
    /// The number of its last event that the task has applied.
    #[new(default)]
    pub applied: u64,
    /// It has spent something that it has not reported.
    #[new(default)]
    pub turn_open: bool,
    /// The event that ended its last turn, until that has its checkpoint.
    #[new(default)]
    pub unsaved_turn: Option<u64>,
    /// It has been told to stop, and how it ends decides nothing.
    #[new(default)]
    pub stopping: bool,
    /// Answers that it has not confirmed.
    #[new(default)]
    pub answers: Vec<(QuestionId, Vec<String>)>,
    /// What coli has told it. These are not kept for another session.
    #[serde(default)]
    #[new(default)]
    pub notices: Vec<(MessageId, String)>,
    /// For its prompt.
    #[new(default)]
    pub handover: Option<Handover>,
}

impl Run {
    pub fn has_window(&self, agents: &crate::settings::Agents) -> bool {
        self.agent.as_ref().is_some_and(|agent| agents.capabilities(&agent.runtime).window)
    }

    pub fn is_live(&self) -> bool {
        !self.stopping && self.kind != SessionKind::Compact
    }
}

/// Whether the task's messages are for a session of this kind.
pub fn hears_messages(kind: SessionKind) -> bool {
    is_work(kind) || kind == SessionKind::Coordinator
}

/// Whether a session of this kind edits the worktree, in the task's own conversation.
pub fn is_work(kind: SessionKind) -> bool {
    matches!(kind, SessionKind::Work | SessionKind::Maintenance)
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub from: String,
    /// Read once the old agent's processes are gone.
    pub work: Option<WorkSoFar>,
}

/// What counts against a task's budget.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: u64,
    pub micro_usd: u64,
}

impl Usage {
    #[must_use]
    pub fn plus(self, more: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(more.tokens),
            micro_usd: self.micro_usd.saturating_add(more.micro_usd),
        }
    }
}

/// What the task's sessions have used, and how far the operator lets them go on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spending {
    pub ledger: Vec<Spend>,
    /// What the sessions used beyond the ledger.
    pub unreported: Usage,
    /// What they had used when the operator last gave a new budget.
    pub budget_start: Usage,
    /// Until then the task may go on past `budget.dayUsd`.
    pub day_waived_until: Option<Timestamp>,
}

impl Spending {
    pub fn total(&self) -> Usage {
        let usage = |it: &Spend| Usage {
            tokens: it.tokens.fresh(),
            micro_usd: it.cost_micro_usd.unwrap_or_default(),
        };
        self.ledger.iter().map(usage).fold(self.unreported, Usage::plus)
    }

    /// The entries of the sessions that have edited the worktree.
    pub fn work(&self) -> impl DoubleEndedIterator<Item = &Spend> {
        self.ledger.iter().filter(|entry| is_work(entry.kind))
    }

    /// What has been used of the present budget.
    pub fn of_budget(&self) -> Usage {
        let total = self.total();
        Usage {
            tokens: total.tokens.saturating_sub(self.budget_start.tokens),
            micro_usd: total.micro_usd.saturating_sub(self.budget_start.micro_usd),
        }
    }
}
