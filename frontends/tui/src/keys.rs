//! A key binding is data. Handling, the hints, `?` and the manual's page all read the same tables.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy)]
pub struct Key {
    /// As [`name`] gives them. The first is the one that is shown.
    pub names: &'static [&'static str],
    /// A word or two for the hints. With none, it is only in the help.
    pub hint: &'static str,
    pub help: &'static str,
}

/// A key and its handler.
#[derive(Clone, Copy)]
pub struct Binding<H> {
    pub key: Key,
    pub run: H,
}

pub const fn bind<H>(
    names: &'static [&'static str],
    hint: &'static str,
    help: &'static str,
    run: H,
) -> Binding<H> {
    Binding { key: Key { names, hint, help }, run }
}

/// `table` and one more, which make `N`.
pub const fn with<H: Copy, const N: usize>(table: &[Binding<H>], more: Binding<H>) -> [Binding<H>; N] {
    let mut all = [more; N];
    all.split_at_mut(N - 1).0.copy_from_slice(table);
    all
}

pub fn lookup<H: Copy>(table: &[Binding<H>], name: &str) -> Option<H> {
    table.iter().find(|binding| binding.key.names.contains(&name)).map(|binding| binding.run)
}

pub fn keys_of<H>(table: &[Binding<H>]) -> Vec<Key> {
    table.iter().map(|binding| binding.key).collect()
}

/// Keys, arrows and the mouse wheel all come down to these, so they move alike in every view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
}

pub const MOTIONS: &[Binding<Motion>] = &[
    bind(&["k", "up"], "", "Up", Motion::Up),
    bind(&["j", "down"], "", "Down", Motion::Down),
    bind(&["h", "left"], "", "Left", Motion::Left),
    bind(&["l", "right"], "", "Right", Motion::Right),
    bind(&["ctrl-b", "pgup"], "", "A page up", Motion::PageUp),
    bind(&["ctrl-f", "pgdn"], "", "A page down", Motion::PageDown),
    bind(&["g", "home"], "", "To the top", Motion::First),
    bind(&["G", "end"], "", "To the end", Motion::Last),
];

impl Motion {
    /// The step along a row of things that a motion to the left or the right makes.
    pub fn sideways(self) -> Option<Self> {
        match self {
            Self::Left => Some(Self::Up),
            Self::Right => Some(Self::Down),
            _ => None,
        }
    }

    /// Where a position among `count` ends up. Sideways motions leave it be.
    pub fn from(self, position: usize, count: usize, page: usize) -> usize {
        let moved = match self {
            Self::Up => position.saturating_sub(1),
            Self::Down => position.saturating_add(1),
            Self::PageUp => position.saturating_sub(page.max(1)),
            Self::PageDown => position.saturating_add(page.max(1)),
            Self::First => 0,
            Self::Last => usize::MAX,
            Self::Left | Self::Right => position,
        };
        moved.min(count.saturating_sub(1))
    }
}

/// `j`, `M`, `ctrl-c`, `enter`
pub fn name(event: &KeyEvent) -> String {
    let key = match event.code {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::Enter => "enter".to_owned(),
        KeyCode::Backspace => "backspace".to_owned(),
        KeyCode::PageUp => "pgup".to_owned(),
        KeyCode::PageDown => "pgdn".to_owned(),
        KeyCode::BackTab => "shift-tab".to_owned(),
        other => other.to_string().to_lowercase(),
    };
    let held = |modifier, prefix| if event.modifiers.contains(modifier) { prefix } else { "" };
    format!("{}{}{key}", held(KeyModifiers::CONTROL, "ctrl-"), held(KeyModifiers::ALT, "alt-"))
}
