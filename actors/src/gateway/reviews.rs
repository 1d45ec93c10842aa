//! Commands on reviews.

use coli_protocol::{
    Command, Error, ErrorCode, Finding, IssueKey, OperationId, Outcome, Owner, Patch, ReviewKey,
    ReviewPreview, ReviewStatus, ReviewVerdict, Timestamp,
};

use super::Gateway;
use crate::owner::{self, Input};
use crate::pollers::Source;
use crate::registry::Entity;
use crate::review::{self, News, Order, Post, Record, Subject, forge_of, no_review, with_latest_document};
use crate::session::Terminal;

impl Gateway {
    pub(super) async fn route_review(&self, id: &OperationId, command: Command) -> Result<Outcome, Error> {
        let world = &*self.world;
        let (key, order) = match command {
            Command::ListReviews => {
                if let Err(error) = Source::Reviews.refresh(world).await {
                    tracing::debug!(%error, "the poller's health tells why the list may be old");
                }
                let reviews = world.registry.read(|view| view.state().reviews().cloned().collect()).await?;
                return Ok(Outcome::Reviews { reviews });
            }
            Command::GetReview { key } => {
                return Ok(Outcome::Review {
                    review: Box::new(with_latest_document(world, &key).await?.review),
                });
            }
            Command::ReviewDiff { key } => {
                return Ok(Outcome::Diff { diff: review::diff(&self.review(&key).await?, world).await? });
            }
            Command::PreviewReview { key, verdict, note } => {
                let (_, preview) = self.preview(&key, verdict, note.as_deref()).await?;
                return Ok(Outcome::ReviewPreview { preview: Box::new(preview) });
            }
            Command::ForgetReview { key } if self.is_unreadable(Entity::Review(key.clone())) => {
                return self
                    .give_up_on(Owner::Review(key.clone()), Entity::Review(key))
                    .await
                    .map(|()| Outcome::Done {});
            }
            Command::ForgetReview { key } => {
                return self.order_review(&key, id, Order::Forget).await.map(|()| Outcome::Done {});
            }
            Command::AttachReview { key, pid } => {
                self.order_review(&key, id, Order::Attach(Terminal::client(pid, world).await?)).await?;
                let record = self.review(&key).await?;
                let conversation_in =
                    record.review.conversation.as_ref().zip(record.review.worktree.as_ref());
                return self.attach_to_read(&key, record.terminal(), conversation_in);
            }
            Command::DetachReview { key } => (key, Order::Detach),
            Command::CancelReview { key } => (key, Order::Stop("It was stopped.")),
            Command::StartReview { key, model, instructions } => {
                self.starting(&key, model, instructions).await?
            }
            Command::ChatReview { key, text } => {
                (with_latest_document(world, &key).await?.review.key, Order::Chat(text))
            }
            Command::AskReview { key, question } => {
                (with_latest_document(world, &key).await?.review.key, Order::Ask(question))
            }
            Command::EditFinding { key, old, new } => {
                (with_latest_document(world, &key).await?.review.key, Order::Edit { old, new })
            }
            Command::PostReview { key, .. } if self.review(&key).await?.has_taken(id) => (key, Order::Await),
            Command::PostReview { key, verdict, note, shown, discard_unsent } => {
                let (record, ReviewPreview { payload, hash, .. }) =
                    self.preview(&key, verdict, note.as_deref()).await?;
                if shown.is_some_and(|shown| shown != hash) {
                    return Err(Error::new(
                        ErrorCode::Conflict,
                        "The review has changed since its preview, so nothing was posted.",
                    ));
                }
                let (findings, not_before) = (record.review.unposted(), Timestamp::default());
                (
                    key,
                    Order::Post(Box::new(Post {
                        id: id.clone(),
                        payload,
                        findings,
                        discard_unsent,
                        failures: 0,
                        not_before,
                    })),
                )
            }
            Command::SendFindings { key, findings } => {
                (key.clone().into(), self.send_findings(id, key, findings).await?)
            }
            _ => return Err(Error::bad_request("That command is for a connection to the engine.")),
        };
        self.order_review(&key, id, order).await?;
        Ok(Outcome::Review { review: Box::new(self.review(&key).await?.review) })
    }

    pub(super) async fn suspend_reviews(&self, id: &OperationId) -> Result<(), Error> {
        let running = self.world.registry.read(|view| {
            Vec::from_iter(
                view.state()
                    .reviews()
                    .filter(|it| it.status == ReviewStatus::Reviewing)
                    .map(|it| it.key.clone()),
            )
        });
        for key in running.await? {
            match self.order_review(&key, id, Order::Stop("The daemon was stopped.")).await {
                Err(error) if error.code != ErrorCode::WrongState => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn starting(
        &self,
        key: &ReviewKey,
        model: Patch,
        instructions: Patch,
    ) -> Result<(ReviewKey, Order), Error> {
        let (key, subject) = match (key.pull(), key.task()) {
            (Some((repo, number)), _) => {
                let (forge, clone) = forge_of(repo, &self.world.settings())?;
                let (found, _) = forge.look_up(repo, number).await?;
                if !found.pr.state.is_open() {
                    return Err(Error::wrong_state(format!(
                        "{key} is {}, so there is nothing to review.",
                        found.pr.state
                    )));
                }
                (key.clone(), Subject { title: found.title, repo: clone, pr: Some(found.pr) })
            }
            (_, task) => {
                let task = self.task(task.ok_or_else(|| no_review(key))?).await?;
                if task.branch.is_none() || task.status.is_finished() {
                    return Err(Error::wrong_state(format!(
                        "{key} is {}, and has no change to review.",
                        task.status
                    )));
                }
                (task.key.into(), Subject { title: task.title, repo: task.repo_path, pr: None })
            }
        };
        match with_latest_document(&self.world, &key).await {
            Err(error) if error.code != ErrorCode::NotFound => Err(error),
            _ => Ok((key, Order::Start { subject: Box::new(subject), model, instructions })),
        }
    }

    /// It asks the forge, so that it knows of a push that the poller has yet to see.
    async fn preview(
        &self,
        key: &ReviewKey,
        verdict: ReviewVerdict,
        note: Option<&str>,
    ) -> Result<(Record, ReviewPreview), Error> {
        let (world, settings) = (&*self.world, self.world.settings());
        let record = self.review(key).await?;
        record.require_document()?;
        let mut unsent_review = None;
        if let Some(((repo, number), known)) = key.pull().zip(record.review.pr) {
            let (forge, _) = forge_of(repo, &settings)?;
            let (mut seen, _) = forge.look_up(repo, number).await?;
            seen.pr.requested_at = known.requested_at;
            owner::deliver::<Record>(world, key, Input::News(News::Seen(Box::new(seen)))).await?;
            unsent_review = forge.unsent_review(repo, number).await?;
        }
        let record = with_latest_document(world, key).await?;
        let mut preview =
            review::preview(&record, &review::diff(&record, world).await?, verdict, note, &settings)?;
        preview.unsent_review = unsent_review;
        Ok((record, preview))
    }

    /// The task takes one id once, so a repeat after a crash sends nothing.
    async fn send_findings(
        &self,
        id: &OperationId,
        key: IssueKey,
        chosen: Option<Vec<Finding>>,
    ) -> Result<Order, Error> {
        let record = with_latest_document(&self.world, &key.clone().into()).await?;
        if record.has_taken(id) {
            return Ok(Order::Await);
        }
        let (findings, text) = review::for_the_task(&record, chosen)?;
        self.world.order(&key, id, crate::task::Order::Send { text, wake: true }).await?;
        Ok(Order::Sent(findings))
    }

    async fn order_review(&self, key: &ReviewKey, id: &OperationId, order: Order) -> Result<(), Error> {
        owner::deliver::<Record>(&self.world, key, Input::Order { id: id.clone(), order }).await
    }

    async fn review(&self, key: &ReviewKey) -> Result<Record, Error> {
        self.world.registry.require_readable(&Entity::Review(key.clone()))?;
        owner::load::<Record>(&self.world, key).await?.ok_or_else(|| no_review(key))
    }
}
