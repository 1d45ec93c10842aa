//! Linear's failures, in the forms that it sends them. Give them to [`Server::fail`](crate::Server::fail).

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::graphql::Error;
use crate::{Failure, Reply};

/// A 400, whose headers give the reset in milliseconds since the epoch.
pub fn rate_limited(reset_in: Duration) -> Reply {
    spent(rate_limited_without_headers(), "requests", 0, reset_in)
}

/// Requests are left, and too little complexity for this one.
pub fn complexity_limited(reset_in: Duration) -> Reply {
    let reply = spent(rate_limited_without_headers(), "requests", 2000, Duration::from_secs(3600));
    spent(reply, "complexity", 40, reset_in)
}

pub fn rate_limited_without_headers() -> Reply {
    let mut error = error("ratelimited", "RATELIMITED", "Rate limit exceeded");
    error["extensions"]["statusCode"] = 429.into();
    Reply::json(400, json!({"errors": [error]}))
}

/// A 429 from in front of the API, with no GraphQL in it.
pub fn too_many_requests(retry_after: Duration) -> Reply {
    Reply::text(429, "Too Many Requests").header("retry-after", retry_after.as_secs())
}

pub fn bad_gateway() -> Reply {
    Reply::text(502, "<html><body>Bad Gateway</body></html>")
}

pub fn unauthenticated() -> Reply {
    let message = "Authentication required, not authenticated";
    Reply::json(401, json!({"errors": [error("authentication error", "AUTHENTICATION_ERROR", message)]}))
}

pub fn key_sent_as_bearer() -> Reply {
    let message = "Remove the Bearer prefix from the Authorization header.";
    Reply::json(400, json!({"errors": [error("invalid input", "INPUT_ERROR", message)]}))
}

pub fn invalid_query(message: &str) -> Reply {
    Reply::json(400, json!({"errors": [error("graphql error", "GRAPHQL_VALIDATION_FAILED", message)]}))
}

/// A 200 with no data, and an error of this `extensions.type`, such as `lock timeout` or `forbidden`.
pub fn of_type(kind: &str, for_the_user: &str) -> Reply {
    let mut error = error(kind, &kind.to_uppercase().replace(' ', "_"), kind);
    error["extensions"]["userPresentableMessage"] = for_the_user.into();
    Reply::json(200, json!({"data": null, "errors": [error]}))
}

/// A 200 with an error, beside data that lacks the issues.
pub fn partial_data() -> Failure {
    Failure::edit(|body| {
        body["data"]["issues"]["nodes"] = json!([]);
        body["errors"] = json!([error("internal error", "INTERNAL_SERVER_ERROR", "Internal server error")]);
    })
}

pub(super) fn spent(reply: Reply, budget: &str, remaining: usize, reset_in: Duration) -> Reply {
    let reset = SystemTime::UNIX_EPOCH.elapsed().expect("a clock past the epoch") + reset_in;
    reply
        .header(&format!("x-ratelimit-{budget}-remaining"), remaining)
        .header(&format!("x-ratelimit-{budget}-reset"), reset.as_millis())
}

pub(super) fn not_found(kind: &str) -> Error {
    let mut error = error("invalid input", "INPUT_ERROR", &format!("Entity not found: {kind}"));
    error["extensions"]["userPresentableMessage"] = format!("Could not find referenced {kind}.").into();
    Error::Whole(error)
}

pub(super) fn bad_input(message: &str) -> Error {
    Error::Whole(error("invalid input", "INPUT_ERROR", message))
}

pub(super) fn out_of_range(argument: &str) -> Error {
    let mut error = error("invalid input", "INVALID_INPUT", "Argument Validation Error");
    error["extensions"]["validationErrors"] = json!([{"property": argument}]);
    Error::Whole(error)
}

fn error(kind: &str, code: &str, message: &str) -> Value {
    json!({"message": message, "extensions": {"type": kind, "code": code}})
}
