//! What crosses a connection.
//!
//! Each end first sends one JSON line, its hello. After that the client sends [`Request`]s and the
//! server [`Response`]s, in the codec that the server's hello names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::reply::Done;
use crate::{Codec, Command, Delta, Error, Outcome, Snapshot, Update};

/// Changes only if old clients would stop working. Additions leave it alone.
pub const PROTOCOL_VERSION: u32 = 1;

/// Identifies the source of this crate. Ends with the same fingerprint may speak bincode.
pub(crate) const FINGERPRINT: &str = env!("COLI_PROTOCOL_FINGERPRINT");

/// A client's first line.
#[apply(json_type)]
#[serde(tag = "type", rename = "hello")]
pub struct ClientHello {
    /// The [`PROTOCOL_VERSION`] that the client speaks.
    pub protocol: u32,
    /// Leave it out to be answered in JSON lines.
    pub fingerprint: Option<String>,
    /// The caller's ssh-agent, which the daemon uses from now on.
    pub ssh_auth_sock: Option<PathBuf>,
    /// The caller's variables, with its directory as `PWD`. A dispatch gives them to its repository. They are taken
    /// only from the daemon's own machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<BTreeMap<String, String>>,
    /// Whether later requests may go ahead of one that [waits](Command::waits). Otherwise each is answered in turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub concurrent: bool,
}

impl Default for ClientHello {
    fn default() -> Self {
        Self {
            protocol: PROTOCOL_VERSION,
            fingerprint: Some(FINGERPRINT.to_owned()),
            ssh_auth_sock: None,
            environment: None,
            concurrent: true,
        }
    }
}

/// A server's first line.
#[apply(json_type)]
#[serde(tag = "type", rename = "hello")]
pub struct ServerHello {
    /// The [`PROTOCOL_VERSION`] that the server speaks.
    pub protocol: u32,
    /// The version of coli.
    pub version: String,
    /// How everything after this line is written, in both directions.
    #[serde(default, skip_serializing_if = "Codec::is_json")]
    #[doc(hidden)]
    pub codec: Codec,
}

impl ServerHello {
    /// A hello at this build's [`PROTOCOL_VERSION`], from this `version` of coli.
    #[doc(hidden)]
    pub fn new(version: impl Into<String>, codec: Codec) -> Self {
        Self { protocol: PROTOCOL_VERSION, version: version.into(), codec }
    }
}

/// What a client calls a request, which the reply repeats: a string, a number, or `null`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Value", into = "Value")]
pub struct RequestId {
    /// Kept as JSON text, so that any number comes back as it was sent.
    json: Option<String>,
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self { json: Some(number.to_string()) }
    }
}

impl TryFrom<Value> for RequestId {
    type Error = &'static str;

    fn try_from(id: Value) -> Result<Self, Self::Error> {
        match id {
            Value::Null => Ok(Self::default()),
            Value::String(_) | Value::Number(_) => Ok(Self { json: Some(id.to_string()) }),
            _ => Err("`id` must be a string or a number"),
        }
    }
}

impl From<RequestId> for Value {
    fn from(id: RequestId) -> Self {
        id.json.and_then(|json| json.parse().ok()).unwrap_or_default()
    }
}

/// A [`Command`] on its way to the engine.
///
/// ```
/// use coli_protocol::{Request, command};
///
/// let request = Request::from_json(br#"{"type":"list_tasks","id":7}"#).unwrap();
/// assert_eq!(request, Request::new(7.into(), command::ListTasks::new().into()));
/// ```
#[apply(small_record)]
pub struct Request {
    /// The reply repeats it. It may be left out.
    #[serde(default)]
    pub id: RequestId,
    /// A command that repeats this key gets the first one's reply, and does nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[new(default)]
    pub idempotency_key: Option<String>,
    /// What is asked. In JSON its `type` and its fields stand beside `id`.
    #[serde(flatten)]
    pub command: Command,
}

/// A request that could not be read, with as much of its id as could.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreadable {
    /// `null` if none could be read.
    pub id: RequestId,
    /// A bad request, which says what is wrong.
    pub error: Error,
}

impl Unreadable {
    /// `cause` goes into the error's sentence, so it needs no full stop.
    pub fn new(id: RequestId, cause: impl std::fmt::Display) -> Self {
        Self { id, error: Error::bad_request(format!("Cannot read this request: {cause}.")) }
    }
}

impl From<Unreadable> for Reply {
    fn from(unreadable: Unreadable) -> Self {
        Self::new(unreadable.id, Err(unreadable.error))
    }
}

impl Request {
    /// Reads one JSON line, which may start with a byte-order mark.
    pub fn from_json(line: &[u8]) -> Result<Self, Unreadable> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let value: Value =
            serde_json::from_slice(line).map_err(|cause| Unreadable::new(RequestId::default(), cause))?;
        if !value.is_object() {
            return Err(Unreadable::new(RequestId::default(), "a line must be one JSON object"));
        }
        let id = RequestId::try_from(value["id"].clone()).unwrap_or_default();
        serde_json::from_value(value).map_err(|cause| Unreadable::new(id, cause))
    }
}

/// The answer to one [`Request`].
#[apply(small_record)]
#[serde(from = "JsonReply", into = "JsonReply")]
pub struct Reply {
    /// That of the request, or `null` if it had none that could be read.
    pub id: RequestId,
    /// In JSON: `ok`, and either `result` or `error`.
    pub result: Result<Outcome, Error>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct JsonReply {
    id: RequestId,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl From<Reply> for JsonReply {
    fn from(Reply { id, result }: Reply) -> Self {
        match result {
            Ok(outcome) => Self { id, ok: true, result: Some(outcome), error: None },
            Err(error) => Self { id, ok: false, result: None, error: Some(error) },
        }
    }
}

impl From<JsonReply> for Reply {
    fn from(reply: JsonReply) -> Self {
        Self::new(reply.id, reply.error.map_or(Ok(reply.result.unwrap_or(Outcome::Done(Done {}))), Err))
    }
}

/// Anything that a server sends after its hello. The deltas that a command caused come before its
/// reply.
#[apply(tagged)]
#[derive(Encode, Decode)]
pub enum Response {
    /// Replaces all the state that the client holds.
    Snapshot(Box<Snapshot>),
    /// One change, at the next version.
    Delta(Arc<Delta>),
    /// The answer to one request.
    Reply(Reply),
    /// A line from a newer version.
    #[serde(other)]
    Unknown,
}

impl From<Update> for Response {
    fn from(update: Update) -> Self {
        match update {
            Update::Snapshot(snapshot) => Self::Snapshot(snapshot),
            Update::Delta(delta) => Self::Delta(delta),
        }
    }
}
