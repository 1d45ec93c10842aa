//! Looks for requests for a review, and for news of the changes that are under review.

use coli_protocol::{Review, ReviewStatus, State, Timestamp};
use coli_providers::Result;
use coli_providers::forge::{Reviewable, Reviewing};

use super::{Services, inform_all};
use crate::kinds::review::{News, has_expired};
use crate::world::World;

pub async fn poll(world: &World) -> Result<Services> {
    let settings = world.settings();
    let mut services = Vec::new();
    for forge in &settings.forges {
        if let Some(reviewing) = forge.reviewing() {
            services.push((forge.name().to_owned(), poll_forge(forge.name(), reviewing, world).await));
        }
    }
    let local = world.registry.read(move |view| {
        let state = view.state();
        let news = |review: &Review| match has_expired(review, settings.retention, Timestamp::now()) {
            true => Some(News::Expired),
            false => is_over(review, state).then_some(News::Over),
        };
        Vec::from_iter(state.reviews().filter_map(|review| Some((review.key.clone(), news(review)?))))
    });
    services.push(("local".to_owned(), inform_all(local.await?, world).await));
    Ok(services)
}

/// A task's review ends with its task.
fn is_over(review: &Review, state: &State) -> bool {
    let is_finished = |key| state.task(key).is_none_or(|task| task.status.is_finished());
    review.status != ReviewStatus::Closed && review.key.task().is_some_and(is_finished)
}

async fn poll_forge(name: &str, forge: &dyn Reviewing, world: &World) -> Result<()> {
    let name = name.to_owned();
    let known = world.registry.read(move |view| {
        let open = view.state().reviews().filter(|review| review.status != ReviewStatus::Closed);
        let pulls = open.filter_map(|it| {
            Some(Reviewable { key: it.key.clone(), title: it.title.clone(), pr: it.pr.clone()? })
        });
        Vec::from_iter(pulls.filter(|it| it.pr.forge == name))
    });
    let known = known.await?;
    let found = forge.requests(&Vec::from_iter(known.iter().map(|it| it.pr.id.clone()))).await?;
    let unseen = known
        .iter()
        .filter(|it| it.pr.requested_at.is_some() && found.iter().all(|other| other.key != it.key));
    let unrequested = unseen.cloned().map(|mut it| {
        it.pr.requested_at = None;
        it
    });
    let changed = found.iter().filter(|it| !known.contains(it)).cloned().chain(unrequested);
    inform_all(changed.map(|it| (it.key.clone(), News::Seen(Box::new(it)))).collect(), world).await
}
