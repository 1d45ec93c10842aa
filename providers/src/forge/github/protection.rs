//! Putting into words why GitHub would not merge. It gives only a status, so the reasons come from the base's rules.

use coli_protocol::{PullRequest, ReviewDecision};

use super::details::Details;
use super::operations::merge_state::MergeStateStatus as Status;
use super::operations::present;
use super::rules::Rules;
use crate::forge::Protection;

/// `unmet` is what the pull request is known to lack.
pub(super) fn judge(status: &Status, unmet: &[String], base: &str, has_merge_queue: bool) -> Protection {
    match status {
        Status::UNKNOWN => Protection::Unknown,
        Status::CLEAN | Status::HAS_HOOKS | Status::UNSTABLE | Status::DIRTY => Protection::Clear,
        // A queue brings the branch up to date itself, and can be all that blocks a direct merge. It turns
        // away what lacks anything else.
        Status::BLOCKED | Status::BEHIND if has_merge_queue && unmet.is_empty() => Protection::Clear,
        Status::BEHIND if !has_merge_queue => {
            let behind = format!("The branch is out of date with {base}.");
            Protection::Behind([&[behind], unmet].concat().join(" "))
        }
        _ if !unmet.is_empty() => Protection::Blocked(unmet.join(" ")),
        Status::DRAFT => Protection::Blocked("The pull request is still a draft.".into()),
        _ => Protection::Blocked(format!("The policy of the base branch, {base}, prohibits the merge.")),
    }
}

/// A sentence for each rule that `pr` does not meet.
pub(super) fn unmet(details: &Details, pr: &PullRequest) -> Vec<String> {
    let rules = Rules::of(&details.whole);
    let mut unmet = Vec::new();
    match pr.review {
        Some(ReviewDecision::ReviewRequired) => unmet.push("An approving review is required.".to_owned()),
        Some(ReviewDecision::ChangesRequested) => unmet.push("A reviewer has requested changes.".to_owned()),
        _ => {}
    }

    let jobs = details.jobs();
    let (mut failing, mut running, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for &name in &rules.checks {
        let is_pending = pr.ci.pending.iter().any(|it| it == name);
        if pr.ci.failures.iter().any(|failure| failure.name == name) {
            failing.push(name);
        } else if is_pending && jobs.iter().any(|job| job.name == name) {
            running.push(name);
        } else if is_pending {
            expected.push(name);
        }
    }
    unmet.extend(of_checks(&failing, "failing"));
    unmet.extend(of_checks(&running, "in progress"));
    unmet.extend(of_checks(&expected, "expected"));

    let has_open_thread = present(&details.whole.review_threads.nodes).any(|thread| !thread.is_resolved);
    if rules.requires_resolution && has_open_thread {
        unmet.push("All conversations must be resolved.".to_owned());
    }
    unmet
}

fn of_checks(names: &[&str], state: &str) -> Option<String> {
    match names {
        [] => None,
        [only] => Some(format!("The required check \"{only}\" is {state}.")),
        [others @ .., last] => {
            Some(format!("The required checks \"{}\" and \"{last}\" are {state}.", others.join("\", \"")))
        }
    }
}
