//! What a view is.

use std::any::Any;

use coli_protocol::{Command, Error, IssueKey, Outcome, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::cx::{Cx, Hear, Severity};
use crate::filter::Filter;
use crate::keys::{self, Binding, Key, Motion};
use crate::widgets::Scrolls;

pub type Handler<V> = for<'a, 'b, 'c> fn(&'a mut V, &'b mut Cx<'c>);

/// One screen. Only the view on top of the stack hears of anything, so each loads afresh in `enter`.
pub trait View: Sized + 'static {
    /// Its own keys, which outrank the task keys and the global ones.
    const KEYS: &'static [Binding<Handler<Self>>];

    /// Its name in the breadcrumbs.
    fn crumb(&self) -> String;

    /// What to type after `:` to come back here, selection included.
    fn place(&self) -> String {
        self.crumb()
    }

    /// It has reached the top, a command has succeeded, or the daemon is back.
    fn enter(&mut self, cx: &mut Cx<'_>);

    /// `cx.state` has taken the update already.
    fn on_update(&mut self, _update: &Update, _cx: &mut Cx<'_>) {}

    /// A frame is about to be drawn. It is for what no delta announces.
    fn on_frame(&mut self, _cx: &mut Cx<'_>) {}

    /// The view that asks this query: itself, or one that it has inside.
    fn asker(&mut self, _query: &Command) -> &mut dyn Any {
        self
    }

    /// The daemon has refused its [`Cx::ask`].
    fn on_refusal(&mut self, _query: &Command, refusal: Error, cx: &mut Cx<'_>) {
        cx.flash(Severity::Error, refusal.message);
    }

    /// The list or the text that motions and clicks go to.
    fn body(&mut self) -> &mut dyn Scrolls;

    fn on_motion(&mut self, motion: Motion, _cx: &mut Cx<'_>) {
        self.body().on_motion(motion);
    }

    /// Selects what was drawn at this place. Gives `true` if that was selected already, which is `enter`.
    fn on_click(&mut self, at: Position, _cx: &mut Cx<'_>) -> bool {
        self.body().on_click(at) == Some(true)
    }

    /// `/` has changed. Gives `false` if there is nothing here to filter.
    fn on_filter(&mut self, _filter: &Filter, _cx: &mut Cx<'_>) -> bool {
        false
    }

    /// The task that the task keys act on.
    fn task(&self) -> Option<&IssueKey> {
        None
    }

    /// Selects this task, if the view lists it.
    fn select(&mut self, _key: &IssueKey) -> bool {
        false
    }

    /// Whether going back would lose something that the operator has typed.
    fn has_unsent(&self) -> bool {
        false
    }

    /// Its cost must depend on `area`, and not on how much there is to show. `area` may be empty.
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>);
}

/// A [`View`] of any type, as the stack holds it.
pub trait Page {
    fn keys(&self) -> Vec<Key>;
    /// Gives `false` for a key that is not its own.
    fn on_key(&mut self, name: &str, cx: &mut Cx<'_>) -> bool;
    fn crumb(&self) -> String;
    fn place(&self) -> String;
    fn enter(&mut self, cx: &mut Cx<'_>);
    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>);
    fn on_frame(&mut self, cx: &mut Cx<'_>);
    fn on_reply(&mut self, query: &Command, hear: Hear, result: Result<Outcome, Error>, cx: &mut Cx<'_>);
    fn on_motion(&mut self, motion: Motion, cx: &mut Cx<'_>);
    fn on_click(&mut self, at: Position, cx: &mut Cx<'_>) -> bool;
    fn on_filter(&mut self, filter: &Filter, cx: &mut Cx<'_>) -> bool;
    fn task(&self) -> Option<&IssueKey>;
    fn select(&mut self, key: &IssueKey) -> bool;
    fn has_unsent(&self) -> bool;
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>);
}

impl<V: View> Page for V {
    fn keys(&self) -> Vec<Key> {
        keys::keys_of(V::KEYS)
    }

    fn on_key(&mut self, name: &str, cx: &mut Cx<'_>) -> bool {
        keys::lookup(V::KEYS, name).map(|run| run(self, cx)).is_some()
    }

    fn crumb(&self) -> String {
        View::crumb(self)
    }

    fn place(&self) -> String {
        View::place(self)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        View::enter(self, cx);
    }

    fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        View::on_update(self, update, cx);
    }

    fn on_frame(&mut self, cx: &mut Cx<'_>) {
        View::on_frame(self, cx);
    }

    fn on_reply(&mut self, query: &Command, hear: Hear, result: Result<Outcome, Error>, cx: &mut Cx<'_>) {
        if let Err(refusal) = result.and_then(|outcome| hear(self.asker(query), outcome, cx)) {
            self.on_refusal(query, refusal, cx);
        }
    }

    fn on_motion(&mut self, motion: Motion, cx: &mut Cx<'_>) {
        View::on_motion(self, motion, cx);
    }

    fn on_click(&mut self, at: Position, cx: &mut Cx<'_>) -> bool {
        View::on_click(self, at, cx)
    }

    fn on_filter(&mut self, filter: &Filter, cx: &mut Cx<'_>) -> bool {
        View::on_filter(self, filter, cx)
    }

    fn task(&self) -> Option<&IssueKey> {
        View::task(self)
    }

    fn select(&mut self, key: &IssueKey) -> bool {
        View::select(self, key)
    }

    fn has_unsent(&self) -> bool {
        View::has_unsent(self)
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        View::draw(self, area, buffer, cx);
    }
}
