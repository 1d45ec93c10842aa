//! `:project`: one project's issues, plan, documents and updates.

use std::any::Any;
use std::cmp::Reverse;

use coli_client::present::layout::{dotted, entry, fields};
use coli_client::present::{Text, Tone, tracker};
use coli_protocol::{ChannelName, Command, Document, IssueKey, Update, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::channel::Channels;
use super::issues::{Issues, ListsIssues};
use crate::cx::{Cx, Severity};
use crate::keys::{self, Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls, Tabs};
use crate::{text, toned};

const TABS: [&str; 4] = ["issues", "about", "documents", "updates"];
const ISSUES: usize = 0;
const ABOUT: usize = 1;
const DOCUMENTS: usize = 2;

pub struct ProjectView {
    /// Its name or its id.
    reference: String,
    name: String,
    /// Its updates are sorted newest first.
    content: Option<reply::Project>,
    issues: Issues,
    tabs: Tabs,
    pager: Pager,
}

impl ProjectView {
    pub fn new(reference: &str, name: &str) -> Self {
        Self {
            reference: reference.to_owned(),
            name: name.to_owned(),
            content: None,
            issues: Issues::of_project(reference),
            tabs: Tabs::new(&TABS),
            pager: Pager::default(),
        }
    }
}

impl Fixed for ProjectView {
    const ARGUMENT: Argument = Argument::Name;
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &keys::with::<_, 8>(
        Self::ISSUE_KEYS,
        bind(&["M"], "channel", "Open the project's channel", |view, cx| {
            cx.open(Channels::showing(ChannelName::of_project(&view.name)))
        }),
    );

    fn open(name: &str, _: &Cx<'_>) -> Result<Self, String> {
        if name.is_empty() {
            return Err("Give a project's name after :project, or pick one in :projects.".to_owned());
        }
        Ok(Self::new(name, name))
    }
}

impl ListsIssues for ProjectView {
    fn act(&mut self, action: Handler<Issues>, cx: &mut Cx<'_>) {
        match self.tabs.current {
            ISSUES => action(&mut self.issues, cx),
            _ => cx.flash(Severity::Note, "That key is for the issues. h goes back to them."),
        }
    }
}

impl View for ProjectView {
    fn crumb(&self) -> String {
        self.name.clone()
    }

    fn place(&self) -> String {
        format!("project {}", self.reference)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::GetProject::new(self.reference.clone()), |view: &mut Self, mut reply, cx| {
            reply.updates.sort_by_key(|update| Reverse(update.at));
            view.name.clone_from(&reply.project.name);
            view.content = Some(reply);
            view.issues.enter(cx);
        });
    }

    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        if self.content.is_some() {
            self.issues.on_update(update, cx);
        }
    }

    fn asker(&mut self, query: &Command) -> Option<&mut dyn Any> {
        if matches!(query, Command::GetProject { .. }) { None } else { Some(&mut self.issues) }
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        self.pager.invalidate();
        self.issues.rebuild(cx);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        if self.tabs.current == ISSUES { self.issues.body() } else { &mut self.pager }
    }

    fn tabs(&mut self) -> Option<&mut Tabs> {
        Some(&mut self.tabs)
    }

    fn on_tab(&mut self, _: &mut Cx<'_>) {
        self.pager = Pager::default();
    }

    fn on_filter(&mut self, _: &mut Cx<'_>) {
        self.tabs.current = ISSUES;
    }

    fn task(&self) -> Option<&IssueKey> {
        if self.tabs.current == ISSUES { self.issues.task() } else { None }
    }

    fn select(&mut self, key: &IssueKey) -> bool {
        self.tabs.current == ISSUES && self.issues.select(key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(content) = &self.content else { return cx.paint_empty(area, buffer, "") };
        let [name, status, health, ..] = tracker::project_cells(&content.project);
        text::paint(buffer, area, 0, &toned::row(dotted([name, status, health]).indented(1)));
        let area = self.tabs.draw(text::below(area, 1), buffer);
        if self.tabs.current == ISSUES {
            return self.issues.draw(area, buffer, cx);
        }
        let document = |it: &Document| {
            entry(
                [Tone::Strong.of(&it.title), Tone::Quiet.of(cx.clock().date_and_time(it.updated_at))],
                &it.content,
            )
        };
        self.pager.show(area, buffer, || {
            let text = match self.tabs.current {
                ABOUT => fields(tracker::project_facts(&content.project)),
                DOCUMENTS => Text::paragraphs(content.documents.iter().map(document)),
                _ => tracker::updates(&content.updates, cx.clock()),
            };
            text.or("It has none.")
        });
    }
}
