//! The header's figures. They are added up when a task changes, and never for a frame.

use coli_protocol::{Change, Need, SessionId, State, Status, Timestamp, Update};

use crate::cx::Cx;
use crate::views::Proposals;
use crate::widgets::task;

#[derive(Debug, Default)]
pub struct Totals {
    pub running: usize,
    pub queued: usize,
    pub needing: usize,
    booked_tokens: u64,
    /// What the ledger has of each running session, whose own count is ahead of that.
    running_entries: Vec<(SessionId, u64)>,
    /// Absent while nothing has had a price.
    pub micro_usd: Option<u64>,
    pub has_unpriced: bool,
}

impl Totals {
    pub fn depend_on(update: &Update) -> bool {
        task::reorders(update)
            || matches!(update, Update::Delta(delta) if matches!(delta.change, Change::Proposal { .. } | Change::Review { .. } | Change::Plan { .. } | Change::Todo { .. }))
    }

    pub fn tokens(&self, state: &State) -> u64 {
        let unbooked = |(id, booked): &(SessionId, u64)| {
            state.session(id).map_or(0, |session| session.tokens.fresh().saturating_sub(*booked))
        };
        self.booked_tokens + self.running_entries.iter().map(unbooked).sum::<u64>()
    }

    pub fn of(cx: &Cx<'_>) -> Self {
        let is_recent = |at: Timestamp| cx.options.retention.is_none_or(|window| cx.now.since(at) <= window);
        let mut totals = Self::default();
        for task in cx.state.tasks() {
            totals.running += usize::from(task.session.is_some());
            totals.queued += usize::from(matches!(task.status, Status::Queued | Status::Blocked));
            totals.needing += usize::from(Need::of_task(task).is_some());
        }
        totals.running += cx.state.spend_outside_tasks().filter(|entry| entry.ended_at.is_none()).count();
        totals.needing += Proposals::waiting(cx.state).count();
        let ledgers = cx.state.tasks().flat_map(|task| &task.spend).chain(cx.state.spend_outside_tasks());
        for entry in ledgers.filter(|entry| is_recent(entry.started_at)) {
            totals.booked_tokens += entry.tokens.fresh();
            if entry.ended_at.is_none() {
                totals.running_entries.push((entry.session.clone(), entry.tokens.fresh()));
            }
            totals.has_unpriced |= entry.cost_micro_usd.is_none() && entry.tokens.fresh() > 0;
            totals.micro_usd =
                [totals.micro_usd, entry.cost_micro_usd].into_iter().flatten().reduce(u64::saturating_add);
        }
        totals
    }
}
