//! One issue in full, with its comments.

use coli_client::present::tracker;
use coli_protocol::{Comment, Issue, IssueKey, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::Cx;
use crate::view::{Fixed, View};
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

impl Fixed for Detail {}

impl View for Detail {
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
        });
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.issue.key)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        self.pager.show(area, buffer, || tracker::issue(&self.issue, &self.comments, cx.clock()));
    }
}
