//! The day's budget, which all tasks share.

use coli_protocol::{Schedule, Spend, State, Timestamp};

use crate::settings::Settings;

/// The end of the day, if its budget is spent. A session counts on the day that it ends.
pub fn spent_until(state: &State, settings: &Settings, now: Timestamp) -> Option<Timestamp> {
    let budget = settings.budget.day_cost()?;
    let (start, end) = settings.calendar.day_of(now);
    let cost = |entry: &Spend| {
        let running = entry.ended_at.is_none().then(|| state.session(&entry.session)?.cost_micro_usd);
        entry.cost_micro_usd.max(running.flatten()).unwrap_or_default()
    };
    let entries = state.tasks().flat_map(|task| &task.spend).chain(state.spend_outside_tasks());
    let today = entries.filter(|entry| entry.ended_at.is_none_or(|ended| ended >= start));
    (today.map(cost).fold(0, u64::saturating_add) >= budget).then_some(end)
}

pub fn holds_back(waived_until: Option<Timestamp>, schedule: &Schedule) -> bool {
    schedule.day_spent_until > waived_until
}
