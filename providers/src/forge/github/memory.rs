//! What the forge remembers between calls. Losing it costs some requests, and no news.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use coli_protocol::PullRequest;
use parking_lot::Mutex;

use super::details::Details;
use super::operations::Glance;
use super::starts::Start;
use super::trust::TrustedAuthors;

/// Far longer than GitHub lags, or than a pull request that is still watched goes unlisted.
pub(super) const RETENTION: Duration = Duration::from_hours(2);

/// How long a change in somebody's write access can go unnoticed.
const ACCESS_RETENTION: Duration = Duration::from_mins(15);

#[derive(smart_default::SmartDefault)]
pub(crate) struct Memory {
    /// Held for a whole refresh.
    pub(super) watch: tokio::sync::Mutex<Watch>,
    /// The last head pushed to each repository's branch.
    #[default(Recent::new(RETENTION))]
    pushes: Recent<(PathBuf, String), String>,
    /// Whether a login may push, by `owner/name` and that login.
    #[default(Recent::new(ACCESS_RETENTION))]
    pub(super) writers: Recent<(String, String), bool>,
    /// Those that are settled, by the check run's id.
    #[default(Recent::new(RETENTION))]
    pub(super) starts: Recent<String, Start>,
    /// The server has refused a field that only newer ones have.
    pub(super) is_older_server: AtomicBool,
}

/// A map that forgets.
pub(super) struct Recent<K, V> {
    retention: Duration,
    entries: Mutex<HashMap<K, (V, Instant)>>,
}

#[derive(Default)]
pub(super) struct Watch {
    /// Counts refreshes.
    pub round: u64,
    /// Until this round, the lists are shorter, because a long one has failed.
    pub strained_until: u64,
    /// The list with which the entries were read.
    pub trusted: TrustedAuthors,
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
        self.pushes.insert((repo, branch), head);
    }

    pub(super) fn pushed(&self, repo: PathBuf, branch: String) -> Option<String> {
        self.pushes.get(&(repo, branch))
    }
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    fn new(retention: Duration) -> Self {
        Self { retention, entries: Mutex::default() }
    }

    pub fn insert(&self, key: K, value: V) {
        let mut entries = self.entries.lock();
        entries.retain(|_, (_, at)| at.elapsed() < self.retention);
        entries.insert(key, (value, Instant::now()));
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let entries = self.entries.lock();
        entries.get(key).filter(|(_, at)| at.elapsed() < self.retention).map(|(value, _)| value.clone())
    }
}
