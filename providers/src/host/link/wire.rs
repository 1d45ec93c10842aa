//! What the two ends of a link say. Any change to a [`Call`] or its result needs a new [`LINK_VERSION`].

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};
use yamux::{Config, Connection, Mode};

use crate::host::{Edit, HostCommand, Links};

pub const LINK_VERSION: u32 = 4;

pub const HEARTBEAT: Duration = Duration::from_secs(15);

/// More than a whole spool, which is the longest that is ever sent.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// A session holds one channel, and each call in flight another.
const MAX_CHANNELS: usize = 4096;

/// The kinds of error that a caller tells apart.
const KINDS: [ErrorKind; 9] = [
    ErrorKind::NotFound,
    ErrorKind::TimedOut,
    ErrorKind::PermissionDenied,
    ErrorKind::FileTooLarge,
    ErrorKind::StorageFull,
    ErrorKind::QuotaExceeded,
    ErrorKind::OutOfMemory,
    ErrorKind::WouldBlock,
    ErrorKind::AlreadyExists,
];

/// The far end's first line, in JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub link: u32,
    pub version: String,
    pub program: PathBuf,
    pub home: PathBuf,
}

/// Paths are `OsString`s, since those need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub enum Call {
    Ping,
    Run(HostCommand, Duration),
    SpawnDetached(HostCommand),
    Read(OsString, u64),
    Write(OsString, Vec<u8>),
    ReadPart(OsString, u64, u64),
    Inspect(Vec<OsString>, Links),
    List(OsString, usize),
    Edit(Vec<Edit>),
    ClearDeadGitLocks(OsString),
    Copy(OsString, OsString, Vec<OsString>),
    FreeSpace(OsString),
    HasFreePorts(Range<u16>),
    ConnectRunner(OsString),
    EndRunner(OsString),
}

#[derive(Serialize, Deserialize)]
pub struct Fault {
    kind: Option<usize>,
    words: String,
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self { kind: KINDS.iter().position(|kind| *kind == error.kind()), words: error.to_string() }
    }
}

impl From<Fault> for io::Error {
    fn from(Fault { kind, words }: Fault) -> Self {
        Self::new(kind.and_then(|place| KINDS.get(place).copied()).unwrap_or(ErrorKind::Other), words)
    }
}

pub fn multiplex<S: AsyncRead + AsyncWrite + Unpin>(stream: S, mode: Mode) -> Connection<Compat<S>> {
    let mut config = Config::default();
    config.set_max_connection_receive_window(None).set_max_num_streams(MAX_CHANNELS);
    Connection::new(stream.compat(), config, mode)
}

pub async fn send(channel: &mut (impl AsyncWrite + Unpin), message: impl Serialize) -> io::Result<()> {
    let bytes =
        bincode::serde::encode_to_vec(message, bincode::config::standard()).map_err(io::Error::other)?;
    channel.write_all(&[&(bytes.len() as u64).to_be_bytes()[..], &bytes].concat()).await?;
    channel.flush().await
}

pub async fn receive<T: DeserializeOwned>(channel: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    let (length, mut bytes) = (channel.read_u64().await?, Vec::new());
    channel.take(length.min(MAX_MESSAGE_BYTES as u64)).read_to_end(&mut bytes).await?;
    let config = bincode::config::standard().with_limit::<MAX_MESSAGE_BYTES>();
    Ok(bincode::serde::decode_from_slice(&bytes, config).map_err(io::Error::other)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_swap_that_meets_a_lock_can_be_told_across_a_link() {
        let (mut far, mut near) = tokio::io::duplex(1024);
        send(&mut far, Fault::from(io::Error::from(ErrorKind::AlreadyExists))).await.unwrap();
        let fault: Fault = receive(&mut near).await.unwrap();
        assert_eq!(io::Error::from(fault).kind(), ErrorKind::AlreadyExists);
    }
}
