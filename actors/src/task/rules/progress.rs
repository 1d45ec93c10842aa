//! What follows from a duty that was done, or that failed.

use std::time::Duration;

use coli_protocol::{Error, Hold, Status, Timestamp};
use coli_providers::ProviderError;
use coli_providers::git::Committed;

use super::Machine;
use crate::supervision::Backoff;
use crate::task::duty::Duty;
use crate::task::input::{Preparation, Progress, Sync};
use crate::task::is_due_to_restack;
use crate::task::notes::{Errand, Lane, Leftover, Obstacle, Stage, Standing, Step, TakenIn};

const PROVIDER_DELAY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(5) };
/// How often an agent is sent back to a worktree that cannot be committed.
pub const OBSTRUCTION_RETRIES: u32 = 2;

impl Machine<'_> {
    pub(super) fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        let lane = self.lane_of(&duty);
        if let (Some(lane), Err(ProviderError::Unavailable { message, retry_after, .. })) = (lane, &result) {
            return self.on_unavailable(lane, message, *retry_after);
        }
        lane.and_then(|lane| self.notes.setbacks.remove(&lane));
        match (duty, result) {
            (Duty::Clear(leftover), result) => self.on_cleared(&leftover, result),
            (Duty::Outward(id), result) => self.on_intent_done(&id, result),
            (_, Err(error)) => self.fail(&error.to_string()),
            (_, Ok(Progress::Prepared(preparation))) => self.on_prepared(*preparation),
            (_, Ok(Progress::Committed { committed, subtasks, files })) => {
                self.notes.files = files;
                self.task.subtasks = subtasks.unwrap_or_else(|| self.task.subtasks.clone());
                self.on_committed(committed);
            }
            (_, Ok(Progress::Synced(sync))) => self.on_synced(*sync),
            (_, Ok(Progress::Pushed(pushed))) => self.on_pushed(pushed),
            (_, Ok(Progress::Overtaken(pr))) => self.on_overtaken(*pr),
            (_, Ok(Progress::Preceded(pr))) => self.on_preceded(*pr),
            (_, Ok(Progress::PullRequest(pr))) => self.on_published(*pr),
            (_, Ok(Progress::Alarm(at))) => self.on_alarm(at),
            (_, Ok(Progress::Checklist(subtasks))) => self.task.subtasks = subtasks,
            (_, Ok(Progress::TerminalGone)) => self.detach(),
            (_, Ok(Progress::Cleared | Progress::SetAside(_) | Progress::Done | Progress::SplitFiled(_))) => {
            }
        }
    }

    fn lane_of(&self, duty: &Duty) -> Option<Lane> {
        match duty {
            Duty::Clear(_) => Some(Lane::Leftovers),
            Duty::Prepare | Duty::Sync | Duty::Commit | Duty::Push { .. } | Duty::Publish { .. } => {
                Some(Lane::Step)
            }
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

    fn on_prepared(&mut self, preparation: Preparation) {
        let Preparation { issue, pr, worktree, base, start_point, fork_point, has_uncommitted_work, checks } =
            preparation;
        if self.task.worktree.as_ref() != Some(&worktree.path) {
            self.note(format!("Worktree {} on {}.", worktree.path.display(), worktree.branch));
        }
        if fork_point.is_none() && self.task.stacked_on.take().is_some() {
            self.notes.wants_rebase = true;
        }
        (self.task.worktree, self.task.branch, self.task.base) =
            (Some(worktree.path), Some(worktree.branch), Some(base));
        (self.notes.start_point, self.notes.checks) = (Some(start_point), checks);
        self.notes.fork_point = self.notes.fork_point.take().or(fork_point);
        self.notes.step = Step::Syncing;
        match pr {
            Some(pr) if self.task.open_pr().is_none() => self.adopt(pr),
            Some(pr) => self.take_pull_request(pr),
            None => {}
        }
        if let Some((issue, background)) = issue {
            self.notes.background = background;
            self.on_issue(&issue);
        }
        if self.notes.step == Step::Syncing {
            self.confirm_round(has_uncommitted_work);
        }
        if self.notes.step == Step::Syncing && self.task.open_pr().is_none() && !self.notes.wants_rebase {
            self.on_synced(Sync::default());
        }
    }

    fn on_synced(&mut self, Sync { taken_in, rebased_on, obstacle, failed_jobs, feedback }: Sync) {
        if let Some(tip) = taken_in {
            self.on_taken_in(tip);
        }
        if let Some(onto) = rebased_on {
            self.on_rebased(onto);
        }
        self.brief_round(failed_jobs, feedback);
        if obstacle.is_some() {
            self.need_agent();
        }
        self.notes.obstacle = obstacle;
        self.notes.step = match self.notes.stage {
            _ if self.task.hold == Some(Hold::AwaitingStart) => Step::Idle,
            Stage::Triage | Stage::Work => Step::Agent,
            Stage::Deliver => Step::Committing,
        };
    }

    fn on_taken_in(&mut self, tip: String) {
        let after = self.notes.remote_tip.replace(tip.clone());
        if std::mem::take(&mut self.notes.is_superseded) {
            self.note(
                "Went on from its pull request. The earlier attempt is kept under refs/coli/set-aside.",
            );
        } else if after.is_some() {
            self.note("Took in commits that somebody else pushed to its branch.");
        }
        // Whoever pushed last has had the last word on what came before, even by rewriting it.
        self.notes.taken_in = Some(TakenIn { after, tip });
    }

    fn on_rebased(&mut self, onto: String) {
        self.note(format!("Rebased on {}.", self.task.base.as_deref().unwrap_or(&onto)));
        (self.notes.wants_rebase, self.notes.fork_point) =
            (false, self.task.stacked_on.as_ref().map(|_| onto));
    }

    fn on_changes(&mut self, head: String) {
        match self.notes.obstacle.take() {
            Some(Obstacle::TakeIn { tip }) => self.on_taken_in(tip),
            Some(Obstacle::Rebase { onto, .. } | Obstacle::MergeBase { onto }) => self.on_rebased(onto),
            None => {}
        }
        self.task.status = Status::Checks;
        if self.notes.wants_rebase || is_due_to_restack(&self.task) {
            self.notes.step = Step::Preparing;
            return;
        }
        let has_passed = self.task.checked_commit.as_ref() == Some(&head)
            && self.task.checks.iter().filter(|check| check.passed).count() == self.notes.checks.len();
        // Maintenance that changed nothing, such as an answer to a review, has nothing to prove.
        if self.task.maintenance.is_none() || !has_passed {
            (self.task.checks, self.task.checked_commit) = (Vec::new(), Some(head.clone()));
        }
        let is_checked = self.task.checks.len() == self.notes.checks.len();
        self.notes.step = if is_checked { Step::Publishing { head } } else { Step::Checking { head } };
    }

    fn on_committed(&mut self, committed: Committed) {
        match committed {
            Committed::Changes { head } => self.on_changes(head),
            Committed::NoChanges => {
                self.task.maintenance = None;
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
}
