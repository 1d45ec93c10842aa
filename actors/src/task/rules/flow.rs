//! The few moves that every other rule is made of.

use std::time::Duration;

use coli_protocol::{Delay, Hold, IssueState, MessageId, SessionId, Status};

use super::Machine;
use crate::task::notes::{
    Lane, Leftover, Proof, Readiness, Retries, Run, Step, Wait, commit_marker, is_work,
};
use crate::text::clip;

const MAX_ERROR_CHARS: usize = 4000;

impl Machine<'_> {
    /// Sets the task going, with all its retries: into the queue, or to its blockers.
    pub(super) fn queue(&mut self) {
        let maintenance = self.task.maintenance;
        self.rest(Status::Queued);
        self.task.maintenance = maintenance;
        self.notes.step = Step::Queued;
        self.notes.retries = Retries::default();
    }

    /// Gives up its slot and takes a new ticket, with its retries as they stand.
    pub(super) fn back_to_queue(&mut self) {
        (self.notes.step, self.task.status, self.notes.handover) = (Step::Queued, Status::Queued, None);
    }

    /// Gives its slot back, so that a task which does not have to wait can have it.
    pub(super) fn wait(&mut self, wait: Wait) {
        self.notes.wait = Some(wait);
        self.back_to_queue();
    }

    /// Stops whatever the task is doing, and leaves it in `status`.
    pub(super) fn rest(&mut self, status: Status) {
        self.stop_work();
        self.task.status = status;
        self.task.error = None;
        self.task.question = None;
        self.task.maintenance = None;
        match status {
            Status::Error => self.keep_work("when it failed"),
            Status::Interrupted => self.keep_work("when it was stopped"),
            Status::Done | Status::Cancelled => self.keep_work("when it ended"),
            _ => {}
        }
        if status != Status::Queued {
            self.notes.mending = None;
        }
        if !status.is_in_flight() {
            self.end_manual_hold();
        }
    }

    pub(super) fn stop_work(&mut self) {
        if let Some(run) = self.notes.run.as_mut().filter(|run| run.is_live()) {
            run.stopping = true;
        }
        if matches!(std::mem::take(&mut self.notes.step), Step::Syncing | Step::Combining | Step::Committing)
        {
            self.notes.leftovers.push_front(Leftover::Session(commit_marker(&self.task.key)));
        }
        self.end_examination();
        self.notes.wait = None;
        self.notes.proof = Proof::default();
        (self.notes.wake, self.notes.requeued, self.notes.handover) = (false, None, None);
        self.notes.setbacks.remove(&Lane::Step);
    }

    pub(super) fn fail(&mut self, error: &str) {
        if let Some(maintenance) = self.task.maintenance {
            self.rest(Status::PrOpen);
            self.notes.upkeep.failure =
                Some(format!("Gave up {maintenance}. {}", clip(error, MAX_ERROR_CHARS)));
            return;
        }
        self.rest(Status::Error);
        self.task.error = Some(clip(error, MAX_ERROR_CHARS));
        self.warn(error);
    }

    pub(super) fn finish(&mut self, status: Status, why: impl AsRef<str>) {
        self.rest(status);
        self.note(why);
        self.task.clashes.clear();
        if self.has_unread_messages() {
            self.warn("It has messages that no agent has read.");
        }
        if status == Status::Done {
            self.sync_issue(IssueState::Completed);
            self.settle_sources();
        }
    }

    pub(super) fn end_manual_hold(&mut self) -> bool {
        self.task.hold.take_if(|hold| *hold == Hold::AwaitingStart).is_some()
    }

    /// Holds a lane back. `wait` gives the delay for so many failures in a row.
    pub(super) fn delay(&mut self, lane: Lane, reason: &str, wait: impl FnOnce(u32) -> Duration) {
        let setback = self.notes.setbacks.entry(lane).or_default();
        setback.failures = setback.failures.saturating_add(1);
        let (failures, wait) = (setback.failures, wait(setback.failures));
        setback.delay = Some(Delay::new(clip(reason, MAX_ERROR_CHARS), self.cx.now + wait));
        if failures == 1 {
            self.warn(format!("{reason} Trying again in {} s.", wait.as_secs()));
        }
    }

    /// Lets go of the worktree, which is removed if it holds no work, and of what lived in it.
    pub(super) fn release_workspace(&mut self) {
        self.let_go_of_base();
        let (place, task, notes) = (self.place(), &mut self.task, &mut self.notes);
        (task.base, task.conversation, notes.triage_conversation) = (None, None, None);
        (task.stacked_on, notes.fork_point, notes.wants_rebase, notes.obstacle, notes.remote_tip) =
            (None, None, false, None, None);
        (notes.taken_in, notes.is_superseded, notes.remote_name) = (None, false, None);
        (task.worktree, task.branch, task.setup) = (None, None, None);
        (notes.readiness, notes.restored) = (Readiness::default(), None);
        if let Some((place, start_point)) = place.zip(notes.start_point.take()) {
            notes.leftovers.push_back(Leftover::Workspace { place, start_point });
        }
    }

    /// Whether the issue has had an agent or a pull request, or joins some. From then on nothing keeps it from starting.
    pub(super) fn has_begun_work(&self) -> bool {
        self.task.pr.is_some() || self.task.integration.is_some() || self.has_had_an_agent()
    }

    pub(super) fn has_had_an_agent(&self) -> bool {
        self.task.spend.iter().any(|entry| is_work(entry.kind))
    }

    /// Tells the agent that is working something, once for each `id`.
    pub(super) fn notify(&mut self, id: &str, text: String) {
        let id = MessageId::new(id);
        let is_listening = |run: &&mut Run| {
            run.is_live() && is_work(run.kind) && run.notices.iter().all(|(told, _)| *told != id)
        };
        if let Some(run) = self.notes.run.as_mut().filter(is_listening) {
            run.notices.push((id, format!("A notice from coli: {text}")));
            self.note(format!("Notice: {text}"));
        }
    }

    pub(super) fn mint(&mut self, prefix: &str) -> String {
        self.notes.counters.ids += 1;
        format!("{prefix}-{}", self.notes.counters.ids)
    }

    pub(super) fn mint_session(&mut self) -> SessionId {
        self.notes.counters.sessions += 1;
        SessionId::new(format!("{}.{}", self.task.key, self.notes.counters.sessions))
    }
}
