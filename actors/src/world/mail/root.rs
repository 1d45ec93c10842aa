//! What the root of the tree can be told.

use std::path::PathBuf;

use futures::future::BoxFuture;

/// A write to a repository, which sends its own result to whoever asked for it.
pub type Job = BoxFuture<'static, ()>;

pub enum Message {
    WriteRepo {
        path: PathBuf,
        job: Job,
    },
    /// A write at this path has ended.
    Written(PathBuf),
    /// Start the service that has this place in the order of starting.
    Restart(usize),
}
