//! Sorts the ways in which the CLI fails by what the engine should do next.

use super::NAME;
use super::frames::{Fallback, TurnResult};
use crate::cli::Exit;
use crate::cli::failure::{MAX_REASON_CHARS, login_refused, mentions, needs};
use crate::{Access, Ending, PermissionMode, Setup, excerpt};

/// In lower case. A spent allowance is a 429 like any passing rate limit, so only its words tell.
const ALLOWANCE_TEXTS: [&str; 7] = [
    "you've hit your",
    "you've reached your",
    "you have reached your",
    "you're out of usage credits",
    "you're out of extra usage",
    "your org is out of usage",
    "your seat type doesn't include",
];

const LOST_CONVERSATION_TEXTS: [&str; 2] = ["no conversation found", "does not match any session title"];

/// `api_error` is the kind that the turn's last assistant frame gave.
pub fn of_result(result: &TurnResult, api_error: Option<&str>) -> Ending {
    // Beside a list of errors, `result` is only what the agent said last.
    let text = if result.errors.is_empty() { result.result.clone() } else { Some(result.errors.join("\n")) };
    of_api_error(api_error, result.api_error_status, text.as_deref().unwrap_or(&result.subtype))
}

pub fn of_api_error(kind: Option<&str>, status: Option<u16>, text: &str) -> Ending {
    let reason = excerpt::head(text, MAX_REASON_CHARS);
    match (kind, status) {
        _ if mentions(&reason, &LOST_CONVERSATION_TEXTS) => Ending::ConversationLost,
        _ if mentions(&reason, &["[auto_mode_unchecked]"]) => auto_mode_unchecked(),
        _ if mentions(&reason, &ALLOWANCE_TEXTS) => Ending::OutOfAllowance { reason, resets_at: None },
        (Some("billing_error"), _) => {
            needs(Setup::Login, format!("Claude Code's account cannot pay for the work: {reason}"))
        }
        (Some("authentication_failed"), _) | (_, Some(401 | 403)) => login_refused(NAME, &reason),
        (Some("model_not_found"), _) | (_, Some(404)) => needs(Setup::Model, reason),
        (Some("rate_limit" | "overloaded" | "server_error"), _) | (_, Some(408 | 429 | 500..)) => {
            Ending::Overloaded { reason }
        }
        _ => Ending::Failed { reason },
    }
}

/// The fallback model has failed too, and the CLI is turning to one that nobody asked for.
pub fn of_unasked_fallback(fallback: &Fallback) -> Ending {
    let cause = fallback.content.split_once(" because ").map_or(&*fallback.content, |(_, cause)| cause);
    let reason = excerpt::head(&format!("The fallback model failed too: {cause}"), MAX_REASON_CHARS);
    match fallback.trigger.as_str() {
        _ if mentions(&reason, &ALLOWANCE_TEXTS) => Ending::OutOfAllowance { reason, resets_at: None },
        "model_not_found" => needs(Setup::Model, reason),
        "overloaded" | "server_error" => Ending::Overloaded { reason },
        _ => Ending::Failed { reason },
    }
}

/// Where a mode is not allowed, the CLI falls back to asking about everything, and does not say so.
pub fn of_mode(access: Access, reported: Option<&str>) -> Option<Ending> {
    let Access::Write(mode @ (PermissionMode::Auto | PermissionMode::BypassPermissions)) = access else {
        return None;
    };
    matches!(reported?, "default" | "manual").then(|| {
        let reason =
            format!("Claude Code does not offer `{mode}` mode with this account, model or settings.");
        needs(Setup::PermissionMode, reason)
    })
}

pub fn auto_mode_unchecked() -> Ending {
    let reason =
        "Claude Code cannot use `auto` mode here: its endpoint does not run the mode's safety check.";
    needs(Setup::PermissionMode, reason.to_owned())
}

pub fn of_exit(exit: &Exit, before_handshake: bool) -> Ending {
    let refused = |texts: &[&str]| before_handshake && mentions(&exit.stderr, texts);
    match exit.ending(NAME, before_handshake) {
        _ if refused(&["root/sudo privileges"]) => {
            needs(Setup::PermissionMode, "Claude Code refuses `bypassPermissions` mode as root.".to_owned())
        }
        _ if refused(&LOST_CONVERSATION_TEXTS) => Ending::ConversationLost,
        Ending::Died { reason } if refused(&["--json-schema"]) => Ending::Failed { reason },
        ending => ending,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::failure::tests::kind;

    #[test]
    fn api_failures_are_sorted_by_their_words_before_their_status() {
        let cases = [
            (Some("rate_limit"), Some(429), "Slow down.", "overloaded"),
            (Some("rate_limit"), Some(429), "You’ve hit your weekly limit", "out_of_allowance"),
            (Some("unknown"), Some(400), "You have reached your usage limits", "out_of_allowance"),
            (Some("server_error"), None, "Connection error.", "overloaded"),
            (None, Some(503), "", "overloaded"),
            (Some("authentication_failed"), None, "Not logged in", "login"),
            (None, Some(403), "", "login"),
            (Some("billing_error"), Some(400), "Credit balance is too low", "login"),
            (Some("model_not_found"), Some(404), "", "model"),
            (Some("invalid_request"), Some(400), "Prompt is too long", "failed"),
        ];
        for (api_error, api_error_status, text, expected) in cases {
            let result = TurnResult { result: Some(text.to_owned()), api_error_status, ..Default::default() };
            assert_eq!(kind(&of_result(&result, api_error)), expected, "{api_error:?} {text}");
        }
    }

    #[test]
    fn standard_error_explains_only_an_exit_before_the_handshake() {
        let cases = [
            (1, "error: unknown option '--tools'", "install"),
            (127, "env: node: No such file or directory", "install"),
            (1, "cannot be used with root/sudo privileges", "permission_mode"),
            (1, "No conversation found with session ID: x", "conversation_lost"),
            (1, "Error: --json-schema is not valid", "failed"),
            (1, "out of memory", "died"),
        ];
        for (code, stderr, expected) in cases {
            let exit = Exit { code: Some(code), status: code.to_string(), stderr: stderr.to_owned() };
            assert_eq!([kind(&of_exit(&exit, true)), kind(&of_exit(&exit, false))], [expected, "died"]);
        }
    }
}
