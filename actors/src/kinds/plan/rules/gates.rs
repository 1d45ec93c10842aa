//! The two gates: publishing the prose, and approving the graph.

use coli_protocol::{ActivityKind, Approval, Error, ErrorCode, IssueKey, OperationId, Plan, PlannedIssue};
use coli_providers::ProviderError;

use super::Rules;
use crate::entity::agenda::{Intent, Lane, OrderState};
use crate::kinds::plan::filing::Filed;
use crate::kinds::plan::notes::{Writing, WritingStep};
use crate::kinds::plan::{Progress, graph};
use crate::support::digest::Digest;
use crate::world::mail::plan::Design;

impl Rules<'_> {
    pub(super) fn publish(&mut self, id: &OperationId, revision: Option<u64>) -> Result<OrderState, Error> {
        self.require_revision(revision)?;
        if let Some(order_state) = self.join(|step| *step == WritingStep::Publish, false) {
            return Ok(order_state);
        }
        self.require_idle()?;
        match self.plan.parts() {
            Err(error) => Err(Error::wrong_state(format!("{error} So it cannot be told from the prose."))),
            Ok((prose, _)) if prose.is_empty() => Err(self.refusal("and has no prose to publish")),
            Ok(_) => Ok(self.intend(id, WritingStep::Publish, false)),
        }
    }

    pub(super) fn approve(
        &mut self,
        id: &OperationId,
        hash: &str,
        dispatch: bool,
        stacks: bool,
    ) -> Result<OrderState, Error> {
        graph::validate(&mut self.plan, self.cx.settings, self.cx.agents);
        let plan = &self.plan;
        let name = &self.plan.id;
        let Some(seal) = plan.hash.clone() else {
            return Err(Error::wrong_state(format!(
                "{name} is not valid, so it has no hash. {}",
                plan.problems.join(" ")
            )));
        };
        if !seal.eq_ignore_ascii_case(hash.trim()) {
            let words = format!(
                "That is not the hash of {name} as it is now, at revision {}, so nothing was approved. Read it again with `coli plan show {name}`.",
                plan.revision
            );
            return Err(Error::new(ErrorCode::Conflict, words));
        }
        let approval = Approval::builder()
            .hash(seal)
            .revision(plan.revision)
            .at(self.cx.now)
            .issues(plan.issues.clone())
            .stacks(stacks)
            .build();
        if let Some(order_state) = self.join(|step| *step != WritingStep::Publish, dispatch) {
            return Ok(order_state);
        }
        self.require_idle()?;
        Ok(self.intend(
            id,
            WritingStep::File { approval, milestones: self.plan.milestones.clone() },
            dispatch,
        ))
    }

    /// An order for what is under way waits for that, and has it tried now if it is held up.
    fn join(&mut self, is_same: fn(&WritingStep) -> bool, dispatch: bool) -> Option<OrderState> {
        let Intent { id, action } =
            self.notes.agenda.outbox.first_mut().filter(|it| is_same(&it.action.step))?;
        if dispatch {
            action.dispatches = true;
        }
        let order_state = OrderState::AwaitsIntent(id.clone());
        self.notes.agenda.clear_lane(Lane::Tracker);
        Some(order_state)
    }

    fn intend(&mut self, id: &OperationId, step: WritingStep, dispatches: bool) -> OrderState {
        self.plan.error = None;
        self.notes.agenda.intend(id, Writing { step, dispatches })
    }

    pub(super) fn writing(&self) -> Option<&WritingStep> {
        Some(&self.notes.agenda.outbox.first()?.action.step)
    }

    pub(super) fn on_written(&mut self, result: Result<Progress, ProviderError>) {
        let delayed = self.notes.agenda.wait_out(Lane::Tracker, &result, self.cx.now);
        self.plan.error = delayed.as_ref().map(|delayed| delayed.as_error().message);
        let Some(Intent { action: writing, .. }) = self.notes.agenda.outbox.first_mut() else { return };
        match result {
            _ if delayed.is_some() => {}
            Err(refusal) => self.end_writing(Err(refusal.into())),
            Ok(Progress::Published(Design { project, text })) => {
                self.rebase_on(&text);
                self.plan.project = Some(project.id);
                self.notes.shared_prose = Digest::of(&self.plan.prose());
                self.end_writing(Ok(()));
                self.log(ActivityKind::Note, format!("Published revision {}.", self.plan.revision));
            }
            Ok(Progress::Moved(Design { project, text })) => {
                self.plan.project = Some(project.id);
                self.announce(text);
                let id = &self.plan.id;
                let words = format!(
                    "The design in the tracker has changed since this draft was cut from it, so nothing was published. `coli plan show {id}` has their text, and `coli plan pull {id}` takes it. After a merge by hand, add `--keep-draft`."
                );
                self.end_writing(Err(Error::new(ErrorCode::Conflict, words)));
            }
            Ok(Progress::Filed(filed)) => {
                if let WritingStep::File { approval, .. } =
                    std::mem::replace(&mut writing.step, WritingStep::Revise)
                {
                    self.on_filed(approval, filed);
                }
            }
            Ok(Progress::NameIsFree) => self.notes.free_name = Some(self.plan.title.clone()),
            Ok(_) if writing.step == WritingStep::Revise && writing.dispatches => {
                writing.step = WritingStep::Dispatch;
                self.notes.revised.clear();
            }
            Ok(_) => {
                self.notes.revised.clear();
                self.end_writing(Ok(()));
            }
        }
    }

    fn on_filed(&mut self, mut approval: Approval, Filed { project, keys, created, unmentioned }: Filed) {
        self.log(
            ActivityKind::Note,
            format!(
                "Approved revision {}: {created} filed, {} there already.",
                approval.revision,
                keys.len() - created
            ),
        );
        approval.issues.iter_mut().zip(keys).for_each(|(issue, key)| issue.key = Some(key));
        approval.unmentioned = unmentioned;
        self.notes.revised.extend(revised(&self.plan, &approval));
        self.plan.project = Some(project.id);
        self.plan.approval = Some(approval);
        self.notes.approved_prose = self.plan.prose();
    }

    pub(super) fn end_writing(&mut self, outcome: Result<(), Error>) {
        if let Some(id) = self.notes.agenda.outbox.first().map(|intent| intent.id.clone()) {
            self.plan.error = outcome.clone().err().map(|error| error.message);
            self.notes.agenda.end_intent(&id, outcome);
        }
    }
}

/// The issues of the plan's last approval that `next` drops, or has done in another way.
fn revised(plan: &Plan, next: &Approval) -> Vec<IssueKey> {
    let is_kept = |old: &PlannedIssue| {
        next.issues.iter().any(|new| {
            (&new.key, &new.scope, &new.repo, &new.model) == (&old.key, &old.scope, &old.repo, &old.model)
        })
    };
    plan.filed().filter(|(_, old)| !is_kept(old)).map(|(key, _)| key.clone()).collect()
}
