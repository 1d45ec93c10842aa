//! The workplaces that this store has on its hosts. Each is listed, and removed, as `HOST:NAME`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_protocol::{State, Task, Timestamp, Workplace, WorktreeReport, WorktreeStanding as Standing};
use coli_providers::git::{TaskReplica, Tenant};
use coli_providers::{ProviderError, Result};

use super::standing::{Known, standing_by_task};
use super::{Collector, by_content, report};
use crate::checking::BASES_WORKPLACE;
use crate::world::notices::Herald;
use crate::world::site::{Lodging, Site};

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

    pub(super) async fn remove_workplace(
        &self,
        workplace: &Workplace,
        days: Option<u32>,
        herald: &Arc<Herald>,
    ) -> Result<()> {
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
        let task = removable().await?;
        if workplace.name == BASES_WORKPLACE {
            for base in
                self.store.bases().await?.iter().filter(|base| base.host.as_ref() == Some(&workplace.host))
            {
                self.store.forget_base(&base.name).await?;
            }
        }
        let clearing = async {
            let site = lodging.arrive_patiently(&self.here()).await?;
            for (tenant, replica, dir) in self.replicas_at(&site, workplace, herald).await? {
                if replica.owns(&dir).await? {
                    self.tear_down(&site, &tenant, &dir, task.as_ref()).await?;
                    removable().await?;
                }
                // Its task may have gone on elsewhere, so nothing here may become a checkpoint or move the branch.
                replica.clear(Some(&dir)).await?;
            }
            Ok(())
        };
        let cleared: Result<()> = clearing.await;
        // It may have been resumed meanwhile.
        removable().await?;
        lodging.rest().await.and(cleared)?;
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
            // Two hosts may be one machine, and then share that workplace.
            None if workplace.name == BASES_WORKPLACE => {
                self.standing_of_bases(|base| base.host.is_some(), state, days).await?
            }
            None => (Standing::Foreign, "It was not made by coli.".to_owned()),
        };
        let (standing, reason) = match found {
            found if !found.0.is_removable() => found,
            found => {
                let looking = self.by_content_of(workplace, task, found).await;
                looking.unwrap_or_else(|error| (Standing::Unknown, error.to_string()))
            }
        };
        let repo = task.map_or(Path::new(""), |task| &task.repo_path);
        let mut report = report(repo, Path::new(&path), standing, reason);
        report.key = key;
        Ok((report, task))
    }

    /// A volume is looked into only when it is removed, since that takes a pod. Until then its last checkpoint tells.
    async fn by_content_of(
        &self,
        workplace: &Workplace,
        task: Option<&Task>,
        mut found: (Standing, String),
    ) -> Result<(Standing, String)> {
        let lodging = Lodging::of(workplace, &self.store.id().await?, &self.settings)?;
        if lodging.hosting.closes_at_rest() {
            let Some(Task { repo_path, key, .. }) = task else { return Ok(found) };
            let tenant = Tenant { repo: repo_path.clone(), store_id: lodging.id.store, key: key.clone() };
            let is_saved =
                self.git.checkpoints(&tenant).await?.pop().is_none_or(|last| last.uncommitted_files == 0);
            return Ok(if is_saved {
                found
            } else {
                (Standing::Unsaved, "It has uncommitted work.".to_owned())
            });
        }
        let site = lodging.reach(&self.here()).await?;
        for (_, replica, dir) in self.replicas_at(&site, workplace, &self.herald()).await? {
            if found.0.is_removable() {
                found = by_content(&replica, &dir, found).await?;
            }
        }
        Ok(found)
    }

    /// With where each has or had its worktree. Its task may be gone, and its repository may have been renamed, so each
    /// that coli has worked in is tried in each root.
    async fn replicas_at(
        &self,
        site: &Site,
        workplace: &Workplace,
        herald: &Arc<Herald>,
    ) -> Result<Vec<(Tenant, TaskReplica, PathBuf)>> {
        let (store_id, mut found) = (self.store.id().await?, Vec::new());
        let (Some(key), Some(roots)) = (workplace.key(), site.roots_dir()) else { return Ok(found) };
        let names = site.host.list(&roots, 1).await;
        let names = names.map_err(|cause| {
            ProviderError::system(format!("Cannot look into {workplace}: {cause}."), &cause)
        })?;
        for (name, _) in names {
            let dir = roots.join(name).join(key.as_str());
            for repo in self.store.repositories().await? {
                let tenant = Tenant { repo, store_id: store_id.clone(), key: key.clone() };
                let replica = self.replica(site, tenant.clone(), herald).await?;
                if replica.exists(&dir).await? {
                    found.push((tenant, replica, dir));
                    break;
                }
            }
        }
        Ok(found)
    }
}
