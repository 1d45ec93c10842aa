//! Feeds a machine the lines that a CLI once printed.

use coli_protocol::{ActivityKind, Owner, SessionKind, Tokens};

use super::{Effect, Exit, Machine};
use crate::{Access, Brief, Ending, Event, PermissionMode, Setup};

/// Nothing is asked in its mode, so a replay needs no inputs.
pub fn brief() -> Brief {
    let brief = Brief::builder().owner(Owner::Task("LOC-1".parse().unwrap())).kind(SessionKind::Work);
    let access = Access::Write(PermissionMode::BypassPermissions);
    brief.cwd("/repo").prompt("Add a greeting.").model("scripted").access(access).build()
}

#[derive(Debug, PartialEq)]
pub struct Replayed {
    events: Vec<Event>,
    pub ending: Ending,
}

impl Replayed {
    pub fn of((mut machine, mut effects): (impl Machine, Vec<Effect>), recording: &str) -> Self {
        effects.extend(recording.lines().flat_map(|line| machine.line(line)));
        let events = effects.into_iter().filter_map(|effect| match effect {
            Effect::Emit(event) => Some(event),
            _ => None,
        });
        let exit = Exit { code: Some(0), status: "exit status: 0".to_owned(), stderr: String::new() };
        Self { events: events.collect(), ending: machine.exited(&exit) }
    }

    pub fn activity(&self, wanted: ActivityKind) -> Vec<&str> {
        let texts = self.events.iter().filter_map(|event| match event {
            Event::Activity { kind, text } if *kind == wanted => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn tokens(&self) -> Vec<Tokens> {
        let usage = self.events.iter().flat_map(|event| match event {
            Event::TurnEnded { usage } => usage.as_slice(),
            _ => &[],
        });
        usage.map(|usage| usage.tokens).collect()
    }

    #[track_caller]
    pub fn assert_unreadable(&self, frame: &str, field: &str) {
        let Ending::NeedsSetup { setup: Setup::Install, reason } = &self.ending else {
            panic!("{frame}, {field}: {:?}", self.ending)
        };
        assert!(reason.contains(&format!("`{frame}`")) && reason.contains(&format!("`{field}`")), "{reason}");
    }
}

/// The recording with another name for `field` in each line that holds `mark`.
pub fn renamed(recording: &str, mark: &str, field: &str) -> String {
    let lines = recording.lines().map(|line| match line.contains(mark) {
        true => line.replace(&format!("\"{field}\":"), "\"renamed\":"),
        false => line.to_owned(),
    });
    Vec::from_iter(lines).join("\n")
}
