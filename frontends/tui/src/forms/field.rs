//! One field of a form: a text, a choice among options, or a choice that also takes a text.

use coli_protocol::Choice;
use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{TextArea, WrapMode};

use crate::keys::{self, Binding, Key, bind};
use crate::text::{self, Row, span};
use crate::theme;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Previous,
    Next,
    Tick,
    Pick,
}

pub const KEYS: &[Binding<Action>] = &[
    bind(
        &["up", "k"],
        "",
        "Go to the option before. Where text is taken too, only the arrow",
        Action::Previous,
    ),
    bind(&["down", "j"], "next option", "Go to the next option", Action::Next),
    bind(&["space"], "tick", "Tick the option, or take its tick off", Action::Tick),
    bind(
        &["1", "2", "3", "4", "5", "6", "7", "8", "9"],
        "",
        "Pick that option. Typing on starts an answer of your own",
        Action::Pick,
    ),
];

#[derive(Default)]
pub struct Field {
    label: String,
    options: Vec<(Choice, bool)>,
    takes_several: bool,
    /// The option under the cursor. One past the last is the text.
    cursor: usize,
    editor: Option<TextArea<'static>>,
    editor_lines: u16,
    /// The digits that have just picked options. If text follows, they were the start of it.
    shortcuts: Vec<usize>,
}

impl Field {
    /// One line of text.
    pub fn line(label: impl Into<String>, text: &str) -> Self {
        Self::text(label, text, 1)
    }

    pub fn text(label: impl Into<String>, text: &str, lines: u16) -> Self {
        let mut field = Self { editor_lines: lines, ..Self::one_of(label, []) };
        field.replace(text);
        field
    }

    /// The option under the cursor is the one that is picked.
    pub fn one_of(label: impl Into<String>, options: impl IntoIterator<Item = Choice>) -> Self {
        let options = options.into_iter().map(|option| (option, false)).collect();
        Self { label: label.into(), options, ..Self::default() }
    }

    /// Each option comes with whether it is ticked.
    pub fn any_of(label: impl Into<String>, options: impl IntoIterator<Item = (Choice, bool)>) -> Self {
        Self { options: options.into_iter().collect(), takes_several: true, ..Self::one_of(label, []) }
    }

    pub fn or_text(mut self) -> Self {
        self.editor_lines = 2;
        self.replace("");
        self.cursor = 0;
        self
    }

    pub fn starting_at(self, cursor: usize) -> Self {
        Self { cursor, ..self }
    }

    /// What is typed, trimmed.
    pub fn typed(&self) -> String {
        self.editable().unwrap_or_default().trim().to_owned()
    }

    /// The places of the options that are picked.
    pub fn picked(&self) -> Vec<usize> {
        let is_picked =
            |place: &usize| if self.takes_several { self.options[*place].1 } else { *place == self.cursor };
        (0..self.options.len()).filter(is_picked).collect()
    }

    /// The labels that are picked, or what is typed in their place.
    pub fn answer(&self) -> String {
        let labels = self.picked().into_iter().map(|place| self.options[place].0.label.clone());
        let typed =
            Some(self.typed()).filter(|typed| !typed.is_empty() && (self.takes_several || self.is_typing()));
        labels.chain(typed).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn editable(&self) -> Option<String> {
        self.editor.as_ref().map(|editor| editor.lines().join("\n"))
    }

    pub(super) fn hint(&self) -> Option<Key> {
        let action = if self.takes_several { Action::Tick } else { Action::Next };
        let binding = KEYS.iter().find(|binding| binding.run == action && !self.options.is_empty());
        binding.map(|binding| binding.key)
    }

    fn toggle(&mut self, place: usize) {
        if let Some((_, is_ticked)) = self.options.get_mut(place) {
            *is_ticked = !*is_ticked;
        }
    }

    fn is_typing(&self) -> bool {
        self.editor.is_some() && self.cursor >= self.options.len()
    }

    pub(super) fn replace(&mut self, text: &str) {
        let mut editor = TextArea::default();
        editor.set_wrap_mode(if self.editor_lines > 1 { WrapMode::WordOrGlyph } else { WrapMode::None });
        editor.set_cursor_line_style(theme::PLAIN);
        self.editor = Some(editor);
        self.insert(text);
    }

    pub(super) fn insert(&mut self, text: &str) {
        // Terminals paste a line break as a carriage return.
        let text = coli_client::present::harmless(&text.replace("\r\n", "\n").replace('\r', "\n"));
        if let Some(editor) = &mut self.editor {
            editor.insert_str(if self.editor_lines > 1 { text } else { text.replace('\n', " ") });
            self.cursor = self.options.len();
        }
    }

    /// Gives whether the text has changed.
    pub(super) fn on_key(&mut self, name: &str, event: KeyEvent) -> bool {
        let count = self.options.len();
        let is_typing = self.is_typing();
        let is_text = name == "space" || name.chars().count() == 1;
        let has_no_text = self.editor.is_none();
        let action = keys::lookup(KEYS, name)
            .filter(|action| has_no_text || !is_text || matches!(action, Action::Tick | Action::Pick));
        let numbered = name.parse::<usize>().ok().filter(|number| (1..=count).contains(number));
        let mut shortcuts = std::mem::take(&mut self.shortcuts);
        let is_pick = self.takes_several && (action == Some(Action::Tick) || numbered.is_some());
        if is_text && !is_pick && !has_no_text && !shortcuts.is_empty() {
            for number in shortcuts {
                self.toggle(number - 1);
                self.insert(&number.to_string());
            }
            return self.on_key(name, event);
        }
        let is_below_first_line = is_typing && self.editor.as_ref().is_some_and(|it| it.cursor().0 > 0);
        match action {
            Some(Action::Previous) if count > 0 && !is_below_first_line => {
                self.cursor = self.cursor.saturating_sub(1)
            }
            Some(Action::Next) if !is_typing => {
                self.cursor = (self.cursor + 1).min(count.saturating_sub(usize::from(has_no_text)));
            }
            Some(Action::Tick) if !is_typing => self.toggle(self.cursor),
            Some(Action::Pick) if !is_typing && let Some(number) = numbered => {
                self.cursor = number - 1;
                self.toggle(self.cursor);
                shortcuts.push(number);
                self.shortcuts = shortcuts;
            }
            _ if self.editor.as_mut().is_some_and(|editor| editor.input(event)) => {
                self.cursor = count;
                return true;
            }
            _ => {}
        }
        false
    }

    pub(super) fn height(&self, width: u16) -> u16 {
        text::columns(self.rows(width, false).0.len()).saturating_add(self.editor_lines)
    }

    /// The label and the options, and the row just past the option that is under the cursor.
    fn rows(&self, width: u16, has_focus: bool) -> (Vec<Row>, usize) {
        let mut rows = text::wrap(if has_focus { theme::STRONG } else { theme::PLAIN }, &self.label, width);
        let picked = self.picked();
        let mut cursor_end = usize::MAX;
        for (place, (option, _)) in self.options.iter().enumerate() {
            let mark = match (self.takes_several, picked.contains(&place)) {
                (true, true) => "[x]",
                (true, false) => "[ ]",
                (false, true) => "(*)",
                (false, false) => "( )",
            };
            let style = if has_focus && place == self.cursor {
                theme::ACCENT.patch(theme::STRONG)
            } else {
                theme::PLAIN
            };
            rows.extend(text::hang(
                text::row(style, format!("{mark} {} ", place + 1)),
                style,
                &option.label,
                width,
            ));
            if !option.description.is_empty() {
                rows.extend(
                    text::hang(Row::from("      "), theme::QUIET, &option.description, width)
                        .into_iter()
                        .take(3),
                );
            }
            cursor_end = if place == self.cursor { rows.len() } else { cursor_end };
        }
        let cursor_end = cursor_end.min(rows.len());
        (rows, cursor_end)
    }

    pub(super) fn draw(&mut self, area: Rect, buffer: &mut Buffer, has_focus: bool) {
        let (rows, cursor_end) = self.rows(area.width, has_focus);
        let is_typing = has_focus && self.is_typing();
        let lines = self.editor_lines.min(area.height);
        let above = Rect { height: area.height - lines, ..area };
        text::paint_all(buffer, above, rows.iter().skip(cursor_end.saturating_sub(above.height.into())));
        let Some(editor) = &mut self.editor else { return };
        let area = text::below(area, above.height);
        for y in 0..lines.into() {
            text::paint(
                buffer,
                area,
                y,
                &span(if is_typing { theme::ACCENT } else { theme::QUIET }, "│").into(),
            );
        }
        editor.set_cursor_style(if is_typing { theme::SELECTED } else { theme::PLAIN });
        editor.set_placeholder_text(if self.options.is_empty() {
            ""
        } else {
            "or type an answer of your own"
        });
        editor.set_placeholder_style(theme::QUIET);
        let area =
            Rect { x: area.x + 2, width: area.width.saturating_sub(2), ..area }.intersection(buffer.area);
        if !area.is_empty() {
            editor.render(area, buffer);
        }
    }
}
