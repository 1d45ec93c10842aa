//! `coli --headless`: the protocol as JSON lines, on a pair of streams.
//!
//! This crate is internal to coli and may change in any release.

// The output is a contract, and nothing else may reach it.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod input;

use std::io;
use std::path::PathBuf;

use coli_client::{Client, ClientError, Event};
use coli_protocol::{Codec, Error, Reply, Request, RequestId, Response, ServerHello, Version};
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

/// How a stream starts and ends.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Start with the deltas after this version, not with a snapshot.
    pub since: Option<Version>,
    /// Keep streaming after the input has ended.
    pub follow: bool,
    /// Where a dispatch, a proposal or a plan that names no `root` was made.
    pub cwd: Option<PathBuf>,
}

/// Why a stream ended early.
#[derive(Debug, thiserror::Error)]
pub enum HeadlessError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("cannot read the input: {0}")]
    Input(io::Error),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

/// The one request that is with the daemon. There is never a second, so every line is answered in its turn,
/// even one that waits or cannot be read.
struct Open {
    id: RequestId,
    is_shutdown: bool,
}

/// Streams updates to `output` and answers the requests on `input`, until that ends.
pub async fn serve(
    mut client: Client,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    options: Options,
) -> Result<(), HeadlessError> {
    let mut lines = input::lines(input);
    let mut output = Output(output);
    output.line(&ServerHello::new(&client.hello().version, Codec::Json)).await?;
    client.subscribe(options.since).await?;

    let mut open: Option<Open> = None;
    let (mut reading, mut shut_down) = (true, false);
    loop {
        // What has arrived is written before the next line is read, so that the end of the input
        // cuts nothing off.
        let event = match client.try_next() {
            Some(event) => Ok(event),
            None => tokio::select! {
                event = client.next() => event,
                line = lines.next(), if reading && open.is_none() => {
                    let line = line.map_err(HeadlessError::Input)?;
                    match line.map(|line| input::read(line, options.cwd.as_deref())) {
                        Some(Ok(Request { id, command, idempotency_key, .. })) => {
                            open = Some(Open { id, is_shutdown: command.stops_the_daemon() });
                            client.send(command, idempotency_key);
                        }
                        Some(Err(refusal)) => output.reply(refusal.into()).await?,
                        None if options.follow => reading = false,
                        None => return Ok(()),
                    }
                    continue;
                }
            },
        };
        match event {
            Ok(Event::Update(update)) => output.line(&Response::from(update)).await?,
            Ok(Event::Reply(_, result)) => {
                if let Some(open) = open.take() {
                    shut_down = open.is_shutdown && result.is_ok();
                    output.reply(Reply::new(open.id, result)).await?;
                }
            }
            Ok(Event::Lost | Event::Reconnected) => {}
            Err(_) if shut_down && open.is_none() => return Ok(()),
            Err(error) => {
                if let Some(open) = open {
                    output.reply(Reply::new(open.id, Err(Error::unavailable(error.to_string())))).await?;
                }
                return Err(error.into());
            }
        }
    }
}

struct Output<W>(W);

impl<W: AsyncWrite + Unpin> Output<W> {
    async fn reply(&mut self, reply: Reply) -> Result<(), HeadlessError> {
        self.line(&Response::Reply(reply)).await
    }

    async fn line(&mut self, value: &impl Serialize) -> Result<(), HeadlessError> {
        let written = async {
            self.0.write_all(&Codec::json_line(value).map_err(io::Error::other)?).await?;
            self.0.flush().await
        };
        written.await.map_err(HeadlessError::Output)
    }
}
