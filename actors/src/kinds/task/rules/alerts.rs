//! What the operator has to be told, because coli will do nothing about it.

use coli_protocol::{
    Alert, AlertKind, CiCause, CiState, LandingStage, Mergeability, PullRequest, PullRequestState,
};

use super::Rules;
use super::maintenance::broken_jobs;
use crate::kinds::task::state::{Offer, Rest, Step, WaitCause};
use crate::support::text::list;
use crate::world::mail::task::RebaseTurn;

impl Rules<'_> {
    pub(super) fn alerts(&self) -> Vec<Alert> {
        let Self { key, state, .. } = self;
        if state.status().is_finished() {
            return Vec::new();
        }
        let missing = state.issue.is_missing.then(|| {
            format!("The tracker no longer shows {key}: it was deleted, or is out of reach. `coli forget {key}` drops the task.")
        });
        let has_replies = state.offer.as_ref().is_some_and(|offer| !offer.replies.is_empty());
        let replies = has_replies.then(|| format!("The agent's replies wait for `coli replies {key}`."));
        let offer = if *state.step() == Step::Resting(Rest::Offered) { state.offer.as_ref() } else { None };
        let wait =
            |cause| Some(state.attempt.wait.as_ref().filter(|wait| wait.cause == cause)?.words.clone());
        let refusal = state.in_queue.as_ref().filter(|it| it.landing.stage == LandingStage::Refused);
        let causes = [
            (AlertKind::IssueMissing, missing),
            (AlertKind::Maintenance, offer.and_then(|it| it.upkeep.failure.clone())),
            (
                AlertKind::Landing,
                offer.and(refusal).map(|it| format!("It has not landed. {}", it.landing.words)),
            ),
            (AlertKind::Conflict, offer.and_then(|it| self.conflict_alert(it))),
            (AlertKind::RedCi, offer.and_then(ci_alert)),
            (AlertKind::UnreadableCi, offer.and_then(|it| unreadable_ci_alert(&it.pr))),
            (
                AlertKind::Feedback,
                offer
                    .filter(|it| it.has_new_feedback())
                    .map(|it| format!("#{} has review comments.", it.pr.number)),
            ),
            (AlertKind::Replies, replies),
            (AlertKind::Coordinator, self.coordinator_alert()),
            (AlertKind::LowDisk, wait(WaitCause::Disk)),
            (AlertKind::LostSecret, wait(WaitCause::Secret)),
            (AlertKind::Commands, wait(WaitCause::Commands)),
            (AlertKind::Supports, wait(WaitCause::Supports)),
            (AlertKind::Evidence, offer.and_then(|it| self.evidence_alert(&it.pr))),
        ];
        causes.into_iter().filter_map(|(kind, text)| Some(Alert::new(kind, text?))).collect()
    }

    fn evidence_alert(&self, pr: &PullRequest) -> Option<String> {
        let key = self.key;
        let number = pr.number;
        // Whoever promoted it has looked.
        if pr.state != PullRequestState::Draft || self.state.checked.is_void {
            return None;
        }
        let concerns = self.state.checked.evidence.as_ref()?.concerns();
        let first = concerns.first()?.trim_end_matches('.');
        let more = if concerns.len() > 1 {
            format!(" `coli show {key}` has {} more.", concerns.len() - 1)
        } else {
            String::new()
        };
        Some(format!("Look closely at #{number}. {first}.{more}"))
    }

    fn conflict_alert(&self, Offer { pr, upkeep, .. }: &Offer) -> Option<String> {
        let key = self.key;
        let next_step = match &upkeep.rebase_turn {
            _ if pr.mergeability != Mergeability::Conflicting => return None,
            _ if pr.opened_by.is_some() => String::new(),
            _ if upkeep.conflict_tried || upkeep.is_off || !self.rebases_by_itself() => {
                format!(" `coli rebase {key}` rebases it.")
            }
            Some(RebaseTurn::After(next)) => {
                format!(" It is rebased when {next} has landed, or now by `coli rebase {key}`.")
            }
            Some(RebaseTurn::Now) | None => return None,
        };
        Some(format!("#{} conflicts with {}.{next_step}", pr.number, pr.base))
    }
}

fn ci_alert(Offer { pr, upkeep, .. }: &Offer) -> Option<String> {
    let jobs = list(pr.ci.failures.iter().map(|job| match job.cause {
        CiCause::NotStarted => format!("{} did not start", job.name),
        CiCause::Cancelled => format!("{} was cancelled", job.name),
        CiCause::RedOnBase => format!("{} fails on {} too", job.name, pr.base),
        _ => format!("{} failed", job.name),
    }));
    let remark = match broken_jobs(pr).next() {
        None => " No change to the branch would mend that.",
        Some(_) if broken_jobs(pr).all(|job| upkeep.tried_jobs.contains(job)) => {
            " The agent has had its attempt."
        }
        Some(_) => "",
    };
    (pr.ci.state == CiState::Failing).then(|| format!("CI is red on #{}: {jobs}.{remark}", pr.number))
}

fn unreadable_ci_alert(pr: &PullRequest) -> Option<String> {
    (pr.ci.state == CiState::Unreadable).then(|| {
        format!(
            "The token cannot read the checks of #{}, so a failure would go unseen. `coli doctor` says what to do.",
            pr.number
        )
    })
}
