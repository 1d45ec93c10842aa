//! What each colour means. Only the terminal's own palette is used, and never black or white, so
//! that every theme reads well. No meaning rests on colour alone.

use coli_client::present::Tone;
use ratatui::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const QUIET: Style = Style::new().add_modifier(Modifier::DIM);
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);
/// Keys, and what has the focus.
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const BUSY: Style = Style::new().fg(Color::Blue);
pub const GOOD: Style = Style::new().fg(Color::Green);
/// Waits for the operator. Yellow cannot be read on most light themes.
pub const ATTENTION: Style = Style::new().fg(Color::Magenta);
pub const BAD: Style = Style::new().fg(Color::Red);

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => STRONG,
        Tone::Quiet => QUIET,
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Attention => ATTENTION,
        Tone::Busy => BUSY,
        Tone::Command => ACCENT,
    }
}
