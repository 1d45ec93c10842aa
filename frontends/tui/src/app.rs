//! The whole interface as a state machine: keys, replies and deltas in, commands and actions of the loop out.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use coli_client::present;
use coli_protocol::{
    Change, Command, Error, Need, Outcome, Owner, SessionChange, TaskChange, Timestamp, Update, command,
};
use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::bar::{Bar, Line, LineAction};
use crate::cx::{Cx, Effect, Hear, LoopAction, Severity, Then};
use crate::filter::Filter;
use crate::forms::Form;
use crate::keys::{self, Binding, MOTIONS, Motion, bind};
use crate::totals::Totals;
use crate::view::{Handler, Layer, View};
use crate::{Exit, notices, task_keys, views};

const FLASH_TIME: Duration = Duration::from_secs(5);
const LOSE_UNSENT: &str = "Leave, and lose what you have not sent?";

pub const GLOBAL_KEYS: &[Binding<Handler<App>>] = &[
    bind(&[":"], "views", "Go to a view. Tab completes", |app, _| {
        app.bar = Some(Bar::Command(Line::default()))
    }),
    bind(&["/"], "filter", "Filter the view", App::start_filter),
    bind(&["q"], "leave", "Go back, or quit from the first view. Agents carry on", App::leave),
    bind(&["tab"], "next", "Go to whatever next needs you", App::jump),
    bind(&["?"], "help", "Show the keys", App::help),
    bind(&["esc"], "", "Clear the filter, or go back", App::escape),
    bind(&["ctrl-c"], "", "Quit", |app, cx| app.exit(Exit::Quit, cx)),
    bind(&["P"], "", "Pause, or let agents start again", |_, cx| match cx.state.schedule().pause {
        None => cx.order(command::Pause::new(), "Paused. Running agents carry on."),
        Some(_) => cx.order(command::Unpause::new(), present::daemon::UNPAUSED),
    }),
    bind(&["T"], "", "Set or clear the curfew", |_, cx| cx.form(crate::forms::curfew::curfew(cx))),
    bind(&["ctrl-r"], "", "Ask the tracker and the forge for news", |_, cx| {
        cx.order(command::Refresh::new(), "Up to date.")
    }),
    bind(&["ctrl-l"], "", "Redraw the screen", |_, cx| cx.in_loop(LoopAction::Redraw)),
    bind(&["R"], "", "Restart on the coli that is installed now", |app, cx| app.exit(Exit::Restart, cx)),
];

#[derive(Default)]
pub struct App {
    /// Never empty. The board is at the bottom, until `:` puts another view there.
    pub stack: Vec<Layer>,
    pub form: Option<Box<Form>>,
    pub bar: Option<Bar>,
    pub flash: Option<Flash>,
    pub totals: Totals,
    pub is_connected: bool,
    layers_opened: u64,
    queries_asked: u64,
    /// For each kind of query, the number of the latest that has been answered.
    answered: HashMap<Discriminant<Command>, u64>,
}

pub struct Flash {
    pub severity: Severity,
    pub text: String,
    /// An error stays until the next key.
    pub until: Option<Timestamp>,
}

/// What the loop has to do.
pub enum Output {
    Send(Command, Awaited),
    LoopAction(LoopAction),
}

/// Who waits for a reply.
pub enum Awaited {
    View { layer: u64, number: u64, query: Box<Command>, hear: Hear },
    Then(Then),
}

impl App {
    pub fn new(cx: &mut Cx<'_>) -> Self {
        let mut app = Self { totals: Totals::of(cx), is_connected: true, ..Self::default() };
        // A place that is gone, such as a forgotten task's, is passed over.
        let places = cx.options.place.iter().flat_map(|place| place.lines());
        places.filter_map(|line| views::open(line, cx).ok()).for_each(|layer| app.push(layer));
        if app.stack.is_empty() {
            app.push(views::home());
        }
        app.enter(cx);
        let warnings: Vec<_> =
            cx.options.warnings.iter().cloned().chain(views::shadowed(cx.options)).collect();
        if !warnings.is_empty() {
            cx.flash(Severity::Error, warnings.join(" "));
        }
        app
    }

    pub fn top(&mut self) -> &mut Layer {
        let top = self.stack.len() - 1;
        &mut self.stack[top]
    }

    /// The top view, rebuilt if it has to be, with its filter and its load in `cx`.
    pub fn view(&mut self, cx: &mut Cx<'_>) -> &mut dyn View {
        let top = self.lend(cx);
        if std::mem::take(&mut top.is_stale) {
            top.view.rebuild(cx);
        }
        &mut *top.view
    }

    fn lend(&mut self, cx: &mut Cx<'_>) -> &mut Layer {
        let top = self.top();
        cx.filter = top.filter.clone();
        cx.load = top.load.clone();
        top
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        self.top().load.is_unsent = false;
        let view = &mut self.lend(cx).view;
        view.enter(cx);
        view.rebuild(cx);
    }

    /// The stack, a line for each view.
    pub fn place(&self) -> String {
        self.stack.iter().map(|layer| layer.view.place()).collect::<Vec<_>>().join("\n")
    }

    pub fn on_event(&mut self, event: Event, cx: &mut Cx<'_>) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key, cx),
            Event::Mouse(mouse) if self.form.is_none() && self.bar.is_none() => self.on_mouse(mouse, cx),
            // Pasted text is text. Anywhere else, its letters would be commands.
            Event::Paste(text) => match (&mut self.form, &mut self.bar) {
                (_, Some(Bar::Command(line) | Bar::Filter(line))) => {
                    line.paste(&text);
                    self.follow_filter(cx);
                }
                (Some(form), None) => form.paste(&text),
                _ => cx.flash(Severity::Note, "There is nowhere to paste to here."),
            },
            _ => {}
        }
    }

    pub fn on_update(&mut self, update: &Update, cx: &mut Cx<'_>) {
        notices::announce(update, cx);
        if changes_rows(update) {
            self.totals = Totals::of(cx);
            self.top().is_stale = true;
        }
        self.lend(cx).view.on_update(update, cx);
    }

    pub fn on_frame(&mut self, cx: &mut Cx<'_>) {
        let is_connected = self.is_connected;
        let view = self.view(cx);
        if is_connected {
            view.on_frame(cx);
        }
    }

    pub fn on_reply(&mut self, awaited: Awaited, result: Result<Outcome, Error>, cx: &mut Cx<'_>) {
        let (id, number, query, hear) = match awaited {
            Awaited::Then(then) => return then(result, cx),
            Awaited::View { layer, number, query, hear } => (layer, number, query, hear),
        };
        if let Some(layer) = self.stack.iter_mut().find(|layer| layer.id == id) {
            layer.load.awaited -= 1;
        }
        let latest = self.answered.entry(discriminant(query.as_ref())).or_default();
        *latest = number.max(*latest);
        // A query that waits may be overtaken by a later one, whose answer is the fresher.
        if number != *latest || self.top().id != id {
            return;
        }
        let Layer { view, load, .. } = self.lend(cx);
        let heard = result.and_then(|outcome| match view.asker(&query) {
            Some(inner) => hear(inner, outcome, cx),
            None => hear(&mut **view, outcome, cx),
        });
        view.rebuild(cx);
        load.refusal = heard.as_ref().err().map(|refusal| refusal.message.clone());
        if let Err(refusal) = heard {
            view.on_refusal(&query, refusal, cx);
        }
    }

    pub fn on_connection(&mut self, is_connected: bool, cx: &mut Cx<'_>) {
        self.is_connected = is_connected;
        if is_connected {
            cx.flash(Severity::Done, present::daemon::IS_BACK);
            cx.effects.push(Effect::Reload);
        }
    }

    /// Carries out the effects that are the interface's own, and gives the rest to the loop.
    pub fn settle(&mut self, cx: &mut Cx<'_>) -> Vec<Output> {
        let mut outputs = Vec::new();
        while !cx.effects.is_empty() {
            for effect in std::mem::take(&mut cx.effects) {
                outputs.extend(self.apply(effect, cx));
            }
        }
        outputs
    }

    fn apply(&mut self, effect: Effect, cx: &mut Cx<'_>) -> Option<Output> {
        match effect {
            Effect::Ask(..) if !self.is_connected => self.top().load.is_unsent = true,
            Effect::Send(_, then) if !self.is_connected => {
                then(Err(Error::unavailable("The daemon is not there, so nothing was sent.")), cx);
            }
            Effect::Ask(query, hear) => {
                self.queries_asked += 1;
                self.top().load.awaited += 1;
                let layer = self.top().id;
                let awaited =
                    Awaited::View { layer, number: self.queries_asked, query: Box::new(query.clone()), hear };
                return Some(Output::Send(query, awaited));
            }
            Effect::Send(command, then) => return Some(Output::Send(command, Awaited::Then(then))),
            Effect::Loop(action) => return Some(Output::LoopAction(action)),
            Effect::Open(view) => {
                self.push(view);
                self.enter(cx);
            }
            Effect::Back if self.stack.len() > 1 => {
                self.stack.pop();
                self.enter(cx);
            }
            Effect::Back => {}
            Effect::Reload => self.enter(cx),
            Effect::Form(form) => self.form = Some(form),
            Effect::FormAnswered(result) => {
                match (self.form.as_mut().filter(|form| form.is_sending()), result) {
                    (Some(_), Ok(())) => self.form = None,
                    (Some(form), Err(refusal)) => form.refuse(refusal),
                    (None, Ok(())) => {}
                    (None, Err(refusal)) => cx.flash(Severity::Error, refusal),
                }
            }
            Effect::Confirm(question, yes) => self.bar = Some(Bar::Confirm(question, yes)),
            Effect::Flash(severity, text) => {
                self.flash = Some(Flash {
                    severity,
                    text,
                    until: (severity != Severity::Error).then(|| cx.now + FLASH_TIME),
                });
            }
        }
        None
    }

    fn push(&mut self, layer: Layer) {
        self.layers_opened += 1;
        self.stack.push(Layer { id: self.layers_opened, ..layer });
    }

    fn on_key(&mut self, event: KeyEvent, cx: &mut Cx<'_>) {
        let name = keys::name(&event);
        self.flash = None;
        if let Some(bar) = self.bar.take() {
            return self.on_bar_key(bar, &name, cx);
        }
        match &mut self.form {
            Some(form) => {
                if !form.on_key(&name, event, cx) {
                    self.form = None;
                }
            }
            None => self.press(&name, cx),
        }
    }

    fn press(&mut self, name: &str, cx: &mut Cx<'_>) {
        let press = self.top().press;
        let view = self.view(cx);
        if press(view, name, cx) {
            return;
        }
        let task = view.task().and_then(|key| cx.state.task(key));
        if let Some(motion) = keys::lookup(MOTIONS, name) {
            view.on_motion(motion, cx);
        } else if let Some((task, action)) = task.zip(keys::lookup(task_keys::KEYS, name)) {
            (action.run)(task, cx);
        } else if let Some(run) = keys::lookup(GLOBAL_KEYS, name) {
            run(self, cx);
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent, cx: &mut Cx<'_>) {
        let view = self.view(cx);
        match mouse.kind {
            MouseEventKind::ScrollUp => view.on_motion(Motion::Up, cx),
            MouseEventKind::ScrollDown => view.on_motion(Motion::Down, cx),
            MouseEventKind::ScrollLeft => view.on_motion(Motion::Left, cx),
            MouseEventKind::ScrollRight => view.on_motion(Motion::Right, cx),
            MouseEventKind::Down(MouseButton::Left)
                if view.on_click(Position::new(mouse.column, mouse.row), cx) =>
            {
                self.press("enter", cx)
            }
            _ => {}
        }
    }

    fn on_bar_key(&mut self, mut bar: Bar, name: &str, cx: &mut Cx<'_>) {
        match bar {
            Bar::Confirm(_, yes) if name.eq_ignore_ascii_case("y") => return yes(cx),
            Bar::Confirm(..) => return cx.flash(Severity::Note, "Nothing was done."),
            Bar::Command(ref mut line) => match line.on_key(name) {
                Some(LineAction::Accept) => return self.go(&line.text, cx),
                Some(LineAction::Abandon) => return,
                Some(LineAction::Complete) => line.complete(cx),
                _ => {}
            },
            Bar::Filter(ref mut line) => match line.on_key(name) {
                Some(LineAction::Accept) => return,
                Some(LineAction::Abandon) => return self.set_filter(Filter::default(), cx),
                Some(LineAction::Move) => self.press(name, cx),
                _ => {}
            },
        }
        self.bar = Some(bar);
        self.follow_filter(cx);
    }

    /// A view that stands alone replaces the stack, down to what holds unsent text. One about a task or a
    /// project goes on top.
    fn go(&mut self, typed: &str, cx: &mut Cx<'_>) {
        let typed = views::with_selection(typed, self.view(cx).task());
        match typed.as_str() {
            "" => {}
            "q" | "quit" => self.exit(Exit::Quit, cx),
            "h" | "help" => self.help(cx),
            typed => match views::open(typed, cx) {
                Err(refusal) => cx.flash(Severity::Error, refusal),
                Ok(view) if views::is_nested(typed) => cx.effects.push(Effect::Open(view)),
                Ok(view) => {
                    let unsent = self.stack.iter().rposition(|layer| layer.view.has_unsent());
                    self.stack.truncate(unsent.map_or(0, |depth| depth + 1));
                    self.push(view);
                    cx.effects.push(Effect::Reload);
                }
            },
        }
    }

    fn start_filter(&mut self, cx: &mut Cx<'_>) {
        if self.top().has_filter {
            self.view(cx).on_filter(cx);
            self.bar = Some(Bar::Filter(Line::with(cx.filter.as_str())));
        } else {
            cx.flash(Severity::Note, "There is nothing to filter here.");
        }
    }

    fn follow_filter(&mut self, cx: &mut Cx<'_>) {
        if let Some(Bar::Filter(line)) = &self.bar {
            self.set_filter(Filter::new(&line.text), cx);
        }
    }

    fn set_filter(&mut self, filter: Filter, cx: &mut Cx<'_>) {
        let top = self.top();
        if top.filter != filter {
            top.filter = filter;
            top.is_stale = true;
            self.view(cx).on_filter(cx);
        }
    }

    fn escape(&mut self, cx: &mut Cx<'_>) {
        if !self.top().filter.is_empty() {
            self.set_filter(Filter::default(), cx);
        } else if self.top().view.has_unsent() {
            cx.confirm(LOSE_UNSENT, |cx| cx.effects.push(Effect::Back));
        } else {
            cx.effects.push(Effect::Back);
        }
    }

    fn leave(&mut self, cx: &mut Cx<'_>) {
        if self.stack.len() == 1 {
            return self.exit(Exit::Quit, cx);
        }
        self.set_filter(Filter::default(), cx);
        self.escape(cx);
    }

    fn exit(&self, exit: Exit, cx: &mut Cx<'_>) {
        if self.has_unsent() {
            cx.confirm(LOSE_UNSENT, move |cx| cx.in_loop(LoopAction::Exit(exit)));
        } else {
            cx.in_loop(LoopAction::Exit(exit));
        }
    }

    fn has_unsent(&self) -> bool {
        self.stack.iter().any(|layer| layer.view.has_unsent())
    }

    fn help(&mut self, cx: &mut Cx<'_>) {
        let Layer { view, keys, .. } = self.top();
        cx.open(views::Help::about(view.crumb(), keys.clone(), &cx.options.views));
    }

    fn jump(&mut self, cx: &mut Cx<'_>) {
        let mut tasks: Vec<_> =
            cx.state.tasks().filter_map(|it| Some((Need::of_task(it)?, &it.key))).collect();
        tasks.sort();
        let proposals = views::Proposals::waiting(cx.state).map(|it| Owner::Proposal(it.id.clone()));
        let needing: Vec<_> =
            tasks.iter().map(|(_, key)| Owner::Task((*key).clone())).chain(proposals).collect();
        let view = self.view(cx);
        let here = needing.iter().position(|owner| match owner {
            Owner::Task(key) => view.task() == Some(key),
            other => view.place() == format!("proposals {other}"),
        });
        let Some(next) = needing.get(here.map_or(0, |here| (here + 1) % needing.len())) else {
            return cx.flash(Severity::Note, present::todo::NOTHING);
        };
        self.set_filter(Filter::default(), cx);
        match next {
            Owner::Task(key) if self.view(cx).select(key) => {}
            Owner::Task(key) => self.go(&format!("board {key}"), cx),
            other => self.go(&format!("proposals {other}"), cx),
        }
    }
}

/// What a running agent says and spends comes in floods, and is read from the state as a row is drawn.
fn changes_rows(update: &Update) -> bool {
    let Update::Delta(delta) = update else { return true };
    match &delta.change {
        Change::Task { change, .. } => !matches!(change, TaskChange::Activity(_)),
        Change::Session { change, .. } => {
            matches!(change, SessionChange::Created { .. } | SessionChange::Removed)
        }
        _ => true,
    }
}
