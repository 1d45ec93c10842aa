//! A task's effects, as a function of its stored state.

use coli_protocol::{Message, MessageState, OperationId, SessionId, Timestamp};
use coli_providers::host::ProcessId;
use coli_runtimes::Input;

use super::Record;
use super::notes::{Lane, Leftover, Step, WaitCause, hears_messages, is_work};
use crate::coordination::attributed;
use crate::{Agents, Settings};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Duty {
    Clear(Leftover),
    /// Read the issue again, and find or cut the worktree.
    Prepare,
    Sync,
    /// Make the directory that its coordinator runs in.
    MakeScratchDir,
    /// Merge the sources of its integration.
    Combine,
    /// Read from git what the next runtime has to know.
    Bundle,
    /// Commit what the agent left.
    Commit,
    /// Keep the work of the turn that ended with this event, while its session goes on.
    Checkpoint(u64),
    /// Copy dependencies from a prepared base to the worktree.
    Seed,
    PrepareBase(String),
    /// Run the round that its step names, under this id.
    Examine(SessionId),
    /// Take on the question about the repository's commands, unless another task has.
    Claim,
    /// Make the checkout in which an agent works those out.
    Scout(SessionId),
    Push {
        head: String,
    },
    /// Open or update the draft.
    Publish {
        head: String,
    },
    /// Carry out an intent of the outbox.
    Outward(OperationId),
    Alarm(Timestamp),
    WatchChecklist,
    /// Look for the end of a wait.
    Watch(WaitCause),
    WatchTerminal(ProcessId),
    WatchVisitor(ProcessId),
    /// Give back its pod.
    LeaveHost,
}

impl Record {
    pub(super) fn due(&self, settings: &Settings) -> Vec<Duty> {
        let notes = &self.notes;
        let clear =
            notes.leftovers.front().filter(|_| notes.run.is_none() && !notes.is_delayed(Lane::Leftovers));
        let examination = notes.examination.as_ref().map(|examination| examination.session.clone());
        // A setup that fails should fail once, and not in the base too.
        let base = if notes.readiness.is_setup_due() { None } else { notes.base_to_prepare.clone() };
        let step = match &notes.step {
            _ if !notes.is_quiet() || notes.is_delayed(Lane::Step) => None,
            Step::Idle if notes.coordinator.is_wanted && notes.coordinator.dir.is_none() => {
                Some(Duty::MakeScratchDir)
            }
            Step::Preparing => Some(Duty::Prepare),
            Step::Syncing => Some(Duty::Sync),
            Step::Combining => Some(Duty::Combine),
            Step::Agent if notes.handover.as_ref().is_some_and(|it| it.work.is_none()) => Some(Duty::Bundle),
            Step::Committing => Some(Duty::Commit),
            Step::Publishing { head } if notes.remote_tip.as_ref() != Some(head) => {
                Some(Duty::Push { head: head.clone() })
            }
            Step::Publishing { head } => Some(Duty::Publish { head: head.clone() }),
            Step::Seeding => Some(Duty::Seed),
            Step::Claiming => Some(Duty::Claim),
            Step::Scouting => examination.map(Duty::Scout),
            Step::Examining { .. } => examination.map(Duty::Examine),
            Step::Idle
            | Step::Queued
            | Step::SettingUp
            | Step::Discovering
            | Step::Agent
            | Step::Verifying { .. } => None,
        };
        let outward = |lane| {
            let first = notes.outbox.iter().find(|intent| intent.action.lane() == lane)?;
            (!notes.is_delayed(lane)).then(|| Duty::Outward(first.id.clone()))
        };
        let retries = notes.setbacks.values().filter_map(|setback| Some(setback.delay.as_ref()?.until));
        let may_leave = notes.is_stationed
            && notes.is_quiet()
            && !notes.needs_its_site()
            && !notes.is_delayed(Lane::Host);
        let duties = [
            clear.cloned().map(Duty::Clear),
            step,
            outward(Lane::Tracker),
            outward(Lane::Forge),
            retries.chain(self.parks_at(settings)).min().map(Duty::Alarm),
            notes.live_run().filter(|run| is_work(run.kind)).map(|_| Duty::WatchChecklist),
            notes.live_run().and_then(|run| run.unsaved_turn).map(Duty::Checkpoint),
            notes.wait.as_ref().map(|wait| Duty::Watch(wait.cause)),
            base.map(Duty::PrepareBase),
            notes.terminal.as_ref().map(|terminal| Duty::WatchTerminal(terminal.client)),
            may_leave.then_some(Duty::LeaveHost),
        ];
        duties.into_iter().flatten().chain(notes.visitors.iter().copied().map(Duty::WatchVisitor)).collect()
    }

    /// When an agent that waits for an answer is stopped.
    fn parks_at(&self, settings: &Settings) -> Option<Timestamp> {
        self.notes.live_run()?;
        Some(self.task.question.as_ref()?.asked_at + settings.question_park)
    }

    /// What the session has to be given, and has not confirmed.
    pub(super) fn unconfirmed_inputs(&self, agents: &Agents) -> Vec<Input> {
        let Some(run) = &self.notes.run else { return Vec::new() };
        if run.stopping {
            return vec![Input::Stop];
        }
        let takes_messages = hears_messages(run.kind)
            && run.agent.as_ref().is_some_and(|agent| agents.capabilities(&agent.runtime).messaging);
        let messages = (self.task.messages.iter())
            .filter(|message| takes_messages && message.state == MessageState::Queued)
            .filter(|message| !run.carries.contains(&message.id))
            .map(|Message { id, from, text, .. }| {
                let text = if from.is_agent() { attributed(from, text) } else { text.clone() };
                Input::Message { id: id.clone(), from: from.clone(), text }
            });
        let answers = run
            .answers
            .iter()
            .map(|(id, answers)| Input::Answer { id: id.clone(), answers: answers.clone() });
        let notices = run
            .notices
            .iter()
            .filter(|_| takes_messages)
            .cloned()
            .map(|(id, text)| Input::Notice { id, text });
        messages.chain(answers).chain(notices).collect()
    }
}
