//! Finding the worktrees that nothing needs any more, and removing them.
//!
//! It reads the store and not the registry, so it works the same with no engine running.

mod standing;
mod workplaces;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    Command, Error, IssueKey, Outcome, State, Task, Timestamp, WorktreeReport, WorktreeStanding,
};
use coli_providers::git::{Git, Linked, Tenant, Worktree};
use coli_providers::host::Host;
use coli_providers::{ProviderError, Result};

use self::standing::{Known, standing};
use crate::audit::Audit;
use crate::site::Site;
use crate::teardown::tear_down;
use crate::world::World;
use crate::{Settings, Store};

#[derive(Clone)]
pub struct Collector {
    pub store: Store,
    pub git: Git,
    pub host: Arc<dyn Host>,
    pub settings: Arc<Settings>,
    pub runners_dir: PathBuf,
}

impl Collector {
    pub(crate) fn of(world: &World) -> Self {
        Self {
            store: world.registry.store.clone(),
            git: world.git.clone(),
            host: Arc::clone(&world.host),
            settings: world.settings(),
            runners_dir: world.runners.dir().to_owned(),
        }
    }

    /// Answers `ListWorktrees` or `RemoveWorktree`. The caller holds the state directory's lock.
    pub async fn execute_alone(&self, command: Command) -> Result<Outcome, Error> {
        match &command {
            Command::ListWorktrees { older_than_days } => self.list(*older_than_days).await,
            Command::RemoveWorktree { repo, path, older_than_days } => {
                let audit = Audit { store: &self.store, secrets: &self.settings.secrets };
                audit.command(&command, self.remove(repo, path, *older_than_days, None)).await
            }
            _ => Err(Error::bad_request("That command needs a running engine.")),
        }
    }

    pub(crate) async fn list(&self, days: Option<u32>) -> Result<Outcome, Error> {
        let (state, store_id) = (self.store.state().await?, self.store.id().await?);
        let mut repos = BTreeSet::from_iter(self.store.repositories().await?);
        repos.extend(self.settings.repos.iter().map(|repo| repo.path.clone()));
        let mut worktrees = Vec::new();
        for repo in &repos {
            let linked = async {
                self.git.require_usable(repo).await?;
                self.git.linked_worktrees(repo, &store_id).await
            };
            match linked.await {
                Ok(linked) => {
                    for worktree in linked {
                        let mut report = self.judge(repo, &worktree, &state, days).await?;
                        report.bytes = self.size(&report).await;
                        worktrees.push(report);
                    }
                }
                Err(error) => {
                    worktrees.push(report(repo, repo, WorktreeStanding::Unknown, error.to_string()))
                }
            }
        }
        worktrees.extend(self.list_workplaces(&state, days).await?);
        Ok(Outcome::Worktrees { worktrees })
    }

    pub(crate) async fn remove(
        &self,
        repo: &Path,
        path: &Path,
        days: Option<u32>,
        world: Option<&World>,
    ) -> Result<Outcome, Error> {
        if let Some(workplace) = workplaces::meant_by(path) {
            return Ok(self.remove_workplace(&workplace, days).await.map(|()| Outcome::Done {})?);
        }
        let (tenant, _, task) = self.require_removable(repo, path, days).await?;
        let as_then = Task::builder().key(tenant.key.clone()).title("").repo("").repo_path(repo);
        let variables = as_then.maybe_port(task.and_then(|task| task.port)).build().environment();
        tear_down(&self.here(), &tenant, path, variables, &self.settings).await?;

        // A task that is resumed from here on waits for its worktree behind this.
        let (this, at, path) = (self.clone(), repo.to_owned(), path.to_owned());
        let removal = async move {
            let (tenant, Linked { path, branch, .. }, task) =
                this.require_removable(&at, &path, days).await?;
            let worktree = Worktree { path, branch: branch.unwrap_or_default() };
            this.git.checkpoint(&tenant, &worktree, "before its removal").await?;
            this.git.remove_worktree(&at, &worktree.path).await?;
            if task.is_none() {
                this.git.drop_spent_checkpoints(&tenant, &worktree.path).await?;
            }
            Ok(Outcome::Done {})
        };
        Ok(match world {
            Some(world) => world.write_repo(repo, removal).await?,
            None => removal.await?,
        })
    }

    /// Gives the task too, if the worktree is still its own.
    async fn require_removable(
        &self,
        repo: &Path,
        path: &Path,
        days: Option<u32>,
    ) -> Result<(Tenant, Linked, Option<Task>)> {
        let store_id = self.store.id().await?;
        let linked = self.git.linked_worktrees(repo, &store_id).await?;
        let worktree = linked.into_iter().find(|linked| linked.path == path).ok_or_else(|| {
            ProviderError::NotFound(format!("{} is not a worktree of {}.", path.display(), repo.display()))
        })?;
        let state = self.store.state().await?;
        let report = self.judge(repo, &worktree, &state, days).await?;
        let key = report.key.filter(|_| report.removable).ok_or(ProviderError::Refused(report.reason))?;
        let task = state.task(&key).filter(|_| report.standing == WorktreeStanding::Finished).cloned();
        Ok((Tenant { repo: repo.to_owned(), store_id, key }, worktree, task))
    }

    async fn judge(
        &self,
        repo: &Path,
        worktree: &Linked,
        state: &State,
        days: Option<u32>,
    ) -> Result<WorktreeReport> {
        let (keep, known) = (self.keep(days), self.known(worktree.key.as_ref(), state).await?);
        let (standing, reason) = match standing(worktree, repo, known, keep, Timestamp::now()) {
            found if !found.0.is_removable() => found,
            found => match self.git.unsaved_work(repo, &worktree.path).await {
                Ok(None) => found,
                Ok(Some(work)) => (WorktreeStanding::Unsaved, format!("It {work}.")),
                Err(error) => (WorktreeStanding::Unknown, error.to_string()),
            },
        };
        let mut report = report(repo, &worktree.path, standing, reason);
        report.key.clone_from(&worktree.key);
        Ok(report)
    }

    fn here(&self) -> Site {
        Site::local(Arc::clone(&self.host), self.git.clone(), self.runners_dir.clone())
    }

    fn keep(&self, days: Option<u32>) -> Duration {
        days.map_or(self.settings.worktree_retention, |days| Duration::from_hours(24 * u64::from(days)))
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
        if report.key.is_none() || report.standing == WorktreeStanding::Live {
            return None;
        }
        let size = self.host.size(&report.path).await;
        size.inspect_err(
            |error| tracing::warn!(path = %report.path.display(), %error, "cannot measure a worktree"),
        )
        .ok()
    }
}

fn report(repo: &Path, path: &Path, standing: WorktreeStanding, reason: String) -> WorktreeReport {
    let report = WorktreeReport::builder().path(path).repo(repo).standing(standing);
    report.removable(standing.is_removable()).reason(reason).build()
}
