//! One byte stream to an engine: the handshake, then frames.

use std::io;
use std::time::Duration;

use coli_protocol::{
    ClientHello, Codec, CodecError, Frames, MAX_REQUEST_BYTES, MAX_RESPONSE_BYTES, PROTOCOL_VERSION, Request,
    Response, ServerHello,
};
use futures::SinkExt;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio_util::bytes::Bytes;
use tokio_util::codec::{BytesCodec, FramedWrite};

use crate::ClientError;

/// A daemon says hello without touching its store, so only a stuck one or a stranger takes longer.
const HELLO_SECONDS: u32 = 10;

const READ_BYTES: usize = 64 * 1024;

/// A stream whose other end has proved to be a coli engine.
pub struct Connection {
    hello: ServerHello,
    inbound: Inbound,
    outbound: Outbound,
}

impl Connection {
    /// Exchanges hellos.
    pub async fn open(
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        hello: &ClientHello,
    ) -> Result<Self, ClientError> {
        let (reader, writer) = tokio::io::split(stream);
        let mut inbound = Inbound::new(Box::new(reader), MAX_RESPONSE_BYTES);
        let mut outbound = Outbound::new(Box::new(writer), BytesCodec::new());
        outbound.write_buffer_mut().extend_from_slice(&Codec::json_line(hello)?);
        let hello = read_hello(&first_line(&mut inbound, &mut outbound).await?)?;
        inbound.frames.switch_to(hello.codec);
        Ok(Self { hello, inbound, outbound })
    }

    pub fn hello(&self) -> &ServerHello {
        &self.hello
    }

    /// Queues a request. It is written during [`receive`](Self::receive).
    pub(crate) fn queue(&mut self, request: &Request) -> Result<(), CodecError> {
        let frame = self.hello.codec.encode(request)?;
        if frame.len() > MAX_REQUEST_BYTES {
            return Err(CodecError::TooLong { limit: MAX_REQUEST_BYTES });
        }
        self.outbound.write_buffer_mut().extend_from_slice(&frame);
        Ok(())
    }

    /// The next response. Cancel safe.
    pub(crate) async fn receive(&mut self) -> Result<Response, ClientError> {
        let payload = exchange(&mut self.inbound, &mut self.outbound).await?;
        Ok(self.hello.codec.decode(&payload)?)
    }
}

/// Writes while it waits for a frame, so that two ends with full buffers cannot block each other.
async fn exchange(inbound: &mut Inbound, outbound: &mut Outbound) -> Result<Vec<u8>, ClientError> {
    let payload = tokio::select! {
        biased;
        Err(_) = SinkExt::<Bytes>::flush(outbound) => {
            // The other end has gone. Its last words can still be read, and then its end.
            outbound.write_buffer_mut().clear();
            inbound.next().await
        }
        payload = inbound.next() => payload,
    };
    Ok(payload?.ok_or(ClientError::Closed)??)
}

/// It waits a second at a time, so that a client which was suspended does not blame the daemon for that time.
async fn first_line(inbound: &mut Inbound, outbound: &mut Outbound) -> Result<Vec<u8>, ClientError> {
    for _ in 0..HELLO_SECONDS {
        if let Ok(line) = tokio::time::timeout(Duration::from_secs(1), exchange(inbound, outbound)).await {
            return line;
        }
    }
    Err(ClientError::Silent)
}

fn read_hello(line: &[u8]) -> Result<ServerHello, ClientError> {
    let value = serde_json::from_slice::<Value>(line).ok().filter(|value| value["type"] == "hello");
    match value.and_then(|value| serde_json::from_value::<ServerHello>(value).ok()) {
        Some(hello) if hello.protocol == PROTOCOL_VERSION => Ok(hello),
        Some(hello) => Err(ClientError::Incompatible { version: hello.version, protocol: hello.protocol }),
        None => Err(ClientError::NotColi),
    }
}

type Inbound = FrameReader<Box<dyn AsyncRead + Send + Unpin>>;
type Outbound = FramedWrite<Box<dyn AsyncWrite + Send + Unpin>, BytesCodec>;

/// The whole frames of a byte stream.
pub struct FrameReader<R> {
    reader: R,
    frames: Frames,
    chunk: Vec<u8>,
}

impl<R: AsyncRead + Unpin> FrameReader<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader, frames: Frames::with_limit(limit), chunk: vec![0; READ_BYTES] }
    }

    /// The next payload, or `None` after the last. Cancel safe.
    pub async fn next(&mut self) -> io::Result<Option<Result<Vec<u8>, CodecError>>> {
        loop {
            if let Some(payload) = self.frames.next_payload() {
                return Ok(Some(payload));
            }
            match self.reader.read(&mut self.chunk).await? {
                0 => return Ok(None),
                length => self.frames.push(&self.chunk[..length]),
            }
        }
    }
}
