//! The operator's days and times of day.

use coli_protocol::Timestamp;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

#[derive(Debug, Clone)]
pub struct Calendar(pub TimeZone);

impl Default for Calendar {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Calendar {
    /// The start of the day that `at` is in, and the start of the next.
    pub fn day_of(&self, at: Timestamp) -> (Timestamp, Timestamp) {
        let start =
            |day: ZonedDateTime| u64::try_from(day.start_of_day().ok()?.timestamp().as_millisecond()).ok();
        let today = self.zoned(at);
        let end = today.tomorrow().ok().and_then(start).unwrap_or(u64::MAX);
        (Timestamp(start(today).unwrap_or_default()), Timestamp(end))
    }

    /// `17:30`, with its date unless that is today's.
    pub fn words(&self, at: Timestamp, now: Timestamp) -> String {
        let at = self.zoned(at);
        at.strftime(if at.date() == self.zoned(now).date() { "%H:%M" } else { "%H:%M on %-d %b" }).to_string()
    }

    fn zoned(&self, at: Timestamp) -> ZonedDateTime {
        let at = i64::try_from(at.0).ok().and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok());
        at.unwrap_or(jiff::Timestamp::MAX).to_zoned_datetime(self.0.clone())
    }
}
