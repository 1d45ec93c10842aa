//! Issues and projects that an agent has drafted.

use coli_client::present::layout::{self, comma_list};
use coli_client::present::proposal::state;
use coli_client::present::{Text, Tone, tracker, units};
use coli_protocol::{Proposal, ProposalState, Proposed, Timestamp};

use super::details;

pub fn table(proposals: &[Proposal], now: Timestamp) -> Text {
    let rows = proposals.iter().map(|proposal| {
        [
            Tone::Strong.of(&proposal.id),
            proposal.kind.to_string().into(),
            state(&proposal.state),
            units::age(proposal.created_at, now).into(),
            proposal.sentence.lines().next().into(),
        ]
    });
    layout::table(["ID", "KIND", "STATE", "AGE", "ASKED FOR"], rows)
}

pub fn in_full(proposal: &Proposal) -> Text {
    let facts =
        details([("state", state(&proposal.state)), ("asked for", proposal.sentence.as_str().into())]);
    let rest = match &proposal.state {
        ProposalState::Written { content: written } => content(written),
        ProposalState::Failed { error } => Tone::Bad.of(error).indented(2),
        _ => Text::default(),
    };
    let heading = Tone::Strong.of(format!("{}  {}", proposal.id, proposal.kind));
    Text::paragraphs([Text::lines([heading, facts]), rest])
}

/// All that would be filed.
pub fn content(content: &Proposed) -> Text {
    let (title, facts, description) = match content {
        Proposed::Issue(issue) => {
            let facts = details([
                ("team", issue.team.clone().into()),
                ("priority", tracker::priority(issue.priority).into()),
                ("labels", comma_list(&issue.labels).into()),
            ]);
            (&issue.title, facts, &issue.description)
        }
        Proposed::Project { name, description, milestones } => {
            let milestones = Text::lines(milestones.iter().map(|milestone| milestone.name.as_str()));
            (name, details([("milestones", milestones)]), description)
        }
        _ => return "This version of coli cannot show it.".into(),
    };
    let title = Tone::Strong.of(title).on_one_line();
    Text::paragraphs([Text::lines([title, facts]), Text::from(description.trim()).indented(2)])
}
