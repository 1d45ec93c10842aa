//! What a view may read, and what it may ask for.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::PathBuf;

use coli_client::present::Clock;
use coli_protocol::{Attachment, Call, Command, Error, Outcome, State, Timestamp};

use crate::filter::Filter;
use crate::forms::Form;
use crate::load::Load;
use crate::view::{Fixed, Layer, View};
use crate::{Exit, Options, text, theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

/// Runs when the daemon has answered.
pub type Then = Box<dyn FnOnce(Result<Outcome, Error>, &mut Cx<'_>)>;
/// Gives the outcome of a query to the view that asked. It fails if the outcome does not fit.
pub type Hear = Box<dyn FnOnce(&mut dyn Any, Outcome, &mut Cx<'_>) -> Result<(), Error>>;
pub type Later = Box<dyn FnOnce(&mut Cx<'_>)>;

pub struct Cx<'a> {
    pub state: &'a State,
    pub options: &'a Options,
    pub now: Timestamp,
    /// The top view's.
    pub filter: Filter,
    /// The top view's.
    pub load: Load,
    pub effects: Vec<Effect>,
}

pub enum Effect {
    /// A query, whose result goes to the view that asked, if that is still open.
    Ask(Command, Hear),
    Send(Command, Then),
    Open(Layer),
    Back,
    /// Has the top view load again what it shows.
    Reload,
    Form(Box<Form>),
    /// The daemon has taken the open form's content, or has refused it.
    FormAnswered(Result<(), String>),
    Confirm(String, Later),
    Flash(Severity, String),
    Loop(LoopAction),
}

/// What only the loop, with the terminal and the desktop, can do.
pub enum LoopAction {
    /// `detach` is sent when the operator has left the agent, and `then` follows its reply.
    Attach {
        attachment: Attachment,
        detach: Box<Command>,
        then: Later,
    },
    Shell(PathBuf, BTreeMap<String, String>),
    /// A command that takes the terminal to another machine.
    Coli(Vec<String>),
    /// The result replaces the text of the open form's field.
    EditText(String),
    EditConfig,
    Notify {
        title: String,
        body: String,
    },
    Redraw,
    Exit(Exit),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Done,
    Note,
    Error,
}

impl<'a> Cx<'a> {
    pub fn new(state: &'a State, options: &'a Options, now: Timestamp) -> Self {
        Self { state, options, now, filter: Filter::default(), load: Load::default(), effects: Vec::new() }
    }

    /// Sends a view's query. A refusal goes to [`View::on_refusal`].
    pub fn ask<V: View, C: Call>(
        &mut self,
        query: C,
        hear: impl FnOnce(&mut V, C::Reply, &mut Cx<'_>) + 'static,
    ) {
        let hear = |view: &mut dyn Any, outcome, cx: &mut Cx<'_>| {
            let view = view.downcast_mut().ok_or_else(|| Error::not_found("The view that asked is gone."))?;
            hear(view, C::reply_from(outcome)?, cx);
            Ok(())
        };
        self.effects.push(Effect::Ask(query.into(), Box::new(hear)));
    }

    /// Sends a command. Feedback is the daemon's reply: `done` is shown only once it has said so.
    pub fn order(&mut self, command: impl Into<Command>, done: impl Into<String>) {
        let done = done.into();
        self.then(command.into(), |_, cx| {
            cx.flash(Severity::Done, done);
            cx.effects.push(Effect::Reload);
        });
    }

    /// Sends a command, and goes on with its reply. A refusal is shown.
    pub fn then<C: Call>(&mut self, command: C, next: impl FnOnce(C::Reply, &mut Cx<'_>) + 'static) {
        self.send(command, |result, cx| match result {
            Ok(reply) => next(reply, cx),
            Err(refusal) => cx.flash(Severity::Error, refusal.message),
        });
    }

    /// Sends a command, and goes on with its reply or its refusal.
    pub fn send<C: Call>(
        &mut self,
        command: C,
        next: impl FnOnce(Result<C::Reply, Error>, &mut Cx<'_>) + 'static,
    ) {
        let then = |result: Result<Outcome, Error>, cx: &mut Cx<'_>| next(result.and_then(C::reply_from), cx);
        self.effects.push(Effect::Send(command.into(), Box::new(then)));
    }

    pub fn confirm(&mut self, question: impl Into<String>, yes: impl FnOnce(&mut Cx<'_>) + 'static) {
        self.effects.push(Effect::Confirm(question.into(), Box::new(yes)));
    }

    pub fn open(&mut self, view: impl Fixed) {
        self.effects.push(Effect::Open(Layer::of(view)));
    }

    pub fn form(&mut self, form: Form) {
        self.effects.push(Effect::Form(Box::new(form)));
    }

    pub fn flash(&mut self, severity: Severity, text: impl Into<String>) {
        self.effects.push(Effect::Flash(severity, text.into()));
    }

    pub fn in_loop(&mut self, action: LoopAction) {
        self.effects.push(Effect::Loop(action));
    }

    /// Runs the agent's own interface between the two commands.
    pub fn lend_terminal(
        &mut self,
        attach: impl Call<Reply = Attachment>,
        detach: impl Into<Command>,
        then: impl FnOnce(&mut Cx<'_>) + 'static,
    ) {
        let detach = Box::new(detach.into());
        self.then(attach, |attachment, cx| {
            cx.in_loop(LoopAction::Attach { attachment, detach, then: Box::new(then) })
        });
    }

    pub fn has_window(&self, task: &coli_protocol::Task) -> bool {
        task.session.as_ref().and_then(|id| self.state.session(id)).is_some_and(|session| session.has_window)
    }

    pub fn time(&self, at: Timestamp, format: &str) -> String {
        self.clock().format(at, format)
    }

    /// Says why the view has no rows. `none` is for when neither a query nor the filter is the reason.
    pub fn paint_empty(&self, area: Rect, buffer: &mut Buffer, none: &str) {
        let (style, words) = match &self.load.refusal {
            Some(refusal) => (theme::BAD, refusal.as_str()),
            None if self.load.is_waiting() => (theme::QUIET, "Waiting for the daemon."),
            None if self.filter.is_empty() => (theme::PLAIN, none),
            None => (theme::PLAIN, "Nothing matches the filter."),
        };
        text::paint_empty(buffer, area, &text::wrap(style, words, area.width));
    }

    pub fn clock(&self) -> Clock<'_> {
        Clock { now: self.now, zone: &self.options.zone }
    }
}
