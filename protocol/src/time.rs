//! Instants, as integers so that both codecs keep them exactly.

use std::ops::Add;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
#[apply(scalar)]
#[derive(Copy, Default)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// By the system's clock, which can go backwards.
    pub fn now() -> Self {
        Self::default() + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
    }

    /// The time from `earlier` until this instant; zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}
