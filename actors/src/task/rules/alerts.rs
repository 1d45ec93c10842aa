//! What the operator has to be told, because coli will do nothing about it.

use coli_protocol::{
    Alert, AlertKind, CiCause, CiState, Mergeability, PullRequest, PullRequestState, Status,
};

use super::Machine;
use super::maintenance::has_broken_ci;
use crate::task::notes::{RebaseTurn, WaitCause};
use crate::text::list;

impl Machine<'_> {
    pub(super) fn raise_alerts(&mut self) {
        let key = &self.task.key;
        let missing = self.notes.issue_missing.then(|| {
            format!("The tracker no longer shows {key}: it was deleted, or is out of reach. `coli forget {key}` drops the task.")
        });
        let replies = (!self.task.replies.is_empty())
            .then(|| format!("The agent's replies wait for `coli replies {key}`."));
        let at_rest = self.task.status == Status::PrOpen && self.task.maintenance.is_none();
        let pr = self.task.open_pr().filter(|_| at_rest);
        let wait = |cause| Some(self.notes.wait.as_ref().filter(|wait| wait.cause == cause)?.words.clone());
        let causes = [
            (AlertKind::IssueMissing, missing),
            (AlertKind::Maintenance, pr.and_then(|_| self.notes.upkeep.failure.clone())),
            (AlertKind::Conflict, pr.and_then(|pr| self.conflict_alert(pr))),
            (AlertKind::RedCi, pr.and_then(|pr| self.ci_alert(pr))),
            (
                AlertKind::Feedback,
                pr.filter(|pr| self.has_new_feedback(pr))
                    .map(|pr| format!("#{} has review comments.", pr.number)),
            ),
            (AlertKind::Replies, replies),
            (AlertKind::Coordinator, self.coordinator_alert()),
            (AlertKind::LowDisk, wait(WaitCause::Disk)),
            (AlertKind::LostSecret, wait(WaitCause::Secret)),
            (AlertKind::Commands, wait(WaitCause::Commands)),
            (AlertKind::Evidence, pr.and_then(|pr| self.evidence_alert(pr))),
        ];
        let current = causes.into_iter().filter(|_| !self.task.status.is_finished());
        let alerts: Vec<_> = current.filter_map(|(kind, text)| Some(Alert::new(kind, text?))).collect();
        let known = std::mem::replace(&mut self.task.alerts, alerts.clone());
        alerts.iter().filter(|alert| !known.contains(alert)).for_each(|alert| self.warn(&alert.text));
    }

    fn evidence_alert(&self, pr: &PullRequest) -> Option<String> {
        let (key, number) = (&self.task.key, pr.number);
        // Whoever promoted it has looked.
        if pr.state != PullRequestState::Draft || self.task.checks_void {
            return None;
        }
        let concerns = self.task.evidence.as_ref()?.concerns();
        let first = concerns.first()?.trim_end_matches('.');
        let more = if concerns.len() > 1 {
            format!(" `coli show {key}` has {} more.", concerns.len() - 1)
        } else {
            String::new()
        };
        Some(format!("Look closely at #{number}. {first}.{more}"))
    }

    fn conflict_alert(&self, pr: &PullRequest) -> Option<String> {
        let (key, upkeep) = (&self.task.key, &self.notes.upkeep);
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

    fn ci_alert(&self, pr: &PullRequest) -> Option<String> {
        let jobs = list(pr.ci.failures.iter().map(|job| match job.cause {
            CiCause::NotStarted => format!("{} did not start", job.name),
            CiCause::Cancelled => format!("{} was cancelled", job.name),
            CiCause::RedOnBase => format!("{} fails on {} too", job.name, pr.base),
            _ => format!("{} failed", job.name),
        }));
        let remark = match has_broken_ci(pr) {
            false => " No change to the branch would mend that.",
            true if self.notes.upkeep.ci_tried => " The agent has had its attempt.",
            true => "",
        };
        (pr.ci.state == CiState::Failing).then(|| format!("CI is red on #{}: {jobs}.{remark}", pr.number))
    }
}
