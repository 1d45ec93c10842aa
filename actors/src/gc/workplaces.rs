//! The workplaces that this store has on its hosts. Each is listed, and removed, as `HOST:NAME`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use coli_protocol::{State, Task, Timestamp, Workplace, WorktreeReport, WorktreeStanding};
use coli_providers::git::TaskReplica;
use coli_providers::{ProviderError, Result};

use super::standing::{Known, standing_by_task};
use super::{Collector, by_content, report};
use crate::checking::BASES_WORKPLACE;
use crate::world::site::{Site, WorkplaceHandle};

/// A worktree's path is absolute, and so means none.
pub fn meant_by(path: &Path) -> Option<Workplace> {
    let (host, name) = path.to_str()?.split_once(':')?;
    path.is_relative().then(|| Workplace::named(host, name))
}

impl Collector {
    pub(super) async fn list_workplaces(&self, state: &State) -> Result<Vec<WorktreeReport>> {
        let mut reports = Vec::new();
        let mut seen = HashSet::new();
        for (host, settings) in &self.settings.hosts {
            match settings.workplaces.list(&self.store_id).await {
                // Two hosts may be one machine, or one namespace.
                Ok(names) => {
                    for name in Vec::from_iter(names.into_iter().filter(|name| seen.insert(name.clone()))) {
                        reports.push(self.judge_workplace(&Workplace::named(host, name), state).await?.0);
                    }
                }
                Err(cause) => {
                    let path = format!("{host}:");
                    let reason = format!("It cannot be looked at: {cause}.");
                    reports.push(report(Path::new(""), Path::new(&path), WorktreeStanding::Unknown, reason));
                }
            }
        }
        Ok(reports)
    }

    pub(super) async fn remove_workplace(&self, workplace: &Workplace) -> Result<()> {
        let handle = WorkplaceHandle::of(workplace, &self.store_id, &self.settings)?;
        let names = handle.workplaces.list(&handle.id.store).await.map_err(|cause| handle.failure(cause))?;
        if !names.contains(&workplace.name) {
            return Err(ProviderError::NotFound(format!("There is no workplace {workplace}.")));
        }
        let removable = async || {
            let state = self.store.state().await?;
            let (report, task) = self.judge_workplace(workplace, &state).await?;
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
            let site = handle.provision_patiently(&self.here).await?;
            for (replica, dir) in self.replicas_at(&site, workplace).await? {
                if replica.owns(&dir).await? {
                    self.tear_down(&site, &replica, &dir, task.as_ref()).await?;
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
        handle.rest().await.and(cleared)?;
        handle.workplaces.remove(&handle.id).await.map_err(|cause| handle.failure(cause))
    }

    /// Gives the task too, if the workplace is still its own.
    async fn judge_workplace<'a>(
        &self,
        workplace: &Workplace,
        state: &'a State,
    ) -> Result<(WorktreeReport, Option<&'a Task>)> {
        let key = workplace.key();
        let path = workplace.to_string();
        let known = self.known(key.as_ref(), state).await?;
        let is_here = |task: &Task| task.workplace.as_ref().is_some_and(|own| own.name == workplace.name);
        let task = if let Known::Task(task) = known { Some(task).filter(|task| is_here(task)) } else { None };
        let found = match &key {
            // No task ever goes back to a workplace that it has left, however busy it is.
            Some(key) if task.is_none() && matches!(known, Known::Task(_)) => {
                (WorktreeStanding::Orphan, format!("{key} has left it."))
            }
            Some(key) => standing_by_task(key, known, is_here, self.keep, Timestamp::now()),
            // Two hosts may be one machine, and then share that workplace.
            None if workplace.name == BASES_WORKPLACE => {
                self.standing_of_bases(|base| base.host.is_some(), state).await?
            }
            None => (WorktreeStanding::Foreign, "It was not made by coli.".to_owned()),
        };
        let (standing, reason) = match found {
            found if !found.0.is_removable() => found,
            found => {
                let looking = self.by_content_of(workplace, task, found).await;
                looking.unwrap_or_else(|error| (WorktreeStanding::Unknown, error.to_string()))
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
        mut found: (WorktreeStanding, String),
    ) -> Result<(WorktreeStanding, String)> {
        let handle = WorkplaceHandle::of(workplace, &self.store_id, &self.settings)?;
        if handle.workplaces.closes_at_rest() {
            let Some(Task { repo_path, key, .. }) = task else { return Ok(found) };
            let last = self.here.git.checkpoints(&self.task_in_repo(repo_path, key)).await?.pop();
            if last.is_some_and(|last| last.uncommitted_files > 0) {
                return Ok((WorktreeStanding::Unsaved, "It has uncommitted work.".to_owned()));
            }
            return Ok(found);
        }
        let site = handle.connect(&self.here).await?;
        for (replica, dir) in self.replicas_at(&site, workplace).await? {
            if found.0.is_removable() {
                found = by_content(&replica, &dir, found).await?;
            }
        }
        Ok(found)
    }

    /// With where each has or had its worktree. Its task may be gone, and its repository may have been renamed, so each
    /// that coli has worked in is tried in each root.
    async fn replicas_at(&self, site: &Site, workplace: &Workplace) -> Result<Vec<(TaskReplica, PathBuf)>> {
        let mut found = Vec::new();
        let (Some(key), Some(roots)) = (workplace.key(), site.roots_dir()) else { return Ok(found) };
        let names = site.host.list(&roots, 1).await;
        let names = names.map_err(|cause| {
            ProviderError::system(format!("Cannot look into {workplace}: {cause}."), &cause)
        })?;
        for (name, _) in names {
            let dir = roots.join(name).join(key.as_str());
            for repo in self.store.repositories().await? {
                let replica = self.replica(site, &repo, &key).await?;
                if replica.exists(&dir).await? {
                    found.push((replica, dir));
                    break;
                }
            }
        }
        Ok(found)
    }
}
