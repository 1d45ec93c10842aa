//! Sending the operations of `reading.graphql`, and taking data from replies that may have holes.

use std::marker::PhantomData;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use graphql_client::{GraphQLQuery, QueryBody};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;
use crate::github::GithubApi;
use crate::http::{Envelope, GraphqlError};

/// The fields that a token may be denied while it reads the rest of a pull request.
const DENIABLE: [&str; 6] =
    ["statusCheckRollup", "headChecks", "contexts", "refUpdateRule", "branchProtectionRule", "rules"];

static OLDER_DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("reading.graphql").lines().filter(|line| !line.ends_with("# newer"));
    lines.collect::<Vec<_>>().join("\n")
});

/// The same operation, for a server that lacks the newer fields.
struct Older<Q>(PhantomData<Q>);

impl<Q: GraphQLQuery> GraphQLQuery for Older<Q> {
    type Variables = Q::Variables;
    type ResponseData = Q::ResponseData;

    fn build_query(variables: Q::Variables) -> QueryBody<Q::Variables> {
        QueryBody { query: OLDER_DOCUMENT.as_str(), ..Q::build_query(variables) }
    }
}

/// One unknown field fails every operation of a document, so a server that names one is asked again with fewer.
pub(super) async fn ask<Q: GraphQLQuery<Variables: Clone>>(
    api: &GithubApi,
    variables: Q::Variables,
) -> Result<Envelope> {
    let is_older = &api.forge_memory().is_older_server;
    if !is_older.load(Ordering::Relaxed) {
        let reply = api.graphql_partial::<Q>(variables.clone()).await?;
        if !lacks_a_field(&reply) {
            return Ok(reply);
        }
    }
    let reply = api.graphql_partial::<Older<Q>>(variables).await?;
    is_older.store(!lacks_a_field(&reply), Ordering::Relaxed);
    Ok(reply)
}

pub(super) fn lacks_a_field(reply: &Envelope) -> bool {
    reply.errors.iter().any(|error| error.extension("code") == Some("undefinedField"))
}

/// The data at `path`, unless an error lies above it or within it: a hole there would read as "no
/// checks" or "no comments". Checks and rules that the token may never see are left as holes.
pub(super) fn part<T: DeserializeOwned>(api: &GithubApi, reply: &Envelope, path: &[Value]) -> Result<T> {
    for error in &reply.errors {
        let steps = steps(error);
        let is_within = steps.starts_with(path) && !is_denied(error);
        let is_above = path.starts_with(steps);
        // A server that does not know a field gives its place in the query, and no data.
        if is_within || is_above || reply.data.is_null() {
            return Err(api.error(error));
        }
    }
    let data = path.iter().fold(&reply.data, |data, step| match step.as_u64() {
        Some(index) => &data[index as usize],
        None => &data[step.as_str().unwrap_or_default()],
    });
    T::deserialize(data).map_err(|cause| {
        tracing::warn!(%cause, "a pull request does not fit its query");
        api.incomplete()
    })
}

pub(super) fn has_error_at(reply: &Envelope, path: &[Value]) -> bool {
    reply.errors.iter().any(|error| steps(error).starts_with(path))
}

fn steps(error: &GraphqlError) -> &[Value] {
    error.path.as_array().map_or(&[], Vec::as_slice)
}

fn is_denied(error: &GraphqlError) -> bool {
    let is_forbidden = matches!(error.kind.as_deref(), Some("FORBIDDEN" | "INSUFFICIENT_SCOPES"));
    is_forbidden && steps(error).iter().filter_map(Value::as_str).any(|step| DENIABLE.contains(&step))
}
