//! Which deltas are worth a desktop notification, or a line on the screen.

use coli_protocol::{
    Change, PlanChange, ProposalChange, ProposalState, ReviewChange, ReviewStatus, ScheduleChange, State,
    Status, TaskChange, Update,
};

use crate::cx::{Effect, LoopAction, Severity};
use crate::text::clean;

const MAX_BODY_CHARS: usize = 200;

pub fn for_update(update: &Update, state: &State) -> Option<LoopAction> {
    let Update::Delta(delta) = update else { return None };
    let (title, body) = match &delta.change {
        Change::Task { key, change: TaskChange::Status { status, .. } } => {
            let task = state.task(key)?;
            let (news, body) = match status {
                Status::NeedsInput => ("has a question", &task.question.as_ref()?.questions.first()?.text),
                Status::Error => ("has failed", task.error.as_ref()?),
                Status::PrOpen => ("is ready for review", &task.title),
                _ => return None,
            };
            (format!("{key} {news}"), body)
        }
        Change::Proposal { change: ProposalChange::Saved { proposal }, .. } => match &proposal.state {
            ProposalState::Written { .. } => {
                (format!("The {} is written", proposal.kind), &proposal.sentence)
            }
            ProposalState::Failed { error } => (format!("The {} was not written", proposal.kind), error),
            _ => return None,
        },
        Change::Review { key, change: ReviewChange::Saved { review, is_turn_over: true } }
            if matches!(review.status, ReviewStatus::Ready | ReviewStatus::Failed) =>
        {
            (
                format!(
                    "The review of {key} {}",
                    if review.status == ReviewStatus::Ready { "is ready" } else { "has failed" }
                ),
                review.error.as_ref().unwrap_or(&review.title),
            )
        }
        Change::Plan { change: PlanChange::Saved { plan, notice: Some(notice) }, .. } => {
            (format!("The plan of {}", clean(&plan.title)), notice)
        }
        Change::Schedule { change: ScheduleChange::Limited(limit) } => (limit.headline(), &limit.reason),
        _ => return None,
    };
    Some(LoopAction::Notify { title, body: clean(body).chars().take(MAX_BODY_CHARS).collect() })
}

/// A plan has no card, so its news is shown in whichever view is open.
pub fn toast(update: &Update) -> Option<Effect> {
    let Update::Delta(delta) = update else { return None };
    let Change::Plan { change: PlanChange::Saved { plan, notice }, .. } = &delta.change else { return None };
    Some(Effect::Flash(Severity::Note, format!("{}: {}", plan.title, notice.as_ref()?)))
}
