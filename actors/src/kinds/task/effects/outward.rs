//! Carrying out the intents of a task's outbox. Each looks before it acts, or goes by its id.

use coli_protocol::{
    BlockerKind, DraftReply, IssueKey, IssueLink, IssueState, NewIssue, OperationId, PullRequestState,
    SplitItem, Task,
};
use coli_providers::{ProviderError, Result};
use serde_json::{Value, json};

use super::audited;
use crate::kinds::task::progress::Progress;
use crate::kinds::task::state::Action;
use crate::kinds::task::{Record, is_watched};
use crate::support::digest::Digest;
use crate::world::mail::pollers::Source;
use crate::world::mail::queue::{self, Terms, queue_of};
use crate::world::mail::task::{News, Order};
use crate::world::{World, issues};

pub async fn carry_out(id: &OperationId, record: &Record, world: &World) -> Result<Progress> {
    let intent =
        record.state.agenda.intent(id).ok_or_else(|| ProviderError::NotFound(format!("No intent {id}.")))?;
    let task = &record.task;
    let mut action = intent.clone();
    let texts = agents_words(&mut action);
    if !texts.is_empty() {
        let secrets = world.secrets_of(task).await;
        texts.into_iter().for_each(|text| *text = secrets.redact(text));
    }
    let (name, details) = describe(&action);
    audited(name, details, task, world, act(id, action, record, world)).await
}

fn agents_words(action: &mut Action) -> Vec<&mut String> {
    match action {
        Action::Comment(text) => vec![text],
        Action::FileSplit { items, .. } => {
            items.iter_mut().flat_map(|item| [&mut item.title, &mut item.description]).collect()
        }
        Action::PostReplies { replies, .. } => replies.iter_mut().map(|reply| &mut reply.text).collect(),
        _ => Vec::new(),
    }
}

fn describe(action: &Action) -> (&'static str, Value) {
    match action {
        Action::MoveIssue(state) => ("move_issue", json!({"state": state})),
        Action::Assign => ("assign_issue", json!({})),
        Action::LinkPr { url, .. } => ("link_pull_request", json!({"url": url})),
        Action::Comment(text) => ("comment_issue", json!({"text": text})),
        Action::FileSplit { items, .. } => {
            ("file_sub_issues", json!({"titles": Vec::from_iter(items.iter().map(|item| &item.title))}))
        }
        Action::SettleSources => ("settle_sources", json!({})),
        Action::MarkReady(number) => ("mark_ready", json!({"number": number})),
        Action::MarkDraft(number) => ("mark_draft", json!({"number": number})),
        Action::Discard { number, reason } => ("discard_draft", json!({"number": number, "reason": reason})),
        Action::Land { number, head } => ("queue_landing", json!({"number": number, "commit": head})),
        Action::PostReplies { number, replies } => {
            ("post_replies", json!({"number": number, "replies": replies}))
        }
    }
}

async fn act(
    id: &OperationId,
    action: Action,
    Record { task, .. }: &Record,
    world: &World,
) -> Result<Progress> {
    let repo = &task.repo_path;
    let changed = |pr| Progress::PullRequest(Box::new(pr));
    match action {
        Action::MoveIssue(state) => {
            issues::follow_task(world, &task.key, state).await?;
            if !state.is_open() {
                // From here on its dependants go by the tracker, and not by this task.
                Source::Tracker.nudge(world).await;
            }
        }
        // It may have waited out an outage, during which somebody else took the issue.
        Action::Assign if issues::require(world, &task.key).await?.assignee.is_some() => {}
        Action::Assign => world.tracker.assign_to_me(&task.key).await?,
        Action::LinkPr { url, title } => world.tracker.link(&task.key, &url, &title).await?,
        Action::Comment(body) => world.tracker.comment(id, &task.key, &body).await?,
        Action::FileSplit { items, dispatch, .. } => {
            let filed = file_sub_issues(id, &items, task, world).await?;
            if dispatch {
                for (link, item) in filed.iter().zip(&items) {
                    dispatch_sub_issue(id, &link.key, item, task, world).await?;
                }
            }
            return Ok(Progress::SplitFiled(filed));
        }
        Action::SettleSources => {
            // Dependants first, lest the landing of a blocker have them rebase.
            for source in task.sources().iter().rev() {
                let Some(its_task) = world.task(&source.key).await? else { continue };
                refresh_pull_request(world, &its_task).await?;
                let news = News::Integrated { by: task.key.clone(), head: source.head.clone() };
                world.inform(&source.key, news).await?;
            }
        }
        Action::MarkReady(number) => {
            return world.forge_of(task)?.mark_ready(repo, number).await.map(changed);
        }
        Action::MarkDraft(number) => {
            return world.forge_of(task)?.mark_draft(repo, number).await.map(changed);
        }
        Action::Discard { number, reason } => {
            let pr = world.forge_of(task)?.close(repo, number).await?;
            if pr.state == PullRequestState::Merged {
                let key = &task.key;
                return Err(ProviderError::Refused(format!(
                    "#{number} has been merged. `coli revert {key}` undoes it."
                )));
            }
            if let Some(reason) = reason {
                let name = pr.url.clone().unwrap_or_else(|| format!("#{number}"));
                world
                    .tracker
                    .comment(id, &task.key, &format!("The draft {name} was discarded.\n\n{reason}"))
                    .await?;
            }
            return Ok(changed(pr));
        }
        Action::Land { .. } => {
            let base = task.pr.as_ref().map(|pr| pr.base.clone()).unwrap_or_default();
            let queue = queue_of(repo, &base);
            let keys = vec![task.key.clone()];
            let join = queue::Order::Join { repo: task.repo.clone(), base, keys, terms: Terms::default() };
            world.order_unless_overtaken(&queue, id, join).await?;
        }
        Action::PostReplies { number, replies } => {
            let forge = world.forge_of(task)?;
            for reply in &replies {
                forge.reply(&reply_id(reply), repo, number, reply.thread.as_deref(), &reply.text).await?;
            }
        }
    }
    Ok(Progress::Done)
}

/// Taken from its content, so that when a batch is refused half-way and ordered again, the half that
/// was posted is not posted twice.
fn reply_id(reply: &DraftReply) -> OperationId {
    let parts = [reply.thread.as_deref().unwrap_or_default(), &reply.about, &reply.text];
    OperationId::new(format!("{:.32}", Digest::of(&parts.join("\0")).0))
}

async fn file_sub_issues(
    id: &OperationId,
    items: &[SplitItem],
    parent: &Task,
    world: &World,
) -> Result<Vec<IssueLink>> {
    let mut filed: Vec<IssueLink> = Vec::new();
    for (place, item) in items.iter().enumerate() {
        let blockers = filed.iter().zip(1..).filter(|(_, number)| item.blocked_by.contains(number));
        // The first items take over what the parent waits for, and the others wait for them.
        let inherited = parent.blockers.iter().filter(|blocker| blocker.open && item.blocked_by.is_empty());
        let issue = NewIssue::builder()
            .title(&item.title)
            .description(&item.description)
            .parent(parent.key.clone())
            .blocked_by(
                blockers
                    .map(|(link, _)| link.key.clone())
                    .chain(inherited.map(|it| it.key.clone()))
                    .collect(),
            )
            .build();
        let key = world.tracker.create_issue(&OperationId::new(format!("{id}.{place}")), &issue).await?;
        filed.push(IssueLink::new(key, &item.title, IssueState::Unstarted));
    }
    Ok(filed)
}

async fn dispatch_sub_issue(
    id: &OperationId,
    key: &IssueKey,
    item: &SplitItem,
    parent: &Task,
    world: &World,
) -> Result<()> {
    let dispatch = Order::dispatch_under(parent, issues::require(world, key).await?, &world.settings());
    world.order_unless_overtaken(key, id, dispatch).await?;
    if item.blocked_by.is_empty() && parent.open_blockers(BlockerKind::Merge).next().is_some() {
        let id = OperationId::new(format!("{id}.force"));
        world.order_unless_overtaken(key, &id, Order::Force { stack: None }).await?;
    }
    Ok(())
}

/// One task's pull request, at once and whole.
pub async fn refresh_pull_request(world: &World, task: &Task) -> Result<()> {
    let (Some(was), true) = (task.open_pr(), is_watched(task)) else { return Ok(()) };
    let now = world.forge_of(task)?.pull_request(&task.repo_path, was.number).await?;
    if now == *was {
        return Ok(());
    }
    world.inform(&task.key, News::PullRequest { was: Box::new(was.clone()), now: Box::new(now) }).await
}
