//! Following the engine's updates, for the commands that stay to watch.

mod ask;
mod task;
mod watch;

use coli_client::present::{self, Text, Tone, activity};
use coli_protocol::Timestamp;

pub use self::ask::Asked;
pub use self::task::{TaskWatch, log_after};
pub use self::watch::{News, Watch};
use crate::views;

/// A line of progress, and its time.
pub fn describe(news: &News) -> Option<(Timestamp, Text)> {
    let aside = |words: &str| Some((Timestamp::now(), Tone::Attention.of(words)));
    match news {
        News::Logged(_, entry) => Some((entry.line.at, activity::words(&entry.line))),
        News::Status(task) => Some((task.status_since, views::task::status(task))),
        News::Failing(health) => aside(&views::health::words(health)),
        News::Lost => aside("The daemon went away. Waiting for it; agents keep running."),
        News::Reconnected => aside(present::daemon::IS_BACK),
        News::Skipped => None,
    }
}
