//! The two gates: publishing the prose, and approving the graph.

use std::time::Duration;

use coli_protocol::{ActivityKind, Approval, Error, ErrorCode, IssueKey, OperationId, Plan, PlannedIssue};
use coli_providers::ProviderError;

use super::Machine;
use crate::digest::Digest;
use crate::plan::filing::Filed;
use crate::plan::notes::{Intent, Step};
use crate::plan::{Design, Progress, graph};
use crate::supervision::Backoff;

const TRACKER_DELAY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(5) };

impl Machine<'_> {
    pub(super) fn publish(&mut self, id: &OperationId, revision: Option<u64>) -> Result<(), Error> {
        self.require_revision(revision)?;
        if !self.join(id, |step| *step == Step::Publish) {
            self.require_idle()?;
            match self.plan.parts() {
                Err(error) => {
                    return Err(Error::wrong_state(format!("{error} So it cannot be told from the prose.")));
                }
                Ok((prose, _)) if prose.is_empty() => return Err(self.refusal("and has no prose to publish")),
                Ok(_) => self.intend(id, Step::Publish),
            }
        }
        Ok(())
    }

    pub(super) fn approve(&mut self, id: &OperationId, hash: &str, dispatch: bool) -> Result<(), Error> {
        graph::validate(&mut self.plan, self.cx.settings, self.cx.agents);
        let (plan, name) = (&self.plan, &self.plan.id);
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
            .build();
        if !self.join(id, |step| *step != Step::Publish) {
            self.require_idle()?;
            self.intend(id, Step::File { approval, milestones: self.plan.milestones.clone() });
        }
        self.notes.intent.iter_mut().for_each(|intent| intent.dispatches |= dispatch);
        Ok(())
    }

    /// An order for what is under way waits for that, and has it tried now if it is held up.
    fn join(&mut self, id: &OperationId, is_same: fn(&Step) -> bool) -> bool {
        let Some(intent) = self.notes.intent.as_mut().filter(|intent| is_same(&intent.step)) else {
            return false;
        };
        intent.orders.push(id.clone());
        if intent.held_up_by.take().is_some() {
            intent.not_before = self.cx.now;
            self.notes.attempts += 1;
        }
        true
    }

    fn intend(&mut self, id: &OperationId, step: Step) {
        let intent = Intent {
            id: id.clone(),
            orders: vec![id.clone()],
            step,
            dispatches: false,
            failures: 0,
            not_before: self.cx.now,
            held_up_by: None,
        };
        (self.notes.intent, self.notes.attempts, self.plan.error) =
            (Some(intent), self.notes.attempts + 1, None);
    }

    pub(super) fn on_written(&mut self, result: Result<Progress, ProviderError>) {
        let Some(intent) = &mut self.notes.intent else { return };
        (self.notes.attempts, self.plan.error, intent.held_up_by) = (self.notes.attempts + 1, None, None);
        match result {
            Err(ProviderError::Unavailable { message, retry_after, .. }) => {
                intent.failures = intent.failures.saturating_add(1);
                intent.not_before =
                    self.cx.now + TRACKER_DELAY.after(intent.failures).max(retry_after.unwrap_or_default());
                let words = format!("{message} coli keeps trying, so there is no need to repeat this.");
                (intent.held_up_by, self.plan.error) = (Some(Error::unavailable(&words)), Some(words));
            }
            Err(refusal) => self.fail_intent(refusal.into()),
            Ok(Progress::Published(Design { project, text })) => {
                self.rebase_on(&text);
                (self.plan.project, self.notes.shared_prose, self.notes.intent) =
                    (Some(project.id), Digest::of(&self.plan.prose()), None);
                self.log(ActivityKind::Note, format!("Published revision {}.", self.plan.revision));
            }
            Ok(Progress::Moved(Design { project, text })) => {
                self.plan.project = Some(project.id);
                self.announce(text);
                let id = &self.plan.id;
                let words = format!(
                    "The design in the tracker has changed since this draft was cut from it, so nothing was published. `coli plan show {id}` has their text, and `coli plan pull {id}` takes it. After a merge by hand, add `--keep-draft`."
                );
                self.fail_intent(Error::new(ErrorCode::Conflict, words));
            }
            Ok(Progress::Filed(filed)) => self.on_filed(filed),
            Ok(Progress::NameIsFree) => self.notes.free_name = Some(self.plan.title.clone()),
            Ok(_) if intent.step == Step::Revise => {
                intent.step = Step::Dispatch;
                self.notes.revised.clear();
                self.notes.intent.take_if(|intent| !intent.dispatches);
            }
            Ok(_) => self.notes.intent = None,
        }
    }

    fn on_filed(&mut self, Filed { project, keys, created, unmentioned }: Filed) {
        let Some(mut intent) = self.notes.intent.take() else { return };
        let Step::File { mut approval, .. } = std::mem::replace(&mut intent.step, Step::Revise) else {
            return;
        };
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
        (self.plan.project, self.plan.approval, self.notes.approved_prose) =
            (Some(project.id), Some(approval), self.plan.prose());
        self.notes.intent = Some(intent);
    }

    pub(super) fn fail_intent(&mut self, error: Error) {
        if let Some(intent) = self.notes.intent.take() {
            self.plan.error = Some(error.message.clone());
            self.notes.refusal = Some((intent.orders, error));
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
