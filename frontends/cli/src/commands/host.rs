//! The hidden commands that a daemon on another machine runs here.

use coli_engine::config::Config;
use tokio::io::{join, stdin, stdout};

use crate::failure::{Context, Result};
use crate::{programs, terminal};

pub async fn serve() -> Result {
    let (program, environment) = (programs::own_path()?.to_owned(), std::env::vars_os().collect());
    coli_engine::serve_host(join(stdin(), stdout()), program, environment)
        .await
        .context("Cannot serve this host")
}

pub async fn examine() -> Result {
    let request = terminal::text_or_stdin("-".to_owned()).await?;
    let report = coli_engine::examine_host(&request, std::env::vars_os().collect()).await;
    terminal::print_generated(report.context("Cannot examine this host")?)
}

pub fn enter(attachment: &str) -> Result {
    let attachment = serde_json::from_str(attachment).context("Cannot read what to run")?;
    programs::switch_to(programs::agent(&attachment, &Config::default()))
}
