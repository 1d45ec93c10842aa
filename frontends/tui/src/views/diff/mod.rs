//! `:diff`: a task's change, with comments on its lines that go to the agent as one message.

mod comment;
mod parse;
mod syntax;

use std::cell::RefCell;
use std::rc::Rc;

use coli_client::wording;
use coli_protocol::{Command, Error, IssueKey, Outcome, Recipient, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;

use self::comment::Comment;
use self::parse::{File, Kind, Line};
use self::syntax::Syntax;
use super::load::Load;
use super::{Argument, Named};
use crate::cx::{Cx, Effect, Severity};
use crate::forms::{Field, Form, Submission};
use crate::keys::{Binding, Motion, bind};
use crate::text::{self, Row};
use crate::theme;
use crate::view::{Handler, View};
use crate::widgets::{List, Scrolls, task};

/// How many characters `<` and `>` move by.
const SHIFT: usize = 20;

/// A row on the screen: a line of the file, or a row of the comment on that line.
#[derive(Clone, PartialEq)]
struct Item {
    line: usize,
    comment: Option<(usize, Row)>,
}

pub struct Diff {
    key: IssueKey,
    files: Vec<File>,
    /// In the order of `files`.
    paths: List<String>,
    items: List<Item>,
    /// The width that `items` were made for. `None` once they are out of date.
    width: Option<u16>,
    shift: usize,
    syntax: Syntax,
    /// Shared with the form that writes one, and with the reply that clears them.
    comments: Rc<RefCell<Vec<Comment>>>,
    load: Load,
}

impl Named for Diff {
    const ARGUMENT: Argument = Argument::Task;

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        Ok(Self {
            key: super::named_task(argument, cx)?,
            files: Vec::new(),
            paths: List::default(),
            items: List::default(),
            width: None,
            shift: 0,
            syntax: Syntax::of(""),
            comments: Rc::default(),
            load: Load::default(),
        })
    }
}

impl Diff {
    fn file(&self) -> Option<&File> {
        self.files.get(self.paths.place())
    }

    fn start_file(&mut self) {
        (self.items, self.shift) = (List::default(), 0);
        self.syntax = Syntax::of(self.file().map_or("", |file| &file.path));
        self.lay_out(self.width.unwrap_or(u16::MAX));
    }

    fn lay_out(&mut self, width: u16) {
        let Some(file) = self.files.get(self.paths.place()) else { return };
        let (comments, mut items) = (self.comments.borrow(), Vec::new());
        for (place, line) in file.lines.iter().enumerate() {
            let own = comments.iter().filter(|comment| comment.is_on(&file.path, line));
            let rows = own.flat_map(|it| text::wrap(theme::ATTENTION, &it.text, width.saturating_sub(9)));
            items.push(Item { line: place, comment: None });
            items.extend(rows.enumerate().map(|row| Item { line: place, comment: Some(row) }));
        }
        self.items.set(items);
        self.width = Some(width);
    }

    fn comment(&mut self, cx: &mut Cx<'_>) {
        let at = self.file().zip(self.items.selected());
        let at = at.and_then(|(file, item)| Some((file.path.clone(), file.lines.get(item.line)?.clone())));
        let Some((path, line)) = at.filter(|(_, line)| line.kind != Kind::Note) else {
            return cx.flash(Severity::Note, "Move to a line of the file to comment on it.");
        };
        let comments = Rc::clone(&self.comments);
        let written = comments.borrow().iter().find(|it| it.is_on(&path, &line)).map(|it| it.text.clone());
        let field = Field::text(
            "Kept until C sends them all. Empty it to delete it",
            &written.unwrap_or_default(),
            4,
        );
        cx.form(Form::new(format!("Comment on {path}:{}", line.number), field, [], move |fields| {
            let (mut comments, text) = (comments.borrow_mut(), fields[0].typed());
            comments.retain(|comment| !comment.is_on(&path, &line));
            if !text.is_empty() {
                comments.push(Comment { path: path.clone(), line: line.clone(), text });
                comments.sort_by_key(|comment| (comment.path.clone(), comment.line.number));
            }
            Ok(Submission::then([], |_, _| {}))
        }));
    }

    fn send(&mut self, cx: &mut Cx<'_>) {
        let (key, comments, sent) =
            (self.key.clone(), Rc::clone(&self.comments), self.comments.borrow().clone());
        if sent.is_empty() {
            return cx.flash(Severity::Note, "There are no comments to send. c writes one.");
        }
        let count = wording::count(sent.len(), "comment");
        cx.confirm(format!("Send {count} to {key}?"), move |cx| {
            let send = Command::Send {
                key: Recipient::Task(key.clone()),
                text: comment::message(&sent),
                wake: true,
            };
            cx.then(send, move |_, cx| {
                comments.borrow_mut().retain(|comment| !sent.contains(comment));
                cx.flash(Severity::Done, format!("Sent {count} to {key}."));
                cx.effects.push(Effect::Reload);
            });
        });
    }

    fn draw_files(&mut self, area: Rect, buffer: &mut Buffer) {
        let title = text::row(theme::STRONG, wording::count(self.files.len(), "file"));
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
        if self.width != Some(area.width) {
            self.lay_out(area.width);
        }
        let Some(file) = self.files.get(self.paths.place()) else { return };
        let place = text::span(theme::QUIET, format!("{}/{} h/l", self.paths.place() + 1, self.files.len()));
        let title = text::join([text::span(theme::STRONG, &file.path), place], "  ");
        let area = text::rule(buffer, area, theme::QUIET, title);
        for (item, slot, is_selected) in self.items.visible(area, 1) {
            let Some(line) = file.lines.get(item.line) else { continue };
            let row = match &item.comment {
                Some((_, row)) => {
                    [text::span(theme::ATTENTION, "      ┃ ")].into_iter().chain(row.clone()).collect()
                }
                None => code(line, self.shift, slot.width, &mut self.syntax),
            };
            text::paint(buffer, slot, 0, &row);
            if is_selected {
                buffer.set_style(slot, Style::reset().patch(theme::SELECTED));
            }
        }
    }
}

impl View for Diff {
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["c"], "comment", "Comment on the line, or change its comment", Self::comment),
        bind(&["C", "ctrl-s"], "send", "Send every comment to the agent, as one message", Self::send),
        bind(&[">"], "", "Scroll long lines to the right", |diff, _| diff.shift += SHIFT),
        bind(&["<"], "", "Scroll them back", |diff, _| diff.shift = diff.shift.saturating_sub(SHIFT)),
        bind(&["v"], "", "Read the diff again", |diff, cx| diff.enter(cx)),
    ];

    fn crumb(&self) -> String {
        match self.comments.borrow().len() {
            0 => format!("diff {}", self.key),
            unsent => format!("diff {}, {} unsent", self.key, wording::count(unsent, "comment")),
        }
    }

    fn place(&self) -> String {
        format!("diff {}", self.key)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        self.width = None;
        cx.ask(Command::Diff { key: self.key.clone() });
    }

    /// Not at every edit of a working agent, which would move the lines under the reader's eyes.
    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        if task::with_new_status(update) == Some(&self.key) {
            self.enter(cx);
        }
    }

    fn on_answer(&mut self, _: &Command, outcome: Outcome, _: &mut Cx<'_>) {
        let Outcome::Diff { diff } = outcome else { return };
        let before = self.paths.selected().cloned();
        let mut files = parse::files(&diff);
        comment::follow(&mut self.comments.borrow_mut(), &self.files, &mut files);
        (self.files, self.load) = (files, Load::Done);
        self.paths.set(self.files.iter().map(|file| file.path.clone()).collect());
        if self.paths.selected() == before.as_ref() {
            self.lay_out(self.width.unwrap_or(u16::MAX));
        } else {
            self.start_file();
        }
    }

    fn on_refusal(&mut self, _: &Command, refusal: Error, cx: &mut Cx<'_>) {
        self.load.refuse(refusal, cx);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.items
    }

    fn on_motion(&mut self, motion: Motion, _: &mut Cx<'_>) {
        let Some(step) = motion.sideways() else { return self.items.on_motion(motion) };
        let before = self.paths.place();
        self.paths.on_motion(step);
        if self.paths.place() != before {
            self.start_file();
        }
    }

    fn on_click(&mut self, at: Position, _: &mut Cx<'_>) -> bool {
        if self.paths.on_click(at) == Some(false) {
            self.start_file();
        }
        self.items.on_click(at);
        false
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.key)
    }

    fn has_unsent(&self) -> bool {
        !self.comments.borrow().is_empty()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Cx<'_>) {
        if self.files.is_empty() {
            return self.load.paint_empty(area, buffer, &format!("{} has changed nothing yet.", self.key));
        }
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
}

fn counts(file: &File) -> Row {
    let (added, removed) = (format!("+{}", file.added), format!("-{} ", file.removed));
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
