//! The machine against recordings of Claude Code 2.1.358, made with the `real_claude` tests.
//!
//! In a recording, `<` is a line that the CLI printed and `>` one that it was sent. Most fields that
//! coli does not read are trimmed away, and ids and paths are replaced by fixed ones.

mod recorded;
mod unusual;

use std::collections::VecDeque;

use coli_protocol::{ActivityKind, QuestionId, SessionKind};
use serde_json::{Value, json};
use uuid::Uuid;

use super::machine::Session;
use super::outgoing::{CONTEXT, COST};
use crate::cli::{Effect, Exit, Machine};
use crate::{Access, Brief, Ending, Event, Input, PermissionMode};

macro_rules! recording {
    ($name:literal) => {
        include_str!(concat!("recordings/", $name, ".txt"))
    };
}
use recording;

fn brief() -> Brief {
    Brief::builder()
        .owner(coli_protocol::Owner::Task("LOC-1".parse().unwrap()))
        .kind(SessionKind::Work)
        .cwd("/repo")
        .prompt("Add a greeting.")
        .access(Access::Write(PermissionMode::AcceptEdits))
        .build()
}

fn answer(request: &str, text: &str) -> Input {
    Input::Answer { id: QuestionId::new(request), answers: vec![text.to_owned()] }
}

/// The lines of a recording before the first that holds `text`.
fn before<'a>(recording: &'a str, text: &str) -> &'a str {
    let found = recording.find(text).unwrap();
    &recording[..recording[..found].rfind('\n').unwrap()]
}

struct Replay {
    machine: Session,
    effects: Vec<Effect>,
}

impl Replay {
    /// The machine must write just what the recording has. Where it has nothing to write, it is given
    /// the next of `inputs`.
    fn of(brief: &Brief, recording: &str, inputs: impl IntoIterator<Item = Input>) -> Self {
        let (mut machine, opening) = Session::start(brief, Uuid::nil());
        let (mut inputs, mut unmatched, mut effects) = (inputs.into_iter(), VecDeque::new(), Vec::new());
        let mut absorb = |fresh: Vec<Effect>, unmatched: &mut VecDeque<Value>| {
            for effect in fresh {
                match effect {
                    // The meter and the watchdog are tested on the real CLI.
                    Effect::Write(frame)
                        if [COST, CONTEXT].iter().any(|it| frame["request"]["subtype"] == *it) => {}
                    Effect::Signal(_) => {}
                    Effect::Write(frame) => unmatched.push_back(frame),
                    other => effects.push(other),
                }
            }
        };
        absorb(opening, &mut unmatched);
        for line in recording.lines() {
            match line.split_at(2) {
                ("< ", frame) => absorb(machine.line(frame), &mut unmatched),
                (_, frame) => {
                    if unmatched.is_empty() {
                        absorb(machine.input(inputs.next().expect(line)), &mut unmatched);
                    }
                    assert_eq!(unmatched.pop_front(), Some(serde_json::from_str(frame).unwrap()));
                }
            }
        }
        assert_eq!((unmatched, inputs.next()), (VecDeque::new(), None));
        Self { machine, effects }
    }

    /// A session whose first turn has just begun.
    fn mid_turn() -> Self {
        Self::of(&brief(), before(recording!("commit"), "Writing it."), [])
    }

    fn frame(&mut self, frame: Value) -> Vec<Effect> {
        self.machine.line(&frame.to_string())
    }

    fn prompt(&mut self, id: &str, tool: &str, input: Value) -> Vec<Effect> {
        let request = json!({"subtype": "can_use_tool", "tool_name": tool, "input": input});
        self.frame(json!({"type": "control_request", "request_id": id, "request": request}))
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Emit(event) => Some(event),
            _ => None,
        })
    }

    fn warnings(&self) -> Vec<&str> {
        let texts = self.events().filter_map(|event| match event {
            Event::Activity { kind: ActivityKind::Warning, text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    fn ending(self) -> Ending {
        self.machine.exited(&Exit {
            code: Some(0),
            status: "exit status: 0".to_owned(),
            stderr: String::new(),
        })
    }
}
