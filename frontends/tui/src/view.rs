//! What a view is.

use std::any::Any;

use coli_protocol::{Command, Error, IssueKey, Update};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::cx::{Cx, Severity};
use crate::filter::Filter;
use crate::keys::{self, Binding, Key, Motion};
use crate::load::Load;
use crate::widgets::{Scrolls, Tabs};

pub type Handler<V> = for<'a, 'b, 'c> fn(&'a mut V, &'b mut Cx<'c>);

/// One screen. Only the view on top of the stack hears of anything, so each loads afresh in `enter`.
pub trait View: Any {
    /// Its name in the breadcrumbs.
    fn crumb(&self) -> String;

    /// What to type after `:` to come back here, selection included.
    fn place(&self) -> String {
        self.crumb()
    }

    /// Asks for what it shows. It has reached the top, a command has succeeded, or the daemon is back.
    fn enter(&mut self, _cx: &mut Cx<'_>) {}

    /// Works out its rows again, as the state, the filter or an answer may have changed them.
    fn rebuild(&mut self, _cx: &mut Cx<'_>) {
        self.body().invalidate();
    }

    /// `cx.state` has taken the update already.
    fn on_update(&mut self, _update: &Update, _cx: &mut Cx<'_>) {}

    /// A frame is about to be drawn. It is for what no delta announces.
    fn on_frame(&mut self, _cx: &mut Cx<'_>) {}

    /// The view inside it that asks this query, if that is not itself.
    fn asker(&mut self, _query: &Command) -> Option<&mut dyn Any> {
        None
    }

    /// The daemon has refused its [`Cx::ask`].
    fn on_refusal(&mut self, _query: &Command, refusal: Error, cx: &mut Cx<'_>) {
        cx.flash(Severity::Error, refusal.message);
    }

    /// The list or the text that motions and clicks go to.
    fn body(&mut self) -> &mut dyn Scrolls;

    /// The names that sideways motions and clicks go to first.
    fn tabs(&mut self) -> Option<&mut Tabs> {
        None
    }

    /// One of [`View::tabs`] has been chosen.
    fn on_tab(&mut self, _cx: &mut Cx<'_>) {}

    fn on_motion(&mut self, motion: Motion, cx: &mut Cx<'_>) {
        match self.tabs().is_some_and(|tabs| tabs.on_motion(motion)) {
            true => self.on_tab(cx),
            false => self.body().on_motion(motion),
        }
    }

    /// Selects what was drawn at this place. Gives `true` if that was selected already, which is `enter`.
    fn on_click(&mut self, at: Position, cx: &mut Cx<'_>) -> bool {
        if self.tabs().is_some_and(|tabs| tabs.on_click(at)) {
            self.on_tab(cx);
        }
        self.body().on_click(at) == Some(true)
    }

    /// [`Cx::filter`] has changed.
    fn on_filter(&mut self, _cx: &mut Cx<'_>) {}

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

/// What follows a view's name after `:`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    /// At most what to select.
    Optional,
    Task,
    Name,
    /// Without it, the view lists all that there are.
    OptionalName,
}

/// What is fixed about a type of view. It is apart from [`View`] so that a view can be boxed.
pub trait Fixed: View + Sized {
    /// Its own keys, which outrank the task keys and the global ones.
    const KEYS: &'static [Binding<Handler<Self>>] = &[];
    /// Whether it shows only what [`Cx::filter`] keeps.
    const HAS_FILTER: bool = false;
    const ARGUMENT: Argument = Argument::Optional;

    /// Makes it from what was typed after its name. An error is words for the operator.
    fn open(_argument: &str, _cx: &Cx<'_>) -> Result<Self, String> {
        Err("That view opens only from another.".to_owned())
    }
}

/// A view on the stack, with what the app keeps for it.
pub struct Layer {
    pub view: Box<dyn View>,
    pub keys: Vec<Key>,
    /// Runs the view's own handler of a key. Gives `false` if it has none.
    pub press: fn(&mut dyn Any, &str, &mut Cx<'_>) -> bool,
    pub has_filter: bool,
    pub filter: Filter,
    pub load: Load,
    /// Whether the view has yet to [`View::rebuild`]. A burst of updates then costs one.
    pub is_stale: bool,
    /// Tells the answers to its queries from those to another's.
    pub id: u64,
}

impl Layer {
    pub fn of<V: Fixed>(view: V) -> Self {
        Self {
            view: Box::new(view),
            keys: keys::keys_of(V::KEYS),
            press: |view, name, cx| {
                keys::lookup(V::KEYS, name)
                    .zip(view.downcast_mut())
                    .map(|(run, view)| run(view, cx))
                    .is_some()
            },
            has_filter: V::HAS_FILTER,
            filter: Filter::default(),
            load: Load::default(),
            is_stale: false,
            id: 0,
        }
    }
}
