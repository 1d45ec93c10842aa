//! A task's pull request: opening or adopting it, and following it.

use coli_protocol::{Ci, CiState, Error, Mergeability, PullRequest, PullRequestState, Status};
use coli_providers::forge::Pushed;

use super::Rules;
use super::progress::OBSTRUCTION_RETRIES;
use crate::kinds::task::state::{Offer, Promotion, Rest, Stage, Step};

impl Rules<'_> {
    /// Records the pull request as the forge has it, and ends the task if that is over.
    pub(super) fn take_pull_request(&mut self, pr: PullRequest) {
        // The local forge sees a round's commits before they are published, and takes the promotion back for them.
        // Whether that holds is decided at the round's end.
        let is_early =
            self.state.maintenance().is_some() && pr.url.is_none() && pr.state == PullRequestState::Draft;
        if is_early && self.state.promotion().is_some_and(|promotion| promotion.head != pr.head) {
            return;
        }
        let number = pr.number;
        let was = self.state.offer.as_ref().map(|offer| offer.pr.clone()).filter(|was| was.number == number);
        let offer = self.state.offer.get_or_insert_with(|| Offer::new(Box::new(pr.clone())));
        *offer.pr = pr.clone();
        offer.upkeep.tried_jobs.retain(|job| pr.ci.state != CiState::Passing && !pr.ci.passed.contains(job));
        let was_ready = was.as_ref().is_some_and(|was| was.state == PullRequestState::Ready);
        if was_ready && pr.state == PullRequestState::Draft {
            offer.promotion = None;
        }
        // It was promoted on the forge itself.
        let is_promoted_by_hand =
            !was_ready && pr.state == PullRequestState::Ready && offer.promotion.is_none();
        if pr.mergeability == Mergeability::Mergeable {
            offer.upkeep.conflict_tried = false;
            offer.upkeep.rebase_turn = None;
        }
        if is_promoted_by_hand {
            self.promote(Promotion::default());
        }
        match (was.as_ref().map(|was| was.state), pr.state) {
            (_, PullRequestState::Merged) => {
                self.finish(Rest::Done, format!("#{number} was merged into {}.", pr.base))
            }
            (_, PullRequestState::Closed) => self.finish(Rest::Cancelled, format!("#{number} was closed.")),
            (Some(PullRequestState::Draft), PullRequestState::Ready) => {
                self.note(format!("#{number} is ready to land."))
            }
            (Some(PullRequestState::Ready), PullRequestState::Draft) => {
                self.note(format!("#{number} is a draft again."))
            }
            _ => {}
        }
        let (Some(was), true) = (was, pr.state.is_open()) else { return };
        if was.base != pr.base && !self.state.is_stacked() {
            self.state.workspace.base = Some(pr.base);
        }
        if was.ci.state != pr.ci.state && matches!(pr.ci.state, CiState::Passing | CiState::Failing) {
            self.note(format!("CI is {} on #{number}.", pr.ci.state));
        }
        if let Some(review) = pr.review.filter(|review| was.review != Some(*review)) {
            self.note(format!("Review of #{number}: {}.", review.to_string().replace('_', " ")));
        }
    }

    /// Makes a pull request that exists already the task's own. One of somebody else's is only watched.
    pub(super) fn adopt(&mut self, pr: PullRequest) {
        self.forget_pull_request();
        self.only_order_merges();
        match &pr.opened_by {
            None => self.note(format!("Adopted #{}, which is on {}.", pr.number, pr.branch)),
            Some(author) => {
                self.note(format!(
                    "{author} has opened #{} for this issue, so coli only watches it.",
                    pr.number
                ));
                self.rest(Rest::Offered);
            }
        }
        if !self.state.is_stacked() {
            self.state.workspace.base = Some(pr.base.clone());
        }
        self.take_pull_request(pr);
        if !self.state.status().is_finished() {
            self.announce_pull_request();
        }
    }

    /// The task rests, and the pull request is what it would have ended with.
    pub(super) fn recover_with(&mut self, pr: PullRequest) {
        self.rest(Rest::Offered);
        self.state.stage = Stage::Deliver;
        let is_another_attempt = self.state.workspace.branch.as_ref().is_some_and(|own| *own != pr.branch);
        self.adopt(pr);
        if is_another_attempt && let Some(offer) = &mut self.state.offer {
            offer.is_superseded = true;
            self.state.workspace.remote_tip = None;
            self.state.forget_conversation();
        }
    }

    pub(super) fn pin(&mut self, pr: Option<PullRequest>) -> Result<(), Error> {
        if self.state.is_under_way() || self.state.maintenance().is_some() {
            return Err(self.refusal(&format!("so `coli cancel {}` comes first", self.key)));
        }
        if self.state.status() == Status::Tracking {
            return Err(self.refusal("so its pull requests are those of its sub-issues"));
        }
        let present = self.state.open_pr().map(|pr| pr.number);
        let Some(pr) = pr else {
            let number = present.ok_or_else(|| self.refusal("and has no pull request to let go of"))?;
            if let Some(pr) =
                self.state.open_pr().filter(|pr| self.state.workspace.branch.as_ref() == Some(&pr.branch))
            {
                if pr.url.is_none() {
                    return Err(Error::wrong_state(format!(
                        "#{number} is the task's own branch. Delete that to close it."
                    )));
                }
                self.state.workspace.remote_name = Some(format!("{}-after-{number}", pr.branch));
                self.state.workspace.remote_tip = None;
            }
            self.state.disowned.push(number);
            self.forget_pull_request();
            self.note(format!("Let go of #{number}."));
            if !matches!(self.state.status(), Status::Queued | Status::Cancelled) {
                self.rest(Rest::Stopped);
            }
            return Ok(());
        };
        if pr.state == PullRequestState::Closed {
            return Err(Error::wrong_state(format!("#{} is closed. Reopen it first.", pr.number)));
        }
        self.state.disowned.retain(|number| *number != pr.number);
        match self.state.status() {
            _ if present == Some(pr.number) => self.take_pull_request(pr),
            Status::Queued | Status::Blocked => self.adopt(pr),
            _ => self.recover_with(pr),
        }
        if let Some(offer) = &mut self.state.offer {
            offer.is_pinned = true;
        }
        Ok(())
    }

    pub(super) fn forget_pull_request(&mut self) {
        self.state.forget_setback();
        let workspace = &mut self.state.workspace;
        if self.state.offer.take().is_some_and(|offer| workspace.branch.as_ref() != Some(&offer.pr.branch)) {
            workspace.remote_tip = None;
        }
    }

    /// Somebody opened a pull request for the issue meanwhile. The work joins it, if it is the operator's.
    pub(super) fn on_preceded(&mut self, pr: PullRequest) {
        self.state.go(Step::Preparing);
        self.adopt(pr);
    }

    pub(super) fn on_overtaken(&mut self, pr: PullRequest) {
        if !pr.state.is_open() && self.state.checked.commit.as_ref() != Some(&pr.head) {
            self.warn(format!(
                "#{} ended during the work, whose last commits stay in the worktree.",
                pr.number
            ));
        }
        self.take_pull_request(pr);
    }

    pub(super) fn on_pushed(&mut self, pushed: Pushed) {
        let Step::Publishing { head } = self.state.step() else { return };
        if pushed == Pushed::Done {
            self.state.workspace.remote_tip = Some(head.clone());
            return;
        }
        self.state.retries.obstructions += 1;
        if self.state.open_pr().is_some() && self.state.retries.obstructions <= OBSTRUCTION_RETRIES {
            self.state.go(Step::Preparing);
            self.note("Somebody else has pushed to its branch, so their commits are taken in first.");
        } else {
            let key = self.key;
            let branch = self.state.workspace.branch.as_deref().unwrap_or_default();
            self.fail(&format!(
                "The forge has commits on {branch} that coli does not, so nothing was pushed. Merge them in `coli shell {key}`, or delete that branch."
            ));
        }
    }

    pub(super) fn on_published(
        &mut self,
        mut pr: PullRequest,
        written: (String, String),
        is_still_promoted: bool,
    ) {
        let is_new = self.state.open_pr().is_none();
        let wake = self.state.attempt.wake && self.has_unread_messages();
        match self.state.open_pr() {
            None => self.note(format!(
                "Opened draft #{}{}",
                pr.number,
                pr.url.as_ref().map_or(".".to_owned(), |url| format!(": {url}"))
            )),
            Some(was) if was.head != pr.head => {
                // What a hosted forge says so soon after a push is still about the old commit.
                if pr.url.is_some() {
                    pr.ci = Ci::default();
                    pr.mergeability = Mergeability::default();
                }
                self.note(format!("Updated #{}.", pr.number));
            }
            Some(_) => {}
        }
        self.rest(Rest::Offered);
        self.take_pull_request(pr);
        let promotion = self.state.offer.as_ref().and_then(|offer| offer.promotion.clone());
        if is_still_promoted && let Some(promotion) = promotion {
            self.note("Its change is as it was, so it stays promoted.");
            self.promote(promotion);
        }
        if let Some(offer) = &mut self.state.offer {
            offer.upkeep.end_round();
            if is_new || offer.last_written.is_some() {
                offer.last_written = Some(written);
            }
        }
        if self.state.status() == Status::PrOpen && is_new {
            self.announce_pull_request();
        }
        if self.state.status() == Status::PrOpen && wake {
            self.follow_up();
        }
    }

    pub(super) fn offered_pr(&self) -> Result<&PullRequest, Error> {
        if let Some(maintenance) = self.state.maintenance() {
            return Err(
                self.refusal(&format!("and is {maintenance}. Wait for that, or `coli cancel {}`", self.key))
            );
        }
        match self.state.open_pr() {
            Some(pr) if self.state.status() == Status::PrOpen => Ok(pr),
            _ => Err(self.refusal("and this needs a pull request that waits for review")),
        }
    }

    pub(super) fn require_own_pr(&self) -> Result<(), Error> {
        match self.state.open_pr().and_then(|pr| Some((pr.number, pr.opened_by.as_ref()?))) {
            None => Ok(()),
            Some((number, author)) => Err(Error::wrong_state(format!(
                "#{number} is {author}'s, and coli pushes only to your own. `coli edit {} --pr none` lets go of it.",
                self.key
            ))),
        }
    }
}
