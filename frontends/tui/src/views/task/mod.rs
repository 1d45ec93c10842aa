//! `:task`: one task in full, a tab for each part of it.

pub mod sections;

use std::collections::VecDeque;
use std::time::Duration;

use coli_client::present::{Text, activity, costs};
use coli_protocol::{
    Activity, ActivityPage, Change, Command, Error, IssueKey, SessionChange, TaskChange, Timestamp, Update,
    Version, command,
};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::named_task;
use crate::cx::{Cx, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls, Tabs};
use crate::{text, theme, toned};

const TABS: [&str; 6] = ["overview", "activity", "messages", "checks", "spend", "window"];
const ACTIVITY: usize = 1;
/// Offered only while its agent has one.
const WINDOW: usize = 5;
/// Each answer brings a frame, which must not ask again at once.
const PANE_INTERVAL: Duration = Duration::from_millis(500);
/// The log's last lines. `coli logs` has them all.
const KEPT_LINES: usize = 2000;
const PAGE: u32 = 1000;

pub struct TaskView {
    key: IssueKey,
    tabs: Tabs,
    pagers: [Pager; TABS.len()],
    log: VecDeque<Activity>,
    /// The version of the last line in `log`.
    read_to: Option<Version>,
    /// Whether a page is on its way. Until the last has come, new lines are left to the pages.
    is_paging: bool,
    pane: String,
    pane_asked_at: Option<Timestamp>,
}

impl TaskView {
    pub fn new(key: IssueKey) -> Self {
        let pagers = std::array::from_fn(|tab| {
            if [ACTIVITY, WINDOW].contains(&tab) { Pager::following() } else { Pager::default() }
        });
        Self {
            key,
            tabs: Tabs::new(&TABS[..WINDOW]),
            pagers,
            log: VecDeque::new(),
            read_to: None,
            is_paging: false,
            pane: String::new(),
            pane_asked_at: None,
        }
    }

    fn ask_for_page(&mut self, cx: &mut Cx<'_>) {
        self.is_paging = true;
        cx.ask(command::Logs::new(self.key.clone()).after(self.read_to).limit(PAGE), Self::show_page);
    }

    fn append(&mut self, version: Version, line: Activity) {
        if self.read_to < Some(version) {
            self.read_to = Some(version);
            self.log.push_back(line);
            self.log.drain(..self.log.len().saturating_sub(KEPT_LINES));
            self.pagers[ACTIVITY].invalidate();
        }
    }

    fn show_page(&mut self, page: ActivityPage, cx: &mut Cx<'_>) {
        self.is_paging = false;
        page.activity.into_iter().for_each(|logged| self.append(logged.version, logged.line));
        if page.more {
            self.ask_for_page(cx);
        }
    }
}

impl Fixed for TaskView {
    const ARGUMENT: Argument = Argument::Task;
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[bind(&["enter"], "next tab", "Go to the next tab, as `l` does", |view, _| view.tabs.next())];

    fn open(key: &str, cx: &Cx<'_>) -> Result<Self, String> {
        named_task(key, cx).map(Self::new)
    }
}

impl View for TaskView {
    fn crumb(&self) -> String {
        self.key.to_string()
    }

    fn place(&self) -> String {
        format!("task {}", self.key)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        if cx.state.task(&self.key).is_some() {
            self.ask_for_page(cx);
        }
    }

    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        let Update::Delta(delta) = update else { return self.enter(cx) };
        let line = match &delta.change {
            Change::Task { key, change: TaskChange::Activity(line) } if *key == self.key => line,
            Change::Session { key, change: SessionChange::Activity(line) }
                if cx.state.session(key).is_some_and(|session| session.owner.task() == Some(&self.key)) =>
            {
                line
            }
            _ => return,
        };
        match self.is_paging {
            // The page may have been read before this line was stored.
            true => self.ask_for_page(cx),
            false => self.append(delta.version, line.clone()),
        }
    }

    fn on_frame(&mut self, cx: &mut Cx<'_>) {
        let has_window = cx.state.task(&self.key).is_some_and(|task| cx.has_window(task));
        self.tabs.offer(if has_window { &TABS } else { &TABS[..WINDOW] });
        if has_window && self.pane_asked_at.is_none() && self.tabs.current == 0 {
            self.tabs.current = WINDOW;
        }
        if self.tabs.current == WINDOW
            && self.pane_asked_at.is_none_or(|at| cx.now.since(at) >= PANE_INTERVAL)
        {
            self.pane_asked_at = Some(cx.now);
            cx.ask(command::Pane::new(self.key.clone()), |view: &mut Self, reply, _| view.pane = reply.pane);
        }
    }

    fn on_refusal(&mut self, query: &Command, refusal: Error, cx: &mut Cx<'_>) {
        match query {
            Command::Pane { .. } => self.pane = refusal.message,
            _ => cx.flash(Severity::Error, refusal.message),
        }
    }

    fn rebuild(&mut self, _: &mut Cx<'_>) {
        self.pagers.iter_mut().for_each(Pager::invalidate);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pagers[self.tabs.current]
    }

    fn tabs(&mut self) -> Option<&mut Tabs> {
        Some(&mut self.tabs)
    }

    fn on_filter(&mut self, cx: &mut Cx<'_>) {
        if !cx.filter.is_empty() {
            self.tabs.current = ACTIVITY;
        }
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(task) = cx.state.task(&self.key) else {
            return text::paint_sentence(buffer, area, &format!("{} has been forgotten.", self.key));
        };
        let head = area.inner(Margin::new(1, 0));
        text::paint_all(
            buffer,
            head,
            &[text::row(theme::STRONG, &task.title), toned::row(sections::summary(task, cx))],
        );
        let area = self.tabs.draw(text::below(area, 3), buffer);
        let pager = &mut self.pagers[self.tabs.current];
        if self.tabs.current == WINDOW {
            return pager.draw(area, buffer, |_| {
                self.pane.lines().map(|line| text::row(theme::PLAIN, line)).collect()
            });
        }
        pager.show(area, buffer, || match self.tabs.name() {
            "overview" => sections::overview(task, cx),
            "activity" => {
                let kept = self.log.iter().filter(|line| cx.filter.keeps(&[&line.text]));
                Text::lines(kept.map(|line| activity::line(line, cx.clock().time_of_day(line.at))))
            }
            "messages" => sections::messages(task, cx),
            "checks" => sections::checks(task),
            _ => costs::ledger(&task.spend).or("No agent has run."),
        });
    }
}
