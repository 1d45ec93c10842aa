//! Popups that edit something. One stays open until the daemon has taken it, so a refusal loses nothing.

pub mod curfew;
mod field;
pub mod issue;
pub mod landing;
pub mod plan;
pub mod proposal;
pub mod review;
pub mod task;

use coli_protocol::{Call, Command};
use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

pub use self::field::{Field, KEYS as OPTION_KEYS};
use crate::cx::{Cx, Effect, LoopAction, Severity};
use crate::keys::{self, Binding, Key, bind};
use crate::text::{self, Row};
use crate::theme;
use crate::view::Handler;

const WIDTH: u16 = 84;

pub const KEYS: &[Binding<Handler<Form>>] = &[
    bind(&["enter"], "next/send", "Go to the next field, and from the last, send", Form::advance),
    bind(&["tab"], "field", "Go to the next field", |form, _| {
        form.focus = (form.focus + 1) % form.fields.len()
    }),
    bind(&["shift-tab"], "", "Go to the field before", |form, _| {
        form.focus = form.focus.checked_sub(1).unwrap_or(form.fields.len() - 1)
    }),
    bind(&["ctrl-j", "alt-enter"], "new line", "Start a new line", |form, _| form.paste("\n")),
    bind(&["ctrl-o"], "editor", "Edit the field in your editor", |form, cx| {
        cx.effects
            .extend(form.fields[form.focus].editable().map(|text| Effect::Loop(LoopAction::EditText(text))));
    }),
    bind(&["ctrl-s"], "send", "Send, from any field", Form::submit),
    bind(&["esc", "ctrl-c"], "close", "Close it. With something typed, press it twice", Form::close),
];

/// What a filled form does. It ends in [`Effect::FormAnswered`].
pub struct Submission(Box<dyn FnOnce(&mut Cx<'_>)>);

impl Submission {
    /// `done` is shown once the daemon has taken the command.
    pub fn of(command: impl Into<Command>, done: impl Into<String>) -> Self {
        let done = done.into();
        Self::then(command.into(), |_, cx| cx.flash(Severity::Done, done))
    }

    /// `done` is given the command's reply.
    pub fn then<C: Call + 'static>(command: C, done: impl FnOnce(C::Reply, &mut Cx<'_>) + 'static) -> Self {
        Self(Box::new(|cx| {
            cx.send(command, |result, cx| match result {
                Ok(reply) => {
                    Self::nothing().send(cx);
                    done(reply, cx);
                }
                Err(refusal) => cx.effects.push(Effect::FormAnswered(Err(refusal.message))),
            });
        }))
    }

    /// It only closes the form.
    pub fn nothing() -> Self {
        Self(Box::new(|cx| cx.effects.extend([Effect::FormAnswered(Ok(())), Effect::Reload])))
    }

    pub fn send(self, cx: &mut Cx<'_>) {
        self.0(cx);
    }
}

type Submit = Box<dyn Fn(&[Field]) -> Result<Submission, String>>;

pub struct Form {
    title: String,
    /// Never empty.
    fields: Vec<Field>,
    focus: usize,
    submit: Submit,
    state: State,
    is_edited: bool,
}

#[derive(PartialEq)]
enum State {
    Editing,
    Sending,
    Refused(String),
    AskedToClose,
    Closed,
}

impl Form {
    /// `submit` gives what to send, or what is wrong with the fields.
    pub fn new(
        title: impl Into<String>,
        first: Field,
        more: impl IntoIterator<Item = Field>,
        submit: impl Fn(&[Field]) -> Result<Submission, String> + 'static,
    ) -> Self {
        let fields = [first].into_iter().chain(more).collect();
        Self {
            title: title.into(),
            fields,
            focus: 0,
            submit: Box::new(submit),
            state: State::Editing,
            is_edited: false,
        }
    }

    /// A form of one field, whose text makes a command. `done` is flashed once the daemon has taken that.
    pub fn of_text<C: Into<Command>>(
        title: impl Into<String>,
        field: Field,
        done: &'static str,
        command: impl Fn(String) -> C + 'static,
    ) -> Self {
        Self::new(title, field, [], move |fields| Ok(Submission::of(command(fields[0].typed()), done)))
    }

    /// Gives `false` once the form is closed.
    pub fn on_key(&mut self, name: &str, event: KeyEvent, cx: &mut Cx<'_>) -> bool {
        match keys::lookup(KEYS, name) {
            _ if self.is_sending() && !matches!(name, "esc" | "ctrl-c") => {}
            Some(run) => run(self, cx),
            None => {
                if self.fields[self.focus].on_key(name, event) {
                    self.is_edited = true;
                }
                self.state = State::Editing;
            }
        }
        self.state != State::Closed
    }

    pub fn paste(&mut self, text: &str) {
        self.fields[self.focus].insert(text);
        self.is_edited = true;
    }

    pub fn replace_text(&mut self, text: &str) {
        self.fields[self.focus].replace(text.trim_end());
        self.is_edited = true;
    }

    pub fn is_sending(&self) -> bool {
        self.state == State::Sending
    }

    pub fn refuse(&mut self, words: String) {
        self.state = State::Refused(words);
    }

    pub fn hints(&self) -> Vec<Key> {
        let field = &self.fields[self.focus];
        let suits = |key: &Key| match key.names[0] {
            "tab" | "ctrl-s" => self.fields.len() > 1,
            "ctrl-j" | "ctrl-o" => field.editable().is_some(),
            _ => true,
        };
        field.hint().into_iter().chain(keys::keys_of(KEYS).into_iter().filter(suits)).collect()
    }

    fn advance(&mut self, cx: &mut Cx<'_>) {
        if self.focus + 1 < self.fields.len() { self.focus += 1 } else { self.submit(cx) }
    }

    fn submit(&mut self, cx: &mut Cx<'_>) {
        match (self.submit)(&self.fields) {
            Ok(submission) => {
                self.state = State::Sending;
                submission.send(cx);
            }
            Err(words) => self.refuse(words),
        }
    }

    fn close(&mut self, _: &mut Cx<'_>) {
        let would_lose = self.is_edited && !matches!(self.state, State::AskedToClose | State::Sending);
        self.state = if would_lose { State::AskedToClose } else { State::Closed };
    }

    pub fn draw(&mut self, over: Rect, buffer: &mut Buffer) {
        let width = over.width.min(WIDTH).saturating_sub(4);
        let footer: Vec<Row> = match &self.state {
            State::Refused(words) => text::hang(text::row(theme::BAD, "! "), theme::BAD, words, width),
            State::Sending => vec![text::row(theme::QUIET, "Waiting for the daemon.")],
            State::AskedToClose => {
                vec![text::row(theme::ATTENTION, "Press esc again to lose what you typed.")]
            }
            State::Editing | State::Closed => Vec::new(),
        };
        let heights: Vec<u16> =
            self.fields.iter().map(|field| field.height(width).saturating_add(1)).collect();
        let total = |heights: &[u16]| heights.iter().fold(0, |sum: u16, height| sum.saturating_add(*height));
        let wanted = total(&heights).saturating_add(text::columns(footer.len())).saturating_add(2);
        let area = over.centered(Constraint::Length(width + 4), Constraint::Length(wanted));
        Clear.render(area, buffer);
        let title = text::row(theme::STRONG, format!(" {} ", self.title));
        let place = match self.fields.len() {
            1 => String::new(),
            count => format!(" field {} of {count} ", self.focus + 1),
        };
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(theme::ACCENT)
            .title(title)
            .title_bottom(text::row(theme::QUIET, place).right_aligned())
            .render(area, buffer);

        let inner = area.inner(Margin::new(2, 1));
        let mut room = Rect { height: inner.height.saturating_sub(text::columns(footer.len())), ..inner };
        text::paint_all(buffer, text::below(inner, room.height), &footer);
        // Fields scroll off the top until the one with the focus fits.
        let first = (0..self.focus)
            .find(|first| total(&heights[*first..=self.focus]) <= room.height + 1)
            .unwrap_or(self.focus);
        for (place, field) in self.fields.iter_mut().enumerate().skip(first) {
            let height = (heights[place] - 1).min(room.height);
            if place == self.focus || height == heights[place] - 1 {
                field.draw(Rect { height, ..room }, buffer, place == self.focus);
            }
            room = text::below(room, heights[place]);
        }
    }
}
