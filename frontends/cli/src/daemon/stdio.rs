//! `coli stdio`: this machine's daemon, for a client on another.

use coli_os::socket;
use tokio::io::{AsyncWriteExt, copy, stdin, stdout};

use super::start::{self, Revive};
use crate::failure::{Context, Failure, Result};
use crate::paths::Paths;
use crate::remote::{NO_DAEMON, READY};

pub async fn relay(paths: &Paths, unless_stopped: bool) -> Result {
    let revive = if unless_stopped { Revive::AfterCrash } else { Revive::Always };
    start::reach(paths, revive).await.map_err(|failure| Failure { exit: NO_DAEMON, ..failure })?;
    let relaying = async {
        let daemon = socket::connect(&paths.socket()).await?.ok_or(std::io::ErrorKind::ConnectionRefused)?;
        let ((mut from_daemon, mut to_daemon), mut stdin, mut stdout) =
            (tokio::io::split(daemon), stdin(), stdout());
        stdout.write_all(READY.as_bytes()).await?;
        stdout.flush().await?;
        tokio::select! {
            copied = copy(&mut from_daemon, &mut stdout) => copied,
            copied = copy(&mut stdin, &mut to_daemon) => copied,
        }
    };
    relaying.await.map(drop).context("The connection to the daemon broke")
}
