//! Landing a batch. Its commits are made first, and the base then moves once, so it has all of them or none.

use std::iter::once;
use std::path::Path;

use coli_protocol::{Mergeability, PullRequestState};

use super::store::{LandedAs, Record};
use super::{LocalForge, closed, no_such};
use crate::forge::{Batch, Change, MergeMethod, Merged};
use crate::git::{Addition, OwnWork};
use crate::{ProviderError, Result};

impl LocalForge {
    pub(super) async fn land_batch(&self, repo: &Path, batch: &Batch) -> Result<Vec<Merged>> {
        let changes = Vec::from_iter(once(&batch.first).chain(&batch.rest));
        let numbers = Vec::from_iter(changes.iter().map(|change| change.number));
        let records = self.follow(repo, self.store.get(repo, &numbers).await?).await?;
        if let Some(missing) = numbers.iter().find(|number| records.iter().all(|it| it.pr.number != **number))
        {
            return Err(no_such(repo, *missing));
        }
        let merged = records.iter().take_while(|record| record.pr.state == PullRequestState::Merged);
        let merged = Vec::from_iter(merged.cloned().map(landed));
        if !merged.is_empty() {
            return Ok(merged);
        }
        match self.merge(repo, batch, &changes, records).await {
            Err(ProviderError::Refused(words)) => Ok(vec![Merged::Refused { numbers, words }]),
            outcome => outcome,
        }
    }

    async fn merge(
        &self,
        repo: &Path,
        batch: &Batch,
        changes: &[&Change],
        mut records: Vec<Record>,
    ) -> Result<Vec<Merged>> {
        let refused =
            |change: &Change, words| Ok(vec![Merged::Refused { numbers: vec![change.number], words }]);
        let author = self.git.author(repo).await?;
        let mut tip = batch.onto.clone();
        let mut tree = self.git.tree_of(repo, &tip).await?;
        for (change, record) in changes.iter().zip(&mut records) {
            // Somebody has merged it by hand since the batch was checked.
            if record.pr.state == PullRequestState::Merged {
                return Ok(vec![Merged::BaseMoved]);
            }
            if let Some(words) = objection(record, change) {
                return refused(change, words);
            }
            let addition = Addition {
                work: OwnWork { head: &change.head, fork_point: change.fork_point.as_deref() },
                tree: &change.tree,
                title: &record.pr.title,
                description: &change.description,
            };
            let method = batch.method.unwrap_or(MergeMethod::Squash);
            // An earlier change may have made the very same edits.
            let is_empty = std::mem::replace(&mut tree, change.tree.clone()) == change.tree;
            let added = if is_empty { Some(tip.clone()) } else { author.add(&tip, addition, method).await? };
            let Some(commit) = added else {
                let words = format!(
                    "The commits of {} cannot be put on {} one by one: they hold a merge, or one of them conflicts. \
                     Squash them, or set `mergeMethod` to `squash` or `merge`.",
                    record.pr.branch, batch.base
                );
                return refused(change, words);
            };
            record.landed_as = Some(LandedAs { base: batch.base.clone(), commit: commit.clone() });
            record.seen_base = None;
            tip = commit;
        }
        self.store.save_all(repo, &records).await?;
        if !self.git.advance(repo, &batch.base, &batch.onto, &tip).await? {
            return Ok(vec![Merged::BaseMoved]);
        }
        for record in &mut records {
            record.pr.state = PullRequestState::Merged;
            record.pr.mergeability = Mergeability::Unknown;
            record.pr.base.clone_from(&batch.base);
        }
        self.store.save_all(repo, &records).await?;
        Ok(records.into_iter().map(landed).collect())
    }
}

fn objection(Record { pr, .. }: &Record, change: &Change) -> Option<String> {
    match pr.state {
        PullRequestState::Ready if pr.head == change.head => None,
        PullRequestState::Closed => Some(closed(pr).to_string()),
        _ => Some(format!(
            "{} has commits that nobody has approved. Promote #{} with `coli ready` first.",
            pr.branch, pr.number
        )),
    }
}

fn landed(record: Record) -> Merged {
    Merged::Landed { pr: Box::new(record.pr), commit: record.landed_as.map(|it| it.commit) }
}
