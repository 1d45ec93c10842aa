//! Which runtime and model a session is given, and why.

use crate::{Difficulty, SessionKind, Timestamp};

/// The agent's session that a task wants a slot for.
#[apply(record)]
pub struct Demand {
    /// What the session is for.
    pub kind: SessionKind,
    /// The runtime that holds the conversation which the session would carry on.
    pub stay_on: Option<String>,
}

/// One routing decision, with all that went into it.
#[apply(record)]
pub struct Route {
    /// What the session is for.
    pub kind: SessionKind,
    /// When it was decided.
    pub at: Timestamp,
    /// Triage's estimate, if there is one.
    pub difficulty: Option<Difficulty>,
    /// In the configured order.
    pub candidates: Vec<Candidate>,
}

impl Route {
    /// The candidate with the best score among those that are not excluded.
    pub fn chosen(&self) -> Option<&Candidate> {
        self.candidates.iter().filter(|it| it.excluded.is_none()).max_by_key(|it| it.score.total())
    }
}

/// A model that could run a session.
#[apply(record)]
#[derive(derive_more::Display)]
#[display("{}", full_name(runtime, model.as_deref()))]
pub struct Candidate {
    /// The runtime's name, such as `claude`.
    pub runtime: String,
    /// Absent for the runtime's default.
    pub model: Option<String>,
    /// Absent if it can be used now.
    pub excluded: Option<Exclusion>,
    /// Of those that are not excluded, the highest total wins.
    #[builder(default)]
    pub score: Score,
}

pub(crate) fn full_name(runtime: &str, model: Option<&str>) -> String {
    model.map_or_else(|| runtime.to_owned(), |model| format!("{runtime}/{model}"))
}

/// Why a [`Candidate`] cannot be used now.
#[apply(record)]
pub struct Exclusion {
    /// The kind of reason, for programs.
    pub cause: ExclusionCause,
    /// A phrase that follows the candidate's name, such as `is not installed`.
    pub text: String,
    /// When coli tries it again by itself.
    pub until: Option<Timestamp>,
}

/// The kind of an [`Exclusion`].
#[apply(choice)]
pub enum ExclusionCause {
    /// It lacks a capability that the session needs.
    Unable,
    /// Its runtime's program is not installed.
    Missing,
    /// Its runtime has no login that works.
    LoggedOut,
    /// Its allowance is spent.
    OutOfQuota,
    /// It is at its own `concurrency`.
    Busy,
    /// The conversation is on another runtime, which is only busy.
    ConversationElsewhere,
}

/// The components of a [`Candidate`]'s score.
#[apply(record)]
#[derive(Copy, Default)]
pub struct Score {
    /// For its place in the configured order.
    pub order: i32,
    /// For being the task's own model.
    pub chosen: i32,
    /// For holding the conversation.
    pub conversation: i32,
    /// Against having too little quota left for work of this difficulty. Absent where that is unknown.
    pub quota: Option<i32>,
}

impl Score {
    /// The sum of the components. An unknown `quota` counts as 0.
    pub fn total(&self) -> i32 {
        [self.order, self.chosen, self.conversation]
            .into_iter()
            .chain(self.quota)
            .fold(0, i32::saturating_add)
    }
}
