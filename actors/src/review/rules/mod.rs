//! A review's rules.

mod document;
mod posting;
mod turns;

use coli_protocol::{Change, Error, OperationId, Review, ReviewChange, ReviewKey, ReviewStatus};
use coli_providers::ProviderError;
use coli_providers::forge::Reviewable;

use super::notes::Request;
use super::{Duty, News, Notes, Order, Progress, Record, Subject, no_review};
use crate::digest::Digest;
use crate::owner::turn::open_exchange;
use crate::owner::{Context, Decision, Input, RECENT_ORDERS, push_recent};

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
                self.obey(&id, order, cx)?;
                push_recent(&mut self.notes.orders, id, RECENT_ORDERS);
            }
            Input::News(News::Seen(seen)) => self.on_seen(*seen, cx),
            Input::News(News::Document { was, text }) => self.on_document(&was, text),
            Input::News(News::Over) => self.close(cx),
            Input::News(News::RepoMoved(moved)) if moved.from == self.notes.repo => {
                self.notes.repo = moved.to
            }
            Input::News(News::RepoMoved(_)) => {}
            Input::News(News::Expired) => self.notes.is_forgotten = self.notes.is_over,
            Input::Events { session, events } => {
                if let Some(ending) = self.notes.sessions.take(&session, events, &mut self.review.spend) {
                    self.on_ending(ending, cx);
                }
            }
            Input::Progress { duty, result } => self.on_progress(duty, result, cx),
            Input::Abandoned { cause } => self.give_up(format!("coli kept crashing on it: {cause}."), cx),
        }
        Ok(())
    }

    fn obey(&mut self, id: &OperationId, order: Order, cx: &Context<'_>) -> Result<(), Error> {
        match order {
            Order::Start { subject, model, instructions } => {
                let Subject { title, repo, mut pr } = *subject;
                // Only the poller's search knows of a request.
                if let Some((new, old)) = pr.as_mut().zip(self.review.pr.as_ref()) {
                    new.requested_at = old.requested_at;
                }
                self.require_idle()?;
                (self.review.title, self.review.pr, self.notes.repo, self.notes.is_over) =
                    (title, pr, repo, false);
                model.apply_to(&mut self.review.model);
                instructions.apply_to(&mut self.review.instructions);
                for option in [&mut self.review.model, &mut self.review.instructions] {
                    option.take_if(|text| text.trim().is_empty());
                }
                self.begin_turn(id, Request::Round, cx)
            }
            Order::Chat(text) => self.converse(id, text.clone(), Request::Chat { text }, cx),
            Order::Ask(ask) => {
                let said = format!(
                    "{}:{}-{}: {}",
                    ask.file,
                    ask.from,
                    ask.to,
                    ask.question.as_deref().unwrap_or("Explain.")
                );
                self.converse(id, said, Request::Ask(ask), cx)
            }
            Order::Edit { old, new } => self.edit(old, new),
            Order::Post(post) => self.begin_post(*post),
            Order::Sent(findings) => {
                self.note_posted(findings, coli_protocol::ReviewVerdict::Comment, None, cx);
                Ok(())
            }
            Order::Stop(why) if self.notes.turn.is_some() => {
                self.give_up(why.to_owned(), cx);
                Ok(())
            }
            Order::Stop(_) if self.notes.post.is_some() => {
                self.stop_posting();
                Ok(())
            }
            Order::Stop(_) => Err(self.refusal("so there is no agent to stop")),
            Order::Attach(client) => self.attach(id, client, cx),
            Order::Detach => {
                self.notes.sessions.take_back(&mut self.review.spend, cx.now);
                Ok(())
            }
            Order::Forget => {
                self.require_detached()?;
                (self.notes.is_forgotten, self.notes.post) = (true, None);
                self.close(cx);
                Ok(())
            }
            Order::Await => Ok(()),
        }
    }

    fn converse(
        &mut self,
        id: &OperationId,
        said: String,
        request: Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        self.require_document()?;
        self.begin_turn(id, request, cx)?;
        open_exchange(&mut self.review.chat, Some(&said), cx.now);
        Ok(())
    }

    fn on_seen(&mut self, Reviewable { title, pr, .. }: Reviewable, cx: &Context<'_>) {
        let (is_open, is_requested) = (pr.state.is_open(), pr.requested_at.is_some());
        (self.review.title, self.review.pr) = (title, Some(pr));
        // A request that was withdrawn, or met elsewhere, leaves nothing behind.
        self.notes.is_forgotten |= !is_requested && self.notes.orders.is_empty();
        if is_open { self.notes.is_over = self.notes.is_forgotten } else { self.close(cx) }
    }

    fn close(&mut self, cx: &Context<'_>) {
        self.end_session(cx);
        (self.notes.is_over, self.notes.turn, self.notes.answer) = (true, None, None);
    }

    fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>, cx: &Context<'_>) {
        match (duty, result) {
            (Duty::Post(..), result) => self.on_posted(result, cx),
            (Duty::Collect(session), result) => self.on_collected(&session, result, cx),
            (Duty::WatchTerminal(_), _) => _ = self.notes.sessions.take_back(&mut self.review.spend, cx.now),
            (Duty::Prepare(..), result) => self.on_prepared(result, cx),
            (Duty::Watch { known, .. }, Ok(Progress::Document(Some(text)))) => self.on_document(&known, text),
            (duty, result) => {
                self.notes.is_unwritten &= !matches!(duty, Duty::Write(_));
                // After a failure the file is no longer the document. The next turn makes the worktree afresh.
                if duty == Duty::RemoveWorktree || result.is_err() {
                    self.review.worktree = None;
                }
                self.notes.may_have_worktree &= duty != Duty::RemoveWorktree;
                if let Err(error) = result {
                    self.review.error = Some(error.to_string());
                }
            }
        }
    }

    fn settle(&mut self, cx: &Context<'_>) {
        let Self { review, notes } = &*self;
        let has_posted_commit = review.posts.last().map(|post| &post.commit) == review.commit.as_ref();
        let status = match () {
            () if notes.post.is_some() => ReviewStatus::Posting,
            () if notes.is_over => ReviewStatus::Closed,
            () if notes.turn.is_some() => ReviewStatus::Reviewing,
            () if self.terminal().is_some() => ReviewStatus::Attached,
            () if notes.orders.is_empty() => ReviewStatus::Requested,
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
        self.notes.is_forgotten && !self.notes.may_have_worktree && self.notes.sessions.is_cleared()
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
        Error::wrong_state(format!("The review of {} is {}, {rest}.", self.review.key, self.review.status))
    }
}
