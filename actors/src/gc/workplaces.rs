//! The workplaces that this store has on its hosts. Each is listed, and removed, as `HOST:NAME`.

use std::collections::HashSet;
use std::path::Path;

use coli_protocol::{State, Task, Timestamp, Workplace, WorktreeReport, WorktreeStanding as Standing};
use coli_providers::git::Tenant;
use coli_providers::{ProviderError, Result};

use super::standing::{Known, standing_by_task};
use super::{Collector, report};
use crate::site::Lodging;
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
            if report.removable { Ok(task.cloned()) } else { Err(ProviderError::Refused(report.reason)) }
        };
        if let Some(task) = removable().await?
            && let Some(dir) = &task.worktree
            && self.settings.repo_options(&task.repo_path).teardown.is_some()
        {
            let tearing_down = async {
                let (site, tenant) =
                    (lodging.arrive_patiently(&self.here()).await?, self.tenant(&task).await?);
                if site.git.owns(&site.tenant(&tenant), dir).await? {
                    tear_down(&site, &tenant, dir, task.environment(), &self.settings).await?;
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
        let (standing, reason) = match (found, task) {
            ((Standing::Finished, reason), Some(task)) => match self.unsaved_work(workplace, task).await {
                Ok(None) => (Standing::Finished, reason),
                Ok(Some(work)) => (Standing::Unsaved, format!("It {work}.")),
                Err(error) => (Standing::Unknown, error.to_string()),
            },
            ((Standing::Orphan, reason), _) => {
                (Standing::Orphan, format!("{reason} What was not fetched goes with it."))
            }
            (found, _) => found,
        };
        let repo = task.map_or(Path::new(""), |task| &task.repo_path);
        let mut report = report(repo, Path::new(&path), standing, reason);
        report.key = key;
        Ok((report, task))
    }

    /// A volume without a pod cannot be looked at, and cannot have changed since its last checkpoint.
    async fn unsaved_work(&self, workplace: &Workplace, task: &Task) -> Result<Option<String>> {
        let (tenant, here) = (self.tenant(task).await?, self.here());
        if let Ok(site) = Lodging::of(workplace, &tenant.store_id, &self.settings)?.reach(&here).await
            && let Some(dir) = &task.worktree
            && site.git.owns(&site.tenant(&tenant), dir).await?
        {
            let head = site.git.resolve(dir, "HEAD").await?;
            if self.git.resolve(&tenant.repo, &head).await.is_err() {
                return Ok(Some("has commits that were never fetched".to_owned()));
            }
            return site.git.unsaved_work(&site.repo(&tenant.repo), dir).await;
        }
        let last = self.git.checkpoints(&tenant).await?.pop();
        Ok(last.filter(|last| last.uncommitted_files > 0).map(|_| "has uncommitted work".to_owned()))
    }

    async fn tenant(&self, task: &Task) -> Result<Tenant> {
        Ok(Tenant { repo: task.repo_path.clone(), store_id: self.store.id().await?, key: task.key.clone() })
    }
}
