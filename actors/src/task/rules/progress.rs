//! What follows from a duty that was done, or that failed.

use std::time::Duration;

use coli_protocol::{Error, Hold, IssueState, OperationId, PullRequest, Status, Timestamp};
use coli_providers::ProviderError;
use coli_providers::git::Committed;

use super::Machine;
use crate::supervision::Backoff;
use crate::task::duty::Duty;
use crate::task::input::{Preparation, Progress};
use crate::task::notes::{Action, Errand, Lane, Leftover, Stage, Standing, Step};
use crate::text::list;

const PROVIDER_DELAY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(5) };
/// How often an agent is sent back to a worktree that cannot be committed.
const OBSTRUCTION_RETRIES: u32 = 2;

impl Machine<'_> {
    pub(super) fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        let lane = self.lane_of(&duty);
        if let (Some(lane), Err(ProviderError::Unavailable { message, retry_after })) = (lane, &result) {
            return self.on_unavailable(lane, message, *retry_after);
        }
        lane.and_then(|lane| self.notes.setbacks.remove(&lane));
        match (duty, result) {
            (Duty::Clear(leftover), result) => self.on_cleared(&leftover, result),
            (Duty::Outward(id), result) => self.on_intent_done(&id, result),
            (_, Err(error)) => self.fail(&error.to_string()),
            (_, Ok(Progress::Prepared(preparation))) => self.on_prepared(*preparation),
            (_, Ok(Progress::Committed { committed, subtasks })) => {
                self.task.subtasks = subtasks.unwrap_or_else(|| self.task.subtasks.clone());
                self.on_committed(committed);
            }
            (_, Ok(Progress::PullRequest(pr))) => self.on_published(*pr),
            (_, Ok(Progress::Alarm(at))) => self.on_alarm(at),
            (_, Ok(Progress::Checklist(subtasks))) => self.task.subtasks = subtasks,
            (_, Ok(Progress::TerminalGone)) => self.detach(),
            (
                _,
                Ok(
                    Progress::Cleared
                    | Progress::SetAside(_)
                    | Progress::IssueMoved
                    | Progress::SplitFiled(_),
                ),
            ) => {}
        }
    }

    fn lane_of(&self, duty: &Duty) -> Option<Lane> {
        match duty {
            Duty::Clear(_) => Some(Lane::Leftovers),
            Duty::Prepare | Duty::Commit | Duty::Publish { .. } => Some(Lane::Step),
            Duty::Outward(id) => self.notes.intent(id).map(|intent| intent.action.lane()),
            Duty::Alarm(_) | Duty::WatchChecklist | Duty::WatchTerminal(_) => None,
        }
    }

    /// The work waits, and whoever ordered it is told so and need not.
    fn on_unavailable(&mut self, lane: Lane, message: &str, retry_after: Option<Duration>) {
        self.delay(lane, message, |failures| {
            PROVIDER_DELAY.after(failures).max(retry_after.unwrap_or_default())
        });
        let in_lane = self.notes.outbox.iter().filter(|intent| intent.action.lane() == lane);
        let held_up: Vec<_> = in_lane.map(|intent| intent.id.clone()).collect();
        self.settle_orders(
            |order| match order.standing {
                Standing::AwaitsIntent => held_up.contains(&order.id),
                Standing::AwaitsQuiet => lane == Lane::Leftovers,
                Standing::AwaitsRemoval => true,
                Standing::Done | Standing::Failed(_) => false,
            },
            Err(Error::unavailable(format!(
                "{message} coli keeps trying, so there is no need to repeat this."
            ))),
        );
    }

    fn on_alarm(&mut self, at: Timestamp) {
        for setback in self.notes.setbacks.values_mut() {
            setback.delay.take_if(|delay| delay.until <= at);
        }
        let is_overdue = self
            .task
            .question
            .as_ref()
            .is_some_and(|set| set.asked_at + self.cx.settings.question_park <= at);
        if is_overdue && self.notes.live_run().is_some() {
            self.park_question();
        }
    }

    fn on_cleared(&mut self, leftover: &Leftover, result: Result<Progress, ProviderError>) {
        self.notes.leftovers.retain(|other| other != leftover);
        match result {
            Ok(Progress::SetAside(files)) => {
                self.note(format!("The checks left untracked files, which coli will not commit: {files}."));
            }
            Ok(_) => {}
            Err(refusal) => self.warn(format!("Its worktree could not be tidied. {refusal}")),
        }
    }

    fn on_intent_done(&mut self, id: &OperationId, result: Result<Progress, ProviderError>) {
        let Some(intent) = self.notes.outbox.extract_if(.., |intent| intent.id == *id).next() else { return };
        let outcome = result.as_ref().map(drop).map_err(|error| error.clone().into());
        self.settle_orders(|order| order.id == *id && order.standing == Standing::AwaitsIntent, outcome);
        match (intent.action, result) {
            (_, Ok(Progress::PullRequest(pr))) => self.take_pull_request(*pr),
            (_, Ok(Progress::SplitFiled(filed))) => {
                self.note(format!("Filed {}.", list(filed.iter().map(|link| &link.key))));
                self.task.sub_issues.retain(|known| filed.iter().all(|link| link.key != known.key));
                self.task.sub_issues.extend(filed);
            }
            (Action::MoveIssue(state), Ok(_)) => {
                self.task.issue_closed = !state.is_open() && self.task.status.is_finished()
            }
            (_, Ok(_)) => {}
            (Action::FileSplit { .. }, Err(refusal)) if self.task.status == Status::Tracking => {
                self.fail(&refusal.to_string());
            }
            // The issue's state only mirrors the task's, so the work goes on without it.
            (Action::MoveIssue(state), Err(refusal)) => {
                self.warn(format!("The issue was not moved to {state}. {refusal}"))
            }
            (_, Err(refusal)) => self.warn(refusal.to_string()),
        }
    }

    fn on_prepared(&mut self, Preparation { issue, pr, worktree, base, start_point, checks }: Preparation) {
        if self.task.worktree.as_ref() != Some(&worktree.path) {
            self.note(format!("Worktree {} on {}.", worktree.path.display(), worktree.branch));
        }
        (self.task.worktree, self.task.branch, self.task.base) =
            (Some(worktree.path), Some(worktree.branch), Some(base));
        (self.notes.start_point, self.notes.checks) = (Some(start_point), checks);
        self.notes.step = match self.notes.stage {
            _ if self.task.hold == Some(Hold::AwaitingStart) => Step::Idle,
            Stage::Triage | Stage::Work => Step::Agent,
            Stage::Deliver => Step::Committing,
        };
        if let Some(pr) = pr {
            self.take_pull_request(pr);
        }
        if let Some((issue, background)) = issue {
            self.notes.background = background;
            self.on_issue(&issue);
        }
    }

    fn on_committed(&mut self, committed: Committed) {
        match committed {
            Committed::Changes { head } => {
                self.task.status = Status::Checks;
                (self.task.checks, self.task.checked_commit) = (Vec::new(), Some(head.clone()));
                self.notes.step = if self.notes.checks.is_empty() {
                    Step::Publishing { head }
                } else {
                    Step::Checking { head }
                };
            }
            Committed::NoChanges => {
                self.need_agent();
                self.ask_about_no_changes();
            }
            Committed::Obstructed { reason } => {
                self.notes.retries.obstructions += 1;
                let problem = format!("The work cannot be committed. {reason}");
                (self.notes.stage, self.notes.errand) = (Stage::Work, Errand::Unobstruct { reason });
                if self.notes.retries.obstructions > OBSTRUCTION_RETRIES {
                    self.fail(&problem);
                } else {
                    self.notes.step = Step::Agent;
                    self.warn(problem);
                }
            }
        }
    }

    fn on_published(&mut self, pr: PullRequest) {
        let wake = self.notes.wake && self.has_unread_messages();
        self.rest(Status::PrOpen);
        self.take_pull_request(pr);
        if self.task.status == Status::PrOpen {
            self.sync_issue(IssueState::InReview);
            if wake {
                self.follow_up();
            }
        }
    }
}
