//! A task's pull request: opening or adopting it, following it, promoting it and landing it.

use coli_protocol::{
    BlockerKind, CiState, Error, Mergeability, OperationId, PullRequest, PullRequestState, Status,
};
use coli_providers::forge::Pushed;

use super::Machine;
use super::progress::OBSTRUCTION_RETRIES;
use crate::task::notes::{Action, Stage, Standing, Step, Upkeep};
use crate::text::list;

impl Machine<'_> {
    /// Records the pull request as the forge has it, and ends the task if that is over.
    pub(super) fn take_pull_request(&mut self, pr: PullRequest) {
        let (number, upkeep) = (pr.number, &mut self.notes.upkeep);
        upkeep.ci_tried &= pr.ci.state != CiState::Passing;
        if pr.mergeability == Mergeability::Mergeable {
            (upkeep.conflict_tried, upkeep.rebase_turn) = (false, None);
        }
        let was = self.task.pr.replace(Box::new(pr.clone())).filter(|was| was.number == number);
        match (was.as_ref().map(|was| was.state), pr.state) {
            (_, PullRequestState::Merged) => {
                self.finish(Status::Done, format!("#{number} was merged into {}.", pr.base))
            }
            (_, PullRequestState::Closed) => self.finish(Status::Cancelled, format!("#{number} was closed.")),
            (Some(PullRequestState::Draft), PullRequestState::Ready) => {
                self.note(format!("#{number} is ready to land."))
            }
            (Some(PullRequestState::Ready), PullRequestState::Draft) => {
                self.note(format!("#{number} is a draft again."))
            }
            _ => {}
        }
        let Some(was) = was.filter(|_| pr.state.is_open()) else { return };
        if was.base != pr.base && self.task.stacked_on.is_none() {
            self.task.base = Some(pr.base);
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
                self.rest(Status::PrOpen);
            }
        }
        if self.task.stacked_on.is_none() {
            self.task.base = Some(pr.base.clone());
        }
        self.take_pull_request(pr);
        if !self.task.status.is_finished() {
            self.announce_pull_request();
        }
    }

    /// The task rests, and the pull request is what it would have ended with.
    pub(super) fn recover_with(&mut self, pr: PullRequest) {
        self.rest(Status::PrOpen);
        self.notes.stage = Stage::Deliver;
        let is_another_attempt = self.task.branch.as_ref().is_some_and(|own| *own != pr.branch);
        self.adopt(pr);
        if is_another_attempt {
            (self.notes.is_superseded, self.notes.remote_tip, self.task.conversation) = (true, None, None);
        }
    }

    pub(super) fn pin(&mut self, pr: Option<PullRequest>) -> Result<(), Error> {
        if self.is_under_way() || self.task.maintenance.is_some() {
            return Err(self.refusal(&format!("so `coli cancel {}` comes first", self.task.key)));
        }
        if self.task.status == Status::Tracking {
            return Err(self.refusal("so its pull requests are those of its sub-issues"));
        }
        let present = self.task.open_pr().map(|pr| pr.number);
        let Some(pr) = pr else {
            let number = present.ok_or_else(|| self.refusal("and has no pull request to let go of"))?;
            if let Some(pr) = self.task.open_pr().filter(|pr| self.task.branch.as_ref() == Some(&pr.branch)) {
                if pr.url.is_none() {
                    return Err(Error::wrong_state(format!(
                        "#{number} is the task's own branch. Delete that to close it."
                    )));
                }
                (self.notes.remote_name, self.notes.remote_tip) =
                    (Some(format!("{}-after-{number}", pr.branch)), None);
            }
            self.notes.disowned.push(number);
            self.forget_pull_request();
            self.note(format!("Let go of #{number}."));
            if !matches!(self.task.status, Status::Queued | Status::Cancelled) {
                self.rest(Status::Interrupted);
            }
            return Ok(());
        };
        if pr.state == PullRequestState::Closed {
            return Err(Error::wrong_state(format!("#{} is closed. Reopen it first.", pr.number)));
        }
        self.notes.disowned.retain(|number| *number != pr.number);
        match self.task.status {
            _ if present == Some(pr.number) => self.take_pull_request(pr),
            Status::Queued | Status::Blocked => self.adopt(pr),
            _ => self.recover_with(pr),
        }
        self.task.pr_pinned = true;
        Ok(())
    }

    pub(super) fn forget_pull_request(&mut self) {
        if self.task.pr.take().is_some_and(|pr| self.task.branch.as_ref() != Some(&pr.branch)) {
            self.notes.remote_tip = None;
        }
        (self.notes.taken_in, self.notes.is_superseded) = (None, false);
        (self.task.pr_pinned, self.task.replies) = (false, Vec::new());
        (self.notes.last_written, self.notes.upkeep) = (None, Upkeep::default());
    }

    /// Somebody opened a pull request for the issue meanwhile. The work joins it, if it is the operator's.
    pub(super) fn on_preceded(&mut self, pr: PullRequest) {
        self.notes.step = Step::Preparing;
        self.adopt(pr);
    }

    pub(super) fn on_overtaken(&mut self, pr: PullRequest) {
        if !pr.state.is_open() && self.task.checked_commit.as_ref() != Some(&pr.head) {
            self.warn(format!(
                "#{} ended during the work, whose last commits stay in the worktree.",
                pr.number
            ));
        }
        self.take_pull_request(pr);
    }

    pub(super) fn on_pushed(&mut self, pushed: Pushed) {
        let Step::Publishing { head } = &self.notes.step else { return };
        if pushed == Pushed::Done {
            self.notes.remote_tip = Some(head.clone());
            return;
        }
        self.notes.retries.obstructions += 1;
        if self.task.open_pr().is_some() && self.notes.retries.obstructions <= OBSTRUCTION_RETRIES {
            self.notes.step = Step::Preparing;
            self.note("Somebody else has pushed to its branch, so their commits are taken in first.");
        } else {
            let (key, branch) = (&self.task.key, self.task.branch.as_deref().unwrap_or_default());
            self.fail(&format!(
                "The forge has commits on {branch} that coli does not, so nothing was pushed. Merge them in `coli shell {key}`, or delete that branch."
            ));
        }
    }

    pub(super) fn on_published(&mut self, mut pr: PullRequest, written: (String, String)) {
        let (is_new, wake) = (self.task.open_pr().is_none(), self.notes.wake && self.has_unread_messages());
        if is_new || self.notes.last_written.is_some() {
            self.notes.last_written = Some(written);
        }
        match self.task.open_pr() {
            None => self.note(format!(
                "Opened draft #{}{}",
                pr.number,
                pr.url.as_ref().map_or(".".to_owned(), |url| format!(": {url}"))
            )),
            Some(was) if was.head != pr.head => {
                // What the forge said of the old commit says nothing of this one.
                (pr.ci, pr.mergeability) = Default::default();
                self.note(format!("Updated #{}.", pr.number));
            }
            Some(_) => {}
        }
        self.rest(Status::PrOpen);
        self.notes.upkeep.end_round();
        self.take_pull_request(pr);
        if self.task.status == Status::PrOpen && is_new {
            self.announce_pull_request();
        }
        if self.task.status == Status::PrOpen && wake {
            self.follow_up();
        }
    }

    pub(super) fn ready(
        &mut self,
        id: &OperationId,
        force: bool,
        has_uncommitted_work: bool,
    ) -> Result<Standing, Error> {
        let (key, pr) = (&self.task.key, self.offered_pr()?);
        let blockers = list(self.task.open_blockers(BlockerKind::Merge).map(|blocker| &blocker.key));
        let is_unchecked = pr.opened_by.is_none()
            && self.task.checked_commit.as_ref().is_some_and(|checked| *checked != pr.head);
        let failed = list(self.task.checks.iter().filter(|check| !check.passed).map(|check| &check.name));
        let objections = [
            (!blockers.is_empty(), format!("has to merge after {blockers}. Land that first")),
            (
                has_uncommitted_work,
                format!("has uncommitted work. Have it committed and checked with `coli resume {key}`"),
            ),
            (
                is_unchecked,
                format!("has commits that coli has not checked. Have that done with `coli resume {key}`"),
            ),
            (
                !failed.is_empty(),
                format!("fails its checks: {failed}. Mend the base and run `coli rebase {key}`"),
            ),
        ];
        match objections.into_iter().find(|(holds, _)| *holds && !force) {
            Some((_, objection)) => {
                Err(Error::wrong_state(format!("{key} {objection}, or use `coli ready {key} --force`.")))
            }
            None => Ok(self.intend(id, Action::MarkReady(pr.number))),
        }
    }

    pub(super) fn land(&mut self, id: &OperationId) -> Result<Standing, Error> {
        let (key, pr) = (&self.task.key, self.offered_pr()?);
        if pr.state == PullRequestState::Draft {
            return Err(Error::wrong_state(format!(
                "{key} is still a draft. `coli ready {key}` promotes it."
            )));
        }
        if let Some(on) = &self.task.stacked_on {
            return Err(Error::wrong_state(format!(
                "{key} is stacked on {on}, and would merge into its branch. Land {on} first."
            )));
        }
        if self.task.base.as_ref().is_some_and(|base| *base != pr.base) {
            return Err(Error::wrong_state(format!(
                "{key} would still merge into {}. `coli rebase {key}` moves it first.",
                pr.base
            )));
        }
        Ok(self.intend(id, Action::Land { number: pr.number, head: pr.head.clone() }))
    }

    pub(super) fn offered_pr(&self) -> Result<&PullRequest, Error> {
        if let Some(maintenance) = self.task.maintenance {
            return Err(self.refusal(&format!(
                "and is {maintenance}. Wait for that, or `coli cancel {}`",
                self.task.key
            )));
        }
        let pr = self.task.open_pr().filter(|_| self.task.status == Status::PrOpen);
        pr.ok_or_else(|| self.refusal("and this needs a task that is pr_open"))
    }

    pub(super) fn is_being_merged(&self) -> bool {
        self.notes.outbox.iter().any(|intent| matches!(intent.action, Action::Land { .. }))
    }

    pub(super) fn require_own_pr(&self) -> Result<(), Error> {
        match self.task.open_pr().and_then(|pr| Some((pr.number, pr.opened_by.as_ref()?))) {
            None => Ok(()),
            Some((number, author)) => Err(Error::wrong_state(format!(
                "#{number} is {author}'s, and coli pushes only to your own. `coli edit {} --pr none` lets go of it.",
                self.task.key
            ))),
        }
    }
}
