//! JSON-RPC with one object to a line, as Codex, ACP and MCP speak it.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::excerpt;

const METHOD_NOT_FOUND: i64 = -32601;
/// A problem can quote a whole value.
const MAX_PROBLEM_CHARS: usize = 300;

/// Both sides number their requests, so only `method` and `id` together tell what a line is.
#[derive(Debug)]
pub enum Frame {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Value, result: Result<Value, Refusal> },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

#[derive(Deserialize)]
struct Line {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Refusal>,
}

impl Frame {
    /// `None` for the other things that CLIs print.
    pub fn read(line: &str) -> Option<Self> {
        let Line { id, method, params, result, error } = serde_json::from_str(line)
            .inspect_err(|error| tracing::debug!(%error, "skipped a line that is not JSON-RPC"))
            .ok()?;
        match (id, method) {
            (Some(id), Some(method)) => Some(Self::Request { id, method, params }),
            (None, Some(method)) => Some(Self::Notification { method, params }),
            (Some(id), None) => Some(Self::Response { id, result: error.map_or(Ok(result), Err) }),
            (None, None) => None,
        }
    }
}

/// A frame lacks a field that coli needs, or has it in another form.
#[derive(Debug, thiserror::Error)]
#[error("sent a frame that coli cannot read, `{method}`: {problem}")]
pub struct Unreadable {
    method: String,
    problem: String,
}

impl Unreadable {
    /// For a field that only some frames of its kind need.
    pub fn missing(method: &str, field: &str) -> Self {
        Self { method: method.to_owned(), problem: format!("missing field `{field}`") }
    }
}

/// For a struct that is read from a frame, where its fields are in camel case.
macro_rules! frame {
    ($item:item) => {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        $item
    };
}
pub(crate) use frame;

/// Reads the parameters or the result of `method`.
pub fn read<T: DeserializeOwned>(method: &str, body: &Value) -> Result<T, Unreadable> {
    serde_path_to_error::deserialize(body).map_err(|error| Unreadable {
        method: method.to_owned(),
        problem: excerpt::head(&error.to_string(), MAX_PROBLEM_CHARS),
    })
}

/// Our requests that have no response yet, each with what it was for and its method.
#[derive(smart_default::SmartDefault)]
pub struct Calls<T> {
    last_id: u64,
    open: HashMap<u64, (T, &'static str)>,
}

impl<T> Calls<T> {
    pub fn request(&mut self, purpose: T, method: &'static str, params: Value) -> Value {
        self.last_id += 1;
        self.open.insert(self.last_id, (purpose, method));
        request(self.last_id, method, params)
    }

    pub fn settle(&mut self, id: &Value) -> Option<(T, &'static str)> {
        self.open.remove(&id.as_u64()?)
    }
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn response(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn unsupported(id: &Value) -> Value {
    let error = json!({"code": METHOD_NOT_FOUND, "message": "coli cannot handle this request"});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

/// How coli introduces itself.
pub fn client_info() -> Value {
    json!({"name": "coli", "version": env!("CARGO_PKG_VERSION")})
}

/// The text at a place in JSON that has no fixed form. What is absent is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The list at a place in JSON that has no fixed form. What is absent is empty.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}
