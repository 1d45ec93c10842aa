//! `:costs`: what the work has cost, as bars. Work that has no price is never counted as free.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use coli_client::wording;
use coli_protocol::{IssueKey, Spend, Task, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::Named;
use super::load::Load;
use crate::cx::Cx;
use crate::filter::Filter;
use crate::keys::{Binding, Motion};
use crate::text::{self, Row};
use crate::theme;
use crate::totals::Totals;
use crate::view::{Handler, View};
use crate::widgets::{Column, List, Scrolls, Tabs, task};

const GROUPINGS: [&str; 3] = ["task", "day", "model"];
const HEADINGS: [&str; 3] = ["TASK", "DAY", "MODEL"];
const BY_TASK: usize = 0;
const BY_DAY: usize = 1;

#[derive(Default)]
struct Sum {
    task: Option<IssueKey>,
    /// Absent while nothing in it has had a price.
    micro_usd: Option<u64>,
    tokens: u64,
    unpriced_tokens: u64,
    is_incomplete: bool,
}

impl Sum {
    fn add(&mut self, share: &Share<'_>, entry: &Spend) {
        self.micro_usd = [self.micro_usd, share.micro_usd].into_iter().flatten().reduce(u64::saturating_add);
        self.tokens += share.tokens;
        self.unpriced_tokens += if share.micro_usd.is_none() { share.tokens } else { 0 };
        self.is_incomplete |= entry.incomplete;
    }

    fn cost(&self) -> String {
        let more = if self.unpriced_tokens > 0 || self.is_incomplete { "+" } else { "" };
        self.micro_usd.map_or("unpriced".to_owned(), |cost| wording::dollars(cost) + more)
    }
}

/// One model's part of a ledger's entry.
struct Share<'a> {
    model: &'a str,
    tokens: u64,
    micro_usd: Option<u64>,
}

fn shares(entry: &Spend) -> Vec<Share<'_>> {
    if entry.by_model.is_empty() {
        let model = entry.model.as_deref().unwrap_or(&entry.runtime);
        return vec![Share { model, tokens: entry.tokens.fresh(), micro_usd: entry.cost_micro_usd }];
    }
    let each = entry.by_model.iter();
    each.map(|it| Share { model: &it.model, tokens: it.tokens.fresh(), micro_usd: it.cost_micro_usd })
        .collect()
}

pub struct Costs {
    grouping: Tabs,
    sums: BTreeMap<String, Sum>,
    total: Sum,
    dearest: u64,
    list: List<String>,
    filter: Filter,
}

impl Costs {
    fn add(&mut self, task: Option<&Task>, entry: &Spend, cx: &Cx<'_>) {
        for share in shares(entry).iter().filter(|share| share.tokens > 0 || share.micro_usd.is_some()) {
            let (name, task) = match self.grouping.current {
                BY_TASK => (
                    task.map_or("Drafts, plans, reviews and rankings".to_owned(), |it| {
                        format!("{} {}", it.key, it.title)
                    }),
                    task,
                ),
                BY_DAY => (cx.time(entry.started_at, "%Y-%m-%d %a"), None),
                _ => (share.model.to_owned(), None),
            };
            if task.map_or_else(|| self.filter.keeps(&[&name]), |task| task::is_kept(task, &self.filter)) {
                let task = task.map(|task| task.key.clone());
                self.sums.entry(name).or_insert(Sum { task, ..Sum::default() }).add(share, entry);
                self.total.add(share, entry);
            }
        }
    }

    fn regroup(&mut self, cx: &mut Cx<'_>) {
        self.list = List::default();
        self.enter(cx);
    }

    fn summary(&self) -> Row {
        let Sum { tokens, unpriced_tokens, is_incomplete, .. } = self.total;
        let unpriced =
            (unpriced_tokens > 0).then(|| format!("{} unpriced", wording::tokens(unpriced_tokens)));
        let parts = [
            text::span(theme::STRONG, format!(" Total {}", self.total.cost())),
            text::span(theme::PLAIN, wording::tokens(tokens)),
            text::span(theme::ATTENTION, unpriced.unwrap_or_default()),
            text::span(theme::ATTENTION, if is_incomplete { "some went unreported" } else { "" }),
        ];
        text::join(parts, " · ")
    }
}

impl Named for Costs {
    fn open(by: &str, _: &Cx<'_>) -> Result<Self, String> {
        let mut grouping = Tabs::new(&GROUPINGS);
        grouping.current = GROUPINGS.iter().position(|name| *name == by).unwrap_or(BY_TASK);
        let (sums, total, list, filter) = Default::default();
        Ok(Self { grouping, sums, total, dearest: 0, list, filter })
    }
}

impl View for Costs {
    const KEYS: &'static [Binding<Handler<Self>>] = &[];

    fn crumb(&self) -> String {
        format!("costs by {}", self.grouping.name())
    }

    fn place(&self) -> String {
        format!("costs {}", self.grouping.name())
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        (self.sums, self.total) = Default::default();
        let of_tasks =
            cx.state.tasks().flat_map(|task| task.spend.iter().map(move |entry| (Some(task), entry)));
        let of_the_rest = cx.state.spend_outside_tasks().map(|entry| (None, entry));
        for (task, entry) in of_tasks.chain(of_the_rest) {
            if cx.options.retention.is_none_or(|window| cx.now.since(entry.started_at) <= window) {
                self.add(task, entry, cx);
            }
        }
        self.dearest = self.sums.values().filter_map(|sum| sum.micro_usd).max().unwrap_or_default();
        let mut sums: Vec<_> = self.sums.iter().collect();
        match self.grouping.current {
            BY_DAY => sums.reverse(),
            _ => sums.sort_by_key(|(_, sum)| Reverse((sum.micro_usd, sum.tokens))),
        }
        self.list.set(sums.into_iter().map(|(name, _)| name.clone()).collect());
    }

    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        if Totals::depend_on(update) {
            self.enter(cx);
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn on_motion(&mut self, motion: Motion, cx: &mut Cx<'_>) {
        match self.grouping.on_motion(motion) {
            true => self.regroup(cx),
            false => self.list.on_motion(motion),
        }
    }

    fn on_click(&mut self, at: Position, cx: &mut Cx<'_>) -> bool {
        if self.grouping.on_click(at) {
            self.regroup(cx);
        }
        self.list.on_click(at) == Some(true)
    }

    fn on_filter(&mut self, filter: &Filter, cx: &mut Cx<'_>) -> bool {
        self.filter = filter.clone();
        self.enter(cx);
        true
    }

    fn task(&self) -> Option<&IssueKey> {
        self.sums.get(self.list.selected()?)?.task.as_ref()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Cx<'_>) {
        let area = self.grouping.draw(area, buffer);
        if self.sums.is_empty() {
            let words = if self.filter.is_empty() {
                "Nothing has been spent yet."
            } else {
                "Nothing matches the filter."
            };
            return Load::Done.paint_empty(area, buffer, words);
        }
        text::paint(buffer, area, 0, &self.summary());
        let bar_width = area.width / 4;
        let columns = [
            Column::filling(HEADINGS[self.grouping.current]),
            Column::new("     COST", 9),
            Column::new("    TOKENS", 10).from(60),
            Column::new("", bar_width),
        ];
        self.list.draw_table(text::below(area, 2), buffer, &columns, |name| {
            let Some(sum) = self.sums.get(name) else { return Vec::new() };
            let style = if sum.micro_usd.is_some() { theme::PLAIN } else { theme::ATTENTION };
            vec![
                text::row(theme::PLAIN, name),
                text::row(style, format!("{:>9}", sum.cost())),
                text::row(theme::QUIET, format!("{:>10}", task::tokens(sum.tokens).content)),
                text::row(theme::BUSY, bar(sum.micro_usd.unwrap_or_default(), self.dearest, bar_width)),
            ]
        });
    }
}

/// Rounded up, so that whatever has cost something shows.
fn bar(value: u64, most: u64, width: u16) -> String {
    let cells = value.saturating_mul(width.into()).div_ceil(most.max(1));
    "■".repeat(usize::try_from(cells).unwrap_or_default())
}
