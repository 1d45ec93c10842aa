//! Commands on reviews.

use async_trait::async_trait;
use coli_protocol::command::handler::ReviewHandler;
use coli_protocol::command::{
    AskReview, AttachReview, CancelReview, ChatReview, DetachReview, EditFinding, ForgetReview, GetReview,
    ListReviews, PostReview, PreviewReview, ReviewDiff, SendFindings, StartReview,
};
use coli_protocol::reply::{self, Done};
use coli_protocol::{Attachment, Error, ErrorCode, OperationId, ReviewKey, ReviewPreview, ReviewVerdict};

use super::{Gateway, Result};
use crate::kinds::review::{
    self, News, Order, Post, Record, Subject, forge_of, no_review, with_latest_document,
};
use crate::session::Terminal;
use crate::world::mail::pollers::Source;

#[async_trait]
impl ReviewHandler for Gateway {
    async fn list_reviews(&self, _: &OperationId, _: ListReviews) -> Result<reply::Reviews> {
        if let Err(error) = Source::Reviews.refresh(&self.world).await {
            tracing::debug!(%error, "the poller's health tells why the list may be old");
        }
        let reviews = self.world.registry.read(|view| view.state().reviews().cloned().collect());
        Ok(reply::Reviews::new(reviews.await?))
    }

    async fn get_review(&self, _: &OperationId, command: GetReview) -> Result<reply::Review> {
        Ok(reply::Review::new(with_latest_document(&self.world, &command.key).await?.review))
    }

    async fn start_review(&self, id: &OperationId, command: StartReview) -> Result<reply::Review> {
        let StartReview { key, model, instructions, .. } = command;
        let (key, subject) = self.subject(&key).await?;
        if let Err(error) = with_latest_document(&self.world, &key).await
            && error.code != ErrorCode::NotFound
        {
            return Err(error);
        }
        self.change_review(&key, id, Order::Start { subject: Box::new(subject), model, instructions }).await
    }

    async fn chat_review(&self, id: &OperationId, command: ChatReview) -> Result<reply::Review> {
        let key = with_latest_document(&self.world, &command.key).await?.review.key;
        self.change_review(&key, id, Order::Chat(command.text)).await
    }

    async fn ask_review(&self, id: &OperationId, command: AskReview) -> Result<reply::Review> {
        let key = with_latest_document(&self.world, &command.key).await?.review.key;
        self.change_review(&key, id, Order::Ask(command.question)).await
    }

    async fn edit_finding(&self, id: &OperationId, command: EditFinding) -> Result<reply::Review> {
        let key = with_latest_document(&self.world, &command.key).await?.review.key;
        self.change_review(&key, id, Order::Edit { old: command.old, new: command.new }).await
    }

    async fn review_diff(&self, _: &OperationId, command: ReviewDiff) -> Result<reply::Diff> {
        review::diff(&review::load(&self.world, &command.key).await?, &self.world).await.map(reply::Diff::new)
    }

    async fn preview_review(&self, _: &OperationId, command: PreviewReview) -> Result<reply::ReviewPreview> {
        let (_, preview) = self.preview(&command.key, command.verdict, command.note.as_deref()).await?;
        Ok(reply::ReviewPreview::new(preview))
    }

    async fn post_review(&self, id: &OperationId, command: PostReview) -> Result<reply::Review> {
        let PostReview { key, verdict, note, shown, discard_unsent, .. } = command;
        if review::load(&self.world, &key).await?.has_taken(id) {
            return self.change_review(&key, id, Order::Await).await;
        }
        let (record, preview) = self.preview(&key, verdict, note.as_deref()).await?;
        if shown.is_some_and(|shown| shown != preview.hash) {
            let words = "The review has changed since its preview, so nothing was posted.";
            return Err(Error::new(ErrorCode::Conflict, words));
        }
        let post = Post { payload: preview.payload, findings: record.review.unposted(), discard_unsent };
        self.change_review(&key, id, Order::Post(Box::new(post))).await
    }

    /// The task takes one id once, so a repeat after a crash sends nothing.
    async fn send_findings(&self, id: &OperationId, command: SendFindings) -> Result<reply::Review> {
        let key = command.key.clone().into();
        let record = with_latest_document(&self.world, &key).await?;
        if record.has_taken(id) {
            return self.change_review(&key, id, Order::Await).await;
        }
        let (findings, text) = review::for_the_task(&record, command.findings)?;
        self.order(&command.key, id, crate::world::mail::task::Order::Send { text, wake: true }).await?;
        self.change_review(&key, id, Order::Sent(findings)).await
    }

    async fn attach_review(&self, id: &OperationId, command: AttachReview) -> Result<Attachment> {
        let key = &command.key;
        self.world.order(key, id, Order::Attach(Terminal::client(command.pid).await?)).await?;
        let record = review::load(&self.world, key).await?;
        let conversation_in = record.review.conversation.as_ref().zip(record.review.worktree.as_ref());
        self.attach_to_read(key, record.terminal(), conversation_in)
    }

    async fn detach_review(&self, id: &OperationId, command: DetachReview) -> Result<reply::Review> {
        self.change_review(&command.key, id, Order::Detach).await
    }

    async fn cancel_review(&self, id: &OperationId, command: CancelReview) -> Result<reply::Review> {
        self.change_review(&command.key, id, Order::Stop("It was stopped.")).await
    }

    async fn forget_review(&self, id: &OperationId, command: ForgetReview) -> Result<Done> {
        self.remove(&command.key, id, Order::Forget).await
    }
}

impl Gateway {
    /// What `key` names, and the key that its review has.
    async fn subject(&self, key: &ReviewKey) -> Result<(ReviewKey, Subject)> {
        match (key.pull(), key.task()) {
            (Some((repo, number)), _) => {
                let settings = self.world.settings();
                let (forge, clone) = forge_of(repo, &settings)?;
                let (found, _) = forge.look_up(repo, number).await?;
                if !found.pr.state.is_open() {
                    return Err(Error::wrong_state(format!(
                        "{key} is {}, so there is nothing to review.",
                        found.pr.state
                    )));
                }
                Ok((key.clone(), Subject { title: found.title, repo: clone, pr: Some(found.pr) }))
            }
            (_, task) => {
                let task = self.task(task.ok_or_else(|| no_review(key))?).await?;
                if task.branch.is_none() || task.status.is_finished() {
                    return Err(Error::wrong_state(format!(
                        "{key} is {}, and has no change to review.",
                        task.status.phrase()
                    )));
                }
                Ok((task.key.into(), Subject { title: task.title, repo: task.repo_path, pr: None }))
            }
        }
    }

    /// It asks the forge, so that it knows of a push that the poller has yet to see.
    async fn preview(
        &self,
        key: &ReviewKey,
        verdict: ReviewVerdict,
        note: Option<&str>,
    ) -> Result<(Record, ReviewPreview)> {
        let world = &*self.world;
        let settings = self.world.settings();
        let record = review::load(&self.world, key).await?;
        record.require_document()?;
        let mut unsent_review = None;
        if let Some(((repo, number), known)) = key.pull().zip(record.review.pr) {
            let (forge, _) = forge_of(repo, &settings)?;
            let (mut seen, _) = forge.look_up(repo, number).await?;
            seen.pr.requested_at = known.requested_at;
            world.inform(key, News::Seen(Box::new(seen))).await?;
            unsent_review = forge.unsent_review(repo, number).await?;
        }
        let record = with_latest_document(world, key).await?;
        let mut preview =
            review::preview(&record, &review::diff(&record, world).await?, verdict, note, &settings)?;
        preview.unsent_review = unsent_review;
        Ok((record, preview))
    }

    async fn change_review(&self, key: &ReviewKey, id: &OperationId, order: Order) -> Result<reply::Review> {
        self.world.order(key, id, order).await?;
        Ok(reply::Review::new(review::load(&self.world, key).await?.review))
    }
}
