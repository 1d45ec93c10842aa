//! One issue in full, with its comments.

use coli_protocol::{Comment, Issue, IssueKey, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::Cx;
use crate::keys::Binding;
use crate::text::{self, Row};
use crate::theme;
use crate::view::{Handler, View};
use crate::widgets::{Pager, Scrolls};

pub struct Detail {
    issue: Issue,
    comments: Vec<Comment>,
    pager: Pager,
}

impl Detail {
    pub fn new(issue: Issue) -> Self {
        Self { issue, comments: Vec::new(), pager: Pager::default() }
    }
}

impl View for Detail {
    const KEYS: &'static [Binding<Handler<Self>>] = &[];

    fn crumb(&self) -> String {
        self.issue.key.to_string()
    }

    /// The next start opens the list, at this issue.
    fn place(&self) -> String {
        String::new()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::GetIssue::new(self.issue.key.clone()), |view: &mut Self, reply, _| {
            view.issue = reply.issue;
            view.comments = reply.comments;
            view.pager.invalidate();
        });
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.issue.key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        self.pager.draw(area, buffer, |width| rows(&self.issue, &self.comments, width, cx));
    }
}

fn rows(issue: &Issue, comments: &[Comment], width: u16, cx: &Cx<'_>) -> Vec<Row> {
    let mut rows = text::wrap(theme::STRONG, &format!("{} {}", issue.key, issue.title), width);
    let facts = [super::state(issue), super::priority(issue).to_owned(), issue.labels.join(", ")];
    let facts = facts.iter().chain(&issue.project).chain(&issue.milestone).chain(&issue.url);
    rows.push(text::join(facts.map(|fact| text::span(theme::QUIET, fact)), " · "));
    let parent = issue.parent.as_slice();
    for (lead, links) in
        [("Part of ", parent), ("Blocked by ", &issue.blocked_by), ("Sub-issue ", &issue.sub_issues)]
    {
        for link in links {
            let words =
                format!("{} {}{}", link.key, link.title, if link.state.is_open() { "" } else { " (closed)" });
            rows.extend(text::hang(text::row(theme::QUIET, lead), theme::PLAIN, &words, width));
        }
    }
    rows.push(Row::default());
    rows.extend(text::wrap(theme::PLAIN, &issue.description, width));
    for comment in comments {
        let author = text::span(theme::STRONG, comment.author.as_deref().unwrap_or_default());
        let time = text::span(theme::QUIET, cx.time(comment.at, "%Y-%m-%d %H:%M"));
        rows.extend([Row::default(), text::join([author, time], " · ")]);
        rows.extend(text::wrap(theme::PLAIN, &comment.body, width));
    }
    rows
}
