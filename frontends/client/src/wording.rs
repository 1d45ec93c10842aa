//! How every frontend words amounts, times and trouble, and makes other people's text safe to show.

use std::time::Duration;

use coli_protocol::{AuditVerdict, Backup, Health, Outage, Timestamp, WorktreeReport};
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

/// `2 worktrees, 1.4 GB`
pub fn worktrees<'a>(reports: impl IntoIterator<Item = &'a WorktreeReport>) -> String {
    let sizes: Vec<_> = reports.into_iter().map(|report| report.bytes.unwrap_or(0)).collect();
    format!("{}, {}", count(sizes.len(), "worktree"), bytes(sizes.iter().sum()))
}

/// `3 tasks, 1 config file and 2 transcripts`
pub fn backup(backup: &Backup) -> String {
    let count = |number: u32, noun| count(number as usize, noun);
    let (tasks, files) = (count(backup.tasks, "task"), count(backup.config_files, "config file"));
    format!("{tasks}, {files} and {}", count(backup.transcripts, "transcript"))
}

pub fn audit_verdict(verdict: &AuditVerdict) -> String {
    match (verdict.first_altered, verdict.intact) {
        (Some(number), _) => {
            format!("Entry {number} of the audit log is the first that is altered or missing.")
        }
        (None, 0) => "The audit log is empty.".to_owned(),
        (None, last) => {
            format!("The audit log is intact. It ends with entry {last}, whose hash is {}.", verdict.head)
        }
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn local_time(at: Timestamp, format: &str, zone: &TimeZone) -> String {
    let instant = i64::try_from(at.0).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    instant.unwrap_or_default().to_zoned_datetime(zone.clone()).strftime(format).to_string()
}

/// `GitHub: rate limited until 14:05`
pub fn trouble(health: &Health, zone: &TimeZone) -> String {
    let (service, trouble) = (service(&health.poller), &health.trouble);
    match (trouble.cause, trouble.until) {
        (Outage::RateLimited, Some(until)) => {
            let minute_after = Timestamp(until.0.div_ceil(60_000).saturating_mul(60_000));
            format!("{service}: rate limited until {}", local_time(minute_after, "%H:%M", zone))
        }
        (Outage::RateLimited, None) => format!("{service}: rate limited"),
        (Outage::LoggedOut, _) => format!("{service}: log in again. {}", trouble.problem),
        _ => format!(
            "{service}: failing since {}. {}",
            local_time(trouble.since, "%H:%M:%S", zone),
            trouble.problem
        ),
    }
}

/// A poller's name is its role, a colon, and its tracker's or forge's name.
fn service(poller: &str) -> &str {
    match poller.split_once(':').map_or(poller, |(_, service)| service) {
        "linear" => "Linear",
        "github" | "github.com" => "GitHub",
        other => other,
    }
}

/// The text with a visible stand-in for each character that could steer a terminal.
pub fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").chars().map(|c| if is_harmless(c) { c } else { stand_in(c) }).collect()
}

/// Control characters steer a terminal, and direction overrides make a line read as another.
pub fn is_harmless(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    matches!(c, '\n' | '\t') || !(c.is_control() || reorders)
}

/// Unicode has a picture for each ASCII control, such as ␛.
fn stand_in(c: char) -> char {
    char::from_u32(0x2400 + u32::from(c)).filter(|_| c < ' ').unwrap_or(char::REPLACEMENT_CHARACTER)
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
