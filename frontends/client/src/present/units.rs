//! Times, counts and money, as short as they can be.

use std::time::Duration;

use coli_protocol::Timestamp;
use jiff::tz::TimeZone;

/// Now, and where.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub now: Timestamp,
    pub zone: &'a TimeZone,
}

impl Clock<'_> {
    pub fn format(self, at: Timestamp, format: &str) -> String {
        let instant = i64::try_from(at.0).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
        instant.unwrap_or_default().to_zoned_datetime(self.zone.clone()).strftime(format).to_string()
    }

    pub fn time_of_day(self, at: Timestamp) -> String {
        self.format(at, "%H:%M:%S")
    }

    pub fn date_and_time(self, at: Timestamp) -> String {
        self.format(at, "%Y-%m-%d %H:%M")
    }

    /// `17:30`, with its date unless that is today's.
    pub fn deadline(self, at: Timestamp) -> String {
        let is_today = self.format(at, "%F") == self.format(self.now, "%F");
        self.format(at, if is_today { "%H:%M" } else { "%H:%M on %-d %b" })
    }
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn age(since: Timestamp, now: Timestamp) -> String {
    let age = now.since(since);
    if age.as_secs() < 10 { format!("{}s", age.as_secs()) } else { duration(age) }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => format!("{count} tokens"),
        1000..999_950 => format!("{:.1}k tokens", count as f64 / 1e3),
        _ => format!("{:.1}M tokens", count as f64 / 1e6),
    }
}

pub fn dollars(micro_usd: u64) -> String {
    match micro_usd {
        1..5000 => "<$0.01".to_owned(),
        _ => format!("${:.2}", micro_usd as f64 / 1e6),
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        ..999_500 => format!("{:.0} kB", count as f64 / 1e3),
        999_500..999_500_000 => format!("{:.0} MB", count as f64 / 1e6),
        _ => format!("{:.1} GB", count as f64 / 1e9),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_short() {
        for (shown, expected) in [
            (duration(Duration::from_millis(1250)), "1.2s"),
            (duration(Duration::from_secs(119)), "119s"),
            (duration(Duration::from_secs(3600)), "60m"),
            (duration(Duration::from_secs(200_000)), "2d"),
            (tokens(999), "999 tokens"),
            (tokens(999_999), "1.0M tokens"),
            (bytes(4096), "4 kB"),
            (bytes(999_999), "1 MB"),
            (bytes(1_440_000_000), "1.4 GB"),
            (dollars(0), "$0.00"),
            (dollars(900), "<$0.01"),
            (dollars(1_256_000), "$1.26"),
        ] {
            assert_eq!(shown, expected);
        }
    }
}
