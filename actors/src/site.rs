//! Where a task's worktree and processes are: on this machine, or in its workplace on a host.
//!
//! Records name the operator's repository wherever the work is done. A site knows what stands for that there.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_protocol::{Attachment, Error, SessionId, Workplace};
use coli_providers::git::{Checkpointed, Git, Replica, Tenant, Worktree};
use coli_providers::host::{Host, Hosting, Reached, WorkplaceId};
use coli_providers::{ProviderError, Result};

use crate::Settings;

/// Marks the engine's own git, so that one which a dropped link left behind can be ended.
const GIT_MARKER: &str = "git";

#[derive(Clone)]
pub struct Site {
    pub host: Arc<dyn Host>,
    pub git: Git,
    runners_dir: PathBuf,
    away: Option<Away>,
}

#[derive(Clone)]
struct Away {
    host_name: String,
    reached: Reached,
    home: Git,
}

/// A workplace, and what provides it.
pub struct Lodging {
    host_name: String,
    pub hosting: Arc<dyn Hosting>,
    pub id: WorkplaceId,
}

impl Lodging {
    pub fn of(Workplace { host, name, .. }: &Workplace, store_id: &str, settings: &Settings) -> Result<Self> {
        let Some(found) = settings.hosts.get(host) else {
            return Err(ProviderError::unavailable(format!(
                "The config has no host {host} any more. Put it back, or use `coli move` with `--lost`."
            )));
        };
        let id = WorkplaceId { store: store_id.to_owned(), name: name.clone() };
        Ok(Self { host_name: host.clone(), hosting: Arc::clone(&found.hosting), id })
    }

    /// Like [`reach`](Self::reach), with a pod if it takes one. Only a task that is stationed there may have one.
    pub async fn arrive(&self, here: &Site) -> Result<Site> {
        self.hosting.provide(&self.id).await.map_err(|cause| self.failure(cause))?;
        self.reach(here).await
    }

    /// Likewise, for a command, which is not tried again.
    pub async fn arrive_patiently(&self, here: &Site) -> Result<Site> {
        self.hosting.provide_patiently(&self.id).await.map_err(|cause| self.failure(cause))?;
        self.reach(here).await
    }

    pub async fn reach(&self, here: &Site) -> Result<Site> {
        let reached = self.hosting.reach(&self.id).await.map_err(|cause| self.failure(cause))?;
        let (host, runners_dir) = (Arc::clone(&reached.host), reached.dir.join("runners"));
        let git = Git::new(Arc::clone(&host)).marked(runners_dir.join(GIT_MARKER));
        let away = Away { host_name: self.host_name.clone(), reached, home: here.git.clone() };
        Ok(Site { host, git, runners_dir, away: Some(away) })
    }

    pub async fn rest(&self) -> Result<()> {
        self.hosting.rest(&self.id).await.map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> ProviderError {
        ProviderError::system(format!("The host {}: {cause}.", self.host_name), &cause)
    }
}

impl Site {
    pub fn local(host: Arc<dyn Host>, git: Git, runners_dir: PathBuf) -> Self {
        Self { host, git, runners_dir, away: None }
    }

    /// The `coli` binary on the host. `None` on this machine.
    pub fn program(&self) -> Option<&Path> {
        Some(&self.away.as_ref()?.reached.program)
    }

    /// The session's directory, which also marks its processes.
    pub fn dir_of(&self, id: &SessionId) -> PathBuf {
        self.runners_dir.join(id.as_str())
    }

    /// What stands for the operator's repository here.
    pub fn repo(&self, repo: &Path) -> PathBuf {
        self.away.as_ref().map_or(repo.to_owned(), |away| away.reached.dir.join("repos").join(name_of(repo)))
    }

    pub fn tenant(&self, tenant: &Tenant) -> Tenant {
        Tenant { repo: self.repo(&tenant.repo), ..tenant.clone() }
    }

    pub fn worktree_root(&self, repo: &Path, settings: &Settings) -> PathBuf {
        match &self.away {
            Some(away) => away.reached.dir.join("worktrees").join(name_of(repo)),
            None => settings.repo_options(repo).worktree_root_for(repo),
        }
    }

    /// A task's variables, as they hold here.
    pub fn variables(&self, mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
        if let Some(repo) = variables.get_mut("COLI_REPO") {
            *repo = self.repo(Path::new(repo)).to_string_lossy().into_owned();
        }
        variables
    }

    /// `None` on this machine, where nothing has to travel.
    pub fn replica(&self, tenant: &Tenant) -> Option<Replica> {
        let Away { reached, home, .. } = self.away.as_ref()?;
        let (home, there, passage) = (home.clone(), self.git.clone(), reached.passage.clone());
        Some(Replica { home, there, passage, tenant: tenant.clone(), dir: self.repo(&tenant.repo) })
    }

    /// Where the host's workplaces share this repository's history, and a name for that which no other host has.
    pub fn shared_history(&self, repo: &Path) -> Option<(PathBuf, PathBuf)> {
        let away = self.away.as_ref()?;
        let dir = away.reached.shared_dir.as_ref()?.join(name_of(repo));
        Some((dir, Path::new(&away.host_name).join(name_of(repo))))
    }

    /// A link that dropped may have left git at work, which would write beside its own repeat.
    pub async fn end_stray_git(&self) -> Result<()> {
        let ended = self.host.end_runner(&self.runners_dir.join(GIT_MARKER)).await;
        ended.map_err(|cause| ProviderError::unavailable(format!("Cannot end an earlier git: {cause}.")))
    }

    pub async fn send(&self, tenant: &Tenant, revisions: &[&str]) -> Result<()> {
        let Some(replica) = self.replica(tenant) else { return Ok(()) };
        replica.send(revisions).await
    }

    pub async fn require_all_to_travel(&self, tenant: &Tenant, worktree: &Worktree) -> Result<()> {
        let Some(replica) = self.replica(tenant) else { return Ok(()) };
        replica.require_all_to_travel(worktree).await
    }

    /// Takes a checkpoint, which is in the operator's repository when this returns. Also says why the branch
    /// there lags behind, if it does.
    pub async fn checkpoint(
        &self,
        tenant: &Tenant,
        worktree: &Worktree,
        reason: &str,
    ) -> Result<(Checkpointed, Option<String>)> {
        let taken = self.git.checkpoint(&self.tenant(tenant), worktree, reason).await?;
        match self.replica(tenant).filter(|_| taken != Checkpointed::Gone) {
            Some(replica) => Ok((taken, replica.bring_home(&worktree.branch).await?)),
            None => Ok((taken, None)),
        }
    }

    /// How a terminal on the daemon's machine gets to run this here.
    pub fn entrance(&self, mut attachment: Attachment) -> Result<Attachment, Error> {
        let Some(away) = &self.away else { return Ok(attachment) };
        attachment.env = self.variables(attachment.env);
        let (passage, command) = &away.reached.entrance;
        let line = serde_json::to_string(&attachment).map_err(io::Error::from);
        let line = line.and_then(|json| passage.at_terminal(&[command, "enter", &json]));
        let mut line =
            line.map_err(|cause| Error::unavailable(format!("Cannot reach {}: {cause}.", away.host_name)))?;
        let entrance = Attachment::builder().runtime("").program(line.remove(0)).args(line).cwd("/".into());
        Ok(entrance.env(BTreeMap::new()).unset(Vec::new()).build())
    }
}

fn name_of(repo: &Path) -> &Path {
    Path::new(repo.file_name().unwrap_or("repository".as_ref()))
}
