//! Long text, wrapped once for each width and scrolled.

use coli_client::present::Text;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Scrolls;
use crate::keys::Motion;
use crate::text::{self, Row};
use crate::toned;

#[derive(Default)]
pub struct Pager {
    rows: Vec<Row>,
    /// What `rows` were wrapped for. `None` once they are out of date.
    width: Option<u16>,
    top: usize,
    height: usize,
    /// Whether it stays at the end as text is added, once it has been there.
    follows: bool,
}

impl Pager {
    pub fn following() -> Self {
        Self { follows: true, ..Self::default() }
    }

    fn last_top(&self) -> usize {
        self.rows.len().saturating_sub(self.height)
    }

    /// `text` is called only if it or the width has changed.
    pub fn show(&mut self, area: Rect, buffer: &mut Buffer, text: impl FnOnce() -> Text) {
        self.draw(area, buffer, |width| toned::rows(&text(), width));
    }

    /// `rows` is called with the width, and only if the text or the width has changed.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, rows: impl FnOnce(u16) -> Vec<Row>) {
        let area = area.inner(ratatui::layout::Margin::new(1, 0));
        let stays_at_end = self.follows && self.top >= self.last_top();
        if self.width.replace(area.width) != Some(area.width) {
            self.rows = rows(area.width);
        }
        self.height = area.height.into();
        self.top = if stays_at_end { self.last_top() } else { self.top.min(self.last_top()) };
        text::paint_all(buffer, area, self.rows.iter().skip(self.top));
    }
}

impl Scrolls for Pager {
    fn invalidate(&mut self) {
        self.width = None;
    }

    fn on_motion(&mut self, motion: Motion) {
        self.top = motion.from(self.top, self.last_top() + 1, self.height);
    }
}
