//! The header's figures. They are added up when a task changes, and never for a frame.

use coli_client::present::costs::Sum;
use coli_protocol::{Need, SessionId, State, Status, Timestamp};

use crate::cx::Cx;
use crate::views::Proposals;

#[derive(Debug, Default)]
pub struct Totals {
    pub running: usize,
    pub queued: usize,
    pub needing: usize,
    pub booked: Sum,
    /// What the ledger has of each running session, whose own count is ahead of that.
    running_entries: Vec<(SessionId, u64)>,
}

impl Totals {
    pub fn tokens(&self, state: &State) -> u64 {
        let unbooked = |(id, booked): &(SessionId, u64)| {
            state.session(id).map_or(0, |session| session.tokens.fresh().saturating_sub(*booked))
        };
        self.booked.tokens + self.running_entries.iter().map(unbooked).sum::<u64>()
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
        let recent = Vec::from_iter(ledgers.filter(|entry| is_recent(entry.started_at)));
        let running = recent.iter().filter(|entry| entry.ended_at.is_none());
        totals.running_entries = running.map(|entry| (entry.session.clone(), entry.tokens.fresh())).collect();
        totals.booked = Sum::of(recent);
        totals
    }
}
