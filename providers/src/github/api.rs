//! The client for one host's REST and GraphQL APIs.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use graphql_client::GraphQLQuery;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::limits::{Budget, Limits};
use super::token::Tokens;
use super::{GithubHost, refusal};
use crate::forge::GithubMemory;
use crate::host::Host;
use crate::http::{
    Client, Envelope, GraphqlError, Method, Reply, Request, Secret, StatusCode, TIMEOUT, Url, failing,
};
use crate::{ProviderError, Result};

const VERSION: (&str, &str) = ("x-github-api-version", "2022-11-28");
const HEADERS: &[(&str, &str)] = &[("accept", "application/vnd.github+json"), VERSION];
/// An older Enterprise Server has `mergeStateStatus` only in this preview.
const GRAPHQL_HEADERS: &[(&str, &str)] =
    &[("accept", "application/vnd.github.merge-info-preview+json"), VERSION];

/// How long the client waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, smart_default::SmartDefault)]
pub struct Pace {
    /// Between the end of one write and the start of the next.
    #[default(Duration::from_secs(1))]
    pub write_spacing: Duration,
    #[default(TIMEOUT)]
    pub timeout: Duration,
}

/// Sends one request at a time. Its clones share the token, the turn and the rate limits, so keep one
/// for each host for as long as the engine runs.
#[derive(Clone)]
pub struct GithubApi(Arc<Shared>);

struct Shared {
    host: GithubHost,
    service: String,
    client: Client,
    tokens: Tokens,
    limits: Limits,
    write_spacing: Duration,
    /// Held for a whole request. It says when the next write may start.
    turn: Mutex<Instant>,
    forge_memory: GithubMemory,
}

impl GithubApi {
    /// Runs and sends nothing yet. The token comes from `environment`, or else from `gh` on `machine`.
    pub fn new(
        host: GithubHost,
        environment: &[(OsString, OsString)],
        machine: Arc<dyn Host>,
        pace: Pace,
    ) -> Result<Self> {
        let service = host.title();
        Ok(Self(Arc::new(Shared {
            client: Client::new(&service, host.rest_url(), pace.timeout)?,
            tokens: Tokens::new(&host, environment, machine),
            limits: Limits::new(&service),
            write_spacing: pace.write_spacing,
            turn: Mutex::new(Instant::now()),
            forge_memory: GithubMemory::default(),
            host,
            service,
        })))
    }

    pub fn host(&self) -> &GithubHost {
        &self.0.host
    }

    /// What messages call it.
    pub fn service(&self) -> &str {
        &self.0.service
    }

    /// Runs a query or a mutation. Any error in the reply fails it.
    pub async fn graphql<Q: GraphQLQuery>(&self, variables: Q::Variables) -> Result<Q::ResponseData> {
        let envelope = self.graphql_partial::<Q>(variables).await?;
        self.check(&envelope, |_| false)?;
        envelope.decode(self.service())
    }

    /// Runs a query or a mutation, and leaves its errors to the caller, other than a rate limit.
    pub async fn graphql_partial<Q: GraphQLQuery>(&self, variables: Q::Variables) -> Result<Envelope> {
        let query = Q::build_query(variables);
        let is_write = query.query.contains(&format!("mutation {}(", query.operation_name));
        let body = serde_json::to_value(query)
            .map_err(|cause| ProviderError::Refused(format!("Cannot write a query: {cause}.")))?;
        let request = self.request(Method::POST, &self.host().graphql_url())?;
        let request = Request { json: Some(body), headers: GRAPHQL_HEADERS, ..request };
        let envelope = Envelope::of(&self.send(&request, Budget::Graphql, is_write).await?);
        if envelope.data.is_null() && envelope.errors.is_empty() {
            return Err(self.incomplete());
        }
        Ok(envelope)
    }

    /// Fails with the first of a reply's errors that is not harmless.
    pub(crate) fn check(&self, reply: &Envelope, is_harmless: impl Fn(&GraphqlError) -> bool) -> Result<()> {
        reply.errors.iter().find(|error| !is_harmless(error)).map_or(Ok(()), |error| Err(self.error(error)))
    }

    /// What one of a GraphQL reply's errors means.
    pub fn error(&self, error: &GraphqlError) -> ProviderError {
        refusal::of_graphql(self.service(), error)
    }

    /// Calls a REST route, such as `/repos/o/r/pulls`, and reads its JSON. An empty reply reads as null.
    pub async fn rest<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        let is_write = method != Method::GET;
        let request =
            Request { json: body, ..self.request(method, &format!("{}{path}", self.host().rest_url()))? };
        let reply = self.send(&request, Budget::Rest, is_write).await?;
        let json = if reply.body.is_empty() { b"null" } else { &reply.body[..] };
        serde_json::from_slice(json).map_err(|_unreadable| self.incomplete())
    }

    /// The last `bytes` of a download, which may be redirected to another host.
    pub(crate) async fn tail(&self, path: &str, bytes: usize) -> Result<Vec<u8>> {
        let request = self.request(Method::GET, &format!("{}{path}", self.host().rest_url()))?;
        Ok(self.send(&Request { tail: Some(bytes), ..request }, Budget::Rest, false).await?.body)
    }

    pub(crate) fn incomplete(&self) -> ProviderError {
        failing(self.service(), "sent an incomplete reply")
    }

    pub(crate) async fn token(&self) -> Result<Secret> {
        self.0.tokens.get().await
    }

    /// The token was turned down somewhere else. Gives the error to report.
    pub(crate) async fn token_rejected(&self) -> ProviderError {
        self.0.tokens.forget().await;
        self.0.tokens.rejected()
    }

    /// It is kept here so that it outlasts a forge that is rebuilt.
    pub(crate) fn forge_memory(&self) -> &GithubMemory {
        &self.0.forge_memory
    }

    fn request(&self, method: Method, url: &str) -> Result<Request> {
        let url = Url::parse(url).map_err(|cause| {
            ProviderError::Refused(format!("The address of {}'s API is not usable: {cause}.", self.service()))
        })?;
        Ok(Request { headers: HEADERS, ..Request::new(method, url) })
    }

    /// Gives only a reply whose status is a success.
    async fn send(&self, request: &Request, budget: Budget, is_write: bool) -> Result<Reply> {
        let mut next_write = self.0.turn.lock().await;
        self.0.limits.check(budget)?;
        let token = self.token().await?;
        let mut reply = self.attempt(request, is_write, &token, &mut next_write).await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            self.0.tokens.forget().await;
            let fresh = self.token().await?;
            if fresh != token {
                reply = self.attempt(request, is_write, &fresh, &mut next_write).await?;
            }
        }
        if reply.status == StatusCode::UNAUTHORIZED {
            return Err(self.token_rejected().await);
        }
        self.0.limits.observe(budget, &reply)?;
        match reply.status {
            status if status.is_success() => Ok(reply),
            status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Err(failing(self.service(), format!("answered {status}")))
            }
            _ => Err(refusal::of_rest(self.service(), &reply)),
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        is_write: bool,
        token: &Secret,
        next_write: &mut Instant,
    ) -> Result<Reply> {
        if is_write {
            sleep_until(*next_write).await;
            // The caller may stop waiting for a write that has gone out.
            *next_write = Instant::now() + self.0.write_spacing;
        }
        let sent = self.0.client.send(request.clone().authorization("Bearer ", token)).await;
        if is_write {
            *next_write = Instant::now() + self.0.write_spacing;
        }
        let mut reply = sent?;
        // An error may quote the request, and a log may print its environment.
        let text = String::from_utf8_lossy(&reply.body);
        if !reply.status.is_success() || request.tail.is_some() || text.contains("\"errors\":") {
            reply.body = token.redact(&text).into_bytes();
        }
        Ok(reply)
    }
}
