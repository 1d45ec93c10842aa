//! The ways in which GitHub says no, for [`Server::fail`](crate::Server::fail).

use serde_json::{Value, json};

use crate::{Failure, Reply};

const PRIMARY: &str = "API rate limit exceeded for user ID 1.";
const SECONDARY: &str =
    "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";

/// Adds the headers of a budget that has `remaining` points, and is reset in so many seconds.
pub fn with_budget(reply: Reply, remaining: u64, reset_in: u64) -> Reply {
    reply
        .header("x-ratelimit-limit", 5000)
        .header("x-ratelimit-remaining", remaining)
        .header("x-ratelimit-reset", jiff::Timestamp::now().as_second().unsigned_abs() + reset_in)
}

/// REST's primary limit. `status` is 403 or 429.
pub fn rest_rate_limit(status: u16, reset_in: u64) -> Reply {
    with_budget(Reply::json(status, json!({"message": PRIMARY})), 0, reset_in)
}

/// GraphQL's primary limit, with status 200. `kind` is `RATE_LIMITED` or `RATE_LIMIT`.
pub fn graphql_rate_limit(kind: &str, remaining: u64, reset_in: u64) -> Reply {
    with_budget(graphql_error(kind, "Too many points were used."), remaining, reset_in)
}

/// The secondary limit. `status` is 403 or 429, or 200 on GraphQL.
pub fn secondary_rate_limit(status: u16, retry_after: Option<u64>) -> Reply {
    let error = json!({"message": SECONDARY});
    let reply = Reply::json(status, if status == 200 { json!({"errors": [error]}) } else { error });
    let reply = with_budget(reply, 4000, 3000);
    retry_after.into_iter().fold(reply, |reply, seconds| reply.header("retry-after", seconds))
}

/// A 5xx, which is a web page.
pub fn server_error(status: u16) -> Reply {
    Reply::text(status, "<html><title>Unicorn! &middot; GitHub</title></html>")
        .header("content-type", "text/html")
}

/// A query that ran out of time, and says so with status 200.
pub fn query_timeout() -> Reply {
    let message = "Something went wrong while executing your query. This may be the result of a timeout.";
    Reply::json(200, json!({"data": null, "errors": [{"message": message}]}))
}

pub fn graphql_error(kind: &str, message: &str) -> Reply {
    Reply::json(200, json!({"data": null, "errors": [{"type": kind, "message": message}]}))
}

/// Partial data: what is at `path`, such as `["nodes", 0, "reviewThreads"]`, is null beside an error.
pub fn hole(path: Value, kind: &'static str) -> Failure {
    Failure::edit(move |reply| {
        let steps = path.as_array().into_iter().flatten();
        let pointer: String = steps.map(|step| format!("/{}", step.to_string().trim_matches('"'))).collect();
        *reply["data"].pointer_mut(&pointer).expect("the reply has that path") = Value::Null;
        let message =
            if kind == "FORBIDDEN" { "Resource not accessible by personal access token" } else { kind };
        reply["errors"] = json!([{"type": kind, "message": message, "path": path}]);
    })
}

pub fn bad_credentials() -> Reply {
    Reply::json(401, json!({"message": "Bad credentials"}))
}

/// Also what a token gets for something private that it may not see.
pub fn not_found() -> Reply {
    Reply::json(404, json!({"message": "Not Found"}))
}

/// `permission` is such as `pull_requests=write`.
pub fn missing_permission(permission: &str) -> Reply {
    Reply::json(403, json!({"message": "Resource not accessible by personal access token"}))
        .header("x-accepted-github-permissions", permission)
}

/// A 422 whose `errors` are objects.
pub fn invalid(message: &str) -> Reply {
    let errors = json!([{"resource": "PullRequest", "code": "custom", "message": message}]);
    Reply::json(422, json!({"message": "Validation Failed", "errors": errors}))
}

/// A 422 whose `errors` are strings.
pub fn unprocessable(message: &str) -> Reply {
    Reply::json(422, json!({"message": "Unprocessable Entity", "errors": [message]}))
}
