//! The forms that have an agent write an issue or a project, and that file what it wrote.

use std::path::Path;

use coli_protocol::{
    Milestone, NewIssue, Placement, Proposal, ProposalId, ProposalKind, ProposalState, Proposed, command,
    reply,
};

use super::{Field, Form, Submission, issue};
use crate::cx::{Cx, Severity};
use crate::views::Proposals;

pub fn request(kind: ProposalKind, cx: &Cx<'_>) -> Form {
    let field = Field::text("Say what it is about. An agent reads the code and writes it up", "", 4);
    let root = cx.options.root.clone();
    Form::new(format!("Propose: {kind}"), field, [], move |fields| {
        Ok(Submission::of(
            propose(kind, fields[0].typed(), Placement::default(), &root),
            format!("An agent is writing the {kind}."),
        ))
    })
}

/// Asks for an agent's version of this issue, and goes to where it will turn up.
pub fn writing_up(issue: NewIssue, root: &Path) -> Submission {
    let sentence = format!("{}\n{}", issue.title, issue.description).trim().to_owned();
    let placement = Placement::builder().maybe_team(issue.team).maybe_project(issue.project);
    let placement = placement.labels(issue.labels).build();
    Submission::then(
        propose(ProposalKind::Issue, sentence, placement, root),
        |reply::Proposal { proposal, .. }, cx| {
            cx.open(Proposals::at(proposal.id));
        },
    )
}

fn propose(kind: ProposalKind, sentence: String, placement: Placement, root: &Path) -> command::Propose {
    command::Propose::new(kind, sentence).root(root.to_owned()).placement(placement)
}

pub fn review(proposal: &Proposal) -> Option<Form> {
    let ProposalState::Written { content } = proposal.state.clone() else { return None };
    let id = proposal.id.clone();
    match content {
        Proposed::Issue(written) => {
            let [title, more @ ..] = issue::fields(&written, 10);
            Some(Form::new("File this issue", title, more, move |fields| {
                Ok(filing(&id, Proposed::Issue(issue::filled_in(&written, fields))))
            }))
        }
        Proposed::Project { name, description, milestones } => {
            let names: Vec<_> = milestones.iter().map(|milestone| milestone.name.as_str()).collect();
            let more = [
                Field::text("Description", &description, 8),
                Field::text("Milestones, one on each line", &names.join("\n"), 3),
            ];
            Some(Form::new("File this project", Field::line("Name", &name), more, move |fields| {
                let name = fields[0].typed();
                let description = fields[1].typed();
                let lines = fields[2].typed();
                let milestone = |name: &str| {
                    let dated = milestones.iter().find(|milestone| milestone.name == name).cloned();
                    dated.unwrap_or_else(|| Milestone::builder().name(name).build())
                };
                let milestones =
                    lines.lines().map(str::trim).filter(|it| !it.is_empty()).map(milestone).collect();
                Ok(filing(&id, Proposed::Project { name, description, milestones }))
            }))
        }
        _ => None,
    }
}

fn filing(id: &ProposalId, content: Proposed) -> Submission {
    let file = command::FileProposal::new(id.clone()).content(content);
    Submission::then(file, |reply, cx| {
        if let ProposalState::Filed { name } = reply.proposal.state {
            cx.flash(Severity::Done, format!("Filed {name}."));
        }
    })
}
