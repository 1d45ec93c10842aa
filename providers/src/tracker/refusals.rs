//! What every tracker says in the same words.

use coli_protocol::IssueKey;

use super::text::choices;
use crate::ProviderError;

pub(super) fn no_issue(key: &IssueKey) -> ProviderError {
    ProviderError::NotFound(format!("No issue {key}. `coli issue list` shows the open ones."))
}

pub(super) fn no_team<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> ProviderError {
    let known: Vec<&str> = known.into_iter().collect();
    ProviderError::NotFound(format!("No team {key:?}. The teams are: {}.", known.join(", ")))
}

pub(super) fn no_project<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> ProviderError {
    ProviderError::NotFound(format!("No project {name:?}. {}", choices(known)))
}

pub(super) fn project_exists(name: &str) -> ProviderError {
    ProviderError::Refused(format!("A project called {name:?} exists already. Choose another name."))
}

pub(super) fn no_milestone<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> ProviderError {
    ProviderError::NotFound(format!("No milestone {name:?} in that project. {}", choices(known)))
}

pub(super) fn milestone_without_project(name: &str) -> ProviderError {
    ProviderError::NotFound(format!(
        "No milestone {name:?}: the issue is in no project. Give its project too."
    ))
}

pub(super) fn deadlock(blocker: &IssueKey) -> ProviderError {
    ProviderError::Refused(format!(
        "{blocker} cannot block this sub-issue: {blocker} would itself wait for the sub-issue, so neither \
         could finish. Leave out that blocker, or the parent."
    ))
}
