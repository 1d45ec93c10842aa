//! The ledger, added up. Work that has no price is never counted as free.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use coli_protocol::{IssueKey, ModelUsage, Spend, State, Task, Timestamp};

use super::layout::labelled;
use super::{Clock, Text, Tone, units};

pub const NOTHING: &str = "Nothing has been spent yet.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Task,
    Day,
    Model,
}

impl Grouping {
    pub const ALL: [Self; 3] = [Self::Task, Self::Day, Self::Model];
    pub const NAMES: [&str; 3] = ["task", "day", "model"];
}

#[derive(Debug, Default)]
pub struct Sum {
    pub task: Option<IssueKey>,
    /// Absent while nothing in it has had a price.
    pub micro_usd: Option<u64>,
    pub tokens: u64,
    pub unpriced_tokens: u64,
    pub is_incomplete: bool,
}

impl Sum {
    pub fn of<'a>(ledger: impl IntoIterator<Item = &'a Spend>) -> Self {
        let mut sum = Self::default();
        for entry in ledger {
            sum.add(entry.tokens.fresh(), entry.cost_micro_usd, entry);
        }
        sum
    }

    fn add(&mut self, tokens: u64, micro_usd: Option<u64>, entry: &Spend) {
        self.micro_usd = [self.micro_usd, micro_usd].into_iter().flatten().reduce(u64::saturating_add);
        self.tokens += tokens;
        if micro_usd.is_none() {
            self.unpriced_tokens += tokens;
        }
        if entry.incomplete {
            self.is_incomplete = true;
        }
    }

    /// A plus says that part of the work has no price. Empty if nothing was used.
    pub fn cost(&self) -> String {
        match self.micro_usd {
            Some(cost) if self.unpriced_tokens > 0 || self.is_incomplete => units::dollars(cost) + "+",
            Some(cost) => units::dollars(cost),
            None if self.tokens > 0 => "unpriced".to_owned(),
            None => String::new(),
        }
    }
}

/// A line for each session.
pub fn ledger(ledger: &[Spend]) -> Text {
    labelled(ledger.iter().map(|entry| {
        let model =
            entry.model.as_ref().map_or(entry.runtime.clone(), |model| format!("{}/{model}", entry.runtime));
        let caveat = match entry.ended_at {
            None => "as reported so far",
            Some(_) if entry.incomplete => "some went unreported",
            Some(_) => "",
        };
        let parts = [model, units::tokens(entry.tokens.fresh()), Sum::of([entry]).cost(), caveat.to_owned()];
        (Tone::Quiet.of(entry.kind), Text::joined(parts, ", "))
    }))
}

#[derive(Debug, Default)]
pub struct Costs {
    pub groups: BTreeMap<String, Sum>,
    pub total: Sum,
}

impl Costs {
    /// Of the sessions that began at a time that `is_recent`. `keeps` gets each group's name, and its task if it is one.
    pub fn of(
        state: &State,
        by: Grouping,
        clock: Clock<'_>,
        is_recent: impl Fn(Timestamp) -> bool,
        keeps: impl Fn(&str, Option<&Task>) -> bool,
    ) -> Self {
        let of_tasks = state.tasks().flat_map(|task| task.spend.iter().map(move |entry| (Some(task), entry)));
        let entries = of_tasks.chain(state.spend_outside_tasks().map(|entry| (None, entry)));
        let mut costs = Self::default();
        for (task, entry) in entries.filter(|(_, entry)| is_recent(entry.started_at)) {
            for share in
                shares(entry).iter().filter(|it| it.tokens.fresh() > 0 || it.cost_micro_usd.is_some())
            {
                let (name, task) = match (by, task) {
                    (Grouping::Task, Some(task)) => (format!("{} {}", task.key, task.title), Some(task)),
                    (Grouping::Task, None) => ("Drafts, plans, reviews and rankings".to_owned(), None),
                    (Grouping::Day, _) => (clock.format(entry.started_at, "%Y-%m-%d %a"), None),
                    (Grouping::Model, _) => (share.model.clone(), None),
                };
                if keeps(&name, task) {
                    let task = task.map(|task| task.key.clone());
                    let group = costs.groups.entry(name).or_insert(Sum { task, ..Sum::default() });
                    group.add(share.tokens.fresh(), share.cost_micro_usd, entry);
                    costs.total.add(share.tokens.fresh(), share.cost_micro_usd, entry);
                }
            }
        }
        costs
    }

    /// The latest day first, or else the dearest group.
    pub fn in_order(&self, by: Grouping) -> Vec<(&String, &Sum)> {
        let mut groups = Vec::from_iter(&self.groups);
        match by {
            Grouping::Day => groups.reverse(),
            _ => groups.sort_by_key(|(_, sum)| Reverse((sum.micro_usd, sum.tokens))),
        }
        groups
    }
}

/// Each model's part of a ledger's entry.
fn shares(entry: &Spend) -> Cow<'_, [ModelUsage]> {
    if !entry.by_model.is_empty() {
        return Cow::Borrowed(&entry.by_model);
    }
    let model = entry.model.as_ref().unwrap_or(&entry.runtime);
    let whole = ModelUsage::builder().model(model).tokens(entry.tokens);
    Cow::Owned(vec![whole.maybe_cost_micro_usd(entry.cost_micro_usd).build()])
}
