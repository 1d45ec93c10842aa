//! A plan: a draft of a project's design and issues, the planner that helps to write it, and its two gates.
//!
//! The tracker owns the design. The draft is a workspace, and reaches the tracker only on the operator's order.

mod briefing;
mod design;
mod effects;
mod filing;
mod graph;
mod notes;
mod report;
mod rules;
mod tasks;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{Error, IssueLink, OperationId, Plan, PlanId, SessionId, Timestamp};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;

pub use self::design::{look_for_outside_edits, reconsider};
pub use self::notes::Notes;
pub use self::report::report;
pub use self::tasks::follow_approval;
use crate::entity::agenda::{Agenda, Lane, Outward};
use crate::entity::sessions::Sessions;
use crate::entity::{Kind, Rules};
use crate::session::{SessionSpec, Terminal};
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::mail::plan::{Design, Query};

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub plan: Plan,
    notes: Notes,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Duty {
    Clear(SessionId),
    /// Make the worktree ready for this order's turn.
    Prepare(OperationId),
    /// Take the next step of this intent.
    Write(OperationId),
    WatchTerminal(ProcessId),
    /// Tell the project's channel of the outside edit that was noticed at this time.
    PostEdit(Timestamp),
    RemoveWorktree,
}

pub enum Progress {
    /// With the issues that the project has.
    Prepared(PathBuf, Vec<IssueLink>),
    NameIsFree,
    Published(Design),
    /// Nothing was written, because this is not what the draft was cut from.
    Moved(Design),
    Filed(filing::Filed),
    Done,
}

impl Record {
    pub fn terminal(&self) -> Option<&Terminal> {
        self.notes.sessions.terminal()
    }
}

impl Kind for Record {
    type Key = PlanId;
    type Notes = Notes;
    type Duty = Duty;
    type Progress = Progress;

    const RULES: Rules<Self> = rules::decide;

    fn restore(state: &coli_protocol::State, notes: Notes) -> Option<Self> {
        Some(Self { plan: state.plans().next()?.clone(), notes })
    }

    fn notes(&self) -> &Notes {
        &self.notes
    }

    fn side_sessions(&self) -> Option<(&Sessions, &Agenda<impl Outward>)> {
        Some((&self.notes.sessions, &self.notes.agenda))
    }

    fn duties(&self) -> Vec<Duty> {
        let Self { plan, notes } = self;
        let on_disk = match (notes.agenda.due_leftover(), &notes.turn) {
            _ if notes.agenda.is_delayed(Lane::Leftovers) => None,
            (Some(session), _) => Some(Duty::Clear(session)),
            _ if notes.is_forgotten => notes.may_have_worktree.then_some(Duty::RemoveWorktree),
            (_, Some(turn)) if plan.session.is_none() && !notes.agenda.is_delayed(Lane::Step) => {
                Some(Duty::Prepare(turn.order.clone()))
            }
            _ => None,
        };
        let terminal = self.terminal().map(|terminal| Duty::WatchTerminal(terminal.client));
        let others = [on_disk, terminal, notes.unposted_edit.map(Duty::PostEdit)];
        others.into_iter().flatten().chain(notes.agenda.due_intents().map(Duty::Write)).collect()
    }

    async fn perform(&self, duty: &Duty, world: &Arc<World>) -> Result<Progress, ProviderError> {
        effects::perform(self, duty, world).await
    }

    async fn answer(id: PlanId, Query::ApprovedProse(reply): Query, world: &World) {
        let record = crate::entity::load::<Self>(world, &id).await.map_err(ProviderError::from);
        reply.send(record.map(|record| record.map(|it| it.notes.approved_prose)));
    }

    async fn session_spec(&self, world: &World) -> Result<SessionSpec, BriefingError> {
        briefing::session_spec(self, &world.settings())
    }
}

pub fn no_plan(id: &PlanId) -> Error {
    Error::not_found(format!("No plan {:?}. `coli plan list` shows them.", id.as_str()))
}
