//! A task's effects, as a function of its stored state.

use coli_protocol::{Message, MessageState, OperationId, SessionId, Timestamp};
use coli_providers::host::ProcessId;
use coli_runtimes::Input;

use super::Record;
use super::state::{Leftover, State, Step, WaitCause, hears_messages, is_work};
use crate::entity::agenda::Lane;
use crate::session::coordination::attributed;
use crate::settings::{Agents, Settings};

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
    WatchChecklist,
    /// Look for the end of a wait.
    Watch(WaitCause),
    WatchTerminal(ProcessId),
    WatchVisitor(ProcessId),
    /// Give back its pod.
    LeaveHost,
}

impl State {
    pub fn duties(&self) -> Vec<Duty> {
        let mut due = Vec::new();
        if self.run.is_none() {
            due.extend(self.agenda.due_leftover().map(Duty::Clear));
        }
        if self.is_quiet() && !self.agenda.is_delayed(Lane::Step) {
            due.extend(self.duty_of_step());
        }
        due.extend(self.agenda.due_intents().map(Duty::Outward));
        if let Some(run) = self.live_run() {
            due.extend(is_work(run.kind).then_some(Duty::WatchChecklist));
            due.extend(run.unsaved_turn.map(Duty::Checkpoint));
        }
        due.extend(self.attempt.wait.as_ref().map(|wait| Duty::Watch(wait.cause)));
        // A setup that fails should fail once, and not in the base too.
        if !self.is_setup_due() {
            due.extend(self.base_to_prepare.clone().map(Duty::PrepareBase));
        }
        due.extend(self.terminal.as_ref().map(|terminal| Duty::WatchTerminal(terminal.client)));
        if let Some(workplace) = &self.workplace {
            due.extend(workplace.visitors.iter().copied().map(Duty::WatchVisitor));
            if workplace.is_in_use
                && self.is_quiet()
                && !self.needs_its_site()
                && !self.agenda.is_delayed(Lane::Host)
            {
                due.push(Duty::LeaveHost);
            }
        }
        due
    }

    fn duty_of_step(&self) -> Option<Duty> {
        let examination = self.examination.as_ref().map(|examination| examination.session.clone());
        match self.step() {
            Step::Resting(_) if self.coordinator.is_wanted && self.coordinator.dir.is_none() => {
                Some(Duty::MakeScratchDir)
            }
            Step::Preparing => Some(Duty::Prepare),
            Step::Syncing => Some(Duty::Sync),
            Step::Combining => Some(Duty::Combine),
            Step::Agent if self.attempt.handover.as_ref().is_some_and(|it| it.work.is_none()) => {
                Some(Duty::Bundle)
            }
            Step::Committing { .. } => Some(Duty::Commit),
            Step::Publishing { head } if self.workspace.remote_tip.as_ref() != Some(head) => {
                Some(Duty::Push { head: head.clone() })
            }
            Step::Publishing { head } => Some(Duty::Publish { head: head.clone() }),
            Step::Seeding => Some(Duty::Seed),
            Step::Claiming => Some(Duty::Claim),
            Step::Scouting => examination.map(Duty::Scout),
            Step::Examining { .. } => examination.map(Duty::Examine),
            Step::Resting(_)
            | Step::Queued
            | Step::SettingUp
            | Step::Discovering
            | Step::Agent
            | Step::Verifying { .. } => None,
        }
    }

    /// When an agent that waits for an answer is stopped.
    pub fn parks_at(&self, settings: &Settings) -> Option<Timestamp> {
        self.live_run()?;
        Some(self.question.as_ref()?.asked_at + settings.question_park)
    }
}

impl Record {
    /// What the session has to be given, and has not confirmed.
    pub(super) fn unconfirmed_inputs(&self, agents: &Agents) -> Vec<Input> {
        let Some(run) = &self.state.run else { return Vec::new() };
        if run.stopping {
            return vec![Input::Stop];
        }
        let answers = run.answers.iter().cloned().map(|(id, answers)| Input::Answer { id, answers });
        let takes_messages =
            run.agent.as_ref().is_some_and(|agent| agents.capabilities(&agent.runtime).messaging);
        if !takes_messages || !hears_messages(run.kind) {
            return answers.collect();
        }
        let messages = (self.task.messages.iter())
            .filter(|message| message.state == MessageState::Queued && !run.carries.contains(&message.id))
            .map(|Message { id, from, text, .. }| {
                let text = if from.is_agent() { attributed(from, text) } else { text.to_string() };
                Input::Message { id: id.clone(), from: from.clone(), text }
            });
        let notices = run.notices.iter().cloned().map(|(id, text)| Input::Notice { id, text });
        messages.chain(answers).chain(notices).collect()
    }
}
