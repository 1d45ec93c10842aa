//! The check for a blocker that could never clear, on a tracker that does not make it itself.

use std::collections::HashSet;

use coli_protocol::IssueKey;

use super::{Tracker, refusals};
use crate::Result;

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
