//! What follows from a duty that was done, or that failed.

use std::time::Duration;

use coli_protocol::{Error, Status, Timestamp};
use coli_providers::ProviderError;
use coli_providers::git::Committed;

use super::Machine;
use crate::supervision::Backoff;
use crate::task::duty::Duty;
use crate::task::input::{Preparation, Progress, Survey, Sync};
use crate::task::is_due_to_restack;
use crate::task::notes::{Errand, Lane, Obstacle, Phase, Stage, Standing, Step, TakenIn};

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
            (Duty::Checkpoint(turn), result) => self.on_turn_kept(turn, result),
            (Duty::PrepareBase(_), result) => self.on_base_prepared(result.err()),
            (Duty::Examine(_), Err(refusal)) => self.on_unexamined(&refusal.to_string()),
            (Duty::Scout(_), Ok(_)) => self.notes.step = Step::Discovering,
            (Duty::WatchVisitor(client), _) => self.on_visitor_gone(client),
            (Duty::LeaveHost, result) => {
                result.err().iter().for_each(|refusal| self.warn(format!("Its pod may be left. {refusal}")));
                self.notes.is_stationed = false;
            }
            // If its host is out of reach, the next attempt says so.
            (Duty::Watch(_), Ok(_) | Err(ProviderError::Unavailable { .. })) => self.notes.wait = None,
            (_, Ok(Progress::MustWait(wait))) => self.wait(wait),
            (_, Err(error)) => self.fail(&error.to_string()),
            (_, Ok(Progress::Prepared(preparation))) => self.on_prepared(*preparation),
            (_, Ok(Progress::Committed { committed, subtasks, survey })) => {
                self.notes.files.clone_from(&survey.files);
                self.task.subtasks = subtasks.unwrap_or_else(|| self.task.subtasks.clone());
                self.on_committed(committed, *survey);
            }
            (_, Ok(Progress::Seeded(rest_of_setup))) => self.on_seeded(rest_of_setup),
            (_, Ok(Progress::Examined { examined, suspects })) => self.on_examined(*examined, suspects),
            (_, Ok(Progress::Claimed(other))) => self.on_claimed(other),
            (_, Ok(Progress::ScratchDir(dir))) => self.notes.coordinator.dir = Some(dir),
            (_, Ok(Progress::Combined(combined))) => self.on_combined(combined),
            (_, Ok(Progress::Synced(sync))) => self.on_synced(*sync),
            (_, Ok(Progress::Bundled(work))) => {
                self.notes.handover.iter_mut().for_each(|handover| handover.work = Some(work.clone()));
            }
            (_, Ok(Progress::Pushed(pushed))) => self.on_pushed(pushed),
            (_, Ok(Progress::Overtaken(pr))) => self.on_overtaken(*pr),
            (_, Ok(Progress::Preceded(pr))) => self.on_preceded(*pr),
            (_, Ok(Progress::Published { pr, written })) => self.on_published(*pr, written),
            (_, Ok(Progress::Alarm(at))) => self.on_alarm(at),
            (_, Ok(Progress::Checklist(subtasks))) => self.task.subtasks = subtasks,
            (_, Ok(Progress::TerminalGone)) => self.detach(),
            // These belong to leftovers and intents.
            (
                _,
                Ok(
                    Progress::Cleared
                    | Progress::SetAside(_)
                    | Progress::WorktreeGone
                    | Progress::Rewound { .. }
                    | Progress::TakenIn
                    | Progress::Done
                    | Progress::PullRequest(_)
                    | Progress::SplitFiled(_),
                ),
            ) => {}
        }
    }

    fn lane_of(&self, duty: &Duty) -> Option<Lane> {
        match duty {
            Duty::Clear(_) => Some(Lane::Leftovers),
            Duty::LeaveHost => Some(Lane::Host),
            Duty::Prepare
            | Duty::MakeScratchDir
            | Duty::Sync
            | Duty::Combine
            | Duty::Bundle
            | Duty::Commit
            | Duty::Seed
            | Duty::Claim
            | Duty::Scout(_)
            | Duty::Examine(_)
            | Duty::Push { .. }
            | Duty::Publish { .. } => Some(Lane::Step),
            Duty::Outward(id) => self.notes.intent(id).map(|intent| intent.action.lane()),
            Duty::Alarm(_)
            | Duty::Checkpoint(_)
            | Duty::WatchChecklist
            | Duty::Watch(_)
            | Duty::PrepareBase(_)
            | Duty::WatchTerminal(_)
            | Duty::WatchVisitor(_) => None,
        }
    }

    /// The work waits, and whoever ordered it is told so and need not.
    fn on_unavailable(&mut self, lane: Lane, message: &str, retry_after: Option<Duration>) {
        self.delay(lane, message, |failures| {
            PROVIDER_DELAY.after(failures).max(retry_after.unwrap_or_default())
        });
        let in_lane = self.notes.outbox.iter().filter(|intent| intent.action.lane() == lane);
        let held_up: Vec<_> = in_lane.map(|intent| intent.id.clone()).collect();
        let outage =
            Error::unavailable(format!("{message} coli keeps trying, so there is no need to repeat this."));
        let waits = self.notes.orders.iter_mut().filter(|order| match order.standing {
            Standing::AwaitsIntent => held_up.contains(&order.id),
            Standing::AwaitsQuiet => lane == Lane::Leftovers,
            Standing::AwaitsRemoval => true,
            Standing::Done | Standing::Failed(_) | Standing::AwaitsCompaction => false,
        });
        waits.for_each(|order| order.held_up_by = Some(outage.clone()));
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

    fn on_prepared(&mut self, preparation: Preparation) {
        let Preparation {
            issue,
            pr,
            worktree,
            base,
            start_point,
            fork_point,
            has_uncommitted_work,
            recipe,
            base_to_prepare,
            saved,
            port,
            cut,
            is_hook_due,
            lacks_pushed,
            warnings,
        } = preparation;
        if self.task.worktree.as_ref() != Some(&worktree.path) {
            self.note(format!("Worktree {} on {}.", worktree.path.display(), worktree.branch));
        }
        saved.iter().for_each(|words| self.note(words));
        self.on_cut(cut, recipe.setup.clone(), warnings);
        self.take_recipe(recipe);
        self.notes
            .mending
            .take_if(|mending| !matches!(mending.phase, Phase::Discovering | Phase::Proving(_)));
        self.notes.base_to_prepare = self.notes.base_to_prepare.take().or(base_to_prepare);
        self.notes.readiness.is_hook_due = is_hook_due;
        self.task.port = Some(port);
        if lacks_pushed {
            // So that it is taken in again, and not pushed over.
            self.notes.remote_tip = None;
        }
        if fork_point.is_none() && self.task.stacked_on.take().is_some() {
            self.notes.wants_rebase = true;
        }
        (self.task.worktree, self.task.branch, self.task.base) =
            (Some(worktree.path), Some(worktree.branch), Some(base));
        self.notes.start_point = Some(start_point);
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
        self.begin_in_worktree();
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

    fn on_changes(&mut self, head: String, survey: Survey) {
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
        self.prove(head, survey);
    }

    fn on_committed(&mut self, committed: Committed, survey: Survey) {
        match committed {
            Committed::Changes { head } => self.on_changes(head, survey),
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
