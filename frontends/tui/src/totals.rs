//! The header's figures. They are added up when a task changes, and never for a frame.

use coli_protocol::{Status, Timestamp};

use crate::cx::Cx;
use crate::widgets::task;

#[derive(Debug, Default)]
pub struct Totals {
    pub running: usize,
    pub queued: usize,
    pub needing: usize,
    pub tokens: u64,
    /// Absent while nothing has had a price.
    pub micro_usd: Option<u64>,
    pub has_unpriced: bool,
}

impl Totals {
    pub fn of(cx: &Cx<'_>) -> Self {
        let is_recent = |at: Timestamp| cx.options.retention.is_none_or(|window| cx.now.since(at) <= window);
        let mut totals = Self::default();
        for task in cx.state.tasks() {
            totals.running += usize::from(task.session.is_some());
            totals.queued += usize::from(matches!(task.status, Status::Queued | Status::Blocked));
            totals.needing += usize::from(task::urgency(task).is_some());
        }
        let ledgers = cx
            .state
            .tasks()
            .flat_map(|task| &task.spend)
            .chain(cx.state.proposals().flat_map(|it| &it.spend));
        for entry in ledgers.filter(|entry| is_recent(entry.started_at)) {
            totals.tokens += entry.tokens.fresh();
            totals.has_unpriced |= entry.cost_micro_usd.is_none() && entry.tokens.fresh() > 0;
            totals.micro_usd =
                [totals.micro_usd, entry.cost_micro_usd].into_iter().flatten().reduce(u64::saturating_add);
        }
        totals
    }
}
