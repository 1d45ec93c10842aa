//! A diff: its list of files, and one file's lines with notes under them.

use coli_client::present::units;
use coli_protocol::patch::{File, Kind, Line};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;

use super::syntax::Syntax;
use super::{List, Scrolls};
use crate::keys::Motion;
use crate::text::{self, Row};
use crate::theme;

/// How many characters `<` and `>` move by.
const SHIFT: usize = 20;

#[cfg(test)]
thread_local! {
    /// How many lines have been laid out or drawn, which is what a frame's time goes by.
    pub static LINES_TOUCHED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Words under a line.
#[derive(PartialEq)]
pub struct Note {
    /// The places of its file, and of its line in that.
    pub at: (usize, usize),
    pub style: Style,
    pub text: String,
}

/// A row on the screen: a line of the file, or a row of a note on that line.
#[derive(Clone, PartialEq)]
struct Item {
    line: usize,
    /// The note's place, and the row's place in it.
    note: Option<(usize, usize, Row)>,
}

#[derive(smart_default::SmartDefault)]
pub struct Patch {
    files: Vec<File>,
    notes: Vec<Note>,
    /// In the order of `files`.
    paths: List<String>,
    items: List<Item>,
    /// The width that `items` were made for.
    #[default(u16::MAX)]
    width: u16,
    shift: usize,
    #[default(Syntax::of(""))]
    syntax: Syntax,
    /// The line at which a range begins. It ends at the selection.
    mark: Option<usize>,
}

impl Patch {
    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn set(&mut self, files: Vec<File>, notes: Vec<Note>) {
        let before = self.paths.selected().cloned();
        self.files = files;
        self.notes = notes;
        self.paths.set(self.files.iter().map(|file| file.path.clone()).collect());
        if self.paths.selected() == before.as_ref() { self.lay_out() } else { self.start_file() }
    }

    pub fn set_notes(&mut self, notes: Vec<Note>) {
        if self.notes != notes {
            self.notes = notes;
            self.lay_out();
        }
    }

    pub fn selected(&self) -> Option<(&File, &Line)> {
        let file = self.files.get(self.paths.place())?;
        Some((file, file.lines.get(self.items.selected()?.line)?))
    }

    /// The place of the selected note, or else of the first on the selected line.
    pub fn selected_note(&self) -> Option<usize> {
        let item = self.items.selected()?;
        let on_the_line = || self.notes.iter().position(|note| note.at == (self.paths.place(), item.line));
        item.note.as_ref().map(|(note, ..)| *note).or_else(on_the_line)
    }

    /// Goes to the next note, and from the last to the first.
    pub fn next_note(&mut self) {
        let here = self
            .items
            .selected()
            .map(|item| ((self.paths.place(), item.line), item.note.as_ref().map(|it| it.0)));
        let all = || self.notes.iter().enumerate().map(|(place, note)| (note.at, Some(place)));
        let Some(((file, _), note)) = all().filter(|it| Some(*it) > here).min().or_else(|| all().min())
        else {
            return;
        };
        if file != self.paths.place() {
            self.paths.select(&self.files[file].path);
            self.start_file();
        }
        let first_row =
            self.items.keys().iter().find(|item| item.note.as_ref().map(|it| it.0) == note).cloned();
        first_row.iter().for_each(|item| _ = self.items.select(item));
    }

    pub fn toggle_mark(&mut self) {
        self.mark = if self.mark.is_none() { self.items.selected().map(|item| item.line) } else { None };
    }

    /// The marked lines, or else the selected one. The mark is gone after it.
    pub fn take_marked(&mut self) -> Option<(&File, &[Line])> {
        let file = self.files.get(self.paths.place())?;
        let here = self.items.selected()?.line;
        let mark = self.mark.take().unwrap_or(here);
        Some((file, file.lines.get(mark.min(here)..=mark.max(here))?))
    }

    pub fn scroll_sideways(&mut self, is_to_the_right: bool) {
        self.shift = if is_to_the_right { self.shift + SHIFT } else { self.shift.saturating_sub(SHIFT) };
    }

    fn start_file(&mut self) {
        self.items = List::default();
        self.shift = 0;
        self.mark = None;
        self.syntax = Syntax::of(self.files.get(self.paths.place()).map_or("", |file| &file.path));
        self.lay_out();
    }

    fn lay_out(&mut self) {
        let Some(file) = self.files.get(self.paths.place()) else { return };
        let mut items = Vec::from_iter((0..file.lines.len()).map(|line| Item { line, note: None }));
        #[cfg(test)]
        LINES_TOUCHED.set(LINES_TOUCHED.get() + items.len());
        for (place, note) in self.notes.iter().enumerate().filter(|(_, note)| note.at.0 == self.paths.place())
        {
            let rows =
                text::wrap(note.style, &note.text, self.width.saturating_sub(9)).into_iter().enumerate();
            let barred = |row: Row| [text::span(note.style, "      ┃ ")].into_iter().chain(row).collect();
            items.extend(
                rows.map(|(number, row)| Item { line: note.at.1, note: Some((place, number, barred(row))) }),
            );
        }
        items.sort_by_key(|item| item.line);
        self.items.set(items);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        let [files, lines] = if area.width >= 110 {
            Layout::horizontal([Constraint::Length((area.width / 4).min(48)), Constraint::Fill(1)])
                .spacing(2)
                .areas(area)
        } else {
            let height = text::columns(self.files.len() + 1).min(area.height / 4);
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area)
        };
        self.draw_files(files, buffer);
        self.draw_lines(lines, buffer);
    }

    fn draw_files(&mut self, area: Rect, buffer: &mut Buffer) {
        let title = text::row(theme::STRONG, units::count(self.files.len(), "file"));
        let area = text::rule(buffer, area, theme::QUIET, title);
        let place = self.paths.place();
        let slots: Vec<_> =
            self.paths.visible(area, 1).map(|(_, slot, is_selected)| (slot, is_selected)).collect();
        let top = place - slots.iter().position(|(_, is_selected)| *is_selected).unwrap_or_default();
        for (file, (slot, is_selected)) in self.files.iter().skip(top).zip(slots) {
            let (mark, style) =
                if is_selected { ("▸", theme::ACCENT.patch(theme::STRONG)) } else { (" ", theme::PLAIN) };
            text::paint_ends(
                buffer,
                slot,
                0,
                &text::row(style, format!("{mark} {}", file.path)),
                &counts(file),
            );
        }
    }

    fn draw_lines(&mut self, area: Rect, buffer: &mut Buffer) {
        if std::mem::replace(&mut self.width, area.width) != area.width {
            self.lay_out();
        }
        let Some(file) = self.files.get(self.paths.place()) else { return };
        let place = text::span(theme::QUIET, format!("{}/{} h/l", self.paths.place() + 1, self.files.len()));
        let title = text::join([text::span(theme::STRONG, &file.path), place], "  ");
        let area = text::rule(buffer, area, theme::QUIET, title);
        let marked = self
            .mark
            .zip(self.items.selected())
            .map(|(mark, here)| mark.min(here.line)..=mark.max(here.line));
        for (item, slot, is_selected) in self.items.visible(area, 1) {
            #[cfg(test)]
            LINES_TOUCHED.set(LINES_TOUCHED.get() + 1);
            let Some(line) = file.lines.get(item.line) else { continue };
            let row = match &item.note {
                Some((.., row)) => row.clone(),
                None => code(line, self.shift, slot.width, &mut self.syntax),
            };
            text::paint(buffer, slot, 0, &row);
            if is_selected || marked.as_ref().is_some_and(|lines| lines.contains(&item.line)) {
                buffer.set_style(slot, Style::reset().patch(theme::SELECTED));
            }
        }
    }
}

impl Scrolls for Patch {
    fn on_motion(&mut self, motion: Motion) {
        let Some(step) = motion.sideways() else { return self.items.on_motion(motion) };
        let before = self.paths.place();
        self.paths.on_motion(step);
        if self.paths.place() != before {
            self.start_file();
        }
    }

    fn on_click(&mut self, at: Position) -> Option<bool> {
        if self.paths.on_click(at) == Some(false) {
            self.start_file();
        }
        self.items.on_click(at).map(|_| false)
    }
}

fn counts(file: &File) -> Row {
    let added = format!("+{}", file.added);
    let removed = format!("-{} ", file.removed);
    text::join([text::span(theme::GOOD, added), text::span(theme::BAD, removed)], " ")
}

fn code(line: &Line, shift: usize, width: u16, syntax: &mut Syntax) -> Row {
    let seen: String = line.text.chars().skip(shift).take(usize::from(width) * 2).collect();
    let seen = text::clean(&seen);
    let gutter = |style| text::span(style, format!("{:>5} {} ", line.number, line.kind.sign()));
    match line.kind {
        Kind::Note => text::row(theme::QUIET, format!("        {seen}")),
        Kind::Removed => vec![gutter(theme::BAD), text::span(theme::BAD, seen)].into(),
        Kind::Added => {
            [gutter(theme::GOOD.patch(theme::STRONG))].into_iter().chain(syntax.spans(&seen)).collect()
        }
        Kind::Kept => [gutter(theme::QUIET)].into_iter().chain(syntax.spans(&seen)).collect(),
    }
}
