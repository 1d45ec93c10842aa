//! Waiting for a time of day.

use std::time::Duration;

use coli_protocol::Timestamp;

/// Timers stand still while a laptop sleeps, so a long wait looks at the wall clock this often.
const LOOK_INTERVAL: Duration = Duration::from_secs(30);

pub async fn sleep_until(at: Timestamp) {
    while Timestamp::now() < at {
        tokio::time::sleep(at.since(Timestamp::now()).min(LOOK_INTERVAL)).await;
    }
}
