//! Words for reviews and the todo list that the command line and the TUI share.

use coli_protocol::{Finding, Need, Review, ReviewStatus, TodoItem, TodoSubject};

pub const UNSENT_IN_THE_WAY: &str = "You have an unsent review of this pull request, and can have only one.";

/// Its status, and what has happened since.
pub fn standing(review: &Review) -> String {
    match Need::of_review(review) {
        Some(Need::ReviewAgain) if review.is_outdated() => format!("{}, pushed to", review.status),
        Some(Need::ReviewAgain) => format!("{}, asked again", review.status),
        _ if review.status == ReviewStatus::Posted && review.pr.is_none() => "sent".to_owned(),
        _ => review.status.to_string(),
    }
}

/// `+12 -3`
pub fn size(review: &Review) -> String {
    review.pr.as_ref().map(|pr| format!("+{} -{}", pr.additions, pr.deletions)).unwrap_or_default()
}

/// `nit`, `comment, yours` or `verdict`
pub fn tag(finding: &Finding) -> String {
    let plain = if finding.is_verdict() { "verdict" } else { "remark" };
    let kind = finding.severity.map_or_else(|| plain.to_owned(), |severity| severity.to_string());
    if finding.by.is_agent() { kind } else { format!("{kind}, yours") }
}

/// What a row points at, in a word.
pub fn subject(item: &TodoItem) -> String {
    match &item.subject {
        TodoSubject::Review { key } => key.to_string(),
        TodoSubject::Task { key } | TodoSubject::Issue { key } => key.to_string(),
        TodoSubject::Milestone { .. } => "milestone".to_owned(),
        _ => "project".to_owned(),
    }
}
