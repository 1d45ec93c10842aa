//! Styles, by what they mean. They use the terminal's own palette, so they suit any theme.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
/// Something waits for the operator.
pub const ATTENTION: Style = AnsiColor::Yellow.on_default();
/// Work in progress.
pub const BUSY: Style = AnsiColor::Blue.on_default();
/// Something to type.
pub const COMMAND: Style = AnsiColor::Cyan.on_default();
