//! Where a view's query stands, so that an empty list is never mistaken for one that failed.

use coli_protocol::Error;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, Severity};
use crate::{text, theme};

#[derive(Default)]
pub enum Load {
    #[default]
    Waiting,
    Refused(String),
    Done,
}

impl Load {
    pub fn refuse(&mut self, refusal: Error, cx: &mut Cx<'_>) {
        *self = Self::Refused(refusal.message.clone());
        cx.flash(Severity::Error, refusal.message);
    }

    /// Says why there is nothing to show. `words` are for when the daemon has answered.
    pub fn paint_empty(&self, area: Rect, buffer: &mut Buffer, words: &str) {
        let (style, words) = match self {
            Self::Waiting => (theme::QUIET, "Waiting for the daemon."),
            Self::Refused(why) => (theme::BAD, why.as_str()),
            Self::Done => (theme::PLAIN, words),
        };
        text::paint_empty(buffer, area, &text::wrap(style, words, area.width));
    }
}
