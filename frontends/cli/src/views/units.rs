//! Times, counts and money, as short as they can be.

use coli_client::wording;
pub use coli_client::wording::{age, count, dollars, duration, tokens};
use coli_protocol::Timestamp;
use jiff::tz::TimeZone;

pub fn time_of_day(at: Timestamp) -> String {
    local(at, "%H:%M:%S")
}

pub fn date_and_time(at: Timestamp) -> String {
    local(at, "%Y-%m-%d %H:%M")
}

fn local(at: Timestamp, format: &str) -> String {
    wording::local_time(at, format, &TimeZone::system())
}
