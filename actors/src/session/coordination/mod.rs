//! Coordination between agents: channels, leases, and the tools with which a family is managed.
//!
//! A session's owner gives it a [`Seat`], which says who it is and what it can reach. Every call is an event on
//! that session's own stream, so no argument names a sender or a channel.

mod calls;
mod family;
mod leasing;
mod reading;
mod seat;
#[cfg(test)]
mod tests;
mod tools;

use coli_protocol::{Error, ErrorCode, Sender};

pub use self::calls::{Call, Caller};
pub use self::reading::{Opening, pushes};
pub use self::seat::Seat;
use crate::settings::Settings;
use crate::support::prompts::quote;

pub fn require_on(settings: &Settings) -> Result<(), Error> {
    let words = "Coordination is an experiment, and is off. Set `\"experimental\": true` and \
                 `\"experiments\": [\"coordination\"]` in the config, and run `coli config reload`.";
    if settings.has_coordination() { Ok(()) } else { Err(Error::new(ErrorCode::Unsupported, words)) }
}

/// Every line of `text` is quoted, so none can pass for the line that says who wrote it.
pub fn attributed(from: &Sender, text: &str) -> String {
    let who = match from {
        Sender::Operator => "the operator".to_owned(),
        Sender::Coli => "coli".to_owned(),
        Sender::Plan => "the project's planner (an agent, not the operator)".to_owned(),
        agent => format!("{agent} (an agent, not the operator)"),
    };
    format!("From {who}:\n{}", quote(text))
}
