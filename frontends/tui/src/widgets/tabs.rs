//! The line of names that `h` and `l` move along.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Position, Rect};

use crate::keys::Motion;
use crate::{text, theme};

pub struct Tabs {
    names: &'static [&'static str],
    pub current: usize,
    line: Rect,
}

impl Tabs {
    pub fn new(names: &'static [&'static str]) -> Self {
        Self { names, current: 0, line: Rect::ZERO }
    }

    /// Goes to the first, if the current one is no longer among them.
    pub fn offer(&mut self, names: &'static [&'static str]) {
        self.names = names;
        self.current = if self.current < names.len() { self.current } else { 0 };
    }

    pub fn next(&mut self) {
        self.current = (self.current + 1) % self.names.len();
    }

    pub fn name(&self) -> &'static str {
        self.names[self.current]
    }

    /// Gives whether the motion was a sideways one, and so its own.
    pub fn on_motion(&mut self, motion: Motion) -> bool {
        motion.sideways().map(|step| self.current = step.from(self.current, self.names.len(), 1)).is_some()
    }

    /// Gives whether a name was there.
    pub fn on_click(&mut self, at: Position) -> bool {
        let mut ends = self.names.iter().scan(self.line.x + 2, |x, name| {
            *x += name.cell_width() + 2;
            Some(*x)
        });
        ends.position(|end| self.line.contains(at) && at.x < end).map(|place| self.current = place).is_some()
    }

    /// Gives the rest of the area.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) -> Rect {
        self.line = Rect { height: area.height.min(1), ..area };
        let names = self.names.iter().enumerate().map(|(place, name)| match place == self.current {
            true => text::span(theme::ACCENT.patch(theme::STRONG), format!("[{name}]")),
            false => text::span(theme::PLAIN, format!(" {name} ")),
        });
        text::rule(buffer, area, theme::QUIET, names.chain([text::span(theme::QUIET, " h/l")]).collect())
    }
}
