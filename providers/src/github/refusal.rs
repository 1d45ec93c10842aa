//! Turning GitHub's errors into ours.

use serde_json::Value;

use crate::ProviderError;
use crate::http::{GraphqlError, Reply, StatusCode, failing};

/// How many characters of GitHub's words go into a message.
const WORDS_LIMIT: usize = 1000;

const NOT_FOUND_ADVICE: &str = "Check the name, and that the token may see it.";

/// What a REST error says. The items of its `errors` are objects on some routes and strings on others.
pub(super) fn words(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten().filter_map(|item| {
        match item.as_str().or(item["message"].as_str()) {
            Some(text) => Some(text.to_owned()),
            None => Some(format!("`{}` is {}", item["field"].as_str()?, item["code"].as_str()?)),
        }
    });
    let parts: Vec<_> = body["message"].as_str().map(str::to_owned).into_iter().chain(details).collect();
    if parts.is_empty() { reply.status.to_string() } else { parts.join(": ") }
}

pub(super) fn of_rest(service: &str, reply: &Reply) -> ProviderError {
    let said = sentence(&words(reply));
    if matches!(reply.status, StatusCode::NOT_FOUND | StatusCode::GONE) {
        return ProviderError::NotFound(format!("{service} says: {said} {NOT_FOUND_ADVICE}"));
    }
    let wanted = reply.header("x-accepted-github-permissions");
    let wanted = wanted.filter(|_| reply.status == StatusCode::FORBIDDEN);
    let advice = wanted.map(|wanted| format!(" Give the token this permission: {wanted}."));
    ProviderError::Refused(format!("{service} refuses: {said}{}", advice.unwrap_or_default()))
}

pub(super) fn of_graphql(service: &str, error: &GraphqlError) -> ProviderError {
    let said = sentence(&error.message);
    match error.kind.as_deref() {
        Some("NOT_FOUND") => ProviderError::NotFound(format!("{service} says: {said} {NOT_FOUND_ADVICE}")),
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => {
            ProviderError::Refused(format!("{service} refuses: {said} Check what the token may do."))
        }
        None if error.extension("code") == Some("undefinedField") => ProviderError::Unsupported(format!(
            "{service} lacks something that coli asks for: {said} It needs a newer Enterprise Server."
        )),
        // These quote a request's id, so their words would differ from one poll to the next.
        None if error.extensions.is_null() => failing(service, "could not finish a query"),
        Some("INTERNAL" | "SERVICE_UNAVAILABLE" | "TIMEOUT" | "RESOURCE_LIMITS_EXCEEDED") => {
            failing(service, "could not finish a query")
        }
        _ => ProviderError::Refused(format!("{service} refuses: {said}")),
    }
}

fn sentence(words: &str) -> String {
    let words: String = words.trim().chars().take(WORDS_LIMIT).collect();
    format!("{}.", words.trim_end_matches('.'))
}
