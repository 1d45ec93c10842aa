//! The far side of [`EngineBuilder::runner_program`](crate::EngineBuilder::runner_program).

use std::ffi::OsString;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use coli_runtimes::{Acp, Claude, Codex, Runtime, Terminal, runner};
use tokio::io::{AsyncRead, AsyncReadExt};

pub fn built_in_runtimes() -> Vec<Arc<dyn Runtime>> {
    vec![
        Arc::new(Claude),
        Arc::new(Codex),
        Arc::new(Acp::Gemini),
        Arc::new(Acp::Any),
        Arc::new(Terminal::Claude),
        Arc::new(Terminal::Codex),
        Arc::new(Terminal::Any),
    ]
}

/// Runs one session to its end. A program that is started with the argument `runner` calls this with
/// its stdin and its environment.
pub async fn run_runner(stdin: impl AsyncRead, environment: Vec<(OsString, OsString)>) -> io::Result<()> {
    let mut spec = Vec::new();
    pin!(stdin).read_to_end(&mut spec).await?;
    runner::run(serde_json::from_slice(&spec)?, &built_in_runtimes(), environment).await
}
