//! A curfew, as the operator types it.

use coli_protocol::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};

const FORMS: &str = "Give a time of day such as 17:30, a span such as 2h or 45m, or `clear`.";

/// A time of day means its next occurrence. `clear` gives `None`. An error is words for the operator.
pub fn parse(typed: &str, now: Timestamp, zone: &TimeZone) -> Result<Option<Timestamp>, String> {
    let text = typed.to_lowercase().replace(' ', "");
    if text == "clear" {
        return Ok(None);
    }
    let after_span = || Some(now + text.parse::<SignedDuration>().ok()?.try_into().ok()?);
    let time = ["%H:%M", "%I:%M%P", "%I%P"].into_iter().find_map(|format| Time::strptime(format, &text).ok());
    let at = time.map_or_else(after_span, |time| next(time, now, zone));
    at.map(Some).ok_or_else(|| format!("{typed:?} is not a curfew. {FORMS}"))
}

fn next(time: Time, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let now = jiff::Timestamp::from_millisecond(now.0.try_into().ok()?).ok()?.to_zoned_datetime(zone.clone());
    let on = |day: &ZonedDateTime| day.with().time(time).build().ok();
    let at = on(&now).filter(|today| *today > now).or_else(|| on(&now.tomorrow().ok()?))?;
    at.timestamp().as_millisecond().try_into().ok().map(Timestamp)
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    #[test]
    fn a_time_is_its_next_occurrence_in_the_operators_zone() {
        const HOUR: u64 = 3_600_000;
        let noon = Timestamp(10 * HOUR);
        let zone = TimeZone::fixed(offset(2));
        let cases = [
            ("17:30", 5.5),
            ("5:30 PM", 5.5),
            ("5pm", 5.0),
            ("7:00", 19.0),
            ("12:00", 24.0),
            ("2h", 2.0),
            (" 1h 30m", 1.5),
            ("0m", 0.0),
        ];
        for (typed, hours) in cases {
            assert_eq!(
                parse(typed, noon, &zone),
                Ok(Some(Timestamp(noon.0 + (hours * HOUR as f64) as u64))),
                "{typed}"
            );
        }
        assert_eq!(parse("Clear", noon, &zone), Ok(None));
        for typed in ["", "17", "25:00", "-2h", "soon"] {
            assert!(parse(typed, noon, &zone).is_err(), "{typed}");
        }
    }
}
