//! The operator's days and times of day.

use std::ops::Range;
use std::time::Duration;

use coli_protocol::Timestamp;
use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

const WORKING_HOURS: Range<i8> = 9..17;
/// Whatever has waited longer is no more late for it.
const LONGEST_COUNT_DAYS: usize = 3660;

#[derive(Debug, Clone, smart_default::SmartDefault)]
pub struct Calendar(#[default(TimeZone::UTC)] pub TimeZone);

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

    /// The time from `start` until `end` that falls from Monday to Friday, between 09:00 and 17:00.
    pub fn working_time(&self, start: Timestamp, end: Timestamp) -> Duration {
        let days = self.zoned(start).date().series(1.day()).take(LONGEST_COUNT_DAYS);
        let days = days.take_while(|day| *day <= self.zoned(end).date());
        let hours = days
            .filter(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday))
            .filter_map(|day| {
                let at = |hour| {
                    let at = day.at(hour, 0, 0, 0).to_zoned_datetime(self.0.clone()).ok()?;
                    u64::try_from(at.timestamp().as_millisecond()).ok().map(Timestamp)
                };
                Some(at(WORKING_HOURS.end)?.min(end).since(at(WORKING_HOURS.start)?.max(start)))
            });
        hours.sum()
    }

    /// The days from today here until `day`, which is `YYYY-MM-DD` in no zone. Once it is past, they are negative.
    pub fn days_until(&self, day: &str, now: Timestamp) -> Option<i32> {
        Some(self.zoned(now).date().until(day.parse::<Date>().ok()?).ok()?.get_days())
    }

    fn zoned(&self, at: Timestamp) -> ZonedDateTime {
        let at = i64::try_from(at.0).ok().and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok());
        at.unwrap_or(jiff::Timestamp::MAX).to_zoned_datetime(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // As rules, so that no test depends on the machine's database of zones.
    const LOS_ANGELES: &str = "PST8PDT,M3.2.0,M11.1.0";
    const AUCKLAND: &str = "NZST-12NZDT,M9.5.0,M4.1.0/3";

    fn at(text: &str) -> Timestamp {
        Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_millisecond().try_into().unwrap())
    }

    fn calendar(zone: &str) -> Calendar {
        Calendar(TimeZone::posix(zone).unwrap())
    }

    #[test]
    fn only_local_working_hours_count() {
        let cases = [
            // From Friday at 16:00 to Monday at 10:00.
            ("UTC0", "2026-02-27T16:00Z", "2026-03-02T10:00Z", 2),
            ("UTC0", "2026-02-28T10:00Z", "2026-03-01T16:00Z", 0),
            ("UTC0", "2026-03-02T03:00Z", "2026-03-09T03:00Z", 40),
            ("UTC0", "2026-03-03T10:00Z", "2026-03-02T10:00Z", 0),
            // It is Saturday in Greenwich, and still Friday here.
            (LOS_ANGELES, "2026-02-27T15:00-08:00", "2026-02-27T17:00-08:00", 2),
            // The clocks go forward over this weekend, and back over the next one here.
            (LOS_ANGELES, "2026-03-06T16:00-08:00", "2026-03-09T10:00-07:00", 2),
            (LOS_ANGELES, "2026-10-30T16:00-07:00", "2026-11-02T10:00-08:00", 2),
            // It is Sunday in Greenwich, and already Monday here.
            (AUCKLAND, "2026-03-02T09:00+13:00", "2026-03-02T12:00+13:00", 3),
        ];
        for (zone, start, end, hours) in cases {
            assert_eq!(
                calendar(zone).working_time(at(start), at(end)),
                Duration::from_hours(hours),
                "{start} to {end}"
            );
        }
    }

    #[test]
    fn a_deadline_is_a_local_day() {
        let cases = [
            (LOS_ANGELES, "2026-03-08T23:30-07:00", 1),
            (LOS_ANGELES, "2026-03-09T23:30-07:00", 0),
            (LOS_ANGELES, "2026-03-10T00:00-07:00", -1),
            (LOS_ANGELES, "2026-03-07T23:30-08:00", 2),
            (AUCKLAND, "2026-03-09T00:30+13:00", 0),
        ];
        for (zone, now, days) in cases {
            assert_eq!(calendar(zone).days_until("2026-03-09", at(now)), Some(days), "{now}");
        }
        assert_eq!(Calendar::default().days_until("soon", Timestamp(0)), None);
    }
}
