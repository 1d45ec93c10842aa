//! What follows from a duty that was done, or that failed.

use coli_protocol::Timestamp;
use coli_providers::ProviderError;
use coli_providers::git::Committed;

use super::Rules;
use crate::entity::agenda::{Lane, Outward};
use crate::kinds::task::duty::Duty;
use crate::kinds::task::progress::{Preparation, Progress, Survey, Sync};
use crate::kinds::task::state::{Errand, Obstacle, Phase, Stage, Step, TakenIn};
use crate::support::text::list;

/// How often an agent is sent back to a worktree that cannot be committed.
pub const OBSTRUCTION_RETRIES: u32 = 2;

impl Rules<'_> {
    pub(super) fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        if let Some(lane) = self.lane_of(&duty)
            && let Some(delayed) = self.state.agenda.wait_out(lane, &result, self.cx.now)
        {
            return self.warn_of(&delayed);
        }
        match (duty, result) {
            (Duty::Clear(leftover), result) => self.on_cleared(&leftover, result),
            (Duty::Outward(id), result) => self.on_intent_done(&id, result),
            (Duty::Checkpoint(turn), result) => self.on_turn_kept(turn, result),
            (Duty::PrepareBase(_), result) => self.on_base_prepared(result.err()),
            (Duty::Examine(_), Err(refusal)) => self.on_unexamined(&refusal.to_string()),
            (Duty::Scout(_), Ok(_)) => self.state.go(Step::Discovering),
            (Duty::WatchTerminal(_), _) => self.detach(),
            (Duty::WatchVisitor(client), _) => self.on_visitor_gone(client),
            (Duty::LeaveHost, result) => self.on_host_left(result.err()),
            // If its host is out of reach, the next attempt says so.
            (Duty::Watch(_), Ok(_) | Err(ProviderError::Unavailable { .. })) => {
                self.state.attempt.wait = None
            }
            (_, Ok(Progress::MustWait(wait))) => self.wait(wait),
            (_, Ok(Progress::Unsupported { supports, words })) => self.on_unsupported(&supports, words),
            (_, Ok(Progress::Absorbed(base))) => self.on_absorbed(&base),
            (_, Err(error)) => self.fail(&error.to_string()),
            (_, Ok(Progress::Prepared(preparation))) => self.on_prepared(*preparation),
            (_, Ok(Progress::Committed { committed, subtasks, survey })) => {
                self.state.files.clone_from(&survey.files);
                if let Some(subtasks) = subtasks {
                    self.state.memory.subtasks = subtasks;
                }
                self.on_committed(committed, *survey);
            }
            (_, Ok(Progress::Seeded(rest_of_setup))) => self.on_seeded(rest_of_setup),
            (_, Ok(Progress::Examined { examined, suspects })) => self.on_examined(*examined, suspects),
            (_, Ok(Progress::Claimed(other))) => self.on_claimed(other),
            (_, Ok(Progress::ScratchDir(dir))) => self.state.coordinator.dir = Some(dir),
            (_, Ok(Progress::Combined(combined))) => self.on_combined(combined),
            (_, Ok(Progress::Synced(sync))) => self.on_synced(*sync),
            (_, Ok(Progress::Bundled(work))) => {
                if let Some(handover) = &mut self.state.attempt.handover {
                    handover.work = Some(work);
                }
            }
            (_, Ok(Progress::Pushed(pushed))) => self.on_pushed(pushed),
            (_, Ok(Progress::Overtaken(pr))) => self.on_overtaken(*pr),
            (_, Ok(Progress::Preceded(pr))) => self.on_preceded(*pr),
            (_, Ok(Progress::Published { pr, written, is_still_promoted })) => {
                self.on_published(*pr, written, is_still_promoted)
            }
            (_, Ok(Progress::Checklist(subtasks))) => self.state.memory.subtasks = subtasks,
            // These belong to leftovers and intents.
            (
                _,
                Ok(
                    Progress::SetAside(_)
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
            Duty::Outward(id) => self.state.agenda.intent(id).map(Outward::lane),
            Duty::Checkpoint(_)
            | Duty::WatchChecklist
            | Duty::Watch(_)
            | Duty::PrepareBase(_)
            | Duty::WatchTerminal(_)
            | Duty::WatchVisitor(_) => None,
        }
    }

    pub(super) fn on_alarm(&mut self, at: Timestamp) {
        self.state.agenda.on_alarm(at);
        if self.state.parks_at(self.cx.settings).is_some_and(|parks_at| parks_at <= at) {
            self.park_question();
        }
    }

    fn on_prepared(&mut self, prepared: Preparation) {
        let Preparation { worktree, recipe, footing, fork_point, .. } = prepared;
        if self.state.worktree().is_none_or(|known| known.path != worktree.path) {
            self.note(format!("Worktree {} on {}.", worktree.path.display(), worktree.branch));
        }
        if let Some(words) = prepared.saved {
            self.note(words);
        }
        let on_disk = self.state.workspace.worktree.get_or_insert_default();
        on_disk.path = worktree.path;
        on_disk.setup = recipe.setup.clone();
        on_disk.rest_of_setup = None;
        on_disk.is_hook_due = prepared.is_hook_due;
        self.on_cut(prepared.cut, prepared.warnings);
        self.take_recipe(recipe);
        self.state
            .mending
            .take_if(|mending| !matches!(mending.phase, Phase::Discovering | Phase::Proving(_)));
        self.state.base_to_prepare = self.state.base_to_prepare.take().or(prepared.base_to_prepare);
        self.state.port = Some(prepared.port);
        if prepared.lacks_pushed {
            // So that it is taken in again, and not pushed over.
            self.state.workspace.remote_tip = None;
        }
        let was_stacked = std::mem::replace(&mut self.state.workspace.footing, footing).is_some();
        let has_moved =
            self.state.workspace.start_point.as_ref().is_some_and(|was| *was != prepared.start_point);
        if has_moved && (was_stacked || self.state.workspace.footing.is_some()) {
            self.state.workspace.wants_rebase = true;
        }
        self.state.workspace.branch = Some(worktree.branch);
        self.state.workspace.base = Some(prepared.base);
        self.state.workspace.start_point = Some(prepared.start_point);
        self.state.workspace.fork_point = self.state.workspace.fork_point.take().or(fork_point);
        self.state.go(Step::Syncing);
        match prepared.pr {
            Some(pr) if self.state.open_pr().is_none() => self.adopt(pr),
            Some(pr) => self.take_pull_request(pr),
            None => {}
        }
        if let Some((issue, background)) = prepared.issue {
            self.state.issue.background = background;
            self.on_issue(&issue);
        }
        if *self.state.step() == Step::Syncing {
            self.confirm_round(prepared.has_uncommitted_work);
        }
        if *self.state.step() == Step::Syncing
            && self.state.open_pr().is_none()
            && !self.state.workspace.wants_rebase
        {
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
        self.state.workspace.obstacle = obstacle;
        self.begin_in_worktree();
    }

    fn on_taken_in(&mut self, tip: String) {
        let after = self.state.workspace.remote_tip.replace(tip.clone());
        let Some(offer) = &mut self.state.offer else { return };
        // Whoever pushed last has had the last word on what came before, even by rewriting it.
        offer.taken_in = Some(TakenIn { after: after.clone(), tip });
        if std::mem::take(&mut offer.is_superseded) {
            self.note(
                "Went on from its pull request. The earlier attempt is kept under refs/coli/set-aside.",
            );
        } else if after.is_some() {
            self.note("Took in commits that somebody else pushed to its branch.");
        }
    }

    fn on_rebased(&mut self, onto: String) {
        let name = match &self.state.workspace.footing {
            Some(footing) => list(footing.supports.iter().map(|support| &support.key)),
            None => self.state.workspace.base.clone().unwrap_or_else(|| onto.clone()),
        };
        self.note(format!("Rebased on {name}."));
        self.state.workspace.wants_rebase = false;
        self.state.workspace.fork_point = self.state.workspace.footing.is_some().then_some(onto);
    }

    fn on_changes(&mut self, head: String, survey: Survey) {
        match self.state.workspace.obstacle.take() {
            Some(Obstacle::TakeIn { tip }) => self.on_taken_in(tip),
            Some(Obstacle::Rebase { onto, .. } | Obstacle::MergeBase { onto }) => self.on_rebased(onto),
            None => {}
        }
        if self.state.workspace.wants_rebase || self.state.is_due_to_restack() {
            self.state.go(Step::Preparing);
            return;
        }
        self.prove(head, survey);
    }

    fn on_committed(&mut self, committed: Committed, survey: Survey) {
        match committed {
            Committed::Changes { head } => self.on_changes(head, survey),
            Committed::NoChanges => {
                self.state.end_maintenance();
                self.need_agent();
                self.ask_about_no_changes();
            }
            Committed::Obstructed { reason } => {
                self.state.retries.obstructions += 1;
                let problem = format!("The work cannot be committed. {reason}");
                self.state.stage = Stage::Work;
                self.state.work.errand = Errand::Unobstruct { reason };
                if self.state.retries.obstructions > OBSTRUCTION_RETRIES {
                    self.fail(&problem);
                } else {
                    self.state.go(Step::Agent);
                    self.warn(problem);
                }
            }
        }
    }
}
