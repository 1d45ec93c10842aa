//! Between a team's workflow states and coli's.

use coli_protocol::IssueState;

pub(super) use super::graphql::states::StatesWorkflowStatesNodes as State;

pub(super) const CLOSED_TYPES: [&str; 3] = ["completed", "canceled", "duplicate"];

/// Review has no type of its own, so only the name tells. An unknown type is open, and not ready for work.
pub(super) fn meaning(kind: &str, name: &str) -> IssueState {
    match kind {
        "triage" => IssueState::Triage,
        "unstarted" => IssueState::Unstarted,
        "started" if name.to_lowercase().contains("review") => IssueState::InReview,
        "started" => IssueState::Started,
        "completed" => IssueState::Completed,
        "canceled" | "duplicate" => IssueState::Cancelled,
        _ => IssueState::Backlog,
    }
}

/// The team's first state for `wanted`, or else for the nearest thing to it.
pub(super) fn first(states: &[State], wanted: IssueState) -> Option<&State> {
    let nearest = match wanted {
        IssueState::InReview => IssueState::Started,
        IssueState::Started => IssueState::InReview,
        IssueState::Triage | IssueState::Unstarted => IssueState::Backlog,
        other => other,
    };
    // The duplicate state needs a relation, and a type that coli does not know is never chosen.
    let usable = |state: &State, meant| {
        meaning(&state.type_, &state.name) == meant
            && state.type_ != "duplicate"
            && (meant != IssueState::Backlog || state.type_ == "backlog")
    };
    [wanted, nearest].into_iter().find_map(|meant| {
        states.iter().filter(|state| usable(state, meant)).min_by(|a, b| a.position.total_cmp(&b.position))
    })
}

/// Whether an issue in `current` is left there. People and Linear's automations move issues too, and
/// news that work has begun must not undo that.
pub(super) fn stays(current: &State, target: &State) -> bool {
    let now = meaning(&current.type_, &current.name);
    match target.type_.as_str() {
        "started" => !now.is_open() || (current.type_ == "started" && current.position >= target.position),
        kind => now == meaning(kind, &target.name),
    }
}
