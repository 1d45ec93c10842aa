//! What a test does to a repository.

use std::path::PathBuf;

use serde_json::json;

use super::state::PullRecord;
use super::{Job, MergeMethod, Pull, Shared, rest};

/// A repository on the double.
#[derive(Clone)]
pub struct Repo {
    pub(super) shared: Shared,
    pub(super) name: String,
}

impl Repo {
    /// `owner/name`
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its bare repository, which serves as a remote's address.
    pub fn path(&self) -> PathBuf {
        self.shared.lock().repo(&self.name).git.0.clone()
    }

    /// Runs git in the bare repository, and gives its output.
    pub fn git(&self, args: &[&str]) -> String {
        self.shared.lock().repo(&self.name).git.run(args)
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.shared.synced().repo(&self.name).tips.get(branch).cloned()
    }

    /// Someone else pushes a commit that writes one file. A new branch starts from the default one.
    pub fn commit(&self, branch: &str, file: &str, content: &str) -> String {
        let mut state = self.shared.synced();
        let repo = state.repo(&self.name);
        let parent =
            repo.tips.get(branch).cloned().or_else(|| repo.git.ask(&["rev-parse", "--verify", "HEAD"]));
        repo.git.commit(branch, parent.as_deref(), file, content)
    }

    /// Replaces the jobs of a commit, or of the commit that is now a branch's tip.
    pub fn set_jobs(&self, revision: &str, jobs: impl IntoIterator<Item = Job>) {
        self.put_jobs(revision, jobs, false);
    }

    /// Adds to them. A job with the name of an earlier one is a new run of it, and both are listed.
    pub fn add_jobs(&self, revision: &str, jobs: impl IntoIterator<Item = Job>) {
        self.put_jobs(revision, jobs, true);
    }

    fn put_jobs(&self, revision: &str, jobs: impl IntoIterator<Item = Job>, keeps_old: bool) {
        let mut state = self.shared.synced();
        let mut jobs = Vec::from_iter(jobs);
        jobs.iter_mut().for_each(|job| job.id = state.tick());
        let repo = state.repo(&self.name);
        let commit = repo.git.run(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")]);
        let all = repo.jobs.entry(commit).or_default();
        all.retain(|_| keeps_old);
        all.extend(jobs);
    }

    /// Oldest first, whatever their state.
    pub fn pulls(&self) -> Vec<PullRecord> {
        self.shared.synced().pulls.iter().filter(|pull| pull.repo == self.name).cloned().collect()
    }

    pub fn pull(&self, number: u64) -> Pull {
        let index = self.shared.lock().find_pull(&self.name, number);
        Pull { shared: self.shared.clone(), index: index.expect("there is such a pull request") }
    }

    /// Opens one by hand, ready for review. `head` is a branch, or `OWNER:BRANCH` for a fork's.
    pub fn open_pull(&self, author: &str, head: &str, base: &str, title: &str, body: &str) -> Pull {
        let request = json!({"head": head, "base": base, "title": title, "body": body});
        let opened = rest::open(&mut self.shared.synced(), &self.name, author, &request);
        let index = opened.unwrap_or_else(|reply| panic!("{}", String::from_utf8_lossy(&reply.body)));
        Pull { shared: self.shared.clone(), index }
    }

    /// At first, the operator and the reviewer have write access.
    pub fn set_writers(&self, logins: &[&str]) {
        self.shared.lock().repo(&self.name).writers = logins.iter().map(|&login| login.to_owned()).collect();
    }

    /// At first, all are allowed.
    pub fn set_merge_methods(&self, methods: &[MergeMethod]) {
        self.shared.lock().repo(&self.name).merge_methods = methods.to_vec();
    }

    /// As on a plan that has no drafts.
    pub fn refuse_drafts(&self) {
        self.shared.lock().repo(&self.name).has_drafts = false;
    }

    /// The API no longer shows it. The bare repository stays.
    pub fn delete(self) {
        self.shared.lock().repos.remove(&self.name.to_lowercase());
    }
}
