//! What the trackers behind a GraphQL API share.

use std::collections::HashSet;

use coli_protocol::IssueKey;

use super::{Tracker, refusals};
use crate::{Result, http};

/// A walk through a connection's pages.
pub(super) struct Pages {
    service: &'static str,
    after: Option<String>,
    seen: HashSet<String>,
    more: bool,
}

impl Pages {
    pub fn new(service: &'static str) -> Self {
        Self { service, after: None, seen: HashSet::new(), more: true }
    }

    pub fn more(&self) -> bool {
        self.more
    }

    pub fn after(&self) -> Option<String> {
        self.after.clone()
    }

    /// Takes a page's `pageInfo`. A cursor that leads nowhere fails the walk, and never cuts it short.
    pub fn turn(&mut self, has_next_page: bool, end_cursor: Option<String>) -> Result<()> {
        self.more = has_next_page;
        if has_next_page {
            let fresh = end_cursor.filter(|cursor| self.seen.insert(cursor.clone()));
            self.after = Some(fresh.ok_or_else(|| http::failing(self.service, "lost its place in a list"))?);
        }
        Ok(())
    }
}

/// Refuses a blocker of a new sub-issue that itself waits for `parent`, however indirectly. An issue
/// waits for its open blockers and sub-issues.
pub(super) async fn refuse_deadlock(
    tracker: &dyn Tracker,
    parent: &IssueKey,
    blockers: &[IssueKey],
) -> Result<()> {
    let mut seen = HashSet::new();
    for blocker in blockers {
        let mut awaited = vec![blocker.clone()];
        while !awaited.is_empty() {
            if awaited.contains(parent) {
                return Err(refusals::deadlock(blocker));
            }
            awaited.retain(|key| seen.insert(key.clone()));
            let issues = tracker.issues(&awaited).await?;
            let links = issues.into_iter().flat_map(|issue| [issue.blocked_by, issue.sub_issues]).flatten();
            awaited = links.filter(|link| link.state.is_open()).map(|link| link.key).collect();
        }
    }
    Ok(())
}
