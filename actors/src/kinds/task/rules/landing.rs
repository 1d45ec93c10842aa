//! Promoting a task's draft, and doing as its landing queue says.

use coli_protocol::{
    BlockerKind, CheckResult, Error, IssueKey, Landing, LandingStage, Maintenance, OperationId,
};

use super::Rules;
use crate::entity::agenda::{Intent, OrderState};
use crate::kinds::task::state::{Action, Errand, InQueue, Promotion, Rest, Stage, Step};
use crate::support::digest::Digest;
use crate::support::text::list;
use crate::world::mail::queue::{Bulletin, Standing};
use crate::world::mail::task::{Edit, Order};

impl Rules<'_> {
    /// `promoted` has the tasks that it may follow.
    pub(super) fn ready(
        &mut self,
        id: &OperationId,
        force: bool,
        unoffered: Option<Digest>,
        promoted: &[IssueKey],
    ) -> Result<OrderState, Error> {
        let key = self.key;
        let pr = self.offered_pr()?;
        let supports = self.state.workspace.supports.iter().map(|support| &support.key);
        let mut ahead = Vec::from_iter(self.state.issue.open_blockers(BlockerKind::Merge).chain(supports));
        ahead.retain(|other| !promoted.contains(other));
        ahead.sort();
        ahead.dedup();
        let is_unchecked = pr.opened_by.is_none()
            && self.state.checked.commit.as_ref().is_some_and(|checked| *checked != pr.head);
        let failed = list(self.state.checked.failures().map(|check| &check.name));
        let evidence = self.state.checked.evidence.iter();
        let remedy = match evidence.flat_map(|evidence| &evidence.base).any(|base| base.is_to_blame) {
            true => format!("Mend the base and run `coli rebase {key}`"),
            false => format!("Have its agent mend that with `coli send {key} TEXT`"),
        };
        let objections = [
            (
                !ahead.is_empty(),
                format!(
                    "has to merge after {}. Promote that first, close its issue if it is not to land",
                    list(&ahead)
                ),
            ),
            (
                is_unchecked,
                format!("has commits that coli has not checked. Have that done with `coli resume {key}`"),
            ),
            (
                unoffered.is_some(),
                format!(
                    "has uncommitted work, or commits that its draft lacks. Have that committed and checked with \
                     `coli resume {key}`"
                ),
            ),
            (!failed.is_empty(), format!("fails its checks: {failed}. {remedy}")),
        ];
        if let Some((_, objection)) = objections.into_iter().find(|(holds, _)| *holds && !force) {
            return Err(Error::wrong_state(format!("{key} {objection}, or use `coli ready {key} --force`.")));
        }
        let number = pr.number;
        self.promote(Promotion { is_forced: force, unoffered, ..Promotion::default() });
        Ok(self.state.agenda.intend(id, Action::MarkReady(number)))
    }

    /// Lets the pull request land as it is now, on these terms.
    pub(super) fn promote(&mut self, terms: Promotion) {
        self.state.forget_setback();
        let fork_point = self.state.workspace.fork_point.clone();
        if let Some(offer) = &mut self.state.offer {
            offer.promotion = Some(Promotion { head: offer.pr.head.clone(), fork_point, ..terms });
        }
    }

    /// Refuses whatever could change the work of a task in the batch that is being landed.
    pub(super) fn require_unheld(&self, order: &Order) -> Result<(), Error> {
        let is_harmless = match order {
            Order::Edit(edit) => matches!(&**edit, Edit { repo: None, pr, .. } if pr.is_keep()),
            Order::Suspend | Order::Visit { .. } | Order::Detach | Order::Ready { .. } => true,
            _ => matches!(order, Order::PostReplies { .. } | Order::Move { is_lost: true, .. }),
        };
        if is_harmless || !self.state.is_held() {
            return Ok(());
        }
        let key = self.key;
        Err(Error::wrong_state(format!(
            "{key} is being landed. Wait for that, or take it out of the queue with `coli cancel {key}`."
        )))
    }

    pub(super) fn on_bulletin(&mut self, Bulletin { queue, order, standing, delay }: Bulletin) {
        // So that a repeat of the command, after a restart, finds that the task has had it.
        if !self.state.agenda.has_taken(&order) {
            self.state.agenda.remember(order, OrderState::Done);
        }
        let hosts_checks = matches!(standing, Standing::Held { hosts_checks: true, .. });
        let (stage, words) = match standing {
            Standing::Waiting(words) => (LandingStage::Waiting, words),
            Standing::Held { words, is_merging: true, .. } => (LandingStage::Merging, words),
            Standing::Held { head, words, .. } if self.state.is_held() || self.rests_on(&head) => {
                (LandingStage::Checking, words)
            }
            Standing::Held { .. } => return,
            Standing::Landed { pr, span, is_unchecked } => {
                self.state.in_queue = None;
                if is_unchecked {
                    self.warn(format!(
                        "{} moved just as #{} was merged, so what it holds now has not been checked.",
                        pr.base, pr.number
                    ));
                }
                if let Some(offer) = self.state.offer.as_mut().filter(|offer| offer.pr.number == pr.number) {
                    offer.landed = span;
                    if offer.pr.state.is_open() {
                        self.take_pull_request(*pr);
                    }
                }
                return;
            }
            Standing::Refused(words) => (LandingStage::Refused, words),
            // A repeat finds that it has been sent back already.
            Standing::SentBack { .. } if self.state.landing_stage() == Some(LandingStage::SentBack) => return,
            Standing::SentBack { words, head, failures } if self.can_mend(&head) => {
                let words = format!("{words} It was sent back to its agent, to return as a draft.");
                self.state.in_queue = None;
                self.warn(&words);
                self.take_back(failures);
                (LandingStage::SentBack, words)
            }
            Standing::SentBack { words, .. } => (LandingStage::Refused, words),
            Standing::Withdrawn => {
                if self.state.in_queue.take().is_some() && !self.state.status().is_finished() {
                    self.note("It has left the landing queue.");
                }
                return;
            }
        };
        let is_new = self.state.in_queue.as_ref().is_none_or(|was| was.landing.words != words);
        if is_new && stage.is_queued() {
            self.note(&words);
        }
        self.state.in_queue =
            Some(InQueue { landing: Landing::new(queue, stage, words, delay), hosts_checks });
    }

    fn rests_on(&self, head: &str) -> bool {
        *self.state.step() == Step::Resting(Rest::Offered)
            && self.state.promotion().is_some_and(|promotion| promotion.head == head)
    }

    fn can_mend(&self, head: &str) -> bool {
        self.rests_on(head) && self.require_own_pr().and(self.require_detached()).is_ok()
    }

    /// Has the change brought onto its base, and the checks that `failed` there mended.
    fn take_back(&mut self, failures: Vec<CheckResult>) {
        let id = OperationId::new(self.mint("draft"));
        let Some(offer) = &mut self.state.offer else { return };
        offer.promotion = None;
        offer.upkeep.is_off = false;
        self.state.agenda.outbox.push(Intent { id, action: Action::MarkDraft(offer.pr.number) });
        if failures.is_empty() {
            return self.start_round(Maintenance::Rebase, 0);
        }
        self.start_round(Maintenance::FixMerge, 0);
        self.state.stage = Stage::Work;
        self.state.work.errand = Errand::FixMerge { failures };
    }
}
