//! The interface, driven by keys and drawn into a buffer, with the daemon's part played by the test.

mod board;
mod channels;
mod diff;
mod frame;
mod housekeeping;
mod plans;
mod properties;
mod reports;
mod reviews;
mod routing;
mod sample;
mod tracker;

use std::time::Duration;

use coli_protocol::{
    Change, Command, Delta, Error, Outcome, State, Task, TaskChange, Timestamp, Update, Version,
};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::Options;
use crate::app::{App, Awaited, Output};
use crate::cx::{Cx, LoopAction};

const SIZES: [(u16, u16); 3] = [(80, 24), (120, 35), (200, 50)];
/// 2026-03-02 14:00 UTC.
pub const NOW: Timestamp = Timestamp(1_772_460_000_000);

pub struct Rig {
    pub app: App,
    pub state: State,
    pub options: Options,
    /// What has been sent and not answered, oldest first.
    pub sent: Vec<(Command, Awaited)>,
    pub loop_actions: Vec<LoopAction>,
    version: Version,
}

pub fn options() -> Options {
    Options {
        context: "default".into(),
        root: "/src/app".into(),
        repo: Some("app".into()),
        label: None,
        is_remote: false,
        place: None,
        views: Vec::new(),
        warnings: Vec::new(),
        color: true,
        tick: Duration::from_secs(1),
        retention: Some(Duration::from_hours(30 * 24)),
        zone: jiff::tz::TimeZone::UTC,
    }
}

impl Rig {
    /// On a day's worth of tasks.
    pub fn new() -> Self {
        Self::on(sample::state(), options())
    }

    pub fn on(state: State, options: Options) -> Self {
        let mut cx = Cx::new(&state, &options, NOW);
        let (app, effects) = (App::new(&mut cx), cx.effects);
        let mut rig =
            Self { app, state, options, sent: Vec::new(), loop_actions: Vec::new(), version: Version(1000) };
        rig.step(|_, cx| cx.effects = effects);
        rig
    }

    pub fn step(&mut self, act: impl FnOnce(&mut App, &mut Cx<'_>)) {
        let mut cx = Cx::new(&self.state, &self.options, NOW);
        act(&mut self.app, &mut cx);
        for output in self.app.settle(&mut cx) {
            match output {
                Output::Send(command, awaited) => self.sent.push((command, awaited)),
                Output::LoopAction(action) => self.loop_actions.push(action),
            }
        }
    }

    /// Types each character. `\n` is enter, `\t` tab, `\x1b` escape, and the other controls are ctrl-keys.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for c in keys.chars() {
            let key = match c {
                '\n' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '↓' => KeyCode::Down.into(),
                '↑' => KeyCode::Up.into(),
                '⏎' => KeyEvent::new(KeyCode::Enter, KeyModifiers::ALT),
                '\x01'..='\x1a' => {
                    KeyEvent::new(KeyCode::Char(char::from(c as u8 + 0x60)), KeyModifiers::CONTROL)
                }
                _ => KeyCode::Char(c).into(),
            };
            self.step(|app, cx| app.on_event(Event::Key(key), cx));
        }
        self
    }

    /// Answers the oldest request, and gives it.
    pub fn reply(&mut self, result: Result<Outcome, Error>) -> Command {
        let (command, awaited) = self.sent.remove(0);
        self.step(|app, cx| app.on_reply(awaited, result, cx));
        command
    }

    pub fn apply(&mut self, change: Change) {
        self.state.apply(&change).unwrap();
        self.version = self.version.next();
        let update = Update::Delta(Delta::new(self.version, change).into());
        self.step(|app, cx| app.on_update(&update, cx));
    }

    pub fn change(&mut self, key: &str, edit: impl FnOnce(&mut Task)) {
        let old = self.state.task(&key.parse().unwrap()).unwrap().clone();
        let mut new = old.clone();
        edit(&mut new);
        for change in TaskChange::between(&old, &new) {
            self.apply(Change::Task { key: old.key.clone(), change });
        }
    }

    pub fn selected(&mut self) -> String {
        self.app.top().view.task().map(ToString::to_string).unwrap_or_default()
    }

    pub fn buffer(&mut self, width: u16, height: u16) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.step(|app, cx| crate::frame::draw(app, buffer.area, &mut buffer, cx));
        buffer
    }

    /// The screen as a terminal would show it.
    pub fn screen(&mut self, width: u16, height: u16) -> String {
        let buffer = self.buffer(width, height);
        let lines = buffer.content.chunks(width.into()).map(|cells| {
            let (mut line, mut x) = (String::new(), 0);
            while let Some(cell) = cells.get(x) {
                line += cell.symbol();
                x += cell.symbol().width().max(1);
            }
            line.trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        let screen = self.screen(120, 35);
        assert!(screen.contains(words), "{words:?} is not on\n{screen}");
        self
    }

    /// Pins the screen at every size.
    pub fn pin(&mut self, name: &str) {
        for (width, height) in SIZES {
            insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(format!("{name}_{width}x{height}"), self.screen(width, height));
            });
        }
    }
}
