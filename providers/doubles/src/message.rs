//! Requests, replies, and ways to pick requests out.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::graphql;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// What follows the `?`, still encoded.
    pub query: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Null if there is none, or it is not JSON.
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn authorization(&self) -> Option<&str> {
        self.header("authorization")
    }

    /// The name of its GraphQL operation.
    pub fn operation(&self) -> Option<&str> {
        self.body["operationName"].as_str()
    }

    /// Whether its GraphQL operation selects a field of this name, at any depth.
    pub fn selects(&self, field: &str) -> bool {
        graphql::selects(&self.body, field)
    }

    /// A GraphQL mutation, or any other request but a `GET`.
    pub fn is_write(&self) -> bool {
        if self.body["query"].is_string() { graphql::is_mutation(&self.body) } else { self.method != "GET" }
    }
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn text(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Sets a header, in place of any of that name.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

/// Which requests a failure, a hold or a count is about.
#[derive(Clone)]
pub struct Match(Arc<dyn Fn(&Request) -> bool + Send + Sync>);

impl Match {
    pub fn when(test: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(test))
    }

    pub fn any() -> Self {
        Self::when(|_| true)
    }

    /// See [`Request::is_write`].
    pub fn writes() -> Self {
        Self::when(Request::is_write)
    }

    /// GraphQL requests that select this field, such as `issueCreate`.
    pub fn field(name: &'static str) -> Self {
        Self::when(move |request| request.selects(name))
    }

    pub fn operation(name: &'static str) -> Self {
        Self::when(move |request| request.operation() == Some(name))
    }

    /// Requests with this method whose path ends so.
    pub fn rest(method: &'static str, path_end: &'static str) -> Self {
        Self::when(move |request| request.method == method && request.path.ends_with(path_end))
    }

    pub fn matches(&self, request: &Request) -> bool {
        (self.0)(request)
    }
}
