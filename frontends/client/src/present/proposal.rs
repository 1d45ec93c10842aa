//! Issues and projects that an agent has drafted.

use coli_protocol::ProposalState;

use super::{Text, Tone};

pub fn state(state: &ProposalState) -> Text {
    match state {
        ProposalState::Writing => Tone::Busy.of("being written"),
        ProposalState::Written { .. } => Tone::Attention.of("waiting for you"),
        ProposalState::Failed { .. } => Tone::Bad.of("failed"),
        ProposalState::Filed { name } => Tone::Good.of(format!("filed as {name}")),
        _ => Tone::Quiet.of("discarded"),
    }
}
