//! A review: one document about one change, the agent that writes it, and its posting.
//!
//! The file in the worktree is the document. The record follows that file, except from an edit by command
//! until that edit is written.

mod briefing;
mod effects;
mod notes;
mod payload;
mod rules;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    Error, Finding, LineQuestion, OperationId, Patch, Review, ReviewKey, ReviewStatus, SessionId, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::forge::{Reviewable, Submitted};
use coli_providers::host::ProcessId;

pub use self::effects::{diff, forge_of, load, with_latest_document};

pub use self::notes::{Notes, Post};
pub use self::payload::{for_the_task, preview};
use crate::entity::agenda::{Agenda, Intent, Lane, Outward};
use crate::entity::sessions::Sessions;
use crate::entity::{Kind, Rules};
use crate::session::{SessionSpec, Terminal};
use crate::support::digest::Digest;
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::mail::Addressee;

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub review: Review,
    notes: Notes,
}

/// What is to be reviewed, as it stands now.
pub struct Subject {
    pub title: String,
    /// The root of the operator's clone.
    pub repo: std::path::PathBuf,
    pub pr: Option<coli_protocol::ReviewedPull>,
}

pub enum Order {
    Start {
        subject: Box<Subject>,
        model: Patch,
        instructions: Patch,
    },
    Chat(String),
    Ask(LineQuestion),
    Edit {
        old: Option<Finding>,
        new: Option<Finding>,
    },
    Post(Box<Post>),
    /// The task's agent has been sent these.
    Sent(Vec<Finding>),
    Attach(ProcessId),
    Detach,
    /// With the words that say why.
    Stop(&'static str),
    Forget,
    /// Nothing but a wait for the order of this id, which was taken before.
    Await,
}

pub enum News {
    Seen(Box<Reviewable>),
    /// The file, as it was read while the record's document had this digest.
    Document {
        was: Digest,
        text: String,
    },
    /// Its task is finished or gone.
    Over,
    RepoMoved(crate::world::moves::Moved),
    Expired,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Duty {
    /// End what is left of a session, and read what it wrote.
    Collect(SessionId),
    /// Make the worktree ready for this order's turn.
    Prepare(OperationId),
    Write(Digest),
    /// Wait for the file to differ from this. It looks more often while an agent writes.
    Watch {
        known: Digest,
        is_live: bool,
    },
    Post(OperationId),
    WatchTerminal(ProcessId),
    RemoveWorktree,
}

pub enum Progress {
    Document(Option<String>),
    Prepared(Box<effects::Prepared>),
    Submitted(Submitted),
    /// A post that was given up had arrived.
    FoundEarlier {
        post: Box<Intent<Post>>,
        url: Option<String>,
    },
    Done,
}

impl Record {
    pub fn terminal(&self) -> Option<&Terminal> {
        self.notes.sessions.terminal()
    }

    pub fn has_taken(&self, order: &OperationId) -> bool {
        self.notes.agenda.has_taken(order)
    }
}

impl Addressee for ReviewKey {
    type Order = Order;
    type News = News;
    type Query = Infallible;
}

impl Kind for Record {
    type Key = ReviewKey;
    type Notes = Notes;
    type Duty = Duty;
    type Progress = Progress;

    const RULES: Rules<Self> = rules::decide;

    fn restore(state: &coli_protocol::State, notes: Notes) -> Option<Self> {
        Some(Self { review: state.reviews().next()?.clone(), notes })
    }

    fn notes(&self) -> &Notes {
        &self.notes
    }

    fn side_sessions(&self) -> Option<(&Sessions, &Agenda<impl Outward>)> {
        Some((&self.notes.sessions, &self.notes.agenda))
    }

    fn duties(&self) -> Vec<Duty> {
        let Self { review, notes } = self;
        let known = Digest::of(&review.document);
        // These all touch the worktree, so they take turns.
        let on_disk = match (notes.agenda.due_leftover(), &notes.turn) {
            _ if notes.agenda.is_delayed(Lane::Leftovers) => None,
            (Some(session), _) => Some(Duty::Collect(session)),
            _ if notes.is_unwritten => Some(Duty::Write(known)),
            _ if notes.is_over || notes.is_forgotten => {
                (notes.may_have_worktree && self.terminal().is_none()).then_some(Duty::RemoveWorktree)
            }
            (_, Some(turn)) if review.session.is_none() && !notes.agenda.is_delayed(Lane::Step) => {
                Some(Duty::Prepare(turn.order.clone()))
            }
            _ => {
                review.worktree.is_some().then_some(Duty::Watch { known, is_live: review.session.is_some() })
            }
        };
        let terminal = self.terminal().map(|terminal| Duty::WatchTerminal(terminal.client));
        on_disk.into_iter().chain(notes.agenda.due_intents().map(Duty::Post)).chain(terminal).collect()
    }

    async fn perform(&self, duty: &Duty, world: &Arc<World>) -> Result<Progress, ProviderError> {
        effects::perform(self, duty, world).await
    }

    async fn session_spec(&self, world: &World) -> Result<SessionSpec, BriefingError> {
        briefing::session_spec(self, &world.settings(), &world.agents)
    }
}

pub fn has_expired(review: &Review, retention: Duration, now: Timestamp) -> bool {
    review.status == ReviewStatus::Closed
        && !retention.is_zero()
        && now.since(review.status_since) >= retention
}

pub fn no_review(key: &ReviewKey) -> Error {
    Error::not_found(format!("No review of {key}. `coli review start {key}` starts one."))
}
