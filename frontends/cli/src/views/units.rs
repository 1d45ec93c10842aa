//! Times, counts and money, as short as they can be.

use std::time::Duration;

use coli_protocol::Timestamp;
use jiff::tz::TimeZone;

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

pub fn time_of_day(at: Timestamp) -> String {
    local(at, "%H:%M:%S")
}

/// Rounded up, for a time that something lasts until.
pub fn minute_after(at: Timestamp) -> String {
    local(Timestamp(at.0.div_ceil(60_000).saturating_mul(60_000)), "%H:%M")
}

pub fn date_and_time(at: Timestamp) -> String {
    local(at, "%Y-%m-%d %H:%M")
}

fn local(at: Timestamp, format: &str) -> String {
    let instant = i64::try_from(at.0).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    instant.unwrap_or_default().to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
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
            (dollars(0), "$0.00"),
            (dollars(900), "<$0.01"),
            (dollars(1_256_000), "$1.26"),
        ] {
            assert_eq!(shown, expected);
        }
    }
}
