//! `:review`: one review's document as it fills in, and its conversation.

use coli_client::reviews::tag;
use coli_protocol::{REVIEW_FILE, Review, ReviewKey, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::{OnReview, changes_reviews, named, status_line, style_of};
use crate::cx::Cx;
use crate::keys::Binding;
use crate::text::{self, Row};
use crate::theme;
use crate::view::{Handler, View};
use crate::views::load::Load;
use crate::views::{Argument, Named};
use crate::widgets::{Pager, Scrolls};

pub struct Document {
    key: ReviewKey,
    pager: Pager,
}

impl Document {
    pub fn new(key: ReviewKey) -> Self {
        Self { key, pager: Pager::default() }
    }
}

impl OnReview for Document {
    fn key(&self) -> Option<&ReviewKey> {
        Some(&self.key)
    }
}

impl Named for Document {
    const ARGUMENT: Argument = Argument::Name;

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        named(argument, cx).map(Self::new)
    }
}

impl View for Document {
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[Self::FINDINGS, Self::POST, Self::CHAT, Self::ATTACH, Self::START, Self::START_WITH, Self::CANCEL];

    fn crumb(&self) -> String {
        format!("review {}", self.key)
    }

    fn place(&self) -> String {
        self.crumb()
    }

    fn enter(&mut self, _: &mut Cx<'_>) {
        self.pager.invalidate();
    }

    fn on_update(&mut self, update: &Update, _: &mut Cx<'_>) {
        if changes_reviews(update) {
            self.pager.invalidate();
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(review) = cx.state.review(&self.key) else {
            return Load::Done.paint_empty(area, buffer, "This review has been removed.");
        };
        text::paint(buffer, area.inner(Margin::new(1, 0)), 0, &status_line(review, cx));
        self.pager.draw(text::below(area, 1), buffer, |width| rows(review, width));
    }
}

fn rows(review: &Review, width: u16) -> Vec<Row> {
    let field = |label: &str, style, words: &str| {
        text::hang(text::row(theme::QUIET, format!("{label:<7}")), style, words, width)
    };
    let facts = [
        ("error", theme::BAD, review.error.clone()),
        ("url", theme::PLAIN, review.pr.as_ref().map(|pr| pr.url.clone())),
        ("model", theme::PLAIN, review.model.clone()),
        (
            "file",
            theme::PLAIN,
            review.worktree.as_ref().map(|dir| dir.join(REVIEW_FILE).display().to_string()),
        ),
        (
            "posted",
            theme::PLAIN,
            review.posts.last().map(|post| format!("{}, on {:.10}", post.verdict, post.commit)),
        ),
    ];
    let mut rows = Vec::from_iter(
        facts.into_iter().flat_map(|(label, style, words)| Some(field(label, style, &words?))).flatten(),
    );
    let prose = if review.document.is_empty() && review.session.is_none() {
        "r has an agent review it."
    } else {
        review.prose().trim()
    };
    let findings = review.findings.iter().flat_map(|it| {
        let heading = text::join(
            [text::span(style_of(it), tag(it)), text::span(theme::QUIET, it.place().unwrap_or_default())],
            "  ",
        );
        [heading].into_iter().chain(text::hang(Row::from("  "), theme::PLAIN, &it.comment, width))
    });
    let chat = review.chat.iter().flat_map(|it| [("you", &it.said), ("agent", &it.reply)]);
    let chat = chat.filter_map(|(who, words)| Some(field(who, theme::PLAIN, words.as_ref()?))).flatten();
    rows.push(Row::default());
    rows.extend(text::wrap(theme::PLAIN, prose, width));
    for (title, section) in [("Findings", Vec::from_iter(findings)), ("Conversation", Vec::from_iter(chat))] {
        if !section.is_empty() {
            rows.extend([Row::default(), text::row(theme::STRONG, title)].into_iter().chain(section));
        }
    }
    rows
}
