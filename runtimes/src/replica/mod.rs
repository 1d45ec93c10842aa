//! The private repository that a worktree is linked to.
//!
//! An agent's CLI looks for the operator's settings for a project in the main checkout of its worktree.
//! That is the replica, so before each session it is given what the operator's checkout has now. Flags
//! would not do: a terminal that attaches later has to find the same.

pub mod config_file;
pub mod copies;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use coli_protocol::ActivityKind;
use tokio::fs::{canonicalize, metadata, try_exists};
use tokio::task::spawn_blocking;

use crate::{Event, Link};

/// The replica of the worktree `ROOT/NAME` is `ROOT/.replicas/NAME`.
const REPLICAS: &str = ".replicas";

/// Its paths have no links in them, as the CLIs record them.
pub struct Replica {
    pub dir: PathBuf,
    pub worktree: PathBuf,
    /// The operator's main checkout.
    pub lender: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
}

/// What a session has to go without.
#[derive(Default)]
pub struct Warnings(Vec<String>);

impl Warnings {
    pub fn check<T>(&mut self, path: &Path, result: io::Result<T>) -> Option<T> {
        let warn = |error: &io::Error| {
            let path = path.display();
            self.0.push(format!("The agent may lack your project's settings from {path}: {error}"));
        };
        result.inspect_err(warn).ok()
    }
}

/// Runs `lend`, which may block, if the session's worktree has a replica. Nothing here fails a session.
pub async fn lend_settings<T: Send + 'static>(
    link: &Link,
    lend: fn(&Replica, &mut Warnings) -> T,
) -> Option<T> {
    let attempt = async {
        let Some(replica) = find(link).await? else { return Ok(None) };
        let mut warnings = Warnings::default();
        io::Result::Ok(Some(spawn_blocking(move || (lend(&replica, &mut warnings), warnings)).await?))
    };
    let (lent, warnings) = match attempt.await {
        Ok(done) => done.map(|(lent, warnings)| (Some(lent), warnings.0))?,
        Err(error) => (None, vec![format!("The agent lacks your checkout's project settings: {error}")]),
    };
    for text in warnings {
        link.emit(Event::activity(ActivityKind::Warning, text)).await;
    }
    lent
}

pub fn is_replica(dir: &Path) -> bool {
    dir.parent().is_some_and(|it| it.ends_with(REPLICAS))
}

/// Whether a path in a CLI's config is that of a replica which has been removed.
pub fn is_gone(path: &str) -> bool {
    is_replica(Path::new(path)) && matches!(Path::new(path).try_exists(), Ok(false))
}

/// It goes by the worktree's place, since even a sandboxed agent can make git name another repository.
async fn find(link: &Link) -> io::Result<Option<Replica>> {
    let worktree = canonicalize(&link.launcher.cwd).await?;
    let Some((root, name)) = worktree.parent().zip(worktree.file_name()) else { return Ok(None) };
    let dir = root.join(REPLICAS).join(name);
    if !try_exists(&dir).await? {
        return Ok(None);
    }
    let Some(lender) = git_path(link, &dir, &["config", "--get", "coli.lender"]).await? else {
        return Ok(None);
    };
    let named = |error: io::Error| io::Error::other(format!("{}: {error}", lender.display()));
    let lender = main_checkout(link, &lender).await.map_err(named)?;
    let environment = link.launcher.environment.iter().cloned().collect();
    Ok(Some(Replica { dir: canonicalize(dir).await?, worktree, lender, environment }))
}

/// The operator's checkout may be a linked worktree itself.
async fn main_checkout(link: &Link, checkout: &Path) -> io::Result<PathBuf> {
    let mut common_dir = None;
    if metadata(checkout.join(".git")).await.is_ok_and(|it| it.is_file()) {
        let args = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        common_dir = git_path(link, checkout, &args).await?;
    }
    let main = common_dir.as_deref().filter(|dir| dir.ends_with(".git")).and_then(Path::parent);
    canonicalize(main.unwrap_or(checkout)).await
}

/// `None` if git has no such value.
async fn git_path(link: &Link, checkout: &Path, args: &[&str]) -> io::Result<Option<PathBuf>> {
    let mut git = link.command("git");
    let output = git.arg("--git-dir").arg(checkout.join(".git")).args(args).stdin(Stdio::null()).output();
    let output = output.await?;
    match output.status.code() {
        Some(0) => Ok(output.stdout.strip_suffix(b"\n").map(|path| OsStr::from_bytes(path).into())),
        Some(1) => Ok(None),
        _ => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}
