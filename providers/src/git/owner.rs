//! Whom a replica is made for.

use std::path::{Path, PathBuf};

use coli_protocol::{IssueKey, PlanId, ReviewKey};

const BASE_MARK: &str = "coli's prepared base";

/// One task of one store, in one of the operator's repositories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskInRepo {
    pub repo: PathBuf,
    pub store_id: String,
    pub key: IssueKey,
}

/// A task, its checks, a prepared base, a review or a plan, in one of the operator's repositories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplicaOwner {
    pub(super) repo: PathBuf,
    /// Tells its replica from every other. These are stored, so their words cannot change.
    pub(super) mark: String,
    /// What the name of its directory starts with.
    pub(super) name: String,
}

impl ReplicaOwner {
    pub(super) fn task(TaskInRepo { repo, store_id, key }: &TaskInRepo) -> Self {
        let mark = format!("{store_id} {}", key.as_str().to_ascii_uppercase());
        Self { repo: repo.clone(), mark, name: key.to_string() }
    }

    pub fn trial(task_in_repo: &TaskInRepo) -> Self {
        let task = Self::task(task_in_repo);
        Self { mark: format!("coli is trying tests on the base for {}", task.mark), ..task }
    }

    pub fn check(task_in_repo: &TaskInRepo) -> Self {
        let task = Self::task(task_in_repo);
        Self { mark: format!("coli is checking a commit of {}", task.mark), ..task }
    }

    pub fn landing(task_in_repo: &TaskInRepo) -> Self {
        let task = Self::task(task_in_repo);
        Self { mark: format!("coli is checking the landing of {}", task.mark), ..task }
    }

    pub fn base(repo: &Path, store_id: &str, name: &str) -> Self {
        Self {
            repo: repo.to_owned(),
            mark: format!("{BASE_MARK} {name}, in store {store_id}"),
            name: name.to_owned(),
        }
    }

    pub fn review(repo: &Path, store_id: &str, key: &ReviewKey) -> Self {
        let mark = format!("coli's review of {}, in store {store_id}", key.to_string().to_lowercase());
        let subject = key.pull().map_or_else(|| key.to_string(), |(_, number)| number.to_string());
        Self { repo: repo.to_owned(), mark, name: format!("review-{subject}") }
    }

    pub fn plan(repo: &Path, store_id: &str, id: &PlanId) -> Self {
        Self {
            repo: repo.to_owned(),
            mark: format!("coli's {id}, in store {store_id}"),
            name: id.to_string(),
        }
    }

    /// Whether it could have given a directory this name.
    pub(super) fn could_have_named(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.get(..self.name.len()).is_some_and(|start| start.eq_ignore_ascii_case(&self.name))
    }
}

/// The task that has this mark, if it is a task's and of this store.
pub(super) fn key_in(mark: &str, store_id: &str) -> Option<IssueKey> {
    let (store, key) = mark.rsplit_once(' ')?;
    if store == store_id { key.parse().ok() } else { None }
}

/// The name of the prepared base that has this mark, if it is one of this store's.
pub(super) fn base_in(mark: &str, store_id: &str) -> Option<String> {
    let name = mark.strip_prefix(BASE_MARK)?.strip_suffix(store_id)?.strip_suffix(", in store ")?;
    Some(name.trim().to_owned())
}
