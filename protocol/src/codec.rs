//! The two encodings of requests and responses, and their framing.

use std::io::Write;

use bincode::enc::write::SizeWriter;
use bincode::{Decode, Encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::FINGERPRINT;
use crate::{ClientHello, Request, RequestId, Unreadable};

/// The largest request. It leaves room for the longest text with every character escaped.
pub const MAX_REQUEST_BYTES: usize = 2 * 1024 * 1024;

/// The largest response. A snapshot is the big one, at a few kilobytes a task.
pub const MAX_RESPONSE_BYTES: usize = 512 * 1024 * 1024;

pub(crate) const LENGTH_BYTES: usize = size_of::<u32>();

/// How the frames of one connection are written.
#[apply(json_type)]
#[derive(Copy, Default)]
#[serde(rename_all = "snake_case")]
pub enum Codec {
    /// One JSON object a line. It works between any two versions.
    #[default]
    Json,
    /// A big-endian `u32` length, then bincode. Only between ends with the same fingerprint.
    Bincode,
}

/// A frame that could not be written or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// The frame is past the limit, and is skipped.
    #[error("it is longer than the limit of {limit} bytes")]
    TooLong {
        /// In bytes.
        limit: usize,
    },
    /// The value cannot be encoded, or the bytes decoded. It holds the codec's words.
    #[error("{0}")]
    Malformed(String),
}

fn malformed(cause: impl ToString) -> CodecError {
    CodecError::Malformed(cause.to_string())
}

impl Codec {
    /// The best codec that this build shares with a client.
    pub fn for_client(hello: &ClientHello) -> Self {
        if hello.fingerprint.as_deref() == Some(FINGERPRINT) { Self::Bincode } else { Self::Json }
    }

    /// Whether its frames are lines of JSON.
    pub(crate) fn is_json(&self) -> bool {
        *self == Self::Json
    }

    /// A whole frame, ready to write.
    pub fn encode<T: Serialize + Encode>(self, value: &T) -> Result<Vec<u8>, CodecError> {
        match self {
            Self::Json => Self::json_line(value),
            Self::Bincode => {
                let mut frame = vec![0; LENGTH_BYTES];
                let length =
                    bincode::encode_into_std_write(value, &mut frame, config::<MAX_RESPONSE_BYTES>())
                        .map_err(malformed)?;
                let length = u32::try_from(length).map_err(malformed)?;
                frame[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
                Ok(frame)
            }
        }
    }

    /// Writes the same frame as [`encode`](Self::encode) piece by piece, and never holds all of it.
    pub fn encode_into<T: Serialize + Encode>(
        self,
        value: &T,
        sink: &mut impl Write,
    ) -> Result<(), CodecError> {
        if self.is_json() {
            serde_json::to_writer(&mut *sink, value).map_err(malformed)?;
            return sink.write_all(b"\n").map_err(malformed);
        }
        let (mut size, config) = (SizeWriter::default(), config::<MAX_RESPONSE_BYTES>());
        bincode::encode_into_writer(value, &mut size, config).map_err(malformed)?;
        let length = u32::try_from(size.bytes_written).map_err(malformed)?;
        sink.write_all(&length.to_be_bytes()).map_err(malformed)?;
        bincode::encode_into_std_write(value, sink, config).map(drop).map_err(malformed)
    }

    /// A value as one line of JSON, which is how a hello is written whatever the codec.
    pub fn json_line(value: &impl Serialize) -> Result<Vec<u8>, CodecError> {
        let mut line = serde_json::to_vec(value).map_err(malformed)?;
        line.push(b'\n');
        Ok(line)
    }

    /// Reads a frame's payload: a line, or the bytes after the length.
    pub fn decode<T: DeserializeOwned + Decode<()>>(self, payload: &[u8]) -> Result<T, CodecError> {
        match self {
            Self::Json => serde_json::from_slice(payload).map_err(malformed),
            Self::Bincode => {
                Ok(bincode::decode_from_slice(payload, config::<MAX_RESPONSE_BYTES>()).map_err(malformed)?.0)
            }
        }
    }

    /// Reads a request's payload, keeping its id for the error reply if it can.
    pub fn decode_request(self, payload: &[u8]) -> Result<Request, Unreadable> {
        match self {
            Self::Json => Request::from_json(payload),
            // The limit counts memory, of which a decoded value takes more than its bytes.
            Self::Bincode => bincode::decode_from_slice(payload, config::<{ 32 * MAX_REQUEST_BYTES }>())
                .map(|(request, _)| request)
                .map_err(|cause| Unreadable::new(RequestId::default(), cause)),
        }
    }
}

/// Without a limit, a few bytes that claim a huge string would abort the process.
fn config<const LIMIT: usize>() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<LIMIT>()
}

/// bincode's counterpart of serde's `try_from`. A derived `Decode` would skip the type's own check.
macro_rules! decode_checked {
    ($checked:ty, $raw:ty) => {
        impl<Context> bincode::Decode<Context> for $checked {
            fn decode<D: bincode::de::Decoder<Context = Context>>(
                from: &mut D,
            ) -> Result<Self, bincode::error::DecodeError> {
                Self::try_from(<$raw>::decode(from)?)
                    .map_err(|cause| bincode::error::DecodeError::OtherString(cause.to_string()))
            }
        }
        bincode::impl_borrow_decode!($checked);
    };
}
pub(crate) use decode_checked;
