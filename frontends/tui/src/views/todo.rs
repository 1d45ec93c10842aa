//! `:todo`: what needs the operator next. Its rows tick themselves off.

use coli_client::present::layout::comma_list;
use coli_client::present::{Text, Tone, todo};
use coli_protocol::{IssueKey, TodoItem, TodoSubject, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use crate::cx::Cx;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};
use crate::{text, theme, toned};

const COLUMNS: &[Column] = &[
    Column::new("WHEN", 8),
    Column::new("WHAT", 18),
    Column::filling("TITLE"),
    Column::filling("NEXT"),
    Column::filling("WHY").from(110),
];

/// Under the list: what is selected, and how the list came about.
const DETAIL_LINES: u16 = 5;

#[derive(Default)]
pub struct TodoView {
    /// By their keys, so that the selection follows its row through a ranking.
    list: List<String>,
    items: Vec<TodoItem>,
    is_answered: bool,
}

impl TodoView {
    fn selected(&self) -> Option<&TodoItem> {
        self.items.get(self.list.place())
    }

    fn refresh(&mut self, cx: &mut Cx<'_>) {
        self.is_answered = false;
        cx.ask(command::RefreshTodo::new(true), Self::on_list);
    }

    fn go(&mut self, cx: &mut Cx<'_>) {
        let place = match self.selected().map(|item| &item.subject) {
            Some(TodoSubject::Review { key }) => format!("review {key}"),
            Some(TodoSubject::Task { key } | TodoSubject::Issue { key }) if cx.state.task(key).is_some() => {
                format!("task {key}")
            }
            Some(TodoSubject::Issue { key }) => format!("issues {key}"),
            Some(TodoSubject::Milestone { project, .. } | TodoSubject::Project { project }) => {
                format!("project {project}")
            }
            _ => return,
        };
        super::go_to(&place, cx);
    }

    fn draw_detail(&self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(todo) = cx.state.todo() else { return };
        let order = match todo.session {
            _ if cx.load.awaited > 0 => "and being asked for again",
            Some(_) => "by the scores, while an agent ranks it",
            None if todo.is_ranked => "as an agent ranked it",
            None => "by the scores",
        };
        let title = text::row(
            theme::QUIET,
            format!("Gathered {}, {order}", cx.time(todo.gathered_at, "%m-%d %H:%M")),
        );
        let area = text::rule(buffer, area, theme::QUIET, title).inner(Margin::new(1, 0));
        let mut lines = Vec::from_iter(todo.notes.iter().map(|note| Tone::Attention.of(note)));
        if let Some(item) = self.selected() {
            let facts =
                comma_list(item.facts.iter().map(|fact| format!("{} ({:+})", fact.text, fact.points)));
            lines.push(Tone::Plain.of(format!("{}: {}", item.next, item.reason)));
            lines.push(Tone::Quiet.of(format!("Score {}: {facts}", item.score)));
        }
        text::paint_all(buffer, area, &toned::rows(&Text::lines(lines), area.width));
    }

    /// The list itself comes as a delta.
    fn on_list(&mut self, _: reply::Todo, _: &mut Cx<'_>) {
        self.is_answered = true;
    }
}

impl Fixed for TodoView {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "open", "Go to what it is about", Self::go),
        bind(&["n"], "renew", "Gather the list again, and have an agent rank it", Self::refresh),
        bind(&["N"], "", "Stop the ranking, and keep the order of the scores", |_, cx| {
            cx.order(command::CancelRanking::new(), "No agent is ranking it.")
        }),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { list: List::starting_at(Some(selected.to_owned())), ..Self::default() })
    }
}

impl View for TodoView {
    fn crumb(&self) -> String {
        "todo".to_owned()
    }

    fn place(&self) -> String {
        format!("todo {}", self.list.selected().map_or("", String::as_str))
    }

    /// Only the first list is ranked unasked. An old one gets new scores, which cost nothing.
    fn enter(&mut self, cx: &mut Cx<'_>) {
        match cx.state.todo() {
            _ if self.is_answered => {}
            None => self.refresh(cx),
            Some(todo)
                if todo.session.is_none()
                    && cx.now.since(todo.gathered_at) > std::time::Duration::from_hours(1) =>
            {
                cx.ask(command::RefreshTodo::new(false), Self::on_list);
            }
            // The list may be from before it was switched off.
            Some(_) => {
                cx.ask(command::GetTodo::new(), Self::on_list);
            }
        }
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let all = cx.state.todo().into_iter().flat_map(|todo| &todo.items);
        self.items =
            all.filter(|it| cx.filter.keeps(&[&it.key, &it.title, &it.next, &it.reason])).cloned().collect();
        self.list.set(self.items.iter().map(|item| item.key.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn task(&self) -> Option<&IssueKey> {
        if let TodoSubject::Task { key } = &self.selected()?.subject { Some(key) } else { None }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let [rows, detail] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(DETAIL_LINES)]).areas(area);
        self.draw_detail(detail, buffer, cx);
        if self.items.is_empty() || cx.load.refusal.is_some() {
            return cx.paint_empty(rows, buffer, todo::NOTHING);
        }
        self.list.draw_table(rows, buffer, COLUMNS, |key| {
            let item = self.items.iter().find(|item| item.key == *key)?;
            Some(todo::cells(item, cx.state))
        });
    }
}
