//! `:tasks`: every task as a row, in an order of the operator's choosing.

use std::cmp::{Ordering, Reverse};

use coli_client::present::Tone;
use coli_client::present::costs::Sum;
use coli_protocol::{IssueKey, Need, NewIssue, Task};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::Cx;
use crate::forms;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls, task};

const COLUMNS: &[Column] = &[
    Column::new("KEY", 9),
    Column::new("STATUS", 12),
    Column::filling("TITLE"),
    Column::new("REPO", 12).from(140),
    Column::new("TIME", 5).from(60),
    Column::new("TOKENS", 10).from(100),
    Column::new("COST", 8).from(100),
    Column::filling("NOW").from(70),
];

type Sorting = (&'static str, fn(&Task, &Task) -> Ordering);

const SORTINGS: &[Sorting] = &[
    ("need", |a, b| need(a).cmp(&need(b))),
    ("key", |a, b| a.key.cmp(&b.key)),
    ("status", |a, b| a.status.to_string().cmp(&b.status.to_string())),
    ("title", |a, b| a.title.to_lowercase().cmp(&b.title.to_lowercase())),
    ("change", |a, b| b.status_since.cmp(&a.status_since)),
    ("cost", |a, b| Reverse(cost(a)).cmp(&Reverse(cost(b)))),
];

fn need(task: &Task) -> (bool, Option<Need>, bool) {
    (Need::of_task(task).is_none(), Need::of_task(task), task.status.is_finished())
}

fn cost(task: &Task) -> Option<u64> {
    Sum::of(&task.spend).micro_usd
}

#[derive(Default)]
pub struct Tasks {
    list: List<IssueKey>,
    sorting: usize,
    is_reversed: bool,
}

impl Fixed for Tasks {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["o"], "sort", "Sort by the next column", |tasks, cx| {
            tasks.sorting = (tasks.sorting + 1) % SORTINGS.len();
            tasks.rebuild(cx);
        }),
        bind(&["O"], "", "Reverse the order", |tasks, cx| {
            tasks.is_reversed = !tasks.is_reversed;
            tasks.rebuild(cx);
        }),
        bind(&["n"], "new", "File a new issue", |_, cx| {
            cx.form(forms::issue::new_issue(NewIssue::titled(""), cx))
        }),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { list: List::starting_at(selected.parse().ok()), ..Self::default() })
    }
}

impl View for Tasks {
    fn crumb(&self) -> String {
        format!("tasks by {}{}", SORTINGS[self.sorting].0, if self.is_reversed { ", reversed" } else { "" })
    }

    fn place(&self) -> String {
        format!("tasks {}", self.task().map_or("", IssueKey::as_str))
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let mut tasks: Vec<&Task> = cx.state.tasks().filter(|it| task::is_kept(it, &cx.filter)).collect();
        tasks.sort_by(|a, b| SORTINGS[self.sorting].1(a, b));
        if self.is_reversed {
            tasks.reverse();
        }
        self.list.set(tasks.into_iter().map(|task| task.key.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn task(&self) -> Option<&IssueKey> {
        self.list.selected()
    }

    fn select(&mut self, key: &IssueKey) -> bool {
        self.list.select(key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let none = "No tasks yet. n writes an issue, and :issues lists your tracker's.";
        self.list.draw_table_or(area, buffer, cx, COLUMNS, none, |key| {
            let task = cx.state.task(key)?;
            Some([
                Tone::Strong.of(key),
                task::status(task),
                task.title.as_str().into(),
                Tone::Quiet.of(&task.repo),
                task::time(task, cx.now),
                task::tokens(task::token_count(task, cx.state)),
                Tone::Quiet.of(Sum::of(&task.spend).cost()),
                task::headline(task, cx.state),
            ])
        });
    }
}
