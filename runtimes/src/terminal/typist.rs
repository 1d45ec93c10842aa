//! The message path: what is typed and when, and what proves that it arrived. Nothing is typed twice.

use std::collections::VecDeque;
use std::time::Duration;

use coli_protocol::{ActivityKind, MessageId, MessageState};

use super::collar::Collar;
use super::envelope;
use super::screen::Composer;
use super::session::Act;
use crate::Event;

/// How long each step of a delivery may take before it counts as unverified.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How much of a paste has to show at the start of the composer. It is less than any line's width.
const OPENING_CHARS: usize = 14;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Prompt,
    Message(MessageId),
    /// It is typed only into a turn that runs.
    Notice(MessageId),
    /// One of the interface's own, which no submit hook sees.
    Command,
}

struct Parcel {
    subject: Subject,
    text: String,
    /// The interface may have queued it, so its hook does not show that the model has it.
    is_mid_turn: bool,
    is_witnessed: bool,
    is_consumed: bool,
}

/// How far the parcel that was typed last has got, and since when.
#[derive(Default)]
enum ParcelState {
    #[default]
    Free,
    Pasting {
        rest: Vec<String>,
        since: Duration,
    },
    /// All of it has been pasted.
    Pasted {
        since: Duration,
    },
    Entered {
        since: Duration,
    },
}

#[derive(Default)]
pub struct Typist {
    waiting: VecDeque<Parcel>,
    /// Typed, and not yet proved.
    typed: Vec<Parcel>,
    last_parcel: ParcelState,
}

impl Typist {
    pub fn take(&mut self, subject: Subject, text: String) {
        self.waiting.push_back(Parcel {
            subject,
            text,
            is_mid_turn: false,
            is_witnessed: false,
            is_consumed: false,
        });
    }

    pub fn is_typing(&self) -> bool {
        !matches!(self.last_parcel, ParcelState::Free)
    }

    /// Whether something is still to be typed, or waits in the interface's own queue.
    pub fn has_work(&self) -> bool {
        let is_worth_a_turn = |parcel: &Parcel| !matches!(parcel.subject, Subject::Notice(_));
        self.is_typing() || self.waiting.iter().any(is_worth_a_turn) || self.has_queued()
    }

    fn has_queued(&self) -> bool {
        self.typed.iter().any(|parcel| parcel.is_witnessed)
    }

    /// Takes the next step that the screen allows.
    pub fn step(
        &mut self,
        composer: &Composer,
        is_mid_turn: bool,
        collar: &Collar,
        now: Duration,
    ) -> Vec<Act> {
        match (&mut self.last_parcel, composer) {
            (ParcelState::Free, Composer::Empty) => self.begin(is_mid_turn || self.has_queued(), collar, now),
            (ParcelState::Pasting { rest, .. }, Composer::Draft(draft))
                if self.typed.last().is_some_and(|parcel| parcel.opens(draft, collar)) =>
            {
                let rest = std::mem::take(rest);
                self.last_parcel = ParcelState::Pasted { since: now };
                if rest.is_empty() { Vec::new() } else { vec![Act::Paste(rest)] }
            }
            // A key of the operator's, or a dialog, may have come meanwhile.
            (ParcelState::Pasted { .. }, Composer::Draft(draft))
                if self.typed.last().is_some_and(|parcel| parcel.closes(draft, collar)) =>
            {
                let command = self.typed.pop_if(|parcel| parcel.subject == Subject::Command);
                self.last_parcel =
                    if command.is_some() { ParcelState::Free } else { ParcelState::Entered { since: now } };
                vec![Act::Enter]
            }
            (ParcelState::Pasting { since, .. } | ParcelState::Pasted { since }, _)
                if now > *since + PATIENCE =>
            {
                self.give_up("The composer did not show it alone, so Enter was not pressed.")
            }
            (ParcelState::Entered { since }, _) if now > *since + PATIENCE => {
                self.give_up("No hook saw it exactly.")
            }
            _ => Vec::new(),
        }
    }

    /// Only the first paste goes in before the composer is seen to have taken it.
    fn begin(&mut self, is_mid_turn: bool, collar: &Collar, now: Duration) -> Vec<Act> {
        let is_due = |parcel: &Parcel| match parcel.subject {
            Subject::Prompt | Subject::Command => !is_mid_turn,
            Subject::Message(_) => !is_mid_turn || collar.typing.mid_turn,
            Subject::Notice(_) => is_mid_turn && collar.typing.mid_turn,
        };
        // Nothing overtakes anything but a notice.
        let next = self.waiting.iter().position(|it| is_due(it) || !matches!(it.subject, Subject::Notice(_)));
        let next = next.filter(|place| is_due(&self.waiting[*place]));
        let Some(parcel) = next.and_then(|place| self.waiting.remove(place)) else { return Vec::new() };
        let mut rest = envelope::pastes(&parcel.text, &collar.typing);
        let acts = parcel
            .receipt(MessageState::Unverified)
            .into_iter()
            .chain([Act::Record, Act::Paste(vec![rest.remove(0)])]);
        self.typed.push(Parcel { is_mid_turn, ..parcel });
        self.last_parcel = ParcelState::Pasting { rest, since: now };
        acts.collect()
    }

    fn give_up(&mut self, why: &str) -> Vec<Act> {
        self.last_parcel = ParcelState::Free;
        vec![unverified(why)]
    }

    /// The submit hook saw `prompt`.
    pub fn on_submitted(&mut self, prompt: &str, is_mid_turn: bool) -> Vec<Act> {
        let mut acts = Vec::new();
        for parcel in self.typed.iter_mut().filter(|it| !it.is_witnessed && prompt.contains(&it.text)) {
            parcel.is_witnessed = true;
            parcel.is_mid_turn = parcel.is_mid_turn || is_mid_turn;
            if !parcel.is_proved() {
                acts.extend(parcel.receipt(MessageState::Accepted));
            }
        }
        if self.typed.last().is_some_and(|last| last.is_witnessed) {
            self.last_parcel = ParcelState::Free;
        }
        acts.extend(self.deliver());
        acts
    }

    /// The transcript shows that the model was given `text`. Also says whether that held an envelope.
    pub fn on_consumed(&mut self, text: &str) -> (bool, Vec<Act>) {
        let found = self.typed.iter_mut().filter(|parcel| text.contains(&parcel.text));
        (found.map(|parcel| parcel.is_consumed = true).count() > 0, self.deliver())
    }

    /// The interface has long been idle, so its queue no longer holds what it accepted.
    pub fn on_queue_lost(&mut self) -> Vec<Act> {
        let lost = self.typed.extract_if(.., |parcel| parcel.is_witnessed);
        let warning = || unverified("It was queued, and the transcript does not show it as read.");
        lost.flat_map(|parcel| parcel.receipt(MessageState::Unverified).into_iter().chain([warning()]))
            .collect()
    }

    fn deliver(&mut self) -> Vec<Act> {
        let proved = self.typed.extract_if(.., |parcel| parcel.is_proved());
        proved.filter_map(|parcel| parcel.receipt(MessageState::Delivered)).collect()
    }
}

impl Parcel {
    fn is_proved(&self) -> bool {
        self.is_witnessed && (self.is_consumed || !self.is_mid_turn)
    }

    fn opens(&self, draft: &str, collar: &Collar) -> bool {
        let opening: String = self.text.chars().take(OPENING_CHARS).collect();
        draft.starts_with(&opening) || collar.screen.folded.as_ref().is_some_and(|it| it.0.is_match(draft))
    }

    fn closes(&self, draft: &str, collar: &Collar) -> bool {
        // The composer wraps lines where it likes.
        let squeezed = |text: &str| String::from_iter(text.split_whitespace());
        let closing = squeezed(self.text.lines().next_back().unwrap_or_default());
        squeezed(draft).ends_with(&closing)
            || draft.ends_with(']') && collar.screen.folded.as_ref().is_some_and(|it| it.0.is_match(draft))
    }

    fn receipt(&self, state: MessageState) -> Option<Act> {
        match (&self.subject, state) {
            (Subject::Message(id) | Subject::Notice(id), _) => {
                Some(Act::Emit(Event::Receipt { message: id.clone(), state }))
            }
            (Subject::Prompt, MessageState::Unverified) => Some(Act::PromptTyped),
            (Subject::Prompt, MessageState::Delivered) => Some(Act::PromptRead),
            _ => None,
        }
    }
}

fn unverified(why: &str) -> Act {
    let text = format!("What coli typed is unverified, and will not be typed again. {why}");
    Act::Emit(Event::activity(ActivityKind::Warning, text))
}
