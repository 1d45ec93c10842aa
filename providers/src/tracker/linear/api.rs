//! Calling Linear, and sorting its failures.

use std::time::Duration;

use coli_protocol::OperationId;
use graphql_client::GraphQLQuery;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::LINEAR;
use crate::http::{self, Client, Envelope, GraphqlError, Method, RateGate, Reply, Request, Secret};
use crate::{ProviderError, Result};

const SET_A_KEY: &str = "Make one in Linear's settings, put it in LINEAR_API_KEY or `linearApiKey`, and \
                         restart the daemon.";

/// The most that one query may cost.
const MAX_COMPLEXITY: u64 = 10_000;

#[derive(Debug)]
pub(super) struct Api {
    client: Client,
    key: Option<Secret>,
    gate: RateGate,
}

/// The outcome of a call that Linear has answered.
enum Answer {
    Data(Envelope),
    /// The id that a create was given is in use.
    Conflict,
}

impl Api {
    pub fn new(url: &str, key: Option<Secret>, timeout: Duration) -> Result<Self> {
        Ok(Self { client: Client::new(LINEAR, url, timeout)?, key, gate: RateGate::new(LINEAR) })
    }

    pub async fn read<Q: GraphQLQuery>(&self, variables: Q::Variables) -> Result<Q::ResponseData> {
        match self.call::<Q>(variables).await? {
            Answer::Data(envelope) => envelope.decode(LINEAR),
            Answer::Conflict => Err(http::failing(LINEAR, "reported a conflict on a read")),
        }
    }

    /// A create whose id is taken is a repeat of one that succeeded.
    pub async fn write<Q: GraphQLQuery>(&self, variables: Q::Variables) -> Result<()> {
        let Answer::Data(envelope) = self.call::<Q>(variables).await? else { return Ok(()) };
        match envelope.data["result"]["success"].as_bool() {
            Some(true) => Ok(()),
            Some(false) => Err(ProviderError::Refused(
                "Linear declined the change, and gave no reason. Try it in Linear itself.".into(),
            )),
            None => Err(http::failing(LINEAR, "sent an incomplete reply")),
        }
    }

    async fn call<Q: GraphQLQuery>(&self, variables: Q::Variables) -> Result<Answer> {
        let key = self.key.as_ref().filter(|key| !key.expose().is_empty());
        let key = key.ok_or_else(|| http::logged_out(format!("Linear needs an API key. {SET_A_KEY}")))?;
        self.gate.check()?;
        let (scheme, token) = credentials(key);
        let request = Request::new(Method::POST, self.client.base().clone()).authorization(scheme, &token);
        let request = Request { json: Some(json!(Q::build_query(variables))), ..request };
        self.judge(&self.client.send(request).await?, &token)
    }

    /// The body comes before the status: a rate limit is a 400, and a miss is a 200.
    fn judge(&self, reply: &Reply, token: &Secret) -> Result<Answer> {
        let envelope = Envelope::of(reply);
        let status = reply.status.as_u16();
        let any = |kind, code| {
            let is = |error: &GraphqlError| {
                error.extension("type") == Some(kind) || error.extension("code") == Some(code)
            };
            envelope.errors.iter().any(is)
        };
        if status == 429 || any("ratelimited", "RATELIMITED") {
            return Err(self.gate.close(reply.retry_after().or_else(|| spent_until(reply, true))));
        }
        self.gate.passed();
        if let Some(wait) = spent_until(reply, false) {
            self.gate.close(Some(wait));
        }
        let misworded = status == 400 && envelope.errors.iter().any(|error| error.message.contains("Bearer"));
        let shut_out = status == 401 || (status == 403 && envelope.errors.is_empty());
        if shut_out || misworded || any("authentication error", "AUTHENTICATION_ERROR") {
            return Err(http::logged_out(format!("Linear does not accept the API key. {SET_A_KEY}")));
        }
        if status >= 500 || envelope.errors.iter().any(|error| !is_final(error)) {
            return Err(http::failing(LINEAR, "is failing"));
        }
        match envelope.errors.first() {
            None if reply.status.is_success() => Ok(Answer::Data(envelope)),
            None => Err(ProviderError::unavailable(format!(
                "Linear's API answered with status {status}. Check `linearApiUrl`, and any proxy."
            ))),
            Some(error) if error.message.starts_with("conflict on insert") => Ok(Answer::Conflict),
            Some(error) => Err(refusal(error, token)),
        }
    }
}

/// A personal key goes bare, even if it was written with `Bearer`, and an OAuth token never does.
fn credentials(key: &Secret) -> (&'static str, Secret) {
    let marked = key.expose().strip_prefix("Bearer ");
    let token = Secret::new(marked.unwrap_or(key.expose()));
    let personal = token.expose().starts_with("lin_api_");
    let bearer = !personal && (marked.is_some() || token.expose().starts_with("lin_oauth_"));
    (if bearer { "Bearer " } else { "" }, token)
}

/// Whether the same request would get the same error. One of an unknown kind is taken to pass.
fn is_final(error: &GraphqlError) -> bool {
    let kinds = [
        "invalid input",
        "user error",
        "forbidden",
        "feature not accessible",
        "usage limit exceeded",
        "graphql error",
    ];
    error.extension("type").is_some_and(|kind| kinds.contains(&kind))
}

fn refusal(error: &GraphqlError, token: &Secret) -> ProviderError {
    let words = token.redact(error.extension("userPresentableMessage").unwrap_or(&error.message));
    let words = words.trim_end_matches('.');
    if error.message.starts_with("Entity not found") {
        return ProviderError::NotFound(format!(
            "Linear says: {words}. It is gone, or the key cannot see it."
        ));
    }
    let advice = match error.extension("type") {
        Some("forbidden") => " Check the key's permissions and teams.",
        Some("graphql error") => " Its API has changed: upgrade coli.",
        _ => "",
    };
    ProviderError::Refused(format!("Linear refused: {words}.{advice}"))
}

/// How long until every spent budget is back. Resets are in milliseconds since the epoch.
fn spent_until(reply: &Reply, refused: bool) -> Option<Duration> {
    // A query is refused when it costs more than is left, which need not be nothing.
    let complexity = if refused { MAX_COMPLEXITY } else { 1 };
    // One endpoint's budget is no reason to stay away from the others, until it refuses a call.
    let endpoint = u64::from(refused);
    let spent = |(budget, needed): (&str, u64)| {
        reply.number(&format!("x-ratelimit-{budget}-remaining")).filter(|left| *left < needed)?;
        let reset = reply.number(&format!("x-ratelimit-{budget}-reset"))?;
        Some(RateGate::time_until(Duration::from_millis(reset)))
    };
    [("requests", 1), ("complexity", complexity), ("endpoint-requests", endpoint)]
        .into_iter()
        .filter_map(spent)
        .max()
}

/// The id of the `part` that an operation makes: the same on every repeat, and shaped as a v4 UUID,
/// which is all that Linear takes.
pub(super) fn object_id(operation: &OperationId, part: &str) -> String {
    let digest = Sha256::digest(format!("{part}\0{operation}"));
    uuid::Builder::from_random_bytes(std::array::from_fn(|index| digest[index])).into_uuid().to_string()
}
