//! A merge queue that moves only when a test says so.

use super::state::{PullRecord, PullState, State};
use super::{MergeMethod, Pull, protection};

impl PullRecord {
    /// Whether it is in the merge queue. A push, a closing or a return to draft takes it out.
    pub fn is_queued(&self) -> bool {
        self.state == PullState::Open && !self.is_draft && self.queued_at.as_ref() == Some(&self.head)
    }
}

impl Pull {
    /// The queue's checks pass, and it squashes this one onto the base.
    pub fn merge_from_queue(&self) {
        assert!(self.record().is_queued(), "the pull request is not in the merge queue");
        self.merge(MergeMethod::Squash);
    }

    /// The queue's checks fail, or somebody takes it out.
    pub fn drop_from_queue(&self) {
        assert!(self.record().is_queued(), "the pull request is not in the merge queue");
        self.edit(|pull| pull.queued_at = None);
    }
}

impl State {
    /// The rules hold for an admin too. The error is GitHub's message.
    pub(super) fn enqueue(&mut self, index: usize) -> Result<(), String> {
        let pull = self.pulls[index].clone();
        let repo = self.repo(&pull.repo);
        if !repo.rules_of(&pull.base).has_merge_queue {
            return Err(format!("No merge queue found for branch '{}'", pull.base));
        }
        if pull.is_queued() {
            return Err("Pull request is already in the queue".into());
        }
        protection::require_met(repo, &pull)?;
        self.touch(index).queued_at = Some(pull.head);
        Ok(())
    }
}
