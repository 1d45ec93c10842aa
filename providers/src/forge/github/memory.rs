//! What the forge remembers between calls. Losing it costs some requests, and no news.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use coli_protocol::PullRequest;
use parking_lot::Mutex;

use super::details::Details;
use super::operations::Glance;

/// Far longer than GitHub lags, or than a pull request that is still watched goes unlisted.
pub(super) const RETENTION: Duration = Duration::from_hours(2);

#[derive(Default)]
pub(crate) struct Memory {
    /// Held for a whole refresh.
    pub(super) watch: tokio::sync::Mutex<Watch>,
    pushes: Mutex<Pushes>,
}

/// The last head pushed to each repository's branch, and when.
type Pushes = HashMap<(PathBuf, String), (String, Instant)>;

#[derive(Default)]
pub(super) struct Watch {
    /// Counts refreshes.
    pub round: u64,
    /// Until this round, the lists are shorter, because a long one has failed.
    pub strained_until: u64,
    /// By the pull request's id.
    pub entries: HashMap<String, Entry>,
}

pub(super) struct Entry {
    pub listed_at: Instant,
    /// The round in which its details were last asked for.
    pub asked_in: u64,
    /// How many such requests have failed in a row.
    pub failures: u32,
    pub read: Option<Read>,
    /// Details with more pages than the last refresh had requests for.
    pub unfinished: Option<Details>,
}

pub(super) struct Read {
    pub glance: Glance,
    pub pr: PullRequest,
    pub at: Instant,
}

impl Watch {
    pub fn entry(&mut self, id: &str) -> &mut Entry {
        let new =
            || Entry { listed_at: Instant::now(), asked_in: 0, failures: 0, read: None, unfinished: None };
        self.entries.entry(id.to_owned()).or_insert_with(new)
    }
}

impl Memory {
    pub(super) fn note_push(&self, repo: PathBuf, branch: String, head: String) {
        let mut pushes = self.pushes.lock();
        pushes.retain(|_, (_, at)| at.elapsed() < RETENTION);
        pushes.insert((repo, branch), (head, Instant::now()));
    }

    pub(super) fn pushed(&self, repo: PathBuf, branch: String) -> Option<String> {
        let pushes = self.pushes.lock();
        pushes.get(&(repo, branch)).filter(|(_, at)| at.elapsed() < RETENTION).map(|(head, _)| head.clone())
    }
}
