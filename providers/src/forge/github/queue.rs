//! Choosing whose details a refresh reads, and in what order.

use std::collections::VecDeque;
use std::time::Duration;

use coli_protocol::{CiState, PullRequest};

use super::details::{mergeability, state};
use super::memory::Entry;
use super::operations::{Glance, StatusState};

/// How many pull requests' details go into one request. GitHub gives a query ten seconds.
const BATCH: usize = 10;
/// Even a pull request that looks quiet is read again after this long.
const SHELF_LIFE: Duration = Duration::from_mins(15);

/// Why a pull request's details are wanted. All but the first two are changes that a glance can miss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Changed,
    NeverRead,
    /// One failure keeps the rollup red while the other jobs end.
    JobsRunning,
    /// A thread may be resolved, the base may turn red or green, or a skipped job may run.
    Recheck,
}

pub(super) struct Wanted {
    /// Its place among the known pull requests.
    pub place: usize,
    pub id: String,
    reason: Reason,
    asked_in: u64,
    failures: u32,
}

impl Wanted {
    pub fn of(place: usize, id: &str, known: &PullRequest, glance: &Glance, entry: &Entry) -> Option<Self> {
        let reason = match &entry.read {
            None if looks_changed(known, glance) => Reason::Changed,
            None => Reason::NeverRead,
            Some(read) if read.glance != *glance || read.pr != *known => Reason::Changed,
            Some(_) if !known.ci.pending.is_empty() => Reason::JobsRunning,
            Some(_) if is_no_pass(known.ci.state) || !known.feedback.is_empty() => Reason::Recheck,
            Some(read) if read.at.elapsed() > SHELF_LIFE => Reason::Recheck,
            Some(_) => return None,
        };
        Some(Self { place, id: id.to_owned(), reason, asked_in: entry.asked_in, failures: entry.failures })
    }
}

pub(super) struct Queue(VecDeque<Wanted>);

impl Queue {
    /// Whichever has waited longest goes first, so none starves. Of those that may not have changed at
    /// all, each kind gets one batch.
    pub fn new(mut wanted: Vec<Wanted>) -> Self {
        wanted.sort_by_key(|it| (it.asked_in, it.reason));
        for reason in [Reason::JobsRunning, Reason::Recheck] {
            let mut seen = 0;
            wanted.retain(|it| {
                seen += usize::from(it.reason == reason);
                it.reason != reason || seen <= BATCH
            });
        }
        Self(wanted.into())
    }

    /// A batch that failed is halved, until the pull request that is too heavy is alone.
    pub fn next_batch(&mut self) -> Option<Vec<Wanted>> {
        let failures = self.0.front()?.failures;
        let size = BATCH.checked_shr(failures).unwrap_or(0).max(1);
        let alike = self.0.iter().take(size).take_while(|it| it.failures == failures).count();
        Some(self.0.drain(..alike).collect())
    }
}

fn is_no_pass(ci: CiState) -> bool {
    matches!(ci, CiState::Failing | CiState::Skipped | CiState::Unreadable)
}

fn looks_changed(known: &PullRequest, glance: &Glance) -> bool {
    // The rollup leaves out required checks that have not reported, and takes a skipped job for a pass.
    let fitting: &[CiState] = match glance.status_check_rollup.as_ref().map(|rollup| &rollup.state) {
        None => &[CiState::None, CiState::Pending, CiState::Unreadable],
        Some(StatusState::SUCCESS) => &[CiState::Passing, CiState::Skipped, CiState::Unreadable],
        Some(StatusState::PENDING | StatusState::EXPECTED) => &[CiState::Pending, CiState::Unreadable],
        Some(_) => &[CiState::Failing, CiState::Unreadable],
    };
    !fitting.contains(&known.ci.state)
        || (known.state, known.mergeability) != (state(glance), mergeability(glance))
        || (&known.head, &known.base) != (&glance.head_ref_oid, &glance.base_ref_name)
}
