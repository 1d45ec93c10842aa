//! The socket on which the fault campaign has the daemon's actors panic. No release has it.

use std::io;

use coli_engine::Handle;
use coli_os::socket::{self, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::failure::{Context, Result};
use crate::paths::Paths;

/// A connection sends one `Fault` as JSON, and reads whether that actor was there to crash.
pub(super) fn listen(paths: &Paths, engine: Handle) -> Result<impl Future<Output = ()> + use<>> {
    let listener = socket::listen(&socket::path_for(&paths.state_dir, "faults.sock"))
        .context("Cannot listen for faults")?;
    Ok(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Err(error) = inject(stream, &engine).await {
                tracing::warn!(%error, "a fault was not injected");
            }
        }
    })
}

async fn inject(mut stream: Stream, engine: &Handle) -> io::Result<()> {
    let mut fault = Vec::new();
    stream.read_to_end(&mut fault).await?;
    let has_crashed = engine.crash(serde_json::from_slice(&fault)?).await.is_ok();
    stream.write_all(has_crashed.to_string().as_bytes()).await
}
