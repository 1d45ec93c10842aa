//! The workplaces that this store has on its hosts. Each is listed, and removed, as `HOST:NAME`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use coli_protocol::{State, Task, Timestamp, Workplace, WorktreeReport, WorktreeStanding as Standing};
use coli_providers::git::Tenant;
use coli_providers::{ProviderError, Result};

use super::standing::{Known, standing_by_task};
use super::{Collector, report};
use crate::site::{Lodging, Site};
use crate::teardown::tear_down;

/// A worktree's path is absolute, and so means none.
pub fn meant_by(path: &Path) -> Option<Workplace> {
    let (host, name) = path.to_str()?.split_once(':').filter(|_| path.is_relative())?;
    Some(Workplace::named(host, name))
}

impl Collector {
    pub(super) async fn list_workplaces(
        &self,
        state: &State,
        days: Option<u32>,
    ) -> Result<Vec<WorktreeReport>> {
        let (store_id, mut reports, mut seen) = (self.store.id().await?, Vec::new(), HashSet::new());
        for (host, settings) in &self.settings.hosts {
            match settings.hosting.list(&store_id).await {
                // Two hosts may be one machine, or one namespace.
                Ok(names) => {
                    for name in Vec::from_iter(names.into_iter().filter(|name| seen.insert(name.clone()))) {
                        reports
                            .push(self.judge_workplace(&Workplace::named(host, name), state, days).await?.0);
                    }
                }
                Err(cause) => {
                    let (path, reason) = (format!("{host}:"), format!("It cannot be looked at: {cause}."));
                    reports.push(report(Path::new(""), Path::new(&path), Standing::Unknown, reason));
                }
            }
        }
        Ok(reports)
    }

    pub(super) async fn remove_workplace(&self, workplace: &Workplace, days: Option<u32>) -> Result<()> {
        let lodging = Lodging::of(workplace, &self.store.id().await?, &self.settings)?;
        let names = lodging.hosting.list(&lodging.id.store).await.map_err(|cause| lodging.failure(cause))?;
        if !names.contains(&workplace.name) {
            return Err(ProviderError::NotFound(format!("There is no workplace {workplace}.")));
        }
        let removable = async || {
            let state = self.store.state().await?;
            let (report, task) = self.judge_workplace(workplace, &state, days).await?;
            if report.removable {
                Ok(task.and_then(|task| task.port))
            } else {
                Err(ProviderError::Refused(report.reason))
            }
        };
        let port = removable().await?;
        if self.settings.repos.iter().any(|repo| repo.options.teardown.is_some()) {
            let tearing_down = async {
                let site = lodging.arrive_patiently(&self.here()).await?;
                for (tenant, dir) in self.worktrees_at(&site, workplace).await? {
                    let as_then =
                        Task::builder().key(tenant.key.clone()).title("").repo("").repo_path(&tenant.repo);
                    tear_down(
                        &site,
                        &tenant,
                        &dir,
                        as_then.maybe_port(port).build().environment(),
                        &self.settings,
                    )
                    .await?;
                }
                Ok(())
            };
            let torn_down: Result<()> = tearing_down.await;
            // It may have been resumed meanwhile.
            removable().await?;
            lodging.rest().await.and(torn_down)?;
        }
        lodging.hosting.remove(&lodging.id).await.map_err(|cause| lodging.failure(cause))
    }

    /// Gives the task too, if the workplace is still its own.
    async fn judge_workplace<'a>(
        &self,
        workplace: &Workplace,
        state: &'a State,
        days: Option<u32>,
    ) -> Result<(WorktreeReport, Option<&'a Task>)> {
        let (key, path) = (workplace.key(), workplace.to_string());
        let known = self.known(key.as_ref(), state).await?;
        let is_here = |task: &Task| task.workplace.as_ref().is_some_and(|own| own.name == workplace.name);
        let task = if let Known::Task(task) = known { Some(task).filter(|task| is_here(task)) } else { None };
        let found = match &key {
            // No task ever goes back to a workplace that it has left, however busy it is.
            Some(key) if task.is_none() && matches!(known, Known::Task(_)) => {
                (Standing::Orphan, format!("{key} has left it."))
            }
            Some(key) => standing_by_task(key, known, is_here, self.keep(days), Timestamp::now()),
            None => (Standing::Foreign, "It was not made by coli.".to_owned()),
        };
        let (standing, reason) = match found {
            found if !found.0.is_removable() => found,
            found => match self.unsaved_work(workplace, task).await {
                Ok(None) => found,
                Ok(Some(work)) => (Standing::Unsaved, format!("It {work}.")),
                Err(error) => (Standing::Unknown, error.to_string()),
            },
        };
        let repo = task.map_or(Path::new(""), |task| &task.repo_path);
        let mut report = report(repo, Path::new(&path), standing, reason);
        report.key = key;
        Ok((report, task))
    }

    /// A volume without a pod cannot be looked at, and cannot have changed since its last checkpoint.
    async fn unsaved_work(&self, workplace: &Workplace, task: Option<&Task>) -> Result<Option<String>> {
        let lodging = Lodging::of(workplace, &self.store.id().await?, &self.settings)?;
        if lodging.hosting.closes_at_rest() {
            let Some(Task { repo_path, key, .. }) = task else { return Ok(None) };
            let tenant = Tenant { repo: repo_path.clone(), store_id: lodging.id.store, key: key.clone() };
            let last = self.git.checkpoints(&tenant).await?.pop();
            return Ok(last
                .filter(|last| last.uncommitted_files > 0)
                .map(|_| "has uncommitted work".to_owned()));
        }
        let site = lodging.reach(&self.here()).await?;
        for (tenant, dir) in self.worktrees_at(&site, workplace).await? {
            let head = site.git.resolve(&dir, "HEAD").await?;
            if self.git.resolve(&tenant.repo, &head).await.is_err() {
                return Ok(Some("has commits that were never fetched".to_owned()));
            }
            if let Some(work) = site.git.unsaved_work(&site.repo(&tenant.repo), &dir).await? {
                return Ok(Some(work));
            }
        }
        Ok(None)
    }

    /// Its task may be gone, so each repository that coli has worked in is tried.
    async fn worktrees_at(&self, site: &Site, workplace: &Workplace) -> Result<Vec<(Tenant, PathBuf)>> {
        let (store_id, mut found) = (self.store.id().await?, Vec::new());
        let Some(key) = workplace.key() else { return Ok(found) };
        for repo in self.store.repositories().await? {
            let dir = site.worktree_root(&repo, &self.settings).join(key.as_str());
            let tenant = Tenant { repo, store_id: store_id.clone(), key: key.clone() };
            if site.git.owns(&site.tenant(&tenant), &dir).await? {
                found.push((tenant, dir));
            }
        }
        Ok(found)
    }
}
