//! What the actors of one engine share: the providers, the settings, and each other's addresses.

pub mod environment;
pub mod issues;
pub mod mail;
pub mod moves;
pub mod notices;
pub mod ports;
mod runners;
pub mod session_ids;
pub mod site;
pub mod teardown;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use coli_protocol::{IssueKey, SessionId, Task, Workplace};
use coli_providers::ProviderError;
use coli_providers::environment::{Layout, Outfitter, add_secrets};
use coli_providers::forge::Forge;
use coli_providers::git::{Replicas, TaskInRepo, TaskReplica, Turns};
use coli_providers::secrets::Secrets;
use coli_providers::tracker::Tracker;
use tokio::sync::{Mutex, watch};

use self::mail::root;
pub use self::runners::Runners;
use crate::registry::Registry;
use crate::settings::{Agents, Settings};
use crate::store::audit::Audit;
use crate::support::address::{Address, Addresses, Gone, Reply};
use crate::world::notices::NoticeLog;
use crate::world::ports::PortBlocks;
use crate::world::site::{Site, WorkplaceHandle};

pub struct World {
    pub itself: Weak<World>,
    /// Marks the replicas and the checkpoints that this store made.
    pub store_id: String,
    pub settings: watch::Sender<Arc<Settings>>,
    pub agents: Agents,
    pub tracker: Arc<dyn Tracker>,
    pub local_forge: Arc<dyn Forge>,
    /// The daemon's machine.
    pub here: Site,
    pub runners: Runners,
    pub registry: Arc<Registry>,
    /// Held while an issue is moved, so that a task's late move cannot reopen one that was just closed.
    pub issue_moves: Mutex<()>,
    pub ports: PortBlocks,
    /// For work that several tasks may want at once, and that one of them should do.
    pub turns: Turns,
    pub addresses: Addresses,
}

impl World {
    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.borrow())
    }

    pub fn audit(&self) -> Audit<'_> {
        self.registry.store.audit(&self.settings().secrets)
    }

    pub fn root(&self) -> Address<root::Message> {
        self.addresses.of("root")
    }

    pub async fn task(&self, key: &IssueKey) -> Result<Option<Task>, Gone> {
        let key = key.clone();
        self.registry.read(move |view| view.state().task(&key).cloned()).await
    }

    pub async fn tasks(
        &self,
        which: impl Fn(&Task) -> bool + Send + 'static,
    ) -> Result<Vec<Arc<Task>>, Gone> {
        self.registry
            .read(move |view| view.state().shared_tasks().filter(|it| which(it)).cloned().collect())
            .await
    }

    pub fn task_in_repo(&self, key: &IssueKey, repo: &Path) -> TaskInRepo {
        TaskInRepo { repo: repo.to_owned(), store_id: self.store_id.clone(), key: key.clone() }
    }

    /// Puts new settings in force, or the present ones again, with the shells' secrets among theirs.
    pub fn put_in_force(&self, new: Option<Settings>) {
        self.settings.send_modify(|in_force| {
            let mut settings = new.unwrap_or_else(|| Settings::clone(in_force));
            self.here.shells.list(settings.repos.iter().map(|repo| repo.path.clone()).collect());
            self.here.shells.add_secrets_to(&mut settings.secrets);
            *in_force = Arc::new(settings);
        });
    }

    /// `task` is told of whatever is done about the operator's files there.
    pub async fn replicas(
        &self,
        site: &Site,
        repo: &Path,
        task: Option<&IssueKey>,
    ) -> Result<Replicas, ProviderError> {
        let task = task.map(|key| (Weak::clone(&self.itself), key.clone()));
        let notice_log = NoticeLog::new(self.registry.store.clone(), self.settings(), task);
        site.replicas(repo, &self.settings(), notice_log).await
    }

    /// For what is no task, and so runs on this machine.
    pub async fn replicas_here(&self, repo: &Path) -> Result<Replicas, ProviderError> {
        self.replicas(&self.here, repo, None).await
    }

    pub async fn replica(
        &self,
        site: &Site,
        key: &IssueKey,
        repo: &Path,
    ) -> Result<TaskReplica, ProviderError> {
        Ok(self.replicas(site, repo, Some(key)).await?.of_task(self.task_in_repo(key, repo)))
    }

    pub fn handle_of(&self, workplace: &Workplace) -> Result<WorkplaceHandle, ProviderError> {
        WorkplaceHandle::of(workplace, &self.store_id, &self.settings())
    }

    /// For a task's own work, which starts its pod if it has none.
    pub async fn provision(&self, workplace: Option<&Workplace>) -> Result<Site, ProviderError> {
        let Some(workplace) = workplace else { return Ok(self.here.clone()) };
        self.handle_of(workplace)?.provision(&self.here).await
    }

    /// For a look, which starts nothing.
    pub async fn connect(&self, workplace: Option<&Workplace>) -> Result<Site, ProviderError> {
        let Some(workplace) = workplace else { return Ok(self.here.clone()) };
        self.handle_of(workplace)?.connect(&self.here).await
    }

    /// The secrets of the settings, of direnv and mise, and of the files that were copied to the task's worktree.
    pub async fn exact_secrets_of(&self, task: &Task) -> Result<Secrets, ProviderError> {
        let settings = self.settings();
        let repo = &task.repo_path;
        let mut secrets = settings.secrets.clone();
        let outfitter = Outfitter {
            shell: &self.here.shells.of(repo),
            here: &*self.here.host,
            repo,
            away: None,
            dir: repo,
            git_dir: repo,
            layout: &Layout { package: task.package.clone().unwrap_or_default(), ..Layout::default() },
        };
        add_secrets(&outfitter.variables_at_home().await?, &mut secrets);
        match (&task.worktree, &task.workplace) {
            (None, _) => Ok(secrets),
            (Some(dir), None) => self.here.git.secrets_at(dir, &secrets).await,
            _ => self.here.git.secrets_to_copy(repo, &settings.repo_options(repo).copy, &secrets).await,
        }
    }

    /// The task's secrets, or only those of the settings if the others cannot be read.
    pub async fn secrets_of(&self, task: &Task) -> Secrets {
        self.exact_secrets_of(task).await.unwrap_or_else(|error| {
            tracing::debug!(%error, "only the settings' secrets are hidden");
            self.settings().secrets.clone()
        })
    }

    /// The forge that a task's pull request is on, or else the one that its repository uses.
    pub fn forge_name(&self, task: &Task) -> String {
        let configured = || self.settings().repo_options(&task.repo_path).forge.clone();
        let name = task.open_pr().map(|pr| pr.forge.clone()).or_else(configured);
        name.unwrap_or_else(|| self.local_forge.name().to_owned())
    }

    pub fn forge_of(&self, task: &Task) -> Result<Arc<dyn Forge>, ProviderError> {
        let name = self.forge_name(task);
        self.forge_named(&name).ok_or_else(|| {
            ProviderError::Refused(format!(
                "{} has its pull request on {name}, which no configured repository uses. List {} under `repos` again.",
                task.key, task.repo
            ))
        })
    }

    /// The forge that a repository is configured with.
    pub fn forge_for(&self, repo: &Path) -> Result<Arc<dyn Forge>, ProviderError> {
        let Some(name) = self.settings().repo_options(repo).forge.clone() else {
            return Ok(Arc::clone(&self.local_forge));
        };
        self.forge_named(&name).ok_or_else(|| ProviderError::Refused(format!("There is no forge {name}.")))
    }

    fn forge_named(&self, name: &str) -> Option<Arc<dyn Forge>> {
        self.settings().forges.iter().chain([&self.local_forge]).find(|forge| forge.name() == name).cloned()
    }

    /// The branch that new work starts from and merges into.
    pub async fn default_base(&self, repo: &Path) -> Result<String, ProviderError> {
        let settings = self.settings();
        let options = settings.repo_options(repo);
        match options.pr_base.clone().or(options.default_branch.clone()) {
            Some(base) => Ok(base),
            None => Ok(self.here.git.discover(repo).await?.default_branch),
        }
    }

    /// Brings `base` up to date, and gives its revision.
    pub async fn start_point(
        &self,
        forge: Arc<dyn Forge>,
        repo: &Path,
        base: &str,
    ) -> Result<String, ProviderError> {
        let at = repo.to_owned();
        let base = base.to_owned();
        self.write_repo(repo, async move { forge.start_point(&at, &base).await }).await
    }

    /// For an agent that has no repository to look at.
    pub async fn empty_dir(&self) -> Result<PathBuf, ProviderError> {
        let dir = self.here.dir_of(&SessionId::new("empty"));
        let made = self.here.host.write(&dir.join(".keep"), &[]).await;
        made.map(|()| dir).map_err(|cause| {
            ProviderError::unavailable(format!("Cannot make a directory for the agent: {cause}."))
        })
    }

    /// Runs git writes on the repository's actor: one at a time, and each to its end even if the
    /// caller stops waiting.
    pub async fn write_repo<T: Send + 'static>(
        &self,
        path: &Path,
        write: impl Future<Output = Result<T, ProviderError>> + Send + 'static,
    ) -> Result<T, ProviderError> {
        let job = |reply: Reply<_>| -> root::Job { Box::pin(async { reply.send(write.await) }) };
        self.root()
            .call(|reply| root::Message::WriteRepo { path: path.to_owned(), job: job(reply) })
            .await
            .map_err(|_| ProviderError::unavailable("The repository's actor was restarted."))?
    }
}
