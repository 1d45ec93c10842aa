//! From the intent to post to the forge's answer.

use std::time::Duration;

use coli_protocol::{Error, ErrorCode, Finding, PostedReview, ReviewVerdict};
use coli_providers::ProviderError;
use coli_providers::forge::Submitted;

use super::{Progress, Record};
use crate::owner::Context;
use crate::review::notes::{Post, Request};
use crate::supervision::Backoff;

const OUTAGE_DELAY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(15) };

impl Record {
    pub(super) fn begin_post(&mut self, post: Post) -> Result<(), Error> {
        self.require_document()?;
        let is_current = self.review.commit.as_ref() == Some(&post.payload.commit)
            && post.findings == self.review.unposted();
        if !is_current || self.notes.last_payload.as_ref() == Some(&post.payload) {
            return Err(Error::new(
                ErrorCode::Conflict,
                "The review has changed meanwhile, so nothing was posted.",
            ));
        }
        (self.notes.post, self.review.error) = (Some(post), None);
        Ok(())
    }

    pub(super) fn on_posted(&mut self, result: Result<Progress, ProviderError>, cx: &Context<'_>) {
        let Some(mut post) = self.notes.post.take() else { return };
        let id = post.id.clone();
        if matches!(result, Ok(Progress::Submitted(_))) {
            self.notes.unsettled.clear();
        }
        let error = match result {
            Ok(Progress::FoundEarlier { post: earlier, url }) => {
                self.notes.unsettled.retain(|it| it.id != earlier.id);
                self.note_posted(earlier.findings, earlier.payload.verdict, url, cx);
                self.review
                    .posts
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.commit.clone_from(&earlier.payload.commit));
                (self.notes.last_payload, self.notes.posted_state) = (Some(earlier.payload), None);
                Error::new(
                    ErrorCode::Conflict,
                    "An earlier attempt had arrived after all, so this one was not made.",
                )
            }
            Ok(Progress::Submitted(Submitted::Done { url })) => {
                self.note_posted(post.findings, post.payload.verdict, url, cx);
                (self.notes.last_payload, self.notes.refusal) = (Some(post.payload), None);
                return;
            }
            Ok(Progress::Submitted(Submitted::AnchorsRefused(words))) => {
                let next = match self.begin_turn(&id, Request::Reanchor, cx) {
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
            // It may have arrived, so the intent stays until the forge can say.
            Err(ProviderError::Unavailable { message, retry_after, .. }) => {
                post.not_before = cx.now + retry_after.unwrap_or(OUTAGE_DELAY.after(post.failures));
                post.failures += 1;
                self.notes.post = Some(post);
                Error::unavailable(format!("{message} coli goes on trying, and posts it once."))
            }
            Err(refusal) => {
                self.notes.unsettled.push(post);
                refusal.into()
            }
        };
        self.review.error = Some(error.message.clone());
        self.notes.refusal = Some((id, error));
    }

    pub(super) fn stop_posting(&mut self) {
        let Some(post) = self.notes.post.take() else { return };
        let error =
            Error::wrong_state("The posting was stopped. The next one first looks whether it had arrived.");
        (self.review.error, self.notes.refusal) =
            (Some(error.message.clone()), Some((post.id.clone(), error)));
        self.notes.unsettled.push(post);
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
        (self.notes.posted_state, self.review.error) = (Some(self.state_digest()), None);
    }
}
