//! Which deltas are worth a desktop notification, or a line on the screen.

use coli_protocol::{
    Change, LandingStage, PlanChange, ProposalChange, ProposalState, ReviewChange, ReviewStatus,
    ScheduleChange, Status, TaskChange, Update,
};

use crate::cx::{Cx, LoopAction, Severity};
use crate::text::clean;

const MAX_BODY_CHARS: usize = 200;

pub fn announce(update: &Update, cx: &mut Cx<'_>) {
    let Update::Delta(delta) = update else { return };
    let (title, body) = match &delta.change {
        Change::Task { key, change: TaskChange::Status { status, .. } } => {
            let Some(task) = cx.state.task(key) else { return };
            let question = task.question.as_ref().and_then(|set| set.questions.first());
            let (news, body) = match status {
                Status::NeedsInput if let Some(question) = question => ("has a question", &question.text),
                Status::Error if let Some(error) = &task.error => ("has failed", error),
                Status::PrOpen => ("is ready for review", &task.title),
                _ => return,
            };
            (format!("{key} {news}"), body)
        }
        Change::Task { key, change: TaskChange::Landing { landing: Some(landing), .. } }
            if matches!(landing.stage, LandingStage::Refused | LandingStage::SentBack) =>
        {
            cx.flash(Severity::Note, format!("{key} has not landed. {}", landing.words));
            (format!("{key} has not landed"), &landing.words)
        }
        Change::Task { key, change: TaskChange::Landing { landing: None, .. } }
            if cx.state.task(key).is_some_and(|task| task.status == Status::Done) =>
        {
            return cx.flash(Severity::Done, format!("{key} has landed."));
        }
        Change::Proposal { change: ProposalChange::Saved { proposal }, .. } => match &proposal.state {
            ProposalState::Written { .. } => {
                (format!("The {} is written", proposal.kind), &proposal.sentence)
            }
            ProposalState::Failed { error } => (format!("The {} was not written", proposal.kind), error),
            _ => return,
        },
        Change::Review { key, change: ReviewChange::Saved { review, is_turn_over: true } } => {
            let news = match review.status {
                ReviewStatus::Ready => "is ready",
                ReviewStatus::Failed => "has failed",
                _ => return,
            };
            (format!("The review of {key} {news}"), review.error.as_ref().unwrap_or(&review.title))
        }
        Change::Plan { change: PlanChange::Saved { plan, notice: Some(notice) }, .. } => {
            // A plan has no card, so its news is shown in whichever view is open.
            cx.flash(Severity::Note, format!("{}: {notice}", plan.title));
            (format!("The plan of {}", clean(&plan.title)), notice)
        }
        Change::Schedule { change: ScheduleChange::Limited(limit) } => (limit.headline(), &limit.reason),
        _ => return,
    };
    cx.in_loop(LoopAction::Notify { title, body: clean(body).chars().take(MAX_BODY_CHARS).collect() });
}
