//! Finding out who listens on the socket.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use coli_client::{Client, ClientError, Connection};
use coli_os::socket;
use coli_protocol::ClientHello;

use crate::failure::{Context, Failure, Result};
use crate::paths::Paths;

/// `None` if nobody listens, or somebody drops the connection, as a daemon does when it ends.
pub(super) async fn probe(paths: &Paths) -> Result<Option<Connection>> {
    let path = paths.socket();
    let stream = socket::connect(&path).await.context(format!("Cannot connect to {}", path.display()))?;
    let Some(stream) = stream else { return Ok(None) };
    let mut hello = ClientHello::default();
    hello.ssh_auth_sock =
        std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from).filter(|path| path.is_absolute());
    hello.environment = Some(variables(paths));
    match Connection::open(stream, &hello).await {
        Ok(connection) => Ok(Some(connection)),
        Err(error) if error.is_disconnect() => Ok(None),
        Err(error) => Err(match (&error, fs::read_to_string(paths.pid_file())) {
            (ClientError::Silent | ClientError::Incompatible { .. }, Ok(pid)) => Failure::new(format!(
                "Cannot talk to the daemon on {}: {error}.\nEnd it with `kill -9 {}`; agents keep running.",
                path.display(),
                pid.trim()
            )),
            _ => stranger(paths, error),
        }),
    }
}

/// A shell's `PWD` keeps the links by which it came, and a program that changes directory leaves it stale.
fn variables(paths: &Paths) -> BTreeMap<String, String> {
    let text =
        |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let mut variables = BTreeMap::from_iter(paths.environment().into_iter().filter_map(text));
    if let Ok(cwd) = std::env::current_dir()
        && !variables.get("PWD").is_some_and(|pwd| fs::canonicalize(pwd).is_ok_and(|pwd| pwd == cwd))
    {
        variables.insert("PWD".to_owned(), cwd.to_string_lossy().into_owned());
    }
    variables
}

pub(super) fn stranger(paths: &Paths, evidence: ClientError) -> Failure {
    Failure::new(format!(
        "Another program holds {}, most likely colinear's daemon: {evidence}.\nStop that daemon, or give coli \
         a state directory of its own with COLINEAR_STATE_DIR.",
        paths.socket().display()
    ))
}

/// A client of the daemon if one is running. It starts none, and does not reconnect.
pub async fn running(paths: &Paths) -> Result<Option<Client>> {
    Ok(probe(paths).await?.map(Client::new))
}
