//! Keeping the operator's own open pull request in shape. The task stays `pr_open` meanwhile.

use coli_protocol::{CiCause, CiState, Error, Maintenance, Mergeability, PullRequest, QuestionKind, Status};
use coli_providers::forge::{Feedback, JobLog};
use serde_json::Value;

use super::Machine;
use crate::task::notes::{Errand, RebaseTurn, Stage, Step, Upkeep};
use crate::task::{is_due_to_restack, results};

/// Past this, an agent and a reviewer or a flaky job are most likely going round in circles.
const ROUNDS_IN_A_ROW: u32 = 3;

impl Upkeep {
    pub(super) fn end_round(&mut self) {
        (self.failed_jobs, self.feedback, self.failure) = (Vec::new(), Vec::new(), None);
    }
}

impl Machine<'_> {
    pub(super) fn follow_pull_request(&mut self) {
        let is_asking = self.task.question.as_ref().is_some_and(|set| set.kind == QuestionKind::Maintenance);
        let is_free = self.task.status == Status::PrOpen && self.notes.step == Step::Idle;
        match self.due_maintenance() {
            None if is_asking => self.rest(Status::PrOpen),
            Some(_) if !is_free || self.task.hold.is_some() || self.is_being_merged() => {}
            Some(next) if self.notes.upkeep.rounds >= ROUNDS_IN_A_ROW => {
                self.ask_to_go_on(ROUNDS_IN_A_ROW, next)
            }
            Some(next) => {
                self.notes.upkeep.rounds += 1;
                self.start_round(next);
            }
            None => {}
        }
    }

    fn due_maintenance(&self) -> Option<Maintenance> {
        let (upkeep, settings) = (&self.notes.upkeep, self.cx.settings);
        let pr = self.task.open_pr().filter(|pr| pr.opened_by.is_none() && !upkeep.is_off)?;
        let is_untried =
            |id: &String| !upkeep.seen_feedback.contains(id) && !upkeep.tried_feedback.contains(id);
        let is_its_turn = self.rebases_by_itself() && upkeep.rebase_turn == Some(RebaseTurn::Now);
        let due = [
            (Maintenance::Rebase, is_due_to_restack(&self.task) && !upkeep.restack_tried),
            (
                Maintenance::Rebase,
                pr.mergeability == Mergeability::Conflicting && is_its_turn && !upkeep.conflict_tried,
            ),
            (Maintenance::FixCi, settings.ci_autofix && has_broken_ci(pr) && !upkeep.ci_tried),
            (Maintenance::Review, settings.address_reviews && pr.feedback.iter().any(is_untried)),
        ];
        due.into_iter().find_map(|(maintenance, is_due)| is_due.then_some(maintenance))
    }

    pub(super) fn rebases_by_itself(&self) -> bool {
        self.task.auto_rebase.unwrap_or(self.cx.settings.auto_rebase)
    }

    pub(super) fn has_new_feedback(&self, pr: &PullRequest) -> bool {
        pr.feedback.iter().any(|id| !self.notes.upkeep.seen_feedback.contains(id))
    }

    pub(super) fn rebase(&mut self) -> Result<(), Error> {
        self.offered_pr()?;
        self.require_own_pr()?;
        self.require_detached()?;
        self.notes.upkeep.is_off = false;
        self.start_round(Maintenance::Rebase);
        Ok(())
    }

    fn start_round(&mut self, maintenance: Maintenance) {
        let (notes, is_conflict) = (
            &mut self.notes,
            self.task.open_pr().is_some_and(|pr| pr.mergeability == Mergeability::Conflicting),
        );
        notes.upkeep.end_round();
        notes.upkeep.has_begun = false;
        (notes.stage, notes.errand) = match maintenance {
            Maintenance::FixCi => (Stage::Work, Errand::FixCi),
            Maintenance::Review => (Stage::Work, Errand::Review),
            _ => (Stage::Deliver, Errand::FollowUp),
        };
        notes.upkeep.ci_tried |= maintenance == Maintenance::FixCi;
        notes.upkeep.conflict_tried |= maintenance == Maintenance::Rebase && is_conflict;
        notes.upkeep.restack_tried |= maintenance == Maintenance::Rebase && is_due_to_restack(&self.task);
        if let Some(pr) = self.task.open_pr().filter(|_| maintenance == Maintenance::Review) {
            notes.upkeep.tried_feedback.clone_from(&pr.feedback);
        }
        notes.wants_rebase |= maintenance == Maintenance::Rebase;
        self.note(format!("Maintenance: {maintenance}."));
        self.queue();
        self.task.maintenance = Some(maintenance);
    }

    /// The round may have waited for its slot, so it begins only if it is still called for.
    pub(super) fn confirm_round(&mut self, has_uncommitted_work: bool) {
        let (Some(maintenance), Some(pr)) = (self.task.maintenance, self.task.open_pr()) else { return };
        if self.notes.upkeep.has_begun {
            return;
        }
        let is_moot = match maintenance {
            Maintenance::FixCi => !has_broken_ci(pr),
            Maintenance::Review => !self.has_new_feedback(pr),
            _ => false,
        };
        if is_moot && !self.notes.wake {
            self.notes.upkeep.ci_tried &= maintenance != Maintenance::FixCi;
            self.notes.upkeep.rounds = self.notes.upkeep.rounds.saturating_sub(1);
            self.notes.stage = Stage::Deliver;
            self.note(format!("There is no need for {maintenance} any more."));
            self.rest(Status::PrOpen);
        } else if has_uncommitted_work {
            // Otherwise it would be committed and pushed with the agent's.
            self.notes.upkeep.is_off = true;
            let key = &self.task.key;
            self.fail(&format!(
                "Its worktree has uncommitted work. `coli resume {key}` goes ahead with that."
            ));
        } else {
            self.notes.upkeep.has_begun = true;
        }
    }

    /// Keeps for the agent's prompt the logs, and the threads in which there is something new.
    pub(super) fn brief_round(&mut self, failed_jobs: Vec<JobLog>, feedback: Vec<Feedback>) {
        let upkeep = &mut self.notes.upkeep;
        if !failed_jobs.is_empty() {
            upkeep.failed_jobs = failed_jobs;
        }
        for item in feedback {
            let ids = || item.comments.iter().map(|comment| &comment.id);
            if ids().any(|id| !upkeep.seen_feedback.contains(id)) {
                upkeep.tried_feedback.extend(ids().cloned());
                upkeep.feedback.retain(|known| known.comments.first() != item.comments.first());
                upkeep.feedback.push(item);
            }
        }
    }

    /// Until an agent has finished with them, comments stay an alert and join the next round.
    pub(super) fn settle_feedback(&mut self) {
        let upkeep = &mut self.notes.upkeep;
        upkeep
            .seen_feedback
            .extend(upkeep.feedback.iter().flat_map(|item| &item.comments).map(|it| it.id.clone()));
    }

    /// Gives the agent's summary.
    pub(super) fn take_maintenance_result(&mut self, output: Value) -> Result<String, serde_json::Error> {
        let (summary, replies) = results::maintenance(output, &self.notes.upkeep.feedback)?;
        self.note(format!("The agent says: {summary}"));
        let is_replaced = |old: &coli_protocol::DraftReply| {
            replies
                .iter()
                .any(|new| new.about == old.about || new.thread.is_some() && new.thread == old.thread)
        };
        self.task.replies.retain(|old| !is_replaced(old));
        self.task.replies.extend(replies);
        Ok(summary)
    }
}

/// Whether every job has ended, and one has failed in a way that the change may have caused.
pub fn has_broken_ci(pr: &PullRequest) -> bool {
    pr.ci.state == CiState::Failing && pr.ci.failures.iter().any(|job| job.cause == CiCause::Failed)
}
