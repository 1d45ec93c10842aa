//! A CLI's way from its start to its exit, and the effects that are due.

use coli_protocol::ActivityKind;
use serde_json::Value;

use super::{Effect, Wait};
use crate::{Ending, Event, Sign};

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Phase {
    /// No prompt is sent until the session is known to be set up as it should be.
    #[default]
    Starting,
    Running,
    Interrupting(Ending),
    Closing(Ending),
    Terminating(Ending),
}

#[derive(Debug, Default)]
pub struct Lifecycle {
    pub phase: Phase,
    effects: Vec<Effect>,
    is_waiting_for_command: bool,
}

impl Lifecycle {
    pub fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    pub fn wait(&self) -> Option<Wait> {
        match self.phase {
            Phase::Starting => Some(Wait::Handshake),
            Phase::Running => None,
            Phase::Interrupting(_) => Some(Wait::Interrupt),
            Phase::Closing(_) => Some(Wait::Exit),
            Phase::Terminating(_) => Some(Wait::Termination),
        }
    }

    /// Takes the next harder step. `name` is the CLI's.
    pub fn time_up(&mut self, name: &str) {
        match self.phase.clone() {
            Phase::Starting => {
                let limit = Wait::Handshake.limit().as_secs();
                self.terminate(Ending::Died { reason: format!("{name} did not respond within {limit} s.") });
            }
            Phase::Running => {}
            Phase::Interrupting(ending) | Phase::Closing(ending) => self.terminate(ending),
            Phase::Terminating(_) => self.effects.push(Effect::Kill),
        }
    }

    /// Ends the session early, by way of `interrupt` if a turn runs. The first reason to do so counts.
    pub fn abort(&mut self, ending: Ending, interrupt: Option<Value>) {
        match (&self.phase, interrupt) {
            (Phase::Running, Some(interrupt)) => {
                self.write(interrupt);
                self.phase = Phase::Interrupting(ending);
            }
            (Phase::Starting | Phase::Running, _) => self.terminate(ending),
            _ => {}
        }
    }

    /// The turn is over, so there is nothing left to wait for if it was interrupted.
    pub fn turn_ended(&mut self) {
        if let Phase::Interrupting(ending) = &self.phase {
            self.terminate(ending.clone());
        }
    }

    pub fn close(&mut self, ending: Ending) {
        self.effects.push(Effect::CloseStdin);
        self.phase = Phase::Closing(ending);
    }

    pub fn terminate(&mut self, ending: Ending) {
        self.effects.push(Effect::Terminate);
        self.phase = Phase::Terminating(ending);
    }

    /// The ending that was decided on, unless the CLI left before there was one.
    pub fn ending(&self) -> Option<Ending> {
        match &self.phase {
            Phase::Interrupting(ending) | Phase::Closing(ending) | Phase::Terminating(ending) => {
                Some(ending.clone())
            }
            Phase::Starting | Phase::Running => None,
        }
    }

    pub fn add(&mut self, effects: impl IntoIterator<Item = Effect>) {
        self.effects.extend(effects);
    }

    pub fn write(&mut self, frame: Value) {
        self.effects.push(Effect::Write(frame));
    }

    pub fn emit(&mut self, events: impl IntoIterator<Item = Event>) {
        self.add(events.into_iter().map(Effect::Emit));
    }

    pub fn log(&mut self, kind: ActivityKind, text: impl Into<String>) {
        self.emit([Event::activity(kind, text)]);
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.log(ActivityKind::Warning, text);
    }

    pub fn signal(&mut self, sign: Sign) {
        self.effects.push(Effect::Signal(sign));
    }

    /// Tells the watchdog, when it changes, whether a command of the agent's is running.
    pub fn set_command_running(&mut self, is_running: bool) {
        if std::mem::replace(&mut self.is_waiting_for_command, is_running) != is_running {
            self.signal(Sign::CommandRunning(is_running));
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}
