//! `:diff`: a task's change, with comments on its lines that go to the agent as one message.

mod comment;

use std::cell::RefCell;
use std::rc::Rc;

use coli_client::present::units;
use coli_protocol::patch::{self, File, Kind};
use coli_protocol::{IssueKey, Recipient, Update, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use self::comment::Comment;
use crate::cx::{Cx, Effect, Severity};
use crate::forms::{Field, Form, Submission};
use crate::keys::{Binding, bind};
use crate::theme;
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Note, Patch, Scrolls, task};

pub struct Diff {
    key: IssueKey,
    patch: Patch,
    /// Shared with the form that writes one, and with the reply that clears them.
    comments: Rc<RefCell<Vec<Comment>>>,
}

impl Fixed for Diff {
    const ARGUMENT: Argument = Argument::Task;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["c"], "comment", "Comment on the line, or change its comment", Self::comment),
        bind(&["C", "ctrl-s"], "send", "Send every comment to the agent, as one message", Self::send),
        bind(&[">"], "", "Scroll long lines to the right", |diff, _| diff.patch.scroll_sideways(true)),
        bind(&["<"], "", "Scroll them back", |diff, _| diff.patch.scroll_sideways(false)),
        bind(&["v"], "", "Read the diff again", |diff, cx| diff.enter(cx)),
    ];

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { key: super::named_task(argument, cx)?, patch: Patch::default(), comments: Rc::default() })
    }
}

impl Diff {
    fn notes(&self, files: &[File]) -> Vec<Note> {
        let note = |comment: &Comment| {
            let file = files.iter().position(|file| file.path == comment.path)?;
            let line = files[file].lines.iter().position(|line| *line == comment.line)?;
            Some(Note { at: (file, line), style: theme::ATTENTION, text: comment.text.clone() })
        };
        self.comments.borrow().iter().filter_map(note).collect()
    }

    fn comment(&mut self, cx: &mut Cx<'_>) {
        let at = self.patch.selected().map(|(file, line)| (file.path.clone(), line.clone()));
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
            let mut comments = comments.borrow_mut();
            let text = fields[0].typed();
            comments.retain(|comment| !comment.is_on(&path, &line));
            if !text.is_empty() {
                comments.push(Comment { path: path.clone(), line: line.clone(), text });
                comments.sort_by_key(|comment| (comment.path.clone(), comment.line.number));
            }
            Ok(Submission::nothing())
        }));
    }

    fn send(&mut self, cx: &mut Cx<'_>) {
        let key = self.key.clone();
        let comments = Rc::clone(&self.comments);
        let sent = self.comments.borrow().clone();
        if sent.is_empty() {
            return cx.flash(Severity::Note, "There are no comments to send. c writes one.");
        }
        let count = units::count(sent.len(), "comment");
        cx.confirm(format!("Send {count} to {key}?"), move |cx| {
            let send = command::Send::new(Recipient::Task(key.clone()), comment::message(&sent), true);
            cx.then(send, move |_, cx| {
                comments.borrow_mut().retain(|comment| !sent.contains(comment));
                cx.flash(Severity::Done, format!("Sent {count} to {key}."));
                cx.effects.push(Effect::Reload);
            });
        });
    }
}

impl View for Diff {
    fn crumb(&self) -> String {
        match self.comments.borrow().len() {
            0 => format!("diff {}", self.key),
            unsent => format!("diff {}, {} unsent", self.key, units::count(unsent, "comment")),
        }
    }

    fn place(&self) -> String {
        format!("diff {}", self.key)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        self.patch.set_notes(self.notes(self.patch.files()));
        cx.ask(command::Diff::new(self.key.clone()), |view: &mut Self, reply, _| {
            let mut files = patch::files(&reply.diff);
            comment::follow(&mut view.comments.borrow_mut(), view.patch.files(), &mut files);
            let notes = view.notes(&files);
            view.patch.set(files, notes);
        });
    }

    /// Not at every edit of a working agent, which would move the lines under the reader's eyes.
    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        if task::with_new_status(update) == Some(&self.key) {
            self.enter(cx);
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.patch
    }

    fn task(&self) -> Option<&IssueKey> {
        Some(&self.key)
    }

    fn has_unsent(&self) -> bool {
        !self.comments.borrow().is_empty()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        if self.patch.files().is_empty() {
            return cx.paint_empty(area, buffer, &format!("{} has changed nothing yet.", self.key));
        }
        self.patch.draw(area, buffer);
    }
}
