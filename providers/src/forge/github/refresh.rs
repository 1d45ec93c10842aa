//! One round of looking for news: a glance at every pull request, then the details of a few.

use std::path::PathBuf;
use std::time::Instant;

use coli_protocol::{Mergeability, Outage, PullRequest};
use serde_json::json;

use super::details::{Details, state};
use super::gaps::Bases;
use super::memory::{RETENTION, Read, Watch};
use super::operations::{
    Glance, PullRequestGlances, PullRequestsInDetail, pull_request_glances, pull_requests_in_detail,
};
use super::queue::{Queue, Wanted};
use super::reading::{ask, part};
use super::{GithubForge, at_head};
use crate::{ProviderError, Result};

/// The most ids that `nodes` takes.
const GLANCES: usize = 100;
/// For glances and details together. Of a tick's ten, the tracker takes four and recent candidates one.
const REQUESTS: usize = 5;
/// Past 200 pull requests, this many earn one more request. It is fewer than a halved list of glances
/// holds, so details always get one.
const PULLS_PER_REQUEST: usize = 40;
/// For how many rounds the lists of glances are halved after one has failed.
const STRAINED_ROUNDS: u64 = 10;

type News = Vec<(usize, Result<PullRequest>)>;

struct Round<'a> {
    forge: &'a GithubForge,
    known: &'a [(PathBuf, PullRequest)],
    watch: &'a mut Watch,
    requests_left: usize,
    bases: Bases,
    news: News,
    /// An outage that has cost some pull request its turn.
    trouble: Option<ProviderError>,
}

pub(super) async fn refresh(forge: &GithubForge, known: &[(PathBuf, PullRequest)]) -> Result<News> {
    let watch = &mut *forge.api.forge_memory().watch.lock().await;
    watch.round += 1;
    watch.entries.retain(|_, entry| entry.listed_at.elapsed() < RETENTION);
    if watch.trusted != forge.trusted {
        watch.trusted = forge.trusted.clone();
        watch.entries.clear();
    }
    let (bases, news) = Default::default();
    let requests_left = REQUESTS.max(known.len().div_ceil(PULLS_PER_REQUEST));
    let mut round = Round { forge, known, watch, requests_left, bases, news, trouble: None };
    // News in hand goes out first. An outage that lasts is reported by the next round.
    match round.run().await.err().or(round.trouble) {
        Some(outage) if round.news.iter().all(|(_, news)| news.is_err()) => Err(outage),
        _ => Ok(round.news),
    }
}

impl<'a> Round<'a> {
    async fn run(&mut self) -> Result<()> {
        let (mut wanted, mut unfinished) = (Vec::new(), Vec::new());
        for (place, id, glance) in self.glance().await? {
            let entry = self.watch.entry(id);
            entry.listed_at = Instant::now();
            entry.unfinished.take_if(|details| details.whole.glance != glance);
            if entry.unfinished.is_some() {
                unfinished.push((entry.asked_in, place, id));
            } else {
                wanted.extend(Wanted::of(place, id, &self.known[place].1, &glance, entry));
            }
        }
        unfinished.sort_unstable();
        for (_, place, id) in unfinished {
            if let Some(details) = self.watch.entry(id).unfinished.take() {
                self.finish(place, id, details).await?;
            }
        }
        let mut queue = Queue::new(wanted);
        while self.requests_left > 0
            && let Some(batch) = queue.next_batch()
        {
            self.read(&batch).await?;
        }
        Ok(())
    }

    /// Reports merges and closings, and gives the pull requests that are open.
    async fn glance(&mut self) -> Result<Vec<(usize, &'a str, Glance)>> {
        let api = &self.forge.api;
        let mut listed = Vec::new();
        for (place, (_, pr)) in self.known.iter().enumerate() {
            match pr.id.as_deref().filter(|_| pr.forge == api.host().name()) {
                Some(id) => listed.push((place, id)),
                None => self.news.push((place, Err(self.stranger(pr)))),
            }
        }
        let size = if self.watch.round <= self.watch.strained_until { GLANCES / 2 } else { GLANCES };
        let mut open = Vec::new();
        for chunk in listed.chunks(size) {
            let ids = chunk.iter().map(|&(_, id)| id.to_owned()).collect();
            self.requests_left = self.requests_left.saturating_sub(1);
            let reply = ask::<PullRequestGlances>(api, pull_request_glances::Variables { ids }).await;
            let glances: Vec<Result<Glance>> = (0..chunk.len())
                .map(|index| {
                    part(api, reply.as_ref().map_err(Clone::clone)?, &[json!("nodes"), json!(index)])
                })
                .collect();
            if glances.iter().any(|glance| glance.as_ref().is_err_and(is_failing)) {
                self.watch.strained_until = self.watch.round + STRAINED_ROUNDS;
            }
            reply?;
            for (&(place, id), glance) in chunk.iter().zip(glances) {
                match glance {
                    Ok(glance) if state(&glance).is_open() => open.push((place, id, glance)),
                    Ok(glance) => {
                        self.watch.entries.remove(id);
                        self.report(place, ended(&self.known[place].1, glance));
                    }
                    Err(error) => self.fail(place, error)?,
                }
            }
        }
        Ok(open)
    }

    async fn read(&mut self, batch: &[Wanted]) -> Result<()> {
        let api = &self.forge.api;
        let ids = batch.iter().map(|wanted| wanted.id.clone()).collect();
        self.requests_left -= 1;
        let reply = ask::<PullRequestsInDetail>(api, pull_requests_in_detail::Variables { ids }).await;
        for (index, Wanted { place, id, .. }) in batch.iter().enumerate() {
            let path = [json!("nodes"), json!(index)];
            let details =
                reply.as_ref().map_err(Clone::clone).and_then(|it| Details::at(self.forge, it, &path));
            let round = self.watch.round;
            let entry = self.watch.entry(id);
            entry.asked_in = round;
            entry.failures =
                if details.as_ref().is_err_and(is_failing) { entry.failures.saturating_add(1) } else { 0 };
            match details {
                Ok(details) => self.finish(*place, id, details).await?,
                Err(error) => self.fail(*place, error)?,
            }
        }
        Ok(())
    }

    /// Reads the remaining pages, or as many as there are requests for.
    async fn finish(&mut self, place: usize, id: &str, mut details: Details) -> Result<()> {
        while let Some(gap) = details.next_gap(&self.bases, self.forge.api.forge_memory()) {
            if self.requests_left == 0 {
                self.watch.entry(id).unfinished = Some(details);
                return Ok(());
            }
            self.requests_left -= 1;
            if let Err(error) = details.fill(&self.forge.api, gap, &mut self.bases).await {
                return self.fail(place, error);
            }
        }
        let (repo, known) = &self.known[place];
        let pr = details.pull_request(&known.forge);
        if self.forge.tip_ahead(repo, &pr, Some(&known.head)).await.is_none() {
            let read = Read { glance: details.whole.glance, pr: pr.clone(), at: Instant::now() };
            self.watch.entry(id).read = Some(read);
            self.report(place, pr);
        }
        Ok(())
    }

    fn report(&mut self, place: usize, now: PullRequest) {
        if now != self.known[place].1 {
            self.news.push((place, Ok(now)));
        }
    }

    /// Only a rate limit or a lost login ends the round.
    fn fail(&mut self, place: usize, error: ProviderError) -> Result<()> {
        match error {
            _ if is_failing(&error) => self.trouble = Some(error),
            ProviderError::Unavailable { .. } => return Err(error),
            _ => self.news.push((place, Err(error))),
        }
        Ok(())
    }

    fn stranger(&self, pr: &PullRequest) -> ProviderError {
        ProviderError::Refused(format!(
            "#{} was opened on the {} forge, but its repository now uses {}. Set `forge` back, or forget the task.",
            pr.number,
            pr.forge,
            self.forge.api.host().name()
        ))
    }
}

/// A pull request that is merged or closed needs no details.
fn ended(known: &PullRequest, glance: Glance) -> PullRequest {
    let mut pr = at_head(known.clone(), &glance.head_ref_oid);
    pr.state = state(&glance);
    pr.mergeability = Mergeability::Unknown;
    pr.title = glance.title;
    pr.base = glance.base_ref_name;
    pr
}

pub(super) fn is_failing(error: &ProviderError) -> bool {
    matches!(error, ProviderError::Unavailable { cause: Outage::Failing, .. })
}
