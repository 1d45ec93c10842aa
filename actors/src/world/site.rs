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
use coli_providers::host::{EntryKind, Host, Hosting, Links, Reached, WorkplaceId};
use coli_providers::{ProviderError, Result};

use crate::settings::Settings;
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
    away: Option<Away>,
}

#[derive(Clone)]
struct Away {
    host_name: String,
    reached: Reached,
    here: Arc<Site>,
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

    /// Like [`arrive`](Self::arrive), for a command, which is not tried again.
    pub async fn arrive_patiently(&self, here: &Site) -> Result<Site> {
        self.hosting.provide_patiently(&self.id).await.map_err(|cause| self.failure(cause))?;
        self.reach(here).await
    }

    pub async fn reach(&self, here: &Site) -> Result<Site> {
        let reached = self.hosting.reach(&self.id).await.map_err(|cause| self.failure(cause))?;
        let (host, runners_dir) = (Arc::clone(&reached.host), reached.dir.join("runners"));
        let git = Git::new(Arc::clone(&host)).marked(runners_dir.join(GIT_MARKER));
        let away = Away { host_name: self.host_name.clone(), reached, here: Arc::new(here.clone()) };
        Ok(Site { host, git, shells: Arc::clone(&here.shells), runners_dir, away: Some(away) })
    }

    pub async fn rest(&self) -> Result<()> {
        self.hosting.rest(&self.id).await.map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: io::Error) -> ProviderError {
        ProviderError::system(format!("The host {}: {cause}.", self.host_name), &cause)
    }
}

impl Site {
    pub fn local(host: Arc<dyn Host>, git: Git, shells: Arc<Shells>, runners_dir: PathBuf) -> Self {
        Self { host, git, shells, runners_dir, away: None }
    }

    pub fn is_away(&self) -> bool {
        self.away.is_some()
    }

    /// The daemon's machine.
    pub fn here(&self) -> &Self {
        self.away.as_ref().map_or(self, |away| &away.here)
    }

    /// Whether the disk of `dir` has less than `minFreeDiskGb` free.
    pub async fn is_short_of_room(&self, dir: &Path, settings: &Settings) -> Result<bool> {
        let free = self.host.free_space(dir).await.map_err(|cause| {
            let words =
                format!("Cannot look at {}: {cause}. Mend that, or set `worktreeRoot`.", dir.display());
            ProviderError::system(words, &cause)
        })?;
        Ok(free < settings.min_free_disk_bytes)
    }

    /// The `coli` binary on the host. `None` on this machine.
    pub fn program(&self) -> Option<&Path> {
        Some(&self.away.as_ref()?.reached.program)
    }

    /// The session's directory, which also marks its processes.
    pub fn dir_of(&self, id: &SessionId) -> PathBuf {
        self.runners_dir.join(id.as_str())
    }

    /// What the replicas here borrow from: the operator's repository, or its depot.
    pub fn lender(&self, repo: &Path) -> PathBuf {
        self.away.as_ref().map_or(repo.to_owned(), |away| away.reached.dir.join("repos").join(name_of(repo)))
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
        let places = places.map_err(|cause| {
            let words =
                format!("Cannot look at {}: {cause}. Mend that, or set `worktreeRoot`.", usual.display());
            ProviderError::system(words, &cause)
        })?;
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
        Some(self.away.as_ref()?.reached.dir.join("worktrees"))
    }

    pub async fn replicas(
        &self,
        repo: &Path,
        settings: &Settings,
        witness: Arc<dyn Witness>,
    ) -> Result<Replicas> {
        let root = self.worktree_root(repo, settings).await?;
        let Some(Away { reached, here, .. }) = &self.away else {
            let keeper = Keeper { dir: root.join(KEPT_DIR), witness };
            return Ok(Replicas {
                home: self.git.clone(),
                there: self.git.clone(),
                depot: None,
                root,
                keeper,
            });
        };
        let shared = reached.shared_dir.as_ref().map(|dir| dir.join(name_of(repo)));
        let depot = Some(Depot { dir: self.lender(repo), passage: reached.passage.clone(), shared });
        let keeper = Keeper { dir: here.worktree_root(repo, settings).await?.join(KEPT_DIR), witness };
        Ok(Replicas { home: here.git.clone(), there: self.git.clone(), depot, root, keeper })
    }

    /// A task's variables, as they hold here.
    pub fn variables(&self, mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
        if let Some(repo) = variables.get_mut("COLI_REPO") {
            *repo = self.lender(Path::new(repo)).to_string_lossy().into_owned();
        }
        variables
    }

    /// A link that dropped may have left git at work, which would write beside its own repeat.
    pub async fn end_stray_git(&self) -> Result<()> {
        if self.away.is_none() {
            return Ok(());
        }
        let ended = self.host.end_runner(&self.runners_dir.join(GIT_MARKER)).await;
        ended.map_err(|cause| ProviderError::unavailable(format!("Cannot end an earlier git: {cause}.")))
    }

    /// How a terminal on the daemon's machine gets to run this here.
    pub fn entrance(&self, attachment: Attachment) -> Result<Attachment, Error> {
        let Some(away) = &self.away else { return Ok(attachment) };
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
