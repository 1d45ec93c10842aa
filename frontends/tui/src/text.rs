//! Text as the terminal paints it: harmless, and measured in columns.

use std::borrow::Cow;
use std::fmt::Display;

use coli_client::present::harmless;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub type Row = Line<'static>;

/// Text on one line. Everything from outside goes through here or through [`wrap`].
pub fn span(style: Style, text: impl Display) -> Span<'static> {
    Span::styled(clean(&text.to_string()).replace('\n', " "), style)
}

pub fn row(style: Style, text: impl Display) -> Row {
    span(style, text).into()
}

/// The parts that are not empty, with `separator` between them.
pub fn join(parts: impl IntoIterator<Item = Span<'static>>, separator: &'static str) -> Row {
    let parts = parts.into_iter().filter(|part| !part.content.is_empty());
    parts.flat_map(|part| [Span::styled(separator, crate::theme::QUIET), part]).skip(1).collect()
}

pub fn clean(text: &str) -> String {
    harmless(text).replace('\t', "    ")
}

pub fn wrap(style: Style, text: &str, width: u16) -> Vec<Row> {
    let text = clean(text.trim_end());
    break_up(&text, width).into_iter().map(|line| Span::styled(line.into_owned(), style).into()).collect()
}

pub fn break_up(text: &str, width: u16) -> Vec<Cow<'_, str>> {
    let options = textwrap::Options::new(usize::from(width.max(2)));
    textwrap::wrap(text, options.wrap_algorithm(textwrap::WrapAlgorithm::FirstFit))
}

/// Wraps `text` to the right of `lead`.
pub fn hang(lead: Row, style: Style, text: &str, width: u16) -> Vec<Row> {
    let indent = lead.width();
    let mut leads = std::iter::once(lead).chain(std::iter::repeat(Line::from(" ".repeat(indent))));
    let lines = wrap(style, text, width.saturating_sub(columns(indent)));
    lines.into_iter().map(|line| leads.next().into_iter().flatten().chain(line).collect()).collect()
}

pub fn columns(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Paints a row on line `y` of `area`, if it has one. What does not fit ends in an ellipsis.
pub fn paint(buffer: &mut Buffer, area: Rect, y: usize, row: &Line<'_>) {
    let area = area.intersection(buffer.area);
    if y >= usize::from(area.height) || area.width == 0 {
        return;
    }
    let y = area.y + columns(y);
    let is_cut = row.width() > usize::from(area.width);
    let (end, _) = buffer.set_line(area.x, y, row, area.width - u16::from(is_cut));
    if is_cut {
        buffer.set_string(end, y, "…", crate::theme::QUIET);
    }
}

/// Paints `right` at the right edge if there is room for it, and `left` in what remains.
pub fn paint_ends(buffer: &mut Buffer, area: Rect, y: usize, left: &Line<'_>, right: &Line<'_>) {
    let wanted = columns(right.width());
    let taken = if wanted > 0 && wanted < area.width - area.width / 3 { wanted } else { 0 };
    paint(buffer, Rect { width: area.width - taken - u16::from(taken > 0), ..area }, y, left);
    paint(buffer, Rect { x: area.right() - taken, width: taken, ..area }, y, right);
}

pub fn paint_all<'a>(buffer: &mut Buffer, area: Rect, rows: impl IntoIterator<Item = &'a Row>) {
    for (y, row) in rows.into_iter().take(area.height.into()).enumerate() {
        paint(buffer, area, y, row);
    }
}

/// A line across the top of `area`, with a title in it. Gives the rest of the area.
pub fn rule(buffer: &mut Buffer, area: Rect, style: Style, title: Row) -> Rect {
    paint(buffer, area, 0, &Line::styled("─".repeat(area.width.into()), style));
    if title.width() > 0 {
        let title: Row = [Span::raw(" ")].into_iter().chain(title).chain([Span::raw(" ")]).collect();
        let place = Rect {
            x: area.x + 1,
            width: area.width.saturating_sub(1).min(columns(title.width())),
            height: area.height.min(1),
            ..area
        };
        buffer.set_style(place, Style::reset());
        paint(buffer, place, 0, &title);
    }
    below(area, 1)
}

pub fn below(area: Rect, lines: u16) -> Rect {
    let lines = lines.min(area.height);
    Rect { y: area.y + lines, height: area.height - lines, ..area }
}

/// [`paint_empty`], for a plain sentence.
pub fn paint_sentence(buffer: &mut Buffer, area: Rect, words: &str) {
    paint_empty(buffer, area, &wrap(Style::new(), words, area.width));
}

/// What a view that has nothing to show says instead, in the middle of its area.
pub fn paint_empty(buffer: &mut Buffer, area: Rect, rows: &[Row]) {
    let width = columns(rows.iter().map(Line::width).max().unwrap_or_default()).min(area.width);
    let area = below(area, area.height.saturating_sub(columns(rows.len())) / 3);
    paint_all(buffer, Rect { x: area.x + (area.width - width) / 2, width, ..area }, rows);
}
