//! The line of names that `h` and `l` move along.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::keys::Motion;
use crate::{text, theme};

/// Where a sideways motion leads among `count` places. Any other gives `None`.
pub fn step(place: usize, count: usize, motion: Motion) -> Option<usize> {
    match motion {
        Motion::Left => Some(Motion::Up.from(place, count, 1)),
        Motion::Right => Some(Motion::Down.from(place, count, 1)),
        _ => None,
    }
}

/// Gives the rest of the area.
pub fn draw(area: Rect, buffer: &mut Buffer, names: &[&str], current: usize) -> Rect {
    let names = names.iter().enumerate().map(|(place, name)| match place == current {
        true => text::span(theme::ACCENT.patch(theme::STRONG), format!("[{name}]")),
        false => text::span(theme::PLAIN, name),
    });
    text::rule(buffer, area, theme::QUIET, text::join(names.chain([text::span(theme::QUIET, "h/l")]), "  "))
}
