//! A host that the user's own `ssh` reaches. All its workplaces share one connection.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use coli_os::Transport;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::link::{Dial, Link};
use super::{Action, Connected, Host, WorkplaceId, Workplaces};

/// With the operator's ssh agent, an agent there could push.
const NO_AGENT: &str = "ForwardAgent=no";

pub struct SshHosting {
    local: Arc<dyn Host>,
    destination: String,
    command: String,
    /// From the home directory there, unless it is absolute.
    root: PathBuf,
    /// Holds the socket through which git shares the link's connection.
    sockets: OnceCell<TempDir>,
    dial: Dial,
}

impl SshHosting {
    pub fn new(local: Arc<dyn Host>, destination: String, command: String, root: &Path) -> Self {
        let root = root.strip_prefix("~").unwrap_or(root).to_owned();
        Self { local, destination, command, root, sockets: OnceCell::new(), dial: Dial::default() }
    }

    fn transport(&self, options: &[&str]) -> Transport {
        let options = options.iter().chain([&NO_AGENT]).map(|option| (*option).to_owned()).collect();
        Transport::Ssh { destination: self.destination.clone(), options }
    }

    /// `role` is a value of `ControlMaster`.
    async fn shared_passage(&self, role: &str) -> io::Result<Transport> {
        // Not in `$TMPDIR`, which may be too long for a socket's address.
        let make = async || tempfile::Builder::new().prefix("coli-ssh-").tempdir_in("/tmp");
        let socket = self.sockets.get_or_try_init(make).await?.path().join("socket");
        let (role, socket) = (format!("ControlMaster={role}"), format!("ControlPath={}", socket.display()));
        Ok(self.transport(&[&role, &socket, "ControlPersist=no"]))
    }

    /// The link, and the directory that has this store's workplaces.
    async fn store_dir(&self, store: &str) -> io::Result<(Arc<Link>, PathBuf)> {
        let opening = async {
            Link::open(&self.shared_passage("auto").await?, &self.command, self.local.environment()).await
        };
        let link = self.dial.link(opening).await?;
        let dir = link.greeting.home.join(&self.root).join(store);
        Ok((link, dir))
    }
}

#[async_trait]
impl Workplaces for SshHosting {
    async fn provision(&self, id: &WorkplaceId) -> io::Result<()> {
        let (link, dir) = self.store_dir(&id.store).await?;
        if !id.is_scratch() {
            link.edit(vec![Action::MakeDir { mode: 0o700 }.at(dir)]).await?;
        }
        Ok(())
    }

    async fn connect(&self, id: &WorkplaceId) -> io::Result<Connected> {
        let (link, dir) = self.store_dir(&id.store).await?;
        Ok(Connected {
            dir: dir.join(&id.name),
            shared_dir: Some(dir.join(".shared")),
            program: link.greeting.program.clone(),
            version: link.greeting.version.clone(),
            transport: self.shared_passage("no").await?,
            entrance: (self.transport(&[]), self.command.clone()),
            host: link,
        })
    }

    async fn remove(&self, id: &WorkplaceId) -> io::Result<()> {
        let (link, dir) = self.store_dir(&id.store).await?;
        let (dir, runners) = (dir.join(&id.name), dir.join(&id.name).join("runners"));
        for name in entries(&link, &runners).await? {
            link.end_runner(&runners.join(name)).await?;
        }
        link.remove_dir(&dir).await
    }

    async fn list(&self, store: &str) -> io::Result<Vec<String>> {
        let (link, dir) = self.store_dir(store).await?;
        entries(&link, &dir).await
    }
}

/// Without those whose names start with a dot.
async fn entries(link: &Link, dir: &Path) -> io::Result<Vec<String>> {
    let names = link.list(dir, 1).await?.into_iter().map(|(name, _)| name.to_string_lossy().into_owned());
    Ok(names.filter(|name| !name.starts_with('.')).collect())
}
