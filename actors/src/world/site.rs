//! Where a task's worktree and processes are: on this machine, or in its workplace on a host.
//!
//! Records name the operator's repository wherever the work is done. A site knows what stands for that there.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_protocol::{Attachment, Error, SessionId, Workplace};
use coli_providers::environment::Shells;
use coli_providers::git::{Depot, Git, Keeper, Replicas, Witness};
use coli_providers::host::{Connected, EntryKind, Host, Links, WorkplaceId, Workplaces};
use coli_providers::{ProviderError, Result};

use crate::settings::Settings;
use crate::settings::recipe::Recipes;
use crate::support::digest::Digest;

/// Marks the engine's own git, so that one which a dropped link left behind can be ended.
const GIT_MARKER: &str = "git";
/// Beside the worktrees on the daemon's machine. No task has this for a key.
pub const KEPT_DIR: &str = "kept";

#[derive(Clone)]
pub struct Site {
    pub host: Arc<dyn Host>,
    pub git: Git,
    pub shells: Arc<Shells>,
    runners_dir: PathBuf,
    on_host: Option<OnHost>,
}

#[derive(Clone)]
struct OnHost {
    host_name: String,
    connected: Connected,
    here: Arc<Site>,
}

/// A workplace, and what provides it.
pub struct WorkplaceHandle {
    host_name: String,
    pub workplaces: Arc<dyn Workplaces>,
    pub id: WorkplaceId,
}

impl WorkplaceHandle {
    pub fn of(Workplace { host, name, .. }: &Workplace, store_id: &str, settings: &Settings) -> Result<Self> {
        let Some(found) = settings.hosts.get(host) else {
            return Err(ProviderError::unavailable(format!(
                "The config has no host {host} any more. Put it back, or use `coli move` with `--lost`."
            )));
        };
        let id = WorkplaceId { store: store_id.to_owned(), name: name.clone() };
        Ok(Self { host_name: host.clone(), workplaces: Arc::clone(&found.workplaces), id })
    }

    /// Makes what the workplace lacks, such as its pod, and connects. The task must have stored that it is in use.
    pub async fn provision(&self, here: &Site) -> Result<Site> {
        self.workplaces.provision(&self.id).await.map_err(|cause| self.failure(cause))?;
        self.connect(here).await
    }

    /// Provisions and connects for a command, which is not tried again.
    pub async fn provision_patiently(&self, here: &Site) -> Result<Site> {
        self.workplaces.provision_patiently(&self.id).await.map_err(|cause| self.failure(cause))?;
        self.connect(here).await
    }

    pub async fn connect(&self, here: &Site) -> Result<Site> {
        let connected = self.workplaces.connect(&self.id).await.map_err(|cause| self.failure(cause))?;
        let host = Arc::clone(&connected.host);
        let runners_dir = connected.dir.join("runners");
        let git = Git::new(Arc::clone(&host)).marked(runners_dir.join(GIT_MARKER));
        let on_host = OnHost { host_name: self.host_name.clone(), connected, here: Arc::new(here.clone()) };
        Ok(Site { host, git, shells: Arc::clone(&here.shells), runners_dir, on_host: Some(on_host) })
    }

    pub async fn rest(&self) -> Result<()> {
        self.workplaces.rest(&self.id).await.map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> ProviderError {
        ProviderError::system(format!("The host {}: {cause}.", self.host_name), &cause)
    }
}

impl Site {
    pub fn local(host: Arc<dyn Host>, git: Git, shells: Arc<Shells>, runners_dir: PathBuf) -> Self {
        Self { host, git, shells, runners_dir, on_host: None }
    }

    pub fn is_on_host(&self) -> bool {
        self.on_host.is_some()
    }

    /// The daemon's machine.
    pub fn here(&self) -> &Self {
        self.on_host.as_ref().map_or(self, |on_host| &on_host.here)
    }

    /// Whether the disk of `dir` has less than `minFreeDiskGb` free.
    pub async fn is_short_of_room(&self, dir: &Path, settings: &Settings) -> Result<bool> {
        let free = self.host.free_space(dir).await.map_err(|cause| cannot_look_at(dir, &cause))?;
        Ok(free < settings.min_free_disk_bytes)
    }

    /// The `coli` binary on the host. `None` on this machine.
    pub fn program(&self) -> Option<&Path> {
        Some(&self.on_host.as_ref()?.connected.program)
    }

    /// The session's directory, which also marks its processes.
    pub fn dir_of(&self, id: &SessionId) -> PathBuf {
        self.runners_dir.join(id.as_str())
    }

    /// What the replicas here borrow from: the operator's repository, or its depot.
    pub fn lender(&self, repo: &Path) -> PathBuf {
        self.on_host
            .as_ref()
            .map_or(repo.to_owned(), |on_host| on_host.connected.dir.join("repos").join(name_of(repo)))
    }

    /// The directory in which new worktrees are made.
    pub async fn worktree_root(&self, repo: &Path, settings: &Settings) -> Result<PathBuf> {
        if let Some(roots) = self.roots_dir() {
            return Ok(roots.join(name_of(repo)));
        }
        let options = settings.repo_options(repo);
        let usual = options.worktree_root_for(repo);
        if options.worktree_root.is_some() {
            return Ok(usual);
        }
        let places = self.host.inspect(&[usual.clone(), repo.with_file_name("")], Links::Followed).await;
        let places = places.map_err(|cause| cannot_look_at(&usual, &cause))?;
        if places
            .into_iter()
            .flatten()
            .next()
            .is_none_or(|it| it.kind != EntryKind::Dir { is_writable: false })
        {
            return Ok(usual);
        }
        // As in a dev container, where only the checkout is the user's.
        let name = format!("{}-{:.8}", name_of(repo).display(), Digest::of(&repo.to_string_lossy()).0);
        Ok(self.runners_dir.with_file_name("worktrees").join(name))
    }

    /// The directory that holds a workplace's roots. `None` on this machine.
    pub fn roots_dir(&self) -> Option<PathBuf> {
        Some(self.on_host.as_ref()?.connected.dir.join("worktrees"))
    }

    pub async fn replicas(
        &self,
        repo: &Path,
        settings: &Settings,
        witness: Arc<dyn Witness>,
    ) -> Result<Replicas> {
        let root = self.worktree_root(repo, settings).await?;
        let here = self.here();
        let home_root =
            if self.is_on_host() { here.worktree_root(repo, settings).await? } else { root.clone() };
        let keeper = Keeper { dir: home_root.join(KEPT_DIR), witness };
        let depot = self.on_host.as_ref().map(|OnHost { connected, .. }| {
            let shared = connected.shared_dir.as_ref().map(|dir| dir.join(name_of(repo)));
            Depot { dir: self.lender(repo), transport: connected.transport.clone(), shared }
        });
        Ok(Replicas { home: here.git.clone(), there: self.git.clone(), depot, root, keeper })
    }

    pub fn recipes<'a>(&'a self, repo: &'a Path, settings: &'a Settings) -> Recipes<'a> {
        let Self { git, host, runners_dir, .. } = self.here();
        let state_dir = runners_dir.parent().unwrap_or(Path::new("/"));
        Recipes {
            git,
            host: &**host,
            state_dir,
            repo,
            options: settings.repo_options(repo),
            reader: settings.repo_file,
        }
    }

    /// A link that dropped may have left git at work, which would write beside its own repeat.
    pub async fn end_stray_git(&self) -> Result<()> {
        if self.on_host.is_none() {
            return Ok(());
        }
        let ended = self.host.end_runner(&self.runners_dir.join(GIT_MARKER)).await;
        ended.map_err(|cause| ProviderError::unavailable(format!("Cannot end an earlier git: {cause}.")))
    }

    /// How a terminal on the daemon's machine gets to run this here.
    pub fn entrance(&self, attachment: Attachment) -> Result<Attachment, Error> {
        let Some(on_host) = &self.on_host else { return Ok(attachment) };
        let (transport, command) = &on_host.connected.entrance;
        let line = serde_json::to_string(&attachment).map_err(io::Error::from);
        let line = line.and_then(|json| transport.at_terminal(&[command, "enter", &json]));
        let mut line = line
            .map_err(|cause| Error::unavailable(format!("Cannot reach {}: {cause}.", on_host.host_name)))?;
        let entrance = Attachment::builder().runtime("").program(line.remove(0)).args(line).cwd("/");
        Ok(entrance.env(BTreeMap::new()).unset(Vec::new()).build())
    }
}

fn cannot_look_at(dir: &Path, cause: &io::Error) -> ProviderError {
    let words = format!("Cannot look at {}: {cause}. Mend that, or set `worktreeRoot`.", dir.display());
    ProviderError::system(words, cause)
}

fn name_of(repo: &Path) -> &Path {
    Path::new(repo.file_name().unwrap_or("repository".as_ref()))
}
