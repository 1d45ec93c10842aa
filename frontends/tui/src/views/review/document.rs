//! `:review`: one review's document as it fills in, and its conversation.

use coli_client::present::layout::fields;
use coli_client::present::{Text, review};
use coli_protocol::ReviewKey;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::{OnReview, named, status_line};
use crate::cx::Cx;
use crate::keys::Binding;
use crate::text;
use crate::view::{Argument, Fixed, Handler, View};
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

impl Fixed for Document {
    const ARGUMENT: Argument = Argument::Name;
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[Self::FINDINGS, Self::POST, Self::CHAT, Self::ATTACH, Self::START, Self::START_WITH, Self::CANCEL];

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        named(argument, cx).map(Self::new)
    }
}

impl View for Document {
    fn crumb(&self) -> String {
        format!("review {}", self.key)
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(review) = cx.state.review(&self.key) else {
            return cx.paint_empty(area, buffer, "This review has been removed.");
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
