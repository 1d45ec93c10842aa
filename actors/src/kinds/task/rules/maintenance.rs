//! Keeping the operator's own open pull request in shape. The task stays `pr_open` meanwhile.

use coli_protocol::{CiCause, Error, Maintenance, Mergeability, PullRequest, QuestionKind};
use coli_providers::forge::{Feedback, JobLog};
use serde_json::Value;

use super::Rules;
use crate::kinds::task::results;
use crate::kinds::task::state::{Errand, Offer, Rest, Stage, Step, Upkeep};
use crate::world::mail::task::RebaseTurn;

/// Past this, an agent and a reviewer or a flaky job are most likely going round in circles.
const ROUNDS_IN_A_ROW: u32 = 3;

impl Upkeep {
    pub(super) fn end_round(&mut self) {
        self.failed_jobs = Vec::new();
        self.feedback = Vec::new();
        self.failure = None;
    }
}

impl Offer {
    pub(super) fn has_new_feedback(&self) -> bool {
        self.pr.feedback.iter().any(|id| !self.upkeep.seen_feedback.contains(id))
    }
}

impl Rules<'_> {
    pub(super) fn follow_pull_request(&mut self) {
        let is_asking = self.state.question.as_ref().is_some_and(|set| set.kind == QuestionKind::Maintenance);
        let is_free = *self.state.step() == Step::Resting(Rest::Offered);
        let rounds = self.state.upkeep().map_or(0, |upkeep| upkeep.rounds);
        match self.due_maintenance() {
            None if is_asking => self.rest(Rest::Offered),
            Some(_) if !is_free || self.state.hold().is_some() || self.state.is_held() => {}
            // A restack answers another task's progress, so any number of them is no circle.
            Some(Maintenance::Rebase) if self.state.is_due_to_restack() => {
                self.start_round(Maintenance::Rebase, rounds)
            }
            Some(next) if rounds >= ROUNDS_IN_A_ROW => self.ask_to_go_on(ROUNDS_IN_A_ROW, next),
            Some(next) => self.start_round(next, rounds + 1),
            None => {}
        }
    }

    fn due_maintenance(&self) -> Option<Maintenance> {
        let upkeep = self.state.upkeep()?;
        let settings = self.cx.settings;
        let pr = self.state.open_pr().filter(|pr| pr.opened_by.is_none() && !upkeep.is_off)?;
        let is_untried =
            |id: &String| !upkeep.seen_feedback.contains(id) && !upkeep.tried_feedback.contains(id);
        let is_its_turn = self.rebases_by_itself() && upkeep.rebase_turn == Some(RebaseTurn::Now);
        let due = [
            (Maintenance::Rebase, self.state.is_due_to_restack() && !upkeep.restack_tried),
            (
                Maintenance::Rebase,
                pr.mergeability == Mergeability::Conflicting && is_its_turn && !upkeep.conflict_tried,
            ),
            (
                Maintenance::FixCi,
                settings.ci_autofix && broken_jobs(pr).any(|job| !upkeep.tried_jobs.contains(job)),
            ),
            (Maintenance::Review, settings.address_reviews && pr.feedback.iter().any(is_untried)),
        ];
        due.into_iter().find_map(|(maintenance, is_due)| is_due.then_some(maintenance))
    }

    pub(super) fn rebases_by_itself(&self) -> bool {
        self.state.options.auto_rebase.unwrap_or(self.cx.settings.auto_rebase)
    }

    pub(super) fn rebase(&mut self) -> Result<(), Error> {
        self.offered_pr()?;
        self.require_own_pr()?;
        self.require_detached()?;
        self.state.set_upkeep_off(false);
        self.start_round(Maintenance::Rebase, 0);
        Ok(())
    }

    /// `rounds` is how many this makes in a row that the operator has not asked for.
    pub(super) fn start_round(&mut self, maintenance: Maintenance, rounds: u32) {
        let is_due_to_restack = self.state.is_due_to_restack();
        let Some(offer) = &mut self.state.offer else { return };
        offer.maintenance = Some(maintenance);
        let Offer { pr, upkeep, .. } = offer;
        upkeep.end_round();
        upkeep.rounds = rounds;
        upkeep.has_begun = false;
        self.state.stage = Stage::Work;
        match maintenance {
            Maintenance::FixCi => {
                upkeep.tried_jobs.extend(broken_jobs(pr).cloned());
                self.state.work.errand = Errand::FixCi;
            }
            Maintenance::Review => {
                upkeep.tried_feedback.clone_from(&pr.feedback);
                self.state.work.errand = Errand::Review;
            }
            _ => {
                if pr.mergeability == Mergeability::Conflicting {
                    upkeep.conflict_tried = true;
                }
                if is_due_to_restack {
                    upkeep.restack_tried = true;
                }
                self.state.workspace.wants_rebase = true;
                self.state.stage = Stage::Deliver;
                self.state.work.errand = Errand::FollowUp;
            }
        }
        self.note(format!("Maintenance: {maintenance}."));
        self.queue();
    }

    /// The round may have waited for its slot, so it begins only if it is still called for.
    pub(super) fn confirm_round(&mut self, has_uncommitted_work: bool) {
        let Some(offer) = self.state.offer.as_mut().filter(|offer| !offer.upkeep.has_begun) else { return };
        let Some(maintenance) = offer.maintenance else { return };
        let is_moot = match maintenance {
            Maintenance::FixCi => broken_jobs(&offer.pr).next().is_none(),
            Maintenance::Review => !offer.has_new_feedback(),
            _ => false,
        };
        if is_moot && !self.state.attempt.wake {
            if maintenance == Maintenance::FixCi {
                offer.upkeep.tried_jobs.clear();
            }
            offer.upkeep.rounds = offer.upkeep.rounds.saturating_sub(1);
            self.state.stage = Stage::Deliver;
            self.note(format!("There is no need for {maintenance} any more."));
            self.rest(Rest::Offered);
        } else if has_uncommitted_work {
            // Otherwise it would be committed and pushed with the agent's.
            offer.upkeep.is_off = true;
            let key = self.key;
            self.fail(&format!(
                "Its worktree has uncommitted work. `coli resume {key}` goes ahead with that."
            ));
        } else {
            offer.upkeep.has_begun = true;
        }
    }

    /// Keeps for the agent's prompt the logs, and the threads in which there is something new.
    pub(super) fn brief_round(&mut self, failed_jobs: Vec<JobLog>, feedback: Vec<Feedback>) {
        let Some(Offer { upkeep, .. }) = &mut self.state.offer else { return };
        if !failed_jobs.is_empty() {
            upkeep.tried_jobs.extend(failed_jobs.iter().map(|job| job.name.clone()));
            upkeep.failed_jobs = failed_jobs;
        }
        for item in feedback {
            let ids = || item.comments.iter().filter(|it| !it.is_untrusted).map(|comment| &comment.id);
            if ids().any(|id| !upkeep.seen_feedback.contains(id)) {
                upkeep.tried_feedback.extend(ids().cloned());
                upkeep.feedback.retain(|known| known.comments.first() != item.comments.first());
                upkeep.feedback.push(item);
            }
        }
    }

    /// Until an agent has finished with them, comments stay an alert and join the next round.
    pub(super) fn settle_feedback(&mut self) {
        let Some(Offer { upkeep, .. }) = &mut self.state.offer else { return };
        upkeep
            .seen_feedback
            .extend(upkeep.feedback.iter().flat_map(|item| &item.comments).map(|it| it.id.clone()));
    }

    /// Gives the agent's summary.
    pub(super) fn take_maintenance_result(&mut self, output: Value) -> Result<String, serde_json::Error> {
        let (summary, replies) =
            results::maintenance(output, self.state.upkeep().map_or(&[], |it| &it.feedback))?;
        self.note(format!("The agent says: {summary}"));
        let is_replaced = |old: &coli_protocol::DraftReply| {
            replies
                .iter()
                .any(|new| new.about == old.about || new.thread.is_some() && new.thread == old.thread)
        };
        if let Some(offer) = &mut self.state.offer {
            offer.replies.retain(|old| !is_replaced(old));
            offer.replies.extend(replies);
        }
        Ok(summary)
    }
}

/// The jobs that have failed in a way that the change may have caused, whatever the others do.
pub fn broken_jobs(pr: &PullRequest) -> impl Iterator<Item = &String> {
    pr.ci.failures.iter().filter(|job| job.cause == CiCause::Failed).map(|job| &job.name)
}
