//! A list whose selection follows its item and not its row, and the one table that draws it.

use coli_client::present::Text;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::Scrolls;
use crate::cx::Cx;
use crate::keys::Motion;
use crate::text::{self, Row};
use crate::{theme, toned};

#[derive(smart_default::SmartDefault)]
pub struct List<K> {
    keys: Vec<K>,
    place: usize,
    /// The item to select when it turns up.
    wanted: Option<K>,
    top: usize,
    area: Rect,
    #[default(1)]
    item_height: u16,
}

/// A column of a table. One with no width shares what the others leave.
pub struct Column {
    pub title: &'static str,
    pub width: Option<u16>,
    /// The narrowest table that still shows it.
    pub from: u16,
}

impl Column {
    pub const fn new(title: &'static str, width: u16) -> Self {
        Self { title, width: Some(width), from: 0 }
    }

    pub const fn filling(title: &'static str) -> Self {
        Self { title, width: None, from: 0 }
    }

    pub const fn from(self, table_width: u16) -> Self {
        Self { from: table_width, ..self }
    }
}

impl<K: PartialEq + Clone> List<K> {
    pub fn starting_at(wanted: Option<K>) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub fn set(&mut self, keys: Vec<K>) {
        let kept = self.wanted.clone().or_else(|| self.selected().cloned());
        self.keys = keys;
        if !kept.is_some_and(|kept| self.select(&kept)) {
            self.place = self.place.min(self.keys.len().saturating_sub(1));
        }
    }

    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    pub fn selected(&self) -> Option<&K> {
        self.keys.get(self.place)
    }

    pub fn select(&mut self, key: &K) -> bool {
        self.keys.iter().position(|own| own == key).map(|place| self.go_to(place)).is_some()
    }

    fn go_to(&mut self, place: usize) {
        self.place = place;
        self.wanted = None;
    }

    /// Scrolls to the selection, and gives each visible item with its area and whether it is selected.
    pub fn visible(&mut self, area: Rect, item_height: u16) -> impl Iterator<Item = (&K, Rect, bool)> {
        self.area = area;
        self.item_height = item_height.max(1);
        let fit = usize::from(area.height / self.item_height).max(1);
        self.top = self
            .top
            .clamp((self.place + 1).saturating_sub(fit), self.place)
            .min(self.keys.len().saturating_sub(fit));
        let top = self.top;
        let place = self.place;
        self.keys.iter().skip(top).take(fit).enumerate().map(move |(row, key)| {
            let slot = Rect { height: item_height, ..text::below(area, text::columns(row) * item_height) };
            (key, slot.intersection(area), top + row == place)
        })
    }

    /// Hidden from the last frame.
    pub fn hide(&mut self) {
        self.area = Rect::ZERO;
    }

    pub fn place(&self) -> usize {
        self.place
    }

    /// The table, or why it has no rows. `none` is as for [`Cx::paint_empty`].
    pub fn draw_table_or<C: IntoIterator<Item = Text>>(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        cx: &Cx<'_>,
        columns: &[Column],
        none: &str,
        cells: impl Fn(&K) -> Option<C>,
    ) {
        if self.keys.is_empty() {
            return cx.paint_empty(area, buffer, none);
        }
        self.draw_table(area, buffer, columns, cells);
    }

    /// `cells` gives an item's row, one cell for each of `columns`.
    pub fn draw_table<C: IntoIterator<Item = Text>>(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        columns: &[Column],
        cells: impl Fn(&K) -> Option<C>,
    ) {
        let is_shown = |column: &Column| column.from <= area.width;
        let widths = columns
            .iter()
            .filter(|it| is_shown(it))
            .map(|it| it.width.map_or(Constraint::Fill(1), Constraint::Length));
        let slots = Layout::horizontal(widths).spacing(2).horizontal_margin(1).split(area);
        let mut paint = |line: Rect, cells: Vec<Row>, is_selected: bool| {
            let shown = cells.iter().zip(columns).filter(|(_, column)| is_shown(column));
            for ((cell, _), slot) in shown.zip(slots.iter()) {
                text::paint(buffer, Rect { x: slot.x, width: slot.width, ..line }, 0, cell);
            }
            if is_selected {
                buffer.set_style(line, ratatui::style::Style::reset().patch(theme::SELECTED));
            }
        };
        paint(area, columns.iter().map(|column| text::row(theme::QUIET, column.title)).collect(), false);
        for (key, line, is_selected) in self.visible(text::below(area, 1), 1) {
            paint(line, cells(key).into_iter().flatten().map(toned::row).collect(), is_selected);
        }
    }
}

impl<K: PartialEq + Clone> Scrolls for List<K> {
    fn on_motion(&mut self, motion: Motion) {
        self.go_to(motion.from(self.place, self.keys.len(), (self.area.height / self.item_height).into()));
    }

    fn on_click(&mut self, at: Position) -> Option<bool> {
        let place = self.top + usize::from(at.y.checked_sub(self.area.y)? / self.item_height);
        let was_selected = place == self.place;
        (self.area.contains(at) && place < self.keys.len()).then(|| self.go_to(place)).map(|()| was_selected)
    }
}
