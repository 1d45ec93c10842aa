//! A deadline that may not be set, as a branch of `select!`.

use tokio::time::{Instant, sleep_until};

/// Waits until `deadline`, or for ever if there is none.
pub async fn reached(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
