//! Following the engine's updates, for the commands that stay to watch.

mod ask;
mod task;
mod watch;

use coli_protocol::Timestamp;

pub use self::ask::Asked;
pub use self::task::{TaskWatch, log_after};
pub use self::watch::{News, Watch};
use crate::terminal::{Text, style};
use crate::views;

/// A line of progress, and its time.
pub fn describe(news: &News) -> Option<(Timestamp, Text)> {
    let aside = |words: &str| Some((Timestamp::now(), Text::styled(style::ATTENTION, words)));
    match news {
        News::Logged(_, entry) => Some((entry.line.at, views::activity::words(&entry.line))),
        News::Status(task) => Some((task.status_since, views::task::standing(task))),
        News::Failing(health) => aside(&views::health::words(health)),
        News::Lost => aside("The daemon went away. Waiting for it; agents keep running."),
        News::Reconnected => aside("The daemon is back."),
        News::Skipped => None,
    }
}
