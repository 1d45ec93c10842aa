//! `:issues`: the tracker's issues, and the keys that make tasks of them.

mod detail;

use std::collections::{BTreeMap, BTreeSet};

use coli_client::present::layout::comma_list;
use coli_client::present::tracker::{assignee, priority, state};
use coli_client::present::{Text, Tone};
use coli_protocol::{Issue, IssueFilter, IssueKey, NewIssue, Status, Update, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use self::detail::Detail;
use crate::cx::Cx;
use crate::filter::Filter;
use crate::keys::{Binding, Motion, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls, task};
use crate::{forms, text};

const COLUMNS: &[Column] = &[
    Column::new("  KEY", 11),
    Column::new("TASK", 11).from(50),
    Column::filling("TITLE"),
    Column::new("LABELS", 14).from(76),
    Column::new("STATE", 11).from(100),
    Column::new("PRIORITY", 8).from(110),
    Column::new("ASSIGNEE", 14).from(140),
    Column::new("PROJECT", 20).from(170),
];

#[derive(Default)]
pub struct Issues {
    /// The name of the custom view that `query` is from.
    custom: Option<String>,
    query: IssueFilter,
    issues: BTreeMap<IssueKey, Issue>,
    /// The tracker's order.
    order: Vec<IssueKey>,
    list: List<IssueKey>,
    marked: BTreeSet<IssueKey>,
    /// What the operator was last offered to dispatch. Each loses its mark once it has a task.
    offered: Vec<IssueKey>,
}

/// A view with a list of issues in it.
pub trait ListsIssues: Sized + 'static {
    const ISSUE_KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["space"], "mark", "Mark the issue, or take its mark off", |view, cx| {
            view.act(Issues::mark, cx)
        }),
        bind(&["D"], "dispatch", "Dispatch the marked issues, or the selected one", |view, cx| {
            view.act(Issues::dispatch, cx)
        }),
        bind(&["c"], "custom", "Dispatch them with options", |view, cx| view.act(Issues::customise, cx)),
        bind(&["n"], "new", "File a new issue", |view, cx| view.act(Issues::file, cx)),
        bind(&["u"], "", "Pick sub-issues to dispatch", |view, cx| view.act(Issues::pick_sub_issues, cx)),
        bind(&["z"], "closed", "Show closed issues too, or hide them", |view, cx| {
            view.act(Issues::toggle_closed, cx)
        }),
        bind(&["enter"], "read", "Read the issue", |view, cx| view.act(Issues::read, cx)),
    ];

    /// Runs `action` on the list, if that is on the screen.
    fn act(&mut self, action: Handler<Issues>, cx: &mut Cx<'_>);
}

impl ListsIssues for Issues {
    fn act(&mut self, action: Handler<Self>, cx: &mut Cx<'_>) {
        action(self, cx);
    }
}

impl Issues {
    pub fn of_project(name: &str) -> Self {
        Self { query: IssueFilter::builder().project(name).build(), ..Self::default() }
    }

    fn selected(&self) -> Option<&Issue> {
        self.issues.get(self.list.selected()?)
    }

    fn mark(&mut self, _: &mut Cx<'_>) {
        let Some(key) = self.list.selected() else { return };
        if !self.marked.remove(key) {
            self.marked.insert(key.clone());
        }
        self.list.on_motion(Motion::Down);
    }

    /// The marked issues, or else the selected one.
    fn offer(&mut self) -> Option<Vec<IssueKey>> {
        self.offered = self.order.iter().filter(|key| self.marked.contains(key)).cloned().collect();
        if self.offered.is_empty() {
            self.offered.push(self.list.selected()?.clone());
        }
        Some(self.offered.clone())
    }

    fn dispatch(&mut self, cx: &mut Cx<'_>) {
        let Some(keys) = self.offer() else { return };
        cx.confirm(format!("Dispatch {}?", comma_list(&keys)), move |cx| {
            forms::issue::dispatching(&keys, &forms::issue::default_options(cx)).send(cx);
        });
    }

    fn customise(&mut self, cx: &mut Cx<'_>) {
        let Some(keys) = self.offer() else { return };
        cx.form(forms::issue::dispatch(keys, cx.options.root.clone()));
    }

    /// The new issue starts with what it takes to be listed here.
    fn file(&mut self, cx: &mut Cx<'_>) {
        let IssueFilter { team, labels, project, .. } = self.query.clone();
        let start = NewIssue::builder().title("").maybe_team(team).labels(labels).maybe_project(project);
        cx.form(forms::issue::new_issue(start.build(), cx));
    }

    fn pick_sub_issues(&mut self, cx: &mut Cx<'_>) {
        let Some(issue) = self.selected() else { return };
        forms::issue::pick_sub_issues(&issue.key, &issue.sub_issues, cx);
    }

    fn toggle_closed(&mut self, cx: &mut Cx<'_>) {
        self.query.include_closed = !self.query.include_closed;
        self.enter(cx);
    }

    fn read(&mut self, cx: &mut Cx<'_>) {
        if let Some(issue) = self.selected() {
            cx.open(Detail::new(issue.clone()));
        }
    }

    fn show(&mut self, issues: Vec<Issue>) {
        self.order = issues.iter().map(|issue| issue.key.clone()).collect();
        self.issues = issues.into_iter().map(|issue| (issue.key.clone(), issue)).collect();
        self.marked.retain(|key| self.issues.contains_key(key));
    }
}

impl Fixed for Issues {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = Self::ISSUE_KEYS;

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        let (name, selected) = match argument.rsplit_once(' ') {
            Some((name, key)) if key.parse::<IssueKey>().is_ok() => (name.trim(), key.parse().ok()),
            _ => argument.parse().map_or((argument, None), |key| ("", Some(key))),
        };
        let mut issues = Self { list: List::starting_at(selected), ..Self::default() };
        if !name.is_empty() {
            let name =
                name.strip_prefix('@').ok_or("After :issues, give an issue's key or @ and a view's name.")?;
            let custom = cx.options.views.iter().find(|view| view.name.eq_ignore_ascii_case(name));
            let custom =
                custom.ok_or_else(|| format!("There is no custom view {name:?} in views/*.json."))?;
            issues.custom = Some(custom.name.clone());
            issues.query = custom.filter.clone();
        }
        Ok(issues)
    }
}

impl View for Issues {
    fn crumb(&self) -> String {
        let closed = if self.query.include_closed { ", closed too" } else { "" };
        let marked =
            if self.marked.is_empty() { String::new() } else { format!(", {} marked", self.marked.len()) };
        format!("{}{closed}{marked}", self.custom.as_deref().unwrap_or("issues"))
    }

    fn place(&self) -> String {
        let custom = self.custom.as_ref().map(|name| format!("@{name} ")).unwrap_or_default();
        format!("issues {custom}{}", self.task().map_or("", IssueKey::as_str))
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        for key in self.offered.extract_if(.., |key| cx.state.task(key).is_some()) {
            self.marked.remove(&key);
        }
        let asked = self.query.clone();
        cx.ask(command::ListIssues::new(asked.clone()), move |view: &mut Self, reply, _| {
            if asked == view.query {
                view.show(reply.issues);
            }
        });
    }

    /// Asking costs a request to the tracker, so only for a task that has closed its issue, or brought a new one.
    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        let Some(task) = task::with_new_status(update).and_then(|key| cx.state.task(key)) else { return };
        let is_listed = self.issues.contains_key(&task.key);
        let is_news = if is_listed { task.status.is_finished() } else { task.status == Status::Queued };
        if is_news && cx.load.is_done() {
            self.enter(cx);
        }
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let (labels, words): (Vec<_>, Vec<_>) =
            cx.filter.as_str().split_whitespace().partition(|word| word.starts_with('#'));
        let words = Filter::new(&words.join(" "));
        let has_label = |issue: &Issue, typed: &str| {
            issue.labels.iter().any(|label| label.to_lowercase().starts_with(&typed[1..]))
        };
        let kept = self.order.iter().filter_map(|key| self.issues.get(key)).filter(|issue| {
            labels.iter().all(|label| has_label(issue, label))
                && words.keeps_keyed(&issue.key, &[&issue.title])
        });
        self.list.set(kept.map(|issue| issue.key.clone()).collect());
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
        if self.list.keys().is_empty() {
            if self.order.is_empty() {
                return cx.paint_empty(area, buffer, "No issues here. n files one.");
            }
            let words = "No issue matches the filter. A word that starts with # is a label.";
            return text::paint_sentence(buffer, area, words);
        }
        self.list.draw_table(area, buffer, COLUMNS, |key| {
            Some(cells(self.issues.get(key)?, self.marked.contains(key), cx))
        });
    }
}

fn cells(issue: &Issue, is_marked: bool, cx: &Cx<'_>) -> [Text; 8] {
    let is_open = issue.state.is_open();
    let status = cx.state.task(&issue.key).map(task::status);
    [
        Tone::Command.of(if is_marked { "● " } else { "  " }).with(Tone::Strong, &issue.key),
        Text::from(status).or(if is_open { "" } else { "closed" }),
        if is_open { Tone::Plain } else { Tone::Quiet }.of(&issue.title),
        Tone::Command.of(issue.labels.join(", ")),
        Tone::Quiet.of(state(issue)),
        priority(issue.priority).into(),
        Tone::Quiet.of(assignee(issue)),
        Tone::Quiet.of(issue.project.as_deref().unwrap_or_default()),
    ]
}
