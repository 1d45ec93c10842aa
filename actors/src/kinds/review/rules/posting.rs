//! From the intent to post to the forge's answer.

use coli_protocol::{Error, ErrorCode, Finding, OperationId, PostedReview, ReviewVerdict};
use coli_providers::ProviderError;
use coli_providers::forge::Submitted;

use super::{Progress, Record};
use crate::entity::Context;
use crate::entity::agenda::{Intent, Lane, OrderState};
use crate::kinds::review::notes::{Post, Request};

impl Record {
    pub(super) fn is_posting(&self) -> bool {
        !self.notes.agenda.outbox.is_empty()
    }

    pub(super) fn begin_post(&mut self, id: &OperationId, post: Post) -> Result<OrderState, Error> {
        self.require_document()?;
        let is_current = self.review.commit.as_ref() == Some(&post.payload.commit)
            && post.findings == self.review.unposted();
        if !is_current || self.notes.last_payload.as_ref() == Some(&post.payload) {
            return Err(Error::new(
                ErrorCode::Conflict,
                "The review has changed meanwhile, so nothing was posted.",
            ));
        }
        self.review.error = None;
        Ok(self.notes.agenda.intend(id, post))
    }

    pub(super) fn on_posted(
        &mut self,
        id: OperationId,
        result: Result<Progress, ProviderError>,
        cx: &Context<'_>,
    ) {
        // The post may have arrived, so the intent stays until the forge can say.
        if let Some(delayed) = self.notes.agenda.wait_out(Lane::Forge, &result, cx.now) {
            self.review.error = Some(delayed.as_error().message);
            return;
        }
        let Some(post) = self.notes.agenda.intent(&id).cloned() else { return };
        if matches!(result, Ok(Progress::Submitted(_))) {
            self.notes.unsettled.clear();
        }
        let error = match result {
            Ok(Progress::FoundEarlier { post: earlier, url }) => {
                self.notes.unsettled.retain(|it| it.id != earlier.id);
                let Post { findings, payload, .. } = earlier.action;
                self.note_posted(findings, payload.verdict, url, cx);
                if let Some(posted) = self.review.posts.last_mut() {
                    posted.commit.clone_from(&payload.commit);
                }
                self.notes.last_payload = Some(payload);
                self.notes.posted_state = None;
                Error::new(
                    ErrorCode::Conflict,
                    "An earlier attempt had arrived after all, so this one was not made.",
                )
            }
            Ok(Progress::Submitted(Submitted::Done { url })) => {
                self.note_posted(post.findings, post.payload.verdict, url, cx);
                self.notes.last_payload = Some(post.payload);
                self.notes.agenda.end_intent(&id, Ok(()));
                return;
            }
            Ok(Progress::Submitted(Submitted::AnchorsRefused(words))) => {
                let next = match self.ask_agent(&id, Request::Reanchor, cx) {
                    Ok(()) => {
                        "Its agent now moves the findings to the present head. Post it again then.".to_owned()
                    }
                    Err(refusal) => format!("It needs another round. {refusal}"),
                };
                Error::new(ErrorCode::Refused, format!("Nothing was posted. {words} {next}"))
            }
            Ok(_) => Error::new(
                ErrorCode::Conflict,
                "You have an unsent review of this pull request, and can have only one. Send or delete it there, \
                 or agree that coli deletes it. Nothing was posted.",
            ),
            Err(refusal) => {
                self.notes.unsettled.push(Intent { id: id.clone(), action: post });
                refusal.into()
            }
        };
        self.review.error = Some(error.message.clone());
        self.notes.agenda.end_intent(&id, Err(error));
    }

    pub(super) fn stop_posting(&mut self) {
        let Some(intent) = self.notes.agenda.outbox.first().cloned() else { return };
        let words = "The posting was stopped. The next one first looks whether it had arrived.";
        self.review.error = Some(words.to_owned());
        self.notes.agenda.end_intent(&intent.id, Err(Error::wrong_state(words)));
        self.notes.unsettled.push(intent);
    }

    pub(super) fn note_posted(
        &mut self,
        findings: Vec<Finding>,
        verdict: ReviewVerdict,
        url: Option<String>,
        cx: &Context<'_>,
    ) {
        let post =
            PostedReview::builder().verdict(verdict).commit(self.review.commit.clone().unwrap_or_default());
        self.review.posts.push(post.maybe_url(url).at(cx.now).build());
        self.review.posted.extend(findings);
        self.notes.posted_state = Some(self.state_digest());
        self.review.error = None;
    }
}
