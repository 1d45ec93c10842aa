//! Sending one request, within limits of time and size.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Secret, failing, logged_out};
use crate::{ProviderError, Result};

/// The usual limit on a whole request. GitHub gives up on a query after ten seconds.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// Several times a page of issues that all have the longest description.
const MAX_BODY: usize = 32 << 20;
const MAX_REDIRECTS: usize = 5;

/// Talks to one service. It costs nothing until its first request.
#[derive(Debug)]
pub struct Client {
    service: String,
    base: Url,
    timeout: Duration,
    inner: OnceCell<reqwest::Client>,
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: &'static [(&'static str, &'static str)],
    pub authorization: Option<(&'static str, Secret)>,
    pub json: Option<Value>,
    /// Keeps only this many of the last bytes of a body of any length, as suits a log.
    pub tail: Option<usize>,
}

/// A reply of any status.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: &[], authorization: None, json: None, tail: None }
    }

    /// Sends `prefix` (such as `"Bearer "`) and the token, but only to the client's own origin.
    pub fn authorization(self, prefix: &'static str, token: &Secret) -> Self {
        Self { authorization: Some((prefix, token.clone())), ..self }
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.trim().parse().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.number("retry-after").map(Duration::from_secs)
    }
}

impl Client {
    /// `service` is the name that messages use. Tokens go only to the scheme, host and port of `base`.
    pub fn new(service: impl Into<String>, base: &str, timeout: Duration) -> Result<Self> {
        let service = service.into();
        let usable = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let base = Url::parse(base).ok().filter(usable).ok_or_else(|| {
            ProviderError::Refused(format!(
                "The address of {service}'s API is not usable. Give one that starts with https:// and has \
                 no user name or password."
            ))
        })?;
        Ok(Self { service, base, timeout, inner: OnceCell::new() })
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    /// Fails only if no whole reply came. The status is for the caller to judge.
    pub async fn send(&self, request: Request) -> Result<Reply> {
        let client = self.inner.get_or_try_init(|| self.build()).await?;
        tokio::time::timeout(self.timeout, self.follow(client, request))
            .await
            .unwrap_or_else(|_elapsed| Err(failing(&self.service, "did not answer in time")))
    }

    async fn build(&self) -> Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("coli/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none());
        if is_loopback(&self.base) {
            builder = builder.no_proxy();
        }
        // Building reads the system's certificates from disk.
        let built = tokio::task::spawn_blocking(|| builder.build())
            .await
            .map_err(|_stopped| ProviderError::unavailable("coli is shutting down."))?;
        built.map_err(|cause| self.unreachable(cause))
    }

    /// Follows redirects here, so that each hop is judged before it gets the token.
    async fn follow(&self, client: &reqwest::Client, mut request: Request) -> Result<Reply> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.hop(client, &request).await?;
            match redirect(&request, &response) {
                Some(next) => request.url = next,
                None => return self.read(response, request.tail).await,
            }
        }
        Err(failing(&self.service, "redirects in a loop"))
    }

    async fn hop(&self, client: &reqwest::Client, request: &Request) -> Result<Response> {
        let mut builder = client.request(request.method.clone(), request.url.clone());
        for &(name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if let Some((prefix, token)) = &request.authorization
            && request.url.origin() == self.base.origin()
        {
            let mut value = HeaderValue::try_from(format!("{prefix}{}", token.expose())).map_err(|_| {
                logged_out(format!(
                    "The key for {} has a control character in it. Copy it again.",
                    self.service
                ))
            })?;
            value.set_sensitive(true);
            builder = builder.header(AUTHORIZATION, value);
        }
        if let Some(body) = &request.json {
            builder = builder.json(body);
        }
        builder.send().await.map_err(|cause| self.unreachable(cause))
    }

    async fn read(&self, mut response: Response, tail: Option<usize>) -> Result<Reply> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.unreachable(cause))? {
            body.extend_from_slice(&chunk);
            match tail {
                Some(keep) => drop(body.drain(..body.len().saturating_sub(keep))),
                None if body.len() > MAX_BODY => {
                    return Err(failing(
                        &self.service,
                        format!("sent a reply of over {} MiB", MAX_BODY >> 20),
                    ));
                }
                None => {}
            }
        }
        Ok(Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    fn unreachable(&self, error: reqwest::Error) -> ProviderError {
        // The address may be a signed one, which is as good as a token.
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        ProviderError::unavailable(format!(
            "Cannot reach {} at {}: {cause}. Check the network.",
            self.service,
            self.base.host_str().unwrap_or_default()
        ))
    }
}

/// A read may be sent anywhere. A body is only sent again to the origin that it was meant for.
fn redirect(request: &Request, response: &Response) -> Option<Url> {
    let next = request.url.join(response.headers().get("location")?.to_str().ok()?).ok()?;
    let follows = match response.status().as_u16() {
        301 | 302 | 303 | 307 | 308 if request.method == Method::GET => true,
        307 | 308 => next.origin() == request.url.origin(),
        _ => false,
    };
    follows.then_some(next)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}
