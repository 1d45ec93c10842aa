//! The outbox: what a task means to do outside, and what follows when that is done.

use coli_protocol::{Error, ErrorCode, Issue, IssueState, OperationId, Status};
use coli_providers::ProviderError;

use super::Machine;
use crate::task::draft;
use crate::task::input::Progress;
use crate::task::notes::{Action, Intent, Standing};
use crate::text::list;

impl Machine<'_> {
    /// An order does not wait out a back-off: its lane is tried again now.
    pub(super) fn intend(&mut self, id: &OperationId, action: Action) -> Standing {
        self.notes.setbacks.remove(&action.lane());
        self.notes.outbox.push(Intent { id: id.clone(), action });
        Standing::AwaitsIntent
    }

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
            self.task.open_pr().and_then(|pr| Some((pr.url.clone()?, pr.title.clone())))
        {
            self.keep_in_step(self.cx.tracker.links, Action::LinkPr { url, title });
        }
        self.sync_issue(IssueState::InReview);
    }

    /// Has the tracker follow the task, if it can and `stateSync` is on.
    fn keep_in_step(&mut self, is_supported: bool, action: Action) {
        if is_supported && self.cx.settings.state_sync {
            let id = OperationId::new(self.mint("sync"));
            self.notes.outbox.push(Intent { id, action });
        }
    }

    pub(super) fn escalate(&mut self, id: &OperationId) -> Result<Standing, Error> {
        let comment = draft::verdict(&self.task)
            .ok_or_else(|| self.refusal("and has no too_big or needs_info verdict"))?;
        if !self.cx.tracker.comments {
            return Err(Error::new(ErrorCode::Unsupported, "This tracker has no comments."));
        }
        Ok(self.intend(id, Action::Comment(comment)))
    }

    pub(super) fn post_replies(
        &mut self,
        id: &OperationId,
        drop: &[u32],
        shown: Option<&[String]>,
    ) -> Result<Standing, Error> {
        let count = self.task.replies.len();
        let Some(number) = self.task.open_pr().map(|pr| pr.number).filter(|_| count > 0) else {
            return Err(self.refusal("and has no replies waiting"));
        };
        if shown.is_some_and(|shown| !self.task.replies.iter().map(|reply| &reply.text).eq(shown)) {
            return Err(self.refusal("but its replies are no longer the ones that were shown"));
        }
        if let Some(number) = drop.iter().find(|number| !(1..=count).contains(&(**number as usize))) {
            return Err(Error::bad_request(format!(
                "There is no reply {number} to drop: there are 1 to {count}."
            )));
        }
        let numbered = std::mem::take(&mut self.task.replies).into_iter().zip(1..);
        let replies = numbered.filter(|(_, number)| !drop.contains(number)).map(|(reply, _)| reply).collect();
        Ok(self.intend(id, Action::PostReplies { number, replies }))
    }

    pub(super) fn on_intent_done(&mut self, id: &OperationId, result: Result<Progress, ProviderError>) {
        let Some(intent) = self.notes.outbox.extract_if(.., |intent| intent.id == *id).next() else { return };
        let outcome = result.as_ref().map(drop).map_err(|error| error.clone().into());
        self.settle_orders(|order| order.id == *id && order.standing == Standing::AwaitsIntent, outcome);
        match result {
            Ok(progress) => self.on_carried_out(intent.action, progress),
            Err(refusal) => self.on_refused(intent.action, &refusal.to_string()),
        }
    }

    fn on_carried_out(&mut self, action: Action, progress: Progress) {
        match (action, progress) {
            (_, Progress::PullRequest(pr))
                if self.task.pr.as_ref().is_some_and(|own| own.number == pr.number) =>
            {
                self.take_pull_request(*pr)
            }
            (_, Progress::SplitFiled(filed)) => {
                self.note(format!("Filed {}.", list(filed.iter().map(|link| &link.key))));
                self.task.sub_issues.retain(|known| filed.iter().all(|link| link.key != known.key));
                self.task.sub_issues.extend(filed);
            }
            (Action::MoveIssue(state), _) => {
                self.task.issue_closed = !state.is_open() && self.task.status.is_finished()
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
                self.task.proposed_split = items;
                self.warn(refusal);
            }
            Action::FileSplit { .. } if self.task.status == Status::Tracking => self.fail(refusal),
            // The issue only mirrors the task, so the work goes on without it.
            Action::MoveIssue(state) => self.warn(format!("The issue was not moved to {state}. {refusal}")),
            Action::PostReplies { replies, .. } => {
                self.task.replies.splice(..0, replies);
                self.warn(refusal);
            }
            _ => self.warn(refusal),
        }
    }
}
