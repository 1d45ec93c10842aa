//! `:review`: one review's document as it fills in, and its conversation.

use coli_client::present::layout::fields;
use coli_client::present::{Text, review};
use coli_protocol::{ReviewKey, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::{OnReview, changes_reviews, named, status_line};
use crate::cx::Cx;
use crate::keys::Binding;
use crate::text;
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
        self.pager.show(text::below(area, 1), buffer, || {
            let hint = (review.document.is_empty() && review.session.is_none())
                .then_some("r has an agent review it.");
            Text::paragraphs([
                fields(review::facts(review, cx.clock())),
                hint.into(),
                review::document(review),
            ])
        });
    }
}
