//! One client's connection: the hellos, then its requests, with its updates in between.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use coli_actors::Feed;
use coli_protocol::reply::Done;
use coli_protocol::{
    ClientHello, Codec, CodecError, Command, Error, ErrorCode, Frames, MAX_REQUEST_BYTES, Outcome,
    PROTOCOL_VERSION, Reply, Request, RequestId, Response, ServerHello, Unreadable, Update,
};
use coli_providers::environment::Variables;
use futures::future::{BoxFuture, OptionFuture, ready};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::io::SyncIoBridge;

use crate::builder::runners_dir;
use crate::service::Service;

const READ_BYTES: usize = 16 * 1024;
/// Updates that are waiting share a write, up to about this size.
const WRITE_BYTES: usize = 64 * 1024;
/// A client that stops in the middle of a snapshot holds a thread, and so is hung up on. It can reconnect.
const STALL_LIMIT: Duration = Duration::from_secs(60);

/// Who is at the other end of a stream. The default is a client that nothing is known of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Peer {
    is_local: bool,
    pid: Option<u32>,
}

impl Peer {
    /// A process on this machine. Its ssh agent and its variables are taken, unless it descends from one of the
    /// engine's agents: then it may only ask.
    pub fn local(pid: Option<u32>) -> Self {
        Self { is_local: true, pid }
    }
}

pub async fn serve(
    service: &Arc<Service>,
    stream: impl AsyncRead + AsyncWrite,
    peer: Peer,
) -> io::Result<()> {
    let (reader, writer) = tokio::io::split(stream);
    let frames = Frames::with_limit(MAX_REQUEST_BYTES);
    let mut inbound = Inbound { reader, frames, chunk: Vec::with_capacity(READ_BYTES), is_closed: false };
    let is_agent = is_agent(service, peer).await?;
    let mut connection =
        Connection { service, writer, codec: Codec::Json, feed: None, is_agent, shell: None };

    let Some(first) = inbound.next().await? else { return Ok(()) };
    let hello = first.ok().and_then(|line| serde_json::from_slice::<ClientHello>(&line).ok());
    let Some(hello) = hello else {
        let expected = format!(r#"the first line must be {{"type":"hello","protocol":{PROTOCOL_VERSION}}}"#);
        return connection
            .send(Response::Reply(Unreadable::new(RequestId::default(), expected).into()))
            .await;
    };
    let codec = Codec::for_client(&hello);
    connection.write(Codec::json_line(&ServerHello::new(env!("CARGO_PKG_VERSION"), codec))).await?;
    if hello.protocol != PROTOCOL_VERSION {
        return Ok(());
    }
    if peer.is_local && !is_agent {
        hello.ssh_auth_sock.into_iter().for_each(|socket| service.host.set_ssh_auth_sock(socket));
        connection.shell = hello.environment.map(Arc::new);
    }
    connection.codec = codec;
    inbound.frames.switch_to(codec);
    connection.converse(inbound, hello.concurrent).await
}

async fn is_agent(service: &Service, peer: Peer) -> io::Result<bool> {
    let (Some(pid), runners) = (peer.pid, runners_dir(&service.state_dir)) else { return Ok(false) };
    Ok(spawn_blocking(move || coli_os::runners_of(pid).iter().any(|dir| dir.starts_with(&runners))).await?)
}

struct Inbound<S> {
    reader: ReadHalf<S>,
    frames: Frames,
    chunk: Vec<u8>,
    is_closed: bool,
}

impl<S: AsyncRead> Inbound<S> {
    /// Cancel safe.
    async fn next(&mut self) -> io::Result<Option<Result<Vec<u8>, CodecError>>> {
        loop {
            let payload = self.frames.next_payload();
            if payload.is_some() || self.is_closed {
                return Ok(payload);
            }
            self.chunk.clear();
            self.is_closed = self.reader.read_buf(&mut self.chunk).await? == 0;
            if self.is_closed { self.frames.finish() } else { self.frames.push(&self.chunk) }
        }
    }
}

struct Connection<'a, S> {
    service: &'a Arc<Service>,
    writer: WriteHalf<S>,
    codec: Codec,
    feed: Option<Feed>,
    is_agent: bool,
    shell: Option<Arc<Variables>>,
}

/// A request whose reply is ready.
struct Answered {
    reply: Reply,
    /// No later request has been read meanwhile.
    held_the_turn: bool,
    stops_the_daemon: bool,
}

impl<S: AsyncRead + AsyncWrite> Connection<'_, S> {
    /// Starts each request once the one before has been answered, or at once if that one waits and the client is
    /// `concurrent`. A client that does not read holds up only itself: its queue of updates overflows, and it is
    /// caught up from the store when it reads again.
    async fn converse(&mut self, mut inbound: Inbound<S>, concurrent: bool) -> io::Result<()> {
        let mut running = FuturesUnordered::<BoxFuture<'static, Answered>>::new();
        let mut is_turn_held = false;
        let mut has_input = true;
        while has_input || !running.is_empty() {
            tokio::select! {
                biased;
                Some(answered) = running.next() => {
                    if answered.held_the_turn {
                        is_turn_held = false;
                    }
                    self.reply(answered).await?;
                }
                payload = inbound.next(), if has_input && !is_turn_held => match self.read(payload?) {
                    Some(Ok(request)) => {
                        is_turn_held = !(concurrent && request.command.waits());
                        running.push(self.start(request, is_turn_held));
                    }
                    Some(Err(unreadable)) => self.send(Response::Reply(unreadable.into())).await?,
                    None => has_input = false,
                },
                Some(update) = OptionFuture::from(self.feed.as_mut().map(Feed::next)) => {
                    self.send_updates(update.map_err(io::Error::other)?).await?;
                }
            }
        }
        Ok(())
    }

    fn read(&self, payload: Option<Result<Vec<u8>, CodecError>>) -> Option<Result<Request, Unreadable>> {
        let payload = payload?.map_err(|cause| Unreadable::new(RequestId::default(), cause));
        Some(payload.and_then(|payload| self.codec.decode_request(&payload)))
    }

    fn start(&mut self, request: Request, held_the_turn: bool) -> BoxFuture<'static, Answered> {
        let Request { id, idempotency_key, command, .. } = request;
        let stops_the_daemon = command.stops_the_daemon();
        let result = match command {
            command if self.is_agent && !command.is_query() => {
                let words =
                    "This process runs under one of coli's agents, and that command is the operator's.";
                ready(Err(Error::new(ErrorCode::Forbidden, words))).boxed()
            }
            Command::Subscribe { since, .. } => {
                self.feed = Some(self.service.gateway.feed(since));
                ready(Ok(Done::default().into())).boxed()
            }
            command => self.service.execute(command, idempotency_key, self.shell.clone()).boxed(),
        };
        result
            .map(move |result| Answered { reply: Reply::new(id, result), held_the_turn, stops_the_daemon })
            .boxed()
    }

    /// The deltas that a command caused go before its reply.
    async fn reply(&mut self, Answered { reply, stops_the_daemon, .. }: Answered) -> io::Result<()> {
        let service = self.service;
        // The stop is asked for on the way out, so that it holds whether or not the client stays for its reply.
        let _stop =
            (stops_the_daemon && reply.result.is_ok()).then(|| service.stop_requested.drop_guard_ref());

        let version = service.gateway.version();
        while let Some(feed) = &mut self.feed
            && let Some(update) = feed.next_until(version).await.map_err(io::Error::other)?
        {
            self.send_updates(update).await?;
        }
        self.send(Response::Reply(reply)).await
    }

    async fn send_updates(&mut self, first: Update) -> io::Result<()> {
        let (mut frames, mut next) = (Vec::new(), Some(first));
        while let Some(Update::Delta(delta)) = next {
            frames.extend(self.codec.encode(&Response::Delta(delta)).map_err(io::Error::other)?);
            next = if frames.len() < WRITE_BYTES { self.feed.as_mut().and_then(Feed::ready) } else { None };
        }
        self.write(Ok(frames)).await?;
        match next {
            Some(snapshot) => self.send(snapshot.into()).await,
            None => Ok(()),
        }
    }

    async fn send(&mut self, response: Response) -> io::Result<()> {
        match response {
            Response::Snapshot(_) | Response::Reply(Reply { result: Ok(Outcome::Tasks(_)), .. }) => {
                self.stream(response).await
            }
            _ => self.write(self.codec.encode(&response)).await,
        }
    }

    /// For what grows with the history: it is encoded off the runtime, as fast as the client reads.
    async fn stream(&mut self, response: Response) -> io::Result<()> {
        let (codec, (mut encoded, pipe)) = (self.codec, tokio::io::duplex(WRITE_BYTES));
        let mut sink = BufWriter::with_capacity(WRITE_BYTES, SyncIoBridge::new(pipe));
        let encoding = spawn_blocking(move || {
            codec.encode_into(&response, &mut sink).map_err(io::Error::other)?;
            sink.flush()
        });
        let mut piece = Vec::with_capacity(WRITE_BYTES);
        while encoded.read_buf(&mut piece).await? > 0 {
            timeout(STALL_LIMIT, self.writer.write_all(&piece)).await??;
            piece.clear();
        }
        self.writer.flush().await?;
        encoding.await?
    }

    async fn write(&mut self, frame: Result<Vec<u8>, CodecError>) -> io::Result<()> {
        self.writer.write_all(&frame.map_err(io::Error::other)?).await?;
        self.writer.flush().await
    }
}
