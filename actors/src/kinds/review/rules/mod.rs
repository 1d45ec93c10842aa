//! A review's rules.

mod document;
mod posting;
mod turns;

use coli_protocol::{
    Change, Error, OperationId, Review, ReviewChange, ReviewKey, ReviewStatus, ReviewVerdict,
};
use coli_providers::ProviderError;
use coli_providers::forge::Reviewable;

use super::notes::Request;
use super::{Duty, News, Notes, Order, Progress, Record, Subject, no_review};
use crate::entity::agenda::{Lane, OrderState};
use crate::entity::chat::{Chat, open_exchange};
use crate::entity::{Context, Decision, Input};
use crate::support::digest::Digest;

pub fn decide(
    key: &ReviewKey,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let mut record = match (before, &input) {
        (Some(record), _) => record.clone(),
        (None, Input::Order { order: Order::Start { .. }, .. } | Input::News(News::Seen(_))) => {
            let review = Review::builder().key(key.clone()).title("").status(ReviewStatus::Requested);
            Record { review: review.status_since(cx.now).build(), notes: Notes::default() }
        }
        (None, Input::Order { .. }) => return Err(no_review(key)),
        (None, _) => return Ok(Decision { record: None, changes: Vec::new() }),
    };
    record.take(input, cx)?;
    record.settle(cx);
    let record = Some(record).filter(|record| !record.is_gone());
    let change = match (before, &record) {
        (Some(_), None) => Some(ReviewChange::Removed),
        (_, Some(Record { review, .. })) if before.is_none_or(|before| before.review != *review) => {
            let is_turn_over = before.is_some_and(|it| it.review.status == ReviewStatus::Reviewing)
                && review.status != ReviewStatus::Reviewing;
            Some(ReviewChange::Saved { review: Box::new(review.clone()), is_turn_over })
        }
        _ => None,
    };
    Ok(Decision {
        record,
        changes: Vec::from_iter(change.map(|change| Change::Review { key: key.clone(), change })),
    })
}

impl Record {
    fn take(&mut self, input: Input<Self>, cx: &Context<'_>) -> Result<(), Error> {
        match input {
            Input::Order { id, .. } if self.has_taken(&id) => {}
            Input::Order { id, order } => {
                let order_state = self.obey(&id, order, cx)?;
                self.notes.agenda.remember(id, order_state);
            }
            Input::News(News::Seen(seen)) => self.on_seen(*seen, cx),
            Input::News(News::Document { was, text }) => self.on_document(&was, text),
            Input::News(News::Over) => self.close(cx),
            Input::News(News::RepoMoved(moved)) if moved.from == self.notes.repo => {
                self.notes.repo = moved.to
            }
            Input::News(News::RepoMoved(_)) => {}
            Input::News(News::Expired) => self.notes.is_forgotten = self.notes.is_over,
            Input::Events { session, events } => self.on_events(&session, events, cx),
            Input::Alarm(at) => self.notes.agenda.on_alarm(at),
            Input::Progress { duty, result } => self.on_progress(duty, result, cx),
            Input::Abandoned { cause } => self.give_up(&format!("coli kept crashing on it: {cause}."), cx),
        }
        Ok(())
    }

    fn obey(&mut self, id: &OperationId, order: Order, cx: &Context<'_>) -> Result<OrderState, Error> {
        match order {
            Order::Start { subject, model, instructions } => {
                let Subject { title, repo, mut pr } = *subject;
                // Only the poller's search knows of a request.
                if let Some((new, old)) = pr.as_mut().zip(self.review.pr.as_ref()) {
                    new.requested_at = old.requested_at;
                }
                self.require_idle()?;
                self.review.title = title;
                self.review.pr = pr;
                self.notes.repo = repo;
                self.notes.is_over = false;
                model.apply_to(&mut self.review.model);
                instructions.apply_to(&mut self.review.instructions);
                for option in [&mut self.review.model, &mut self.review.instructions] {
                    option.take_if(|text| text.trim().is_empty());
                }
                self.ask_agent(id, Request::Round, cx)?;
            }
            Order::Chat(text) => self.converse(id, &text.clone(), Request::Chat { text }, cx)?,
            Order::Ask(ask) => {
                let question = ask.question.as_deref().unwrap_or("Explain.");
                let said = format!("{}:{}-{}: {question}", ask.file, ask.from, ask.to);
                self.converse(id, &said, Request::Ask(ask), cx)?;
            }
            Order::Edit { old, new } => self.edit(old, new)?,
            Order::Post(post) => return self.begin_post(id, *post),
            Order::Sent(findings) => self.note_posted(findings, ReviewVerdict::Comment, None, cx),
            Order::Stop(why) if self.notes.turn.is_some() => self.give_up(why, cx),
            Order::Stop(_) if self.is_posting() => self.stop_posting(),
            Order::Stop(_) => return Err(self.refusal("so there is no agent to stop")),
            Order::Attach(client) => self.attach(id, client, cx)?,
            Order::Detach => self.take_back(cx),
            Order::Forget => {
                self.require_detached()?;
                self.notes.is_forgotten = true;
                self.stop_posting();
                self.close(cx);
                return Ok(OrderState::AwaitsRemoval);
            }
            Order::Await => {}
        }
        Ok(OrderState::AwaitsQuiet)
    }

    fn converse(
        &mut self,
        id: &OperationId,
        said: &str,
        request: Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        self.require_document()?;
        self.ask_agent(id, request, cx)?;
        open_exchange(&mut self.review.chat, Some(said), cx.now);
        Ok(())
    }

    fn on_seen(&mut self, Reviewable { title, pr, .. }: Reviewable, cx: &Context<'_>) {
        let is_open = pr.state.is_open();
        let is_requested = pr.requested_at.is_some();
        self.review.title = title;
        self.review.pr = Some(pr);
        // A request that was withdrawn, or met elsewhere, leaves nothing behind.
        if !is_requested && !self.notes.agenda.has_taken_any() {
            self.notes.is_forgotten = true;
        }
        if is_open { self.notes.is_over = self.notes.is_forgotten } else { self.close(cx) }
    }

    fn close(&mut self, cx: &Context<'_>) {
        self.drop_turn(cx);
        self.notes.is_over = true;
        self.notes.result = None;
    }

    fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>, cx: &Context<'_>) {
        if matches!(duty, Duty::Collect(_) | Duty::RemoveWorktree)
            && self.notes.agenda.wait_out(Lane::Leftovers, &result, cx.now).is_some()
        {
            return;
        }
        match (duty, result) {
            (Duty::Post(id), result) => self.on_posted(id, result, cx),
            (Duty::Collect(session), result) => self.on_collected(&session, result, cx),
            (Duty::WatchTerminal(_), _) => self.take_back(cx),
            (Duty::Prepare(_), Ok(Progress::Prepared(prepared))) => self.on_checked_out(*prepared, cx),
            (Duty::Prepare(_), Err(error)) => self.on_unprepared(&error, cx),
            (Duty::Watch { known, .. }, Ok(Progress::Document(Some(text)))) => self.on_document(&known, text),
            (duty, result) => {
                if duty == Duty::RemoveWorktree {
                    self.notes.may_have_worktree = false;
                    self.review.worktree = None;
                } else if matches!(duty, Duty::Write(_)) {
                    self.notes.is_unwritten = false;
                }
                if let Err(error) = result {
                    // The file is no longer the document. The next turn makes the worktree afresh.
                    self.review.worktree = None;
                    self.review.error = Some(error.to_string());
                }
            }
        }
    }

    fn settle(&mut self, cx: &Context<'_>) {
        self.review.session = self.notes.sessions.running_id();
        if !self.notes.is_unwritten {
            self.notes.agenda.settle_if_cleared();
        }
        let Self { review, notes } = &*self;
        let has_posted_commit = review.posts.last().map(|post| &post.commit) == review.commit.as_ref();
        let status = match () {
            () if self.is_posting() => ReviewStatus::Posting,
            () if notes.is_over => ReviewStatus::Closed,
            () if notes.turn.is_some() => ReviewStatus::Reviewing,
            () if self.terminal().is_some() => ReviewStatus::Attached,
            () if !notes.agenda.has_taken_any() => ReviewStatus::Requested,
            () if review.rounds == 0 && review.findings.is_empty() => ReviewStatus::Failed,
            () if notes.posted_state == Some(self.state_digest()) => ReviewStatus::Posted,
            () if has_posted_commit && review.unposted().is_empty() => ReviewStatus::Posted,
            () => ReviewStatus::Ready,
        };
        if std::mem::replace(&mut self.review.status, status) != status {
            self.review.status_since = cx.now;
        }
    }

    /// Of all that could be posted. A change to the prose, or an explanation, is nothing new to post.
    fn state_digest(&self) -> Digest {
        let postable = self
            .review
            .findings
            .iter()
            .filter(|it| it.severity != Some(coli_protocol::FindingSeverity::Info));
        Digest::of(&serde_json::json!([self.review.commit, Vec::from_iter(postable)]).to_string())
    }

    fn is_gone(&self) -> bool {
        self.notes.is_forgotten && !self.notes.may_have_worktree && self.notes.agenda.leftovers.is_empty()
    }

    fn require_idle(&self) -> Result<(), Error> {
        match self.review.status {
            ReviewStatus::Reviewing => Err(self.refusal("so wait for its agent, or stop it")),
            ReviewStatus::Posting => Err(self.refusal("so wait until the forge has it, or stop it")),
            _ if self.terminal().is_some() => self.require_detached(),
            _ if self.notes.is_forgotten => Err(self.refusal("and is being removed")),
            _ => Ok(()),
        }
    }

    pub fn require_document(&self) -> Result<(), Error> {
        self.require_idle()?;
        match self.review.commit {
            _ if self.notes.is_over => Err(self.refusal("so it stays as it is")),
            None => Err(self.refusal(&format!("so `coli review start {}` comes first", self.review.key))),
            Some(_) => Ok(()),
        }
    }

    fn refusal(&self, rest: &str) -> Error {
        let status = match self.review.status {
            ReviewStatus::Requested => "has not begun",
            ReviewStatus::Reviewing => "is being written",
            ReviewStatus::Attached => "is open in a terminal",
            ReviewStatus::Posting => "is being posted",
            ReviewStatus::Posted => "has been posted",
            ReviewStatus::Failed => "has failed",
            ReviewStatus::Closed => "is closed",
            _ => "is written",
        };
        Error::wrong_state(format!("The review of {} {status}, {rest}.", self.review.key))
    }
}
