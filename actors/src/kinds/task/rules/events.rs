//! What a task takes from its session while that runs: its conversation, spend, receipts and questions.

use coli_protocol::{Conversation, MessageId, MessageState, SessionId, SessionKind, Spend};
use coli_runtimes::Event;
use coli_runtimes::runner::Numbered;

use super::Rules;
use crate::entity::side_session::NOBODY_THERE;
use crate::kinds::task::state::{Leftover, Run, Usage, is_work};

impl Rules<'_> {
    pub(super) fn on_events(&mut self, session: &SessionId, events: Vec<Numbered>) {
        for Numbered { number, event, .. } in events {
            if let Some(run) =
                self.state.run.as_mut().filter(|run| run.id == *session && run.applied < number)
            {
                run.applied = number;
                self.on_event(event);
            }
        }
    }

    fn on_event(&mut self, event: Event) {
        let Some(run) = &mut self.state.run else { return };
        match event {
            Event::Conversation { id } if run.kind == SessionKind::Coordinator => {
                self.state.coordinator.conversation =
                    run.agent.as_ref().map(|agent| Conversation::new(&agent.runtime, id));
            }
            Event::Conversation { id } => {
                if let Run { kind, agent: Some(agent), .. } = run.clone() {
                    self.on_conversation(kind, Conversation::new(agent.runtime, id));
                }
            }
            Event::TurnStarted => run.turn_open = true,
            Event::TurnEnded { usage } => {
                run.turn_open = false;
                run.unsaved_turn = is_work(run.kind).then_some(run.applied);
                let session = run.id.clone();
                if let Some(entry) = self.ledger_entry(&session) {
                    usage.iter().for_each(|usage| entry.add(usage));
                }
            }
            Event::Unreported { tokens, micro_usd } => {
                self.state.spending.unreported =
                    self.state.spending.unreported.plus(Usage { tokens, micro_usd });
                let session = run.id.clone();
                if let Some(entry) = self.ledger_entry(&session) {
                    entry.incomplete = true;
                }
            }
            Event::Context { fill } if is_work(run.kind) || run.kind == SessionKind::Compact => {
                self.on_context(fill)
            }
            Event::KindAllowed { kind } => self.state.memory.allowed_kinds.push(kind),
            Event::Asked { id, questions, .. } if run.kind == SessionKind::Coordinator => {
                run.answers.push((id, vec![NOBODY_THERE.to_owned(); questions.len()]))
            }
            Event::Asked { questions, .. } if run.kind == SessionKind::Compact => {
                self.on_compaction_held_up(&questions)
            }
            Event::Asked { id, permission, questions } if run.is_live() => {
                self.on_asked(id, permission, questions)
            }
            Event::Answered { id } | Event::Withdrawn { id } => self.on_question_closed(&id),
            Event::Receipt { message, state } => self.on_receipt(&message, state),
            Event::Checked { result } if run.kind == SessionKind::Setup => {
                self.keep_setup_result(Some(result))
            }
            Event::Ended { ending } => {
                if let Some(run) = self.close_run().filter(|run| !run.stopping) {
                    self.on_ending(&run, ending);
                }
            }
            _ => {}
        }
    }

    fn on_conversation(&mut self, kind: SessionKind, conversation: Conversation) {
        let is_on_own_model =
            self.route(kind).candidates.first().is_some_and(|own| own.runtime == conversation.runtime);
        let Some(known) = self.conversation_of(kind) else { return };
        let is_new = known.replace(conversation.clone()) != Some(conversation);
        if is_new
            && is_work(kind)
            && let Some(worktree) = &mut self.state.workspace.worktree
        {
            worktree.context = None;
            worktree.context_band = None;
        }
        self.state
            .memory
            .model_changed_after
            .take_if(|last_before| is_on_own_model && *last_before < self.state.counters.sessions);
    }

    fn on_receipt(&mut self, id: &MessageId, state: MessageState) {
        let message = self.messages.iter_mut().find(|message| message.id == *id);
        if let Some(message) = message.filter(|message| message.state != MessageState::Delivered) {
            message.state = state;
        }
    }

    /// The actor of the task or of its session cannot be kept alive, so nobody follows the agent.
    pub(super) fn on_abandoned(&mut self, cause: &str) {
        self.give_up_on_run();
        let error = format!("coli kept crashing on this task, and gave up: {cause}. That is a bug in coli.");
        if !self.state.status().is_finished() && self.before.error.as_ref() != Some(&error) {
            self.state.end_maintenance();
            self.fail(&error);
        }
    }

    /// Nobody will hear how it ends, or what it has spent.
    pub(super) fn give_up_on_run(&mut self) {
        if let Some(run) = &mut self.state.run {
            run.turn_open = true;
        }
        self.close_run();
    }

    fn close_run(&mut self) -> Option<Run> {
        let run = self.state.run.take()?;
        self.close_ledger_entry(&run.id, run.turn_open);
        // At the front, since the processes have to go before anything is done to their files.
        match (run.kind, self.state.worktree().map(|it| it.path.clone())) {
            (SessionKind::Setup, Some(dir)) => {
                self.state.agenda.leftovers.push_front(Leftover::SetupOutput(dir))
            }
            (kind, _) if is_work(kind) => {
                self.keep_work(if run.stopping { "when its agent was stopped" } else { "after a turn" })
            }
            _ => {}
        }
        self.state.agenda.leftovers.push_front(Leftover::Session(run.id.clone()));
        for message in self.messages.iter_mut().filter(|message| message.state == MessageState::Accepted) {
            // What was typed may have been read, and is never typed twice.
            let was_typed = run.has_window(self.cx.agents) && !run.carries.contains(&message.id);
            message.state = if was_typed { MessageState::Unverified } else { MessageState::Queued };
        }
        Some(run)
    }

    pub(super) fn close_ledger_entry(&mut self, session: &SessionId, incomplete: bool) {
        let now = self.cx.now;
        if let Some(entry) = self.ledger_entry(session) {
            entry.ended_at = Some(now);
            if incomplete {
                entry.incomplete = true;
            }
        }
    }

    fn ledger_entry(&mut self, session: &SessionId) -> Option<&mut Spend> {
        self.state.spending.ledger.iter_mut().find(|entry| entry.session == *session)
    }

    /// A judge and a discovery have none, since each starts afresh, and a compaction only borrows the work's.
    pub(super) fn conversation_of(&mut self, kind: SessionKind) -> Option<&mut Option<Conversation>> {
        // A worktree that was let go meanwhile took its conversations with it.
        let worktree = self.state.workspace.worktree.as_mut()?;
        match kind {
            SessionKind::Verify | SessionKind::Discovery | SessionKind::Compact => None,
            SessionKind::Triage => Some(&mut worktree.triage_conversation),
            _ => Some(&mut worktree.conversation),
        }
    }

    pub(super) fn has_unread_messages(&self) -> bool {
        self.messages.iter().any(|message| message.state == MessageState::Queued)
    }
}
