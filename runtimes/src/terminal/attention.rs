//! Calling the operator to a window, for what only a person there can do.

use std::time::Duration;

use coli_protocol::{Question, QuestionId};
use uuid::Uuid;

use crate::Event;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Snag {
    Prompt,
    Draft,
    /// It waits for input, though its work is not finished.
    Idle,
    /// It looks ready, and has not called its status line.
    Hooks,
    Unknown(String),
}

impl Snag {
    /// How long it has to last, so that a screen that is being redrawn calls nobody.
    pub fn delay(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Prompt => 0,
            Self::Draft => 3,
            Self::Idle => 10,
            Self::Hooks | Self::Unknown(_) => 30,
        })
    }
}

pub struct Attention {
    title: String,
    owner: String,
    seed: Uuid,
    count: u32,
    open: Option<(QuestionId, Snag)>,
}

impl Attention {
    pub fn new(title: &str, owner: String, seed: Uuid) -> Self {
        Self { title: title.to_owned(), owner, seed, count: 0, open: None }
    }

    /// Keeps one question open for a snag that has lasted.
    pub fn follow(&mut self, snag: Option<Snag>, lasted: Duration) -> Vec<Event> {
        let met = self.open.take_if(|(_, open)| Some(&*open) != snag.as_ref());
        let mut events = Vec::from_iter(met.map(|(id, _)| Event::Withdrawn { id }));
        if let Some(snag) = snag.filter(|snag| self.open.is_none() && lasted >= snag.delay()) {
            self.count += 1;
            let id = QuestionId::new(format!("{}-{}", self.seed, self.count));
            let questions = vec![Question::builder().header("Window").text(self.words(&snag)).build()];
            events.push(Event::Asked { id: id.clone(), permission: false, questions });
            self.open = Some((id, snag));
        }
        events
    }

    fn words(&self, snag: &Snag) -> String {
        let Self { title, owner, .. } = self;
        let cause = match snag {
            Snag::Prompt => format!("{title} shows a prompt, which coli never answers."),
            Snag::Draft => format!("{title} has unsent text in its composer, which coli leaves alone."),
            Snag::Idle => format!("{title} waits for input, and has not finished its turn."),
            Snag::Hooks => format!(
                "{title} does not call its hooks, so coli types nothing. Its settings may disable them."
            ),
            Snag::Unknown(reason) => format!("The state of {title} is unknown: {reason}."),
        };
        format!("{cause}\n\n`coli attach {owner}` enters its window.")
    }
}
