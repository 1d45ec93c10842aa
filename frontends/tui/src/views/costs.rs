//! `:costs`: what the work has cost, as bars. Work that has no price is never counted as free.

use coli_client::present::costs::{self, Grouping, Sum};
use coli_client::present::{Tone, units};
use coli_protocol::{IssueKey, Task};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::Cx;
use crate::text::{self, Row};
use crate::theme;
use crate::view::{Fixed, View};
use crate::widgets::{Column, List, Scrolls, Tabs, task};

const HEADINGS: [&str; 3] = ["TASK", "DAY", "MODEL"];

pub struct Costs {
    grouping: Tabs,
    sums: costs::Costs,
    dearest: u64,
    list: List<String>,
}

impl Costs {
    fn summary(&self) -> Row {
        let Sum { tokens, unpriced_tokens, is_incomplete, .. } = self.sums.total;
        let unpriced = (unpriced_tokens > 0).then(|| format!("{} unpriced", units::tokens(unpriced_tokens)));
        let parts = [
            text::span(theme::STRONG, format!(" Total {}", self.sums.total.cost())),
            text::span(theme::PLAIN, units::tokens(tokens)),
            text::span(theme::ATTENTION, unpriced.unwrap_or_default()),
            text::span(theme::ATTENTION, if is_incomplete { "some went unreported" } else { "" }),
        ];
        text::join(parts, " · ")
    }
}

impl Fixed for Costs {
    const HAS_FILTER: bool = true;

    fn open(by: &str, _: &Cx<'_>) -> Result<Self, String> {
        let mut grouping = Tabs::new(&Grouping::NAMES);
        grouping.current = Grouping::NAMES.iter().position(|name| *name == by).unwrap_or_default();
        Ok(Self { grouping, sums: costs::Costs::default(), dearest: 0, list: List::default() })
    }
}

impl View for Costs {
    fn crumb(&self) -> String {
        format!("costs by {}", self.grouping.name())
    }

    fn place(&self) -> String {
        format!("costs {}", self.grouping.name())
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let by = Grouping::ALL[self.grouping.current];
        let filter = &cx.filter;
        let is_recent = |at| cx.options.retention.is_none_or(|window| cx.now.since(at) <= window);
        let keeps = |name: &str, task: Option<&Task>| {
            task.map_or_else(|| filter.keeps(&[name]), |task| task::is_kept(task, filter))
        };
        self.sums = costs::Costs::of(cx.state, by, cx.clock(), is_recent, keeps);
        self.dearest = self.sums.groups.values().filter_map(|sum| sum.micro_usd).max().unwrap_or_default();
        self.list.set(self.sums.in_order(by).into_iter().map(|(name, _)| name.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn tabs(&mut self) -> Option<&mut Tabs> {
        Some(&mut self.grouping)
    }

    fn on_tab(&mut self, cx: &mut Cx<'_>) {
        self.list = List::default();
        self.rebuild(cx);
    }

    fn task(&self) -> Option<&IssueKey> {
        self.sums.groups.get(self.list.selected()?)?.task.as_ref()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let area = self.grouping.draw(area, buffer);
        if self.sums.groups.is_empty() {
            return cx.paint_empty(area, buffer, costs::NOTHING);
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
            let sum = self.sums.groups.get(name)?;
            let tone = if sum.micro_usd.is_some() { Tone::Plain } else { Tone::Attention };
            Some([
                Tone::Plain.of(name),
                tone.of(format!("{:>9}", sum.cost())),
                Tone::Quiet.of(format!("{:>10}", task::tokens(sum.tokens).to_string())),
                Tone::Busy.of(bar(sum.micro_usd.unwrap_or_default(), self.dearest, bar_width)),
            ])
        });
    }
}

/// Rounded up, so that whatever has cost something shows.
fn bar(value: u64, most: u64, width: u16) -> String {
    let cells = value.saturating_mul(width.into()).div_ceil(most.max(1));
    "■".repeat(usize::try_from(cells).unwrap_or_default())
}
