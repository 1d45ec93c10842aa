//! The few moves that every other rule is made of.

use coli_protocol::{IssueState, LandingStage, MessageId, SessionId};

use super::Rules;
use crate::entity::agenda::{Delayed, Lane};
use crate::kinds::task::state::{Attempt, Leftover, Rest, Retries, Run, Step, Wait, commit_marker, is_work};
use crate::support::text::clip;

const MAX_ERROR_CHARS: usize = 4000;

impl Rules<'_> {
    /// Sets the task going, with all its retries: into the queue, or to its blockers.
    pub(super) fn queue(&mut self) {
        self.stop_work();
        self.state.question = None;
        self.state.retries = Retries::default();
        self.state.in_queue.take_if(|it| it.landing.stage == LandingStage::Refused);
        self.state.go(Step::Queued);
    }

    /// Gives up its slot and takes a new ticket, with its retries as they stand.
    pub(super) fn back_to_queue(&mut self) {
        self.state.attempt.handover = None;
        self.state.go(Step::Queued);
    }

    /// Gives its slot back, so that a task which does not have to wait can have it.
    pub(super) fn wait(&mut self, wait: Wait) {
        self.state.attempt.wait = Some(wait);
        self.back_to_queue();
    }

    /// Stops whatever the task is doing, and drops its question.
    pub(super) fn rest(&mut self, rest: Rest) {
        self.stop_work();
        self.state.question = None;
        self.state.mending = None;
        self.state.end_maintenance();
        match rest {
            Rest::Failed(_) => self.keep_work("when it failed"),
            Rest::Stopped => self.keep_work("when it was stopped"),
            Rest::Done | Rest::Cancelled => self.keep_work("when it ended"),
            _ => {}
        }
        if rest != Rest::Blocked {
            self.state.is_manual = false;
        }
        self.state.go(Step::Resting(rest));
    }

    /// Stops whatever the task is doing. The answer to its question sets it going again.
    pub(super) fn stop_for_answer(&mut self) {
        self.stop_work();
        self.state.go(Step::Resting(Rest::Asking));
    }

    /// Ends the attempt. The caller says which step comes next.
    pub(super) fn stop_work(&mut self) {
        if let Some(run) = self.state.run.as_mut().filter(|run| run.is_live()) {
            run.stopping = true;
        }
        if matches!(self.state.step(), Step::Syncing | Step::Combining | Step::Committing { .. }) {
            self.state.agenda.leftovers.push_front(Leftover::Session(commit_marker(self.key)));
        }
        self.end_examination();
        self.state.attempt = Attempt::default();
        self.state.agenda.clear_lane(Lane::Step);
    }

    pub(super) fn fail(&mut self, error: &str) {
        let clipped = clip(error, MAX_ERROR_CHARS);
        if let Some(offer) = &mut self.state.offer
            && let Some(maintenance) = offer.maintenance
        {
            offer.upkeep.failure = Some(format!("Gave up {maintenance}. {clipped}"));
            return self.rest(Rest::Offered);
        }
        self.rest(Rest::Failed(clipped));
        self.warn(error);
    }

    pub(super) fn finish(&mut self, rest: Rest, why: impl AsRef<str>) {
        let is_done = rest == Rest::Done;
        self.rest(rest);
        self.note(why);
        self.state.clashes.clear();
        self.state.forget_setback();
        if self.has_unread_messages() {
            self.warn("It has messages that no agent has read.");
        }
        if is_done {
            self.state.workspace.supports.clear();
            self.sync_issue(IssueState::Completed);
            self.settle_sources();
        }
    }

    /// Only the first of several failures in a row is worth a line in the log.
    pub(super) fn warn_of(&mut self, Delayed { reason, wait, is_first }: &Delayed) {
        if *is_first {
            self.warn(format!("{reason} Trying again in {} s.", wait.as_secs()));
        }
    }

    /// Lets go of the worktree, which is removed if it holds no work, and of what lived in it.
    pub(super) fn release_workspace(&mut self) {
        self.let_go_of_base();
        let target = self.worktree_ref();
        let workspace = std::mem::take(&mut self.state.workspace);
        if let Some((target, start_point)) = target.zip(workspace.start_point) {
            self.state.agenda.leftovers.push_back(Leftover::Workspace { target, start_point });
        }
    }

    /// Whether the issue has had an agent or a pull request, or joins some. From then on nothing keeps it from starting.
    pub(super) fn has_begun_work(&self) -> bool {
        self.state.offer.is_some() || self.state.work.is_made_by_git() || self.has_had_an_agent()
    }

    pub(super) fn has_had_an_agent(&self) -> bool {
        self.state.spending.work().next().is_some()
    }

    /// Tells the agent that is working something, once for each `id`.
    pub(super) fn notify(&mut self, id: &str, text: String) {
        let id = MessageId::new(id);
        let is_listening = |run: &&mut Run| {
            run.is_live() && is_work(run.kind) && run.notices.iter().all(|(told, _)| *told != id)
        };
        if let Some(run) = self.state.run.as_mut().filter(is_listening) {
            run.notices.push((id, format!("A notice from coli: {text}")));
            self.note(format!("Notice: {text}"));
        }
    }

    pub(super) fn mint(&mut self, prefix: &str) -> String {
        self.state.counters.ids += 1;
        format!("{prefix}-{}", self.state.counters.ids)
    }

    pub(super) fn mint_session(&mut self) -> SessionId {
        self.state.counters.sessions += 1;
        SessionId::new(format!("{}.{}", self.key, self.state.counters.sessions))
    }
}
