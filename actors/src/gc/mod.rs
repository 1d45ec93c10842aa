//! Finding the worktrees that nothing needs any more, and removing them.
//!
//! It reads the store and not the registry, so it works the same with no engine running.

mod bases;
mod standing;
mod workplaces;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    Command, Error, IssueKey, Outcome, State, Task, Timestamp, WorktreeReport, WorktreeStanding, reply,
};
use coli_providers::git::{Condition, Listed, Replica, TaskInRepo, TaskReplica, Worktree};
use coli_providers::host::disk_usage;
use coli_providers::{ProviderError, Result};
use tokio::task::spawn_blocking;

use self::standing::{Known, standing};
use crate::settings::Settings;
use crate::store::Store;
use crate::world::World;
use crate::world::environment::Checkout;
use crate::world::mail::task::News;
use crate::world::notices::NoticeLog;
use crate::world::site::{KEPT_DIR, Site};
use crate::world::teardown::tear_down;

/// It serves one command.
#[derive(Clone)]
pub struct Collector {
    store: Store,
    store_id: String,
    here: Site,
    settings: Arc<Settings>,
    /// How long what is finished stays.
    keep: Duration,
    notice_log: Arc<NoticeLog>,
}

impl Collector {
    async fn new(store: Store, here: Site, settings: Arc<Settings>, days: Option<u32>) -> Result<Self> {
        let keep =
            days.map_or(settings.worktree_retention, |days| Duration::from_hours(24 * u64::from(days)));
        let notice_log = NoticeLog::new(store.clone(), Arc::clone(&settings), None);
        Ok(Self { store_id: store.id().await?, store, here, settings, keep, notice_log })
    }

    pub(crate) async fn of(world: &World, days: Option<u32>) -> Result<Self> {
        Self::new(world.registry.store.clone(), world.here.clone(), world.settings(), days).await
    }

    /// Answers `ListWorktrees` or `RemoveWorktree`. The caller holds the state directory's lock.
    pub async fn execute_alone(
        command: Command,
        store: Store,
        here: Site,
        settings: Arc<Settings>,
    ) -> Result<Outcome, Error> {
        let audit = store.audit(&settings.secrets);
        let collector = |days| Self::new(store.clone(), here, settings, days);
        match &command {
            Command::ListWorktrees { older_than_days: days, .. } => {
                Ok(collector(*days).await?.list().await?.into())
            }
            Command::RemoveWorktree { repo, path, older_than_days: days, .. } => {
                let removal = async { Ok(collector(*days).await?.remove(repo, path, None).await?.into()) };
                audit.command(&command, removal).await
            }
            _ => Err(Error::bad_request("That command needs a running engine.")),
        }
    }

    pub(crate) async fn list(&self) -> Result<reply::Worktrees, Error> {
        let state = self.store.state().await?;
        let mut repos = BTreeSet::from_iter(self.store.repositories().await?);
        repos.extend(self.settings.repos.iter().map(|repo| repo.path.clone()));
        // Repositories may share a root, and one that is out of use stands for its own.
        let mut roots =
            BTreeMap::from_iter(self.store.roots().await?.into_iter().map(|root| (root.clone(), root)));
        let mut worktrees = Vec::new();
        for repo in &repos {
            match self.worktrees_of(repo).await {
                Ok(listed) => {
                    for worktree in listed {
                        let mut report = self.judge(repo, &worktree, &state).await?;
                        report.bytes = self.size(&report).await;
                        worktrees.push(report);
                    }
                    roots.insert(self.here.worktree_root(repo, &self.settings).await?, repo.clone());
                }
                Err(error) => {
                    worktrees.push(report(repo, repo, WorktreeStanding::Unknown, error.to_string()))
                }
            }
        }
        for (root, repo) in &roots {
            worktrees.extend(self.kept_under(root, repo).await?);
        }
        worktrees.extend(self.list_workplaces(&state).await?);
        Ok(reply::Worktrees::new(worktrees))
    }

    pub(crate) async fn remove(
        &self,
        repo: &Path,
        path: &Path,
        world: Option<&World>,
    ) -> Result<Option<reply::Kept>, Error> {
        let key = match workplaces::meant_by(path) {
            Some(workplace) => self.remove_workplace(&workplace).await.map(|()| workplace.key())?,
            None => match self.listed_at(repo, path).await? {
                listed @ Listed { base: Some(_), .. } => {
                    return Ok(self.remove_base(repo, listed, world).await.map(|()| None)?);
                }
                _ => Some(self.remove_worktree(repo, path, world).await?),
            },
        };
        let mut kept_in = None;
        for notice in self.notice_log.heard() {
            // The reply says it too, so a disk that is too full for the log holds up nothing.
            if let Some((world, key)) = world.zip(key.as_ref())
                && let Err(error) = world.inform(key, News::Notice(notice.words)).await
            {
                tracing::warn!(task = %key, %error, "what was kept is missing from a task's log");
            }
            kept_in = notice.kept_in.or(kept_in);
        }
        Ok(kept_in.map(reply::Kept::new))
    }

    async fn remove_worktree(&self, repo: &Path, path: &Path, world: Option<&World>) -> Result<IssueKey> {
        let (key, listed, task) = self.require_removable(repo, path).await?;
        let replica = self.replica(&self.here, repo, &key).await?;
        if listed.condition == Condition::Whole {
            self.tear_down(&self.here, &replica, path, task.as_ref()).await?;
        }
        if let Err(error) = self.store.remember_roots(listed.worktree.parent()).await {
            tracing::warn!(%error, "a removal that fails may not be listed again");
        }

        // A task that is resumed from here on waits for its worktree behind this.
        let this = self.clone();
        let at = repo.to_owned();
        let path = path.to_owned();
        let removal = async move {
            let (_, Listed { worktree, branch, .. }, task) = this.require_removable(&at, &path).await?;
            let worktree = Worktree { path: worktree, branch: branch.unwrap_or_default() };
            replica.remove(&worktree, "before its removal").await?;
            if task.is_none() {
                replica.drop_spent_checkpoints(&worktree.path).await?;
            }
            Ok(key)
        };
        match world {
            Some(world) => world.write_repo(repo, removal).await,
            None => removal.await,
        }
    }

    /// `task` is absent if the worktree is no longer its own.
    async fn tear_down(
        &self,
        site: &Site,
        replica: &TaskReplica,
        dir: &Path,
        task: Option<&Task>,
    ) -> Result<()> {
        let TaskInRepo { repo, key, .. } = &replica.task_in_repo;
        let recipes = self.here.recipes(repo, &self.settings);
        let recipe =
            recipes.of_base(task.and_then(|task| task.package.as_deref()).unwrap_or_default()).await?;
        let checkout = Checkout {
            repo: repo.clone(),
            dir: dir.to_owned(),
            layout: recipe.layout.clone(),
            name: key.to_string(),
            port: task.and_then(|task| task.port),
        };
        tear_down(site, &checkout, recipe.teardown_under(&self.settings, repo), &self.settings).await
    }

    async fn listed_at(&self, repo: &Path, path: &Path) -> Result<Listed> {
        let worktree = match self.here.git.worktree_at(repo, path, &self.store_id).await? {
            None => self.worktrees_of(repo).await?.into_iter().find(|listed| listed.path == path),
            found => found,
        };
        worktree.ok_or_else(|| {
            ProviderError::NotFound(format!("{} is not a worktree of {}.", path.display(), repo.display()))
        })
    }

    async fn worktrees_of(&self, repo: &Path) -> Result<Vec<Listed>> {
        self.here.git.require_usable(repo).await?;
        let mut roots = self.store.roots().await?;
        roots.push(self.here.worktree_root(repo, &self.settings).await?);
        self.here.git.worktrees_of(repo, &roots, &self.store_id).await
    }

    /// The directories of copies.
    async fn kept_under(&self, root: &Path, repo: &Path) -> Result<Vec<WorktreeReport>> {
        let dir = root.join(KEPT_DIR);
        let names = self.here.host.list(&dir, 1).await;
        let names = names.map_err(|cause| ProviderError::file("read", &dir, &cause))?;
        let mut reports = Vec::new();
        for path in names.into_iter().map(|(name, _)| dir.join(name)) {
            let reason =
                "It has files that were kept from a worktree. Delete it once you have no use for them.";
            let mut report = report(repo, &path, WorktreeStanding::Kept, reason.to_owned());
            report.bytes = self.size(&report).await;
            reports.push(report);
        }
        Ok(reports)
    }

    /// Gives the task too, if the worktree is still its own.
    async fn require_removable(&self, repo: &Path, path: &Path) -> Result<(IssueKey, Listed, Option<Task>)> {
        let worktree = self.listed_at(repo, path).await?;
        let state = self.store.state().await?;
        let report = self.judge(repo, &worktree, &state).await?;
        let (Some(key), true) = (report.key, report.removable) else {
            return Err(ProviderError::Refused(report.reason));
        };
        let task =
            if report.standing == WorktreeStanding::Finished { state.task(&key).cloned() } else { None };
        Ok((key, worktree, task))
    }

    async fn judge(&self, repo: &Path, worktree: &Listed, state: &State) -> Result<WorktreeReport> {
        if let (Some(name), None) = (&worktree.base, &worktree.lock) {
            let (standing, reason) = self.standing_of_bases(|base| base.name == *name, state).await?;
            return Ok(report(repo, &worktree.path, standing, reason));
        }
        let known = self.known(worktree.key.as_ref(), state).await?;
        let (standing, reason) = match standing(worktree, repo, known, self.keep, Timestamp::now()) {
            found if !found.0.is_removable() || worktree.condition == Condition::HalfRemoved => found,
            found => {
                let looking = async {
                    let Some(key) = &worktree.key else { return Ok(found) };
                    let replica = self.replica(&self.here, repo, key).await?;
                    by_content(&replica, &worktree.worktree, found).await
                };
                looking.await.unwrap_or_else(|error| (WorktreeStanding::Unknown, error.to_string()))
            }
        };
        let mut report = report(repo, &worktree.path, standing, reason);
        report.key.clone_from(&worktree.key);
        Ok(report)
    }

    async fn replica(&self, site: &Site, repo: &Path, key: &IssueKey) -> Result<TaskReplica> {
        let replicas = site.replicas(repo, &self.settings, self.notice_log.clone()).await?;
        Ok(replicas.of_task(self.task_in_repo(repo, key)))
    }

    fn task_in_repo(&self, repo: &Path, key: &IssueKey) -> TaskInRepo {
        TaskInRepo { repo: repo.to_owned(), store_id: self.store_id.clone(), key: key.clone() }
    }

    async fn known<'a>(&self, key: Option<&IssueKey>, state: &'a State) -> Result<Known<'a>> {
        Ok(match key.map(|key| (key, state.task(key))) {
            Some((_, Some(task))) => Known::Task(task),
            Some((key, None)) if self.store.never_removed(vec![key.clone()]).await?.is_empty() => {
                Known::Removed
            }
            _ => Known::Nothing,
        })
    }

    async fn size(&self, report: &WorktreeReport) -> Option<u64> {
        let is_own = report.key.is_some()
            || matches!(report.standing, WorktreeStanding::Kept | WorktreeStanding::Recent)
            || report.removable;
        if !is_own || report.standing == WorktreeStanding::Live {
            return None;
        }
        let dir = report.path.clone();
        let size = spawn_blocking(move || disk_usage(&dir)).await.unwrap_or_else(|cause| Err(cause.into()));
        let path = report.path.display();
        size.inspect_err(|error| tracing::warn!(%path, %error, "cannot measure a worktree")).ok()
    }
}

/// How a worktree that nothing needs stands, once what it holds has been looked at.
async fn by_content(
    replica: &Replica,
    dir: &Path,
    (standing, reason): (WorktreeStanding, String),
) -> Result<(WorktreeStanding, String)> {
    if replica.owns(dir).await?
        && let Some(work) = replica.unsaved_work(dir).await?
    {
        return Ok((WorktreeStanding::Unsaved, format!("It {work}.")));
    }
    let kept = replica.to_keep(dir).await?.map(|names| format!(" A copy is kept first of {names}."));
    Ok((standing, reason + &kept.unwrap_or_default()))
}

fn report(repo: &Path, path: &Path, standing: WorktreeStanding, reason: String) -> WorktreeReport {
    let report = WorktreeReport::builder().path(path).repo(repo).standing(standing);
    report.removable(standing.is_removable()).reason(reason).build()
}
