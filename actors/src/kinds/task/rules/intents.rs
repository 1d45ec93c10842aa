//! The outbox: what a task means to do outside, and what follows when that is done.

use coli_protocol::{Error, ErrorCode, Issue, IssueState, OperationId, Status};
use coli_providers::ProviderError;

use super::Rules;
use crate::entity::agenda::{Intent, OrderState};
use crate::kinds::task::draft;
use crate::kinds::task::progress::Progress;
use crate::kinds::task::state::Action;
use crate::support::text::list;

impl Rules<'_> {
    pub(super) fn sync_issue(&mut self, state: IssueState) {
        self.keep_in_step(self.cx.tracker.workflow_states || !state.is_open(), Action::MoveIssue(state));
    }

    pub(super) fn claim_issue(&mut self, issue: &Issue) {
        match &issue.assignee {
            None => self.keep_in_step(self.cx.tracker.assignees, Action::Assign),
            Some(assignee) if assignee.is_me => {}
            Some(assignee) => self.warn(format!("The issue is assigned to {}, and stays so.", assignee.name)),
        }
    }

    pub(super) fn announce_pull_request(&mut self) {
        if let Some((url, title)) =
            self.state.open_pr().and_then(|pr| Some((pr.url.clone()?, pr.title.clone())))
        {
            self.keep_in_step(self.cx.tracker.links, Action::LinkPr { url, title });
        }
        self.sync_issue(IssueState::InReview);
    }

    /// Has the tracker follow the task, if it can and `stateSync` is on.
    fn keep_in_step(&mut self, is_supported: bool, action: Action) {
        if is_supported && self.cx.settings.state_sync {
            let id = OperationId::new(self.mint("sync"));
            self.state.agenda.outbox.push(Intent { id, action });
        }
    }

    pub(super) fn escalate(&mut self, id: &OperationId) -> Result<OrderState, Error> {
        let comment = draft::verdict(self.before)
            .ok_or_else(|| self.refusal("and triage has not found it too big or unclear"))?;
        if !self.cx.tracker.comments {
            return Err(Error::new(ErrorCode::Unsupported, "This tracker has no comments."));
        }
        Ok(self.state.agenda.intend(id, Action::Comment(comment)))
    }

    pub(super) fn post_replies(
        &mut self,
        id: &OperationId,
        drop: &[u32],
        shown: Option<&[String]>,
    ) -> Result<OrderState, Error> {
        let waiting = &self.before.replies;
        let count = waiting.len();
        let Some(offer) = self.state.offer.as_mut().filter(|offer| offer.pr.state.is_open() && count > 0)
        else {
            return Err(self.refusal("and has no replies waiting"));
        };
        if shown.is_some_and(|shown| !waiting.iter().map(|reply| &reply.text).eq(shown)) {
            return Err(self.refusal("but its replies are no longer the ones that were shown"));
        }
        if let Some(number) = drop.iter().find(|number| !(1..=count).contains(&(**number as usize))) {
            return Err(Error::bad_request(format!(
                "There is no reply {number} to drop: there are 1 to {count}."
            )));
        }
        let number = offer.pr.number;
        let numbered = std::mem::take(&mut offer.replies).into_iter().zip(1..);
        let replies = numbered.filter(|(_, number)| !drop.contains(number)).map(|(reply, _)| reply).collect();
        Ok(self.state.agenda.intend(id, Action::PostReplies { number, replies }))
    }

    pub(super) fn on_intent_done(&mut self, id: &OperationId, result: Result<Progress, ProviderError>) {
        let outcome = result.as_ref().map(drop).map_err(|error| error.clone().into());
        let Some(action) = self.state.agenda.end_intent(id, outcome) else { return };
        match result {
            Ok(progress) => self.on_carried_out(action, progress),
            Err(refusal) => self.on_refused(action, &refusal.to_string()),
        }
    }

    fn on_carried_out(&mut self, action: Action, progress: Progress) {
        if matches!(action, Action::Discard { .. }) {
            self.on_discarded();
        }
        match (action, progress) {
            (_, Progress::PullRequest(pr))
                if self.state.offer.as_ref().is_some_and(|own| own.pr.number == pr.number) =>
            {
                self.take_pull_request(*pr)
            }
            (_, Progress::SplitFiled(filed)) => {
                self.note(format!("Filed {}.", list(filed.iter().map(|link| &link.key))));
                self.state.issue.sub_issues.retain(|known| filed.iter().all(|link| link.key != known.key));
                self.state.issue.sub_issues.extend(filed);
            }
            (Action::MoveIssue(state), _) => {
                self.state.issue.is_closed = !state.is_open() && self.state.status().is_finished()
            }
            (Action::Comment(_), _) => self.note("Posted triage's verdict on the issue."),
            (Action::PostReplies { replies, .. }, _) => {
                self.note(format!("Replies posted: {}.", replies.len()))
            }
            _ => {}
        }
    }

    fn on_refused(&mut self, action: Action, refusal: &str) {
        match action {
            Action::FileSplit { items, is_addition: true, .. } => {
                self.state.coordinator.proposed_split = items;
                self.warn(refusal);
            }
            Action::FileSplit { .. } if self.state.status() == Status::Tracking => self.fail(refusal),
            // The issue only mirrors the task, so the work goes on without it.
            Action::MoveIssue(state) => self.warn(format!("The issue was not moved to {state}. {refusal}")),
            Action::MarkReady(_) => {
                if let Some(offer) = &mut self.state.offer {
                    offer.promotion = None;
                }
                self.warn(refusal);
            }
            Action::PostReplies { replies, .. } => {
                if let Some(offer) = &mut self.state.offer {
                    offer.replies.splice(..0, replies);
                }
                self.warn(refusal);
            }
            _ => self.warn(refusal),
        }
    }
}
