//! Sorts an agent's refusals by what the engine should do next.

use crate::cli::failure::{MAX_REASON_CHARS, login_refused, mentions, needs};
use crate::cli::rpc::{Refusal, text};
use crate::{Ending, Setup, excerpt};

const AUTHENTICATION_REQUIRED: i64 = -32000;

/// In lower case. A spent allowance is a 429 like any passing rate limit, so only its words tell.
const ALLOWANCE_TEXTS: [&str; 6] = [
    "daily quota",
    "exhausted your capacity",
    "usage limit",
    "hit your limit",
    "out of credits",
    "insufficient_quota",
];

pub fn words(refusal: &Refusal) -> String {
    let words = format!("{} {}", refusal.message, text(&refusal.data["details"]));
    excerpt::head(words.trim(), MAX_REASON_CHARS)
}

/// Gemini gives the API's status as the code. The protocol itself has a code only for a missing login.
pub fn of_refusal(name: &str, refusal: &Refusal) -> Ending {
    let reason = words(refusal);
    match refusal.code {
        _ if mentions(&reason, &ALLOWANCE_TEXTS) => Ending::OutOfAllowance { reason, resets_at: None },
        AUTHENTICATION_REQUIRED | 401 | 403 => login_refused(name, &reason),
        _ if mentions(&reason, &["api key not valid", "api key expired"]) => login_refused(name, &reason),
        404 => needs(Setup::Model, reason),
        408 | 429 | 500..600 => Ending::Overloaded { reason },
        _ if mentions(&reason, &["rate limit", "overloaded"]) => Ending::Overloaded { reason },
        400..500 => Ending::Failed { reason },
        _ => Ending::Died { reason: format!("{name} failed: {reason}") },
    }
}
