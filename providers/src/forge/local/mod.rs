//! The forge that needs no server: a pull request is a local branch with a title and a body.

mod follow;
mod landing;
mod store;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::{PullRequest, PullRequestState};
use tokio::sync::OwnedMutexGuard;

use self::store::{Record, Store};
use super::{Batch, Clearance, Draft, Forge, Merged, Protection};
use crate::git::{Git, Turns, branch_ref};
use crate::{ProviderError, Result};

/// Keeps pull requests in a SQLite file and merges them in the operator's repository. Nothing is pushed.
pub struct LocalForge {
    store: Store,
    git: Git,
    turns: Turns,
}

impl LocalForge {
    /// Opens or creates the file at `path`.
    pub async fn open(path: &Path, git: Git) -> Result<Self> {
        Ok(Self { store: Store::open(path).await?, git, turns: Turns::default() })
    }

    /// Calls for one repository take turns, so that a refresh cannot undo a promotion.
    async fn turn(&self, repo: &Path) -> OwnedMutexGuard<()> {
        self.turns.take(&repo.to_string_lossy()).await
    }

    /// Brings records up to date with the repository, and stores those that changed.
    async fn follow(&self, repo: &Path, mut records: Vec<Record>) -> Result<Vec<Record>> {
        let open = records.iter().filter(|record| record.pr.state.is_open());
        let branches: Vec<_> = open.flat_map(|record| [record.pr.branch.as_str(), &record.pr.base]).collect();
        if branches.is_empty() {
            return Ok(records);
        }
        let mut tips = self.git.tips(repo, &branches).await?;
        for base in BTreeSet::from_iter(records.iter().map(|record| &record.pr.base)) {
            if !tips.contains_key(base) {
                tips.extend(self.git.base(repo, base).await?.map(|(_, tip)| (base.clone(), tip)));
            }
        }
        for record in &mut records {
            let current = follow::follow(&self.git, repo, record, &tips).await?;
            if current != *record {
                self.store.save(repo, &current).await?;
                *record = current;
            }
        }
        Ok(records)
    }

    async fn current(&self, repo: &Path, number: u64) -> Result<Record> {
        let record = self.follow(repo, self.store.get(repo, &[number]).await?).await?.pop();
        record.ok_or_else(|| no_such(repo, number))
    }

    async fn set_state(
        &self,
        repo: &Path,
        mut record: Record,
        state: PullRequestState,
    ) -> Result<PullRequest> {
        record.pr.state = state;
        self.store.save(repo, &record).await?;
        Ok(record.pr)
    }

    async fn set_state_if_open(
        &self,
        repo: &Path,
        number: u64,
        state: PullRequestState,
    ) -> Result<PullRequest> {
        let _turn = self.turn(repo).await;
        let record = self.current(repo, number).await?;
        if record.pr.state.is_open() { self.set_state(repo, record, state).await } else { Ok(record.pr) }
    }

    /// Its full name and its tip.
    async fn base(&self, repo: &Path, base: &str) -> Result<(String, String)> {
        self.git.base(repo, base).await?.ok_or_else(|| {
            ProviderError::NotFound(format!(
                "{} has no branch {base:?}. Create it, or set `defaultBranch` to one that exists.",
                repo.display()
            ))
        })
    }

    async fn require_commits(&self, repo: &Path, draft: &Draft, base_tip: &str) -> Result<()> {
        let Draft { branch, base, head, .. } = draft;
        if self.git.is_ancestor(repo, head, base_tip).await? {
            return Err(ProviderError::Refused(format!(
                "{branch} has no commits that {base} lacks, so there is nothing to merge. Commit the work to it first."
            )));
        }
        Ok(())
    }
}

#[async_trait]
impl Forge for LocalForge {
    fn name(&self) -> &str {
        "local"
    }

    async fn start_point(&self, repo: &Path, base: &str) -> Result<String> {
        Ok(self.base(repo, base).await?.0)
    }

    async fn open_draft(&self, repo: &Path, draft: &Draft) -> Result<PullRequest> {
        let _turn = self.turn(repo).await;
        let draft =
            &Draft { head: self.git.require_commit_at_home(repo, &draft.head).await?, ..draft.clone() };
        let latest = self.store.latest_of_branch(repo, &draft.branch).await?;
        let latest = self.follow(repo, latest.into_iter().collect()).await?.pop();
        if let Some(Record { pr, work, .. }) = &latest
            && pr.state == PullRequestState::Merged
            && [&pr.head, work].contains(&&draft.head)
        {
            return Ok(pr.clone());
        }
        let branch = branch_ref(&draft.branch);
        let (_, base_tip) = self.base(repo, &draft.base).await?;
        let (exists, has_commits, mergeability) = tokio::join!(
            self.git.require_commit_at_home(repo, &branch),
            self.require_commits(repo, draft, &base_tip),
            follow::mergeability(&self.git, repo, &base_tip, &draft.head)
        );
        exists.and(has_commits)?;

        let mut record = match latest.filter(|latest| latest.pr.state.is_open()) {
            Some(mut open) if open.pr.head == draft.head && open.pr.base == draft.base => {
                open.pr.title.clone_from(&draft.title);
                open.pr.body.clone_from(&draft.body);
                open
            }
            Some(moved) => Record::new(moved.pr.number, draft),
            None => Record::new(self.store.next_number(repo).await?, draft),
        };
        record.pr.mergeability = mergeability?;
        record.held_at.clone_from(&draft.held_at);
        self.store.save(repo, &record).await?;
        Ok(record.pr)
    }

    async fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        let _turn = self.turn(to).await;
        self.store.follow_move(from, to).await
    }

    async fn mark_ready(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        let _turn = self.turn(repo).await;
        let record = self.current(repo, number).await?;
        match record.pr.state {
            PullRequestState::Draft => self.set_state(repo, record, PullRequestState::Ready).await,
            PullRequestState::Closed => Err(closed(&record.pr)),
            _ => Ok(record.pr),
        }
    }

    async fn mark_draft(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        self.set_state_if_open(repo, number, PullRequestState::Draft).await
    }

    async fn close(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        self.set_state_if_open(repo, number, PullRequestState::Closed).await
    }

    /// It has no rules. Work under way on the base is refused here too, so that no checks are run for nothing.
    async fn clearance(&self, repo: &Path, number: u64) -> Result<Clearance> {
        let pr = self.pull_request(repo, number).await?;
        if pr.state == PullRequestState::Ready {
            self.git.idle_checkout_of(repo, &pr.base).await?;
        }
        Ok(Clearance { pr, protection: Protection::Clear, is_in_merge_queue: false })
    }

    fn lands_whole_batches(&self) -> bool {
        true
    }

    async fn land(&self, repo: &Path, batch: &Batch) -> Result<Vec<Merged>> {
        let _turn = self.turn(repo).await;
        self.land_batch(repo, batch).await
    }

    async fn pull_request(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        let _turn = self.turn(repo).await;
        Ok(self.current(repo, number).await?.pr)
    }

    async fn refresh(&self, known: &[(PathBuf, PullRequest)]) -> Result<Vec<(usize, Result<PullRequest>)>> {
        let mut news = Vec::new();
        for repo in known.iter().map(|(repo, _)| repo).collect::<BTreeSet<_>>() {
            let in_repo = || known.iter().enumerate().filter(|(_, (its_repo, _))| its_repo == repo);
            let numbers = Vec::from_iter(in_repo().map(|(_, (_, pr))| pr.number));
            let _turn = self.turn(repo).await;
            // A number that this forge never gave out is left out, so that it cannot hold up the others.
            let current = async { self.follow(repo, self.store.get(repo, &numbers).await?).await }.await;
            for (place, (_, was)) in in_repo() {
                let is_news = |now: &&Record| now.pr.number == was.number && now.pr != *was;
                let now = current.as_ref().map(|all| all.iter().find(is_news).map(|now| now.pr.clone()));
                news.extend(now.map_err(Clone::clone).transpose().map(|now| (place, now)));
            }
        }
        Ok(news)
    }
}

fn no_such(repo: &Path, number: u64) -> ProviderError {
    ProviderError::NotFound(format!("There is no pull request #{number} in {}.", repo.display()))
}

fn closed(pr: &PullRequest) -> ProviderError {
    ProviderError::Refused(format!(
        "#{} was closed: it was discarded, or its branch {} was deleted. Resume the task to open another.",
        pr.number, pr.branch
    ))
}
