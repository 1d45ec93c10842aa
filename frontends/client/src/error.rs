//! What can go wrong between a client and the engine.

use std::io;

use coli_protocol::{CodecError, Error, PROTOCOL_VERSION};

/// Why a client has no result.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The engine said no.
    #[error(transparent)]
    Refused(Error),
    /// The connection was lost, and the connector gave up with these words.
    #[error(transparent)]
    Unreachable(Error),
    #[error("the connection to the daemon was closed")]
    Closed,
    #[error("the connection to the daemon failed: {0}")]
    Io(#[from] io::Error),
    #[error("the other end accepted the connection and said nothing")]
    Silent,
    #[error("the other end does not speak coli's protocol")]
    NotColi,
    #[error(
        "the daemon (coli {version}) speaks protocol {protocol}, and this coli speaks {PROTOCOL_VERSION}"
    )]
    Incompatible { version: String, protocol: u32 },
    #[error("a frame from the daemon cannot be read: {0}")]
    Garbled(#[from] CodecError),
    #[error("the daemon's reply does not fit the request")]
    Unexpected,
}

impl ClientError {
    /// Whether the other end went away, so that connecting again may help.
    pub fn is_disconnect(&self) -> bool {
        matches!(self, Self::Closed | Self::Io(_))
    }
}
