//! `:checkpoints`: the states of one task's worktree that are kept, newest first.

use coli_client::present::checkpoint;
use coli_protocol::{Checkpoint, IssueKey, Update, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::named_task;
use crate::cx::Cx;
use crate::keys::{Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls, task};

const COLUMNS: &[Column] = &[
    Column::new("N", 4),
    Column::new("AT", 16),
    Column::new("COMMIT", 10).from(100),
    Column::new("HEAD", 10),
    Column::new("UNCOMMITTED", 11),
    Column::filling("TAKEN"),
];

pub struct Checkpoints {
    key: IssueKey,
    list: List<Checkpoint>,
}

impl Checkpoints {
    pub fn new(key: IssueKey) -> Self {
        Self { key, list: List::default() }
    }

    fn rewind(&mut self, cx: &mut Cx<'_>) {
        let Some(selected) = self.list.selected() else { return };
        let number = selected.number;
        let key = self.key.clone();
        let done = format!("{} The newest one undoes that.", checkpoint::rewound(&key, number));
        cx.confirm(checkpoint::rewind_question(&key, selected, cx.clock()), move |cx| {
            cx.order(command::Rewind::new(key, number), done)
        });
    }
}

impl Fixed for Checkpoints {
    const ARGUMENT: Argument = Argument::Task;
    const KEYS: &'static [Binding<Handler<Self>>] = &[bind(
        &["enter"],
        "rewind",
        "Go back to it. What is there now becomes a checkpoint too",
        Self::rewind,
    )];

    fn open(key: &str, cx: &Cx<'_>) -> Result<Self, String> {
        named_task(key, cx).map(Self::new)
    }
}

impl View for Checkpoints {
    fn crumb(&self) -> String {
        format!("checkpoints {}", self.key)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::Checkpoints::new(self.key.clone()), |view: &mut Self, reply, _| {
            view.list.set(reply.checkpoints.into_iter().rev().collect());
        });
    }

    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        if task::with_new_status(update) == Some(&self.key) {
            self.enter(cx);
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        self.list.draw_table_or(area, buffer, cx, COLUMNS, &checkpoint::none(&self.key), |it| {
            Some(checkpoint::cells(it, cx.clock()))
        });
    }
}
