//! Which deltas are worth a desktop notification.

use coli_protocol::{
    Change, ProposalChange, ProposalState, ReviewChange, ReviewStatus, ScheduleChange, State, Status,
    TaskChange, Update,
};

use crate::cx::Errand;
use crate::text::clean;

const MAX_BODY_CHARS: usize = 200;

pub fn for_update(update: &Update, state: &State) -> Option<Errand> {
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
                format!("The review of {key} is {}", review.status),
                review.error.as_ref().unwrap_or(&review.title),
            )
        }
        Change::Schedule { change: ScheduleChange::Limited(limit) } => (limit.headline(), &limit.reason),
        _ => return None,
    };
    Some(Errand::Notify { title, body: clean(body).chars().take(MAX_BODY_CHARS).collect() })
}
