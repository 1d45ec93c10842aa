//! What the double knows, and how it follows its bare repositories.

use std::collections::{BTreeMap, HashMap};

use super::git::{Bare, MergeMethod};
use super::issues::Issues;
use super::protection::Rules;
use super::{Job, OPERATOR, REVIEWER};

#[derive(Default)]
pub(super) struct State {
    pub token: String,
    pub hides_checks: bool,
    /// By `owner/name` in lower case.
    pub repos: BTreeMap<String, RepoState>,
    /// Of all repositories. A pull request's node id is made from its place here.
    pub pulls: Vec<PullRecord>,
    pub issues: Issues,
    /// Gives ids and times.
    ticks: u64,
}

pub(super) struct RepoState {
    pub name: String,
    pub git: Bare,
    pub tips: HashMap<String, String>,
    /// Issues and pull requests share their numbers.
    pub last_number: u64,
    pub writers: Vec<String>,
    pub merge_methods: Vec<MergeMethod>,
    pub has_drafts: bool,
    pub rules: Rules,
    /// Whether the operator is one.
    pub is_admin: bool,
    /// By commit.
    pub jobs: HashMap<String, Vec<Job>>,
    /// By the base's commit and the head's.
    comparisons: HashMap<(String, String), Comparison>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Contained,
    Clean,
    Conflicting,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PullState {
    #[default]
    Open,
    Closed,
    Merged,
}

/// A pull request as GitHub has it.
#[derive(Debug, Clone, Default)]
pub struct PullRecord {
    pub repo: String,
    pub number: u64,
    pub author: String,
    pub state: PullState,
    pub is_draft: bool,
    pub title: String,
    pub body: String,
    pub head_repo: String,
    pub branch: String,
    pub base: String,
    pub head: String,
    pub merged_by: Option<MergeMethod>,
    /// The tip that its merge gave the base.
    pub merge_commit: Option<String>,
    /// The head with which it waits in the merge queue.
    pub(super) queued_at: Option<String>,
    pub comments: Vec<Post>,
    pub threads: Vec<Thread>,
    /// Each with its state, such as `APPROVED`.
    pub reviews: Vec<(&'static str, Post)>,
    /// The body of each request that made a review.
    pub submitted: Vec<serde_json::Value>,
    pub(super) requests: Vec<serde_json::Value>,
    pub(super) awaits_operator: bool,
    pub(super) is_mergeability_unknown: bool,
    pub(super) is_lagging: bool,
    pub(super) updated: u64,
}

#[derive(Debug, Clone)]
pub struct Thread {
    pub id: String,
    pub path: String,
    pub line: u64,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub comments: Vec<Post>,
}

#[derive(Debug, Clone)]
pub struct Post {
    pub id: String,
    pub author: String,
    pub body: String,
    /// It belongs to a review that has not been submitted.
    pub is_pending: bool,
    pub is_minimized: bool,
    pub(super) created: u64,
}

pub(super) fn time(tick: u64) -> String {
    jiff::Timestamp::from_second(1_800_000_000 + tick as i64).expect("a time in range").to_string()
}

impl RepoState {
    pub fn new(name: &str, git: Bare) -> Self {
        Self {
            name: name.to_owned(),
            git,
            tips: HashMap::new(),
            last_number: 0,
            writers: vec![OPERATOR.to_owned(), REVIEWER.to_owned()],
            merge_methods: vec![MergeMethod::Merge, MergeMethod::Squash, MergeMethod::Rebase],
            has_drafts: true,
            rules: Rules::default(),
            is_admin: false,
            jobs: HashMap::new(),
            comparisons: HashMap::new(),
        }
    }

    pub fn can_push(&self, login: &str) -> bool {
        self.writers.iter().any(|writer| writer == login)
    }

    /// `None` if there is no such base.
    pub fn compare(&mut self, base: &str, head: &str) -> Option<Comparison> {
        let (base, git) = (self.tips.get(base)?, &self.git);
        Some(*self.comparisons.entry((base.clone(), head.to_owned())).or_insert_with(|| {
            match git.is_ancestor(head, base) {
                true => Comparison::Contained,
                false => git.merged_tree(base, head).map_or(Comparison::Conflicting, |_| Comparison::Clean),
            }
        }))
    }
}

impl State {
    pub fn tick(&mut self) -> u64 {
        self.ticks += 1;
        self.ticks
    }

    pub fn find_repo(&self, name: &str) -> Option<&RepoState> {
        self.repos.get(&name.to_lowercase())
    }

    pub fn repo(&mut self, name: &str) -> &mut RepoState {
        self.repos.get_mut(&name.to_lowercase()).unwrap_or_else(|| panic!("there is no repository {name}"))
    }

    pub fn find_pull(&self, repo: &str, number: u64) -> Option<usize> {
        self.pulls.iter().position(|pull| pull.repo.eq_ignore_ascii_case(repo) && pull.number == number)
    }

    /// Gives the pull request to be changed, with a new `updatedAt`.
    pub fn touch(&mut self, index: usize) -> &mut PullRecord {
        self.pulls[index].updated = self.tick();
        &mut self.pulls[index]
    }

    pub fn post(&mut self, author: &str, body: &str) -> Post {
        let created = self.tick();
        Post {
            id: format!("C_{created}"),
            author: author.into(),
            body: body.into(),
            is_pending: false,
            is_minimized: false,
            created,
        }
    }

    /// Copies a commit into the base repository, as `refs/pull/N/head`.
    pub fn publish_head(&mut self, pull: &PullRecord) {
        let name = format!("refs/pull/{}/head", pull.number);
        if pull.head_repo == pull.repo {
            self.repo(&pull.repo).git.run(&["update-ref", &name, &pull.head]);
        } else {
            let source = self.repo(&pull.head_repo).git.0.to_string_lossy().into_owned();
            self.repo(&pull.repo).git.run(&["fetch", "--quiet", &source, &format!("+{}:{name}", pull.head)]);
        }
    }

    /// Takes in what has been pushed.
    pub fn sync(&mut self) {
        for repo in self.repos.values_mut() {
            if let Some(tips) = repo.git.tips() {
                repo.tips = tips;
            }
        }
        for index in 0..self.pulls.len() {
            if !self.pulls[index].is_queued() {
                self.pulls[index].queued_at = None;
            }
            let pull = self.pulls[index].clone();
            let is_followed = pull.state == PullState::Open && !pull.is_lagging;
            if !is_followed || self.find_repo(&pull.repo).is_none() {
                continue;
            }
            let tip = self.find_repo(&pull.head_repo).and_then(|repo| repo.tips.get(&pull.branch)).cloned();
            if let Some(tip) = tip.clone().filter(|tip| *tip != pull.head) {
                self.publish_head(&PullRecord { head: tip.clone(), ..pull.clone() });
                self.touch(index).head = tip;
            }
            let comparison = tip.as_ref().and_then(|tip| self.repo(&pull.repo).compare(&pull.base, tip));
            match comparison {
                // The base has taken in its commits. A branch that was reset to the base is only closed.
                Some(Comparison::Contained) if tip == Some(pull.head) => {
                    self.touch(index).state = PullState::Merged
                }
                None | Some(Comparison::Contained) => self.touch(index).state = PullState::Closed,
                Some(_) => {}
            }
        }
    }

    /// The error is GitHub's message.
    pub fn merge(&mut self, index: usize, method: MergeMethod) -> Result<(), &'static str> {
        let pull = self.pulls[index].clone();
        let repo = self.repo(&pull.repo);
        if !repo.merge_methods.contains(&method) {
            return Err("Merges of this kind are not allowed on this repository.");
        }
        let base = repo.tips.get(&pull.base).filter(|_| pull.state == PullState::Open);
        let message = format!("{} (#{})", pull.title, pull.number);
        let merged = base.and_then(|base| repo.git.merge(base, &pull.head, method, &message));
        let merged = merged.ok_or("Pull Request is not mergeable")?;
        repo.git.set_branch(&pull.base, &merged);
        repo.tips.insert(pull.base, merged.clone());
        let pull = self.touch(index);
        pull.state = PullState::Merged;
        pull.merged_by = Some(method);
        pull.merge_commit = Some(merged);
        Ok(())
    }
}
