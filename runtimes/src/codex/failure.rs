//! Sorts the ways in which a turn fails by what the engine should do next.

use coli_protocol::Timestamp;

use super::NAME;
use super::frames::ErrorInfo;
use crate::cli::failure::{MAX_REASON_CHARS, login_refused, mentions, needs};
use crate::{Ending, Setup, excerpt};

/// Codex would try for ever while the network is down. After this many, the engine does the waiting.
pub const MAX_RETRIES: u32 = 12;

/// A hook in Codex's own interface gives no `info`.
pub fn of_turn(message: &str, info: Option<&ErrorInfo>, resets_at: Option<Timestamp>) -> Ending {
    let reason = excerpt::head(message, MAX_REASON_CHARS);
    let (kind, status) = match info {
        Some(ErrorInfo::Kind(kind)) => (kind.as_str(), None),
        Some(ErrorInfo::Detailed(info)) if let Some((kind, detail)) = info.first_key_value() => {
            (kind.as_str(), detail.http_status_code)
        }
        _ => ("", None),
    };
    let says = |phrases: &[&str]| mentions(&reason, phrases);
    let is_spent = kind == "usageLimitExceeded"
        || kind.ends_with("SpendLimitExceeded")
        || says(&["hit your usage limit", "quota exceeded"]);
    match (kind, status) {
        _ if is_spent => Ending::OutOfAllowance { reason, resets_at },
        ("unauthorized", _) | (_, Some(401 | 403)) => login_refused(NAME, &reason),
        _ if says(&["status 401", "missing environment variable", "sign in again"]) => {
            login_refused(NAME, &reason)
        }
        ("modelNotFound", _) | (_, Some(404)) => needs(Setup::Model, reason),
        // It compacts by itself when the conversation is resumed.
        _ if kind == "contextWindowExceeded" || says(&["ran out of room"]) => Ending::Died { reason },
        (_, Some(400..=407 | 409..=428)) => Ending::Failed { reason },
        ("serverOverloaded" | "rateLimitExceeded" | "internalServerError" | "flexUnavailable", _) => {
            Ending::Overloaded { reason }
        }
        _ if matches!(info, Some(ErrorInfo::Detailed(_)))
            || says(&["retry limit", "high demand", "stream disconnected", "reconnecting"]) =>
        {
            Ending::Overloaded { reason }
        }
        _ => Ending::Failed { reason },
    }
}

pub fn is_conversation_lost(words: &str) -> bool {
    mentions(words, &["no rollout found", "thread not found", "invalid thread id", "invalid session id"])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cli::failure::tests::kind;

    #[test]
    fn failures_are_sorted_by_their_type_or_else_by_their_words() {
        let cases = [
            (json!("usageLimitExceeded"), "", "out_of_allowance"),
            (json!("projectSpendLimitExceeded"), "", "out_of_allowance"),
            (Value::Null, "You’ve hit your usage limit.", "out_of_allowance"),
            (json!({"responseTooManyFailedAttempts": {"httpStatusCode": 429}}), "", "overloaded"),
            (json!({"responseStreamDisconnected": {}}), "", "overloaded"),
            (Value::Null, "exceeded retry limit, last status: 429", "overloaded"),
            (json!({"httpConnectionFailed": {"httpStatusCode": 401}}), "", "login"),
            (Value::Null, "unexpected status 401 Unauthorized", "login"),
            (json!({"httpConnectionFailed": {"httpStatusCode": 400}}), "", "failed"),
            (json!("modelNotFound"), "", "model"),
            (json!("contextWindowExceeded"), "", "died"),
            (json!("cyberPolicy"), "Refused.", "failed"),
        ];
        for (info, message, expected) in cases {
            let info: Option<ErrorInfo> = serde_json::from_value(info).unwrap();
            assert_eq!(kind(&of_turn(message, info.as_ref(), None)), expected, "{message}");
        }
    }
}
