//! `:proposals`: issues and projects that an agent writes from a sentence.

use std::cmp::Reverse;

use coli_client::present::{Tone, proposal};
use coli_protocol::{Proposal, ProposalId, ProposalKind, ProposalState, Proposed, State, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, Severity};
use crate::forms;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};

const QUOTED_CHARS: usize = 60;
const COLUMNS: &[Column] = &[
    Column::new("KIND", 7),
    Column::new("STATE", 15),
    Column::filling("ASKED FOR"),
    Column::filling("RESULT"),
];

#[derive(Default)]
pub struct Proposals {
    list: List<ProposalId>,
}

impl Proposals {
    pub fn at(selected: ProposalId) -> Self {
        Self { list: List::starting_at(Some(selected)) }
    }

    /// Those that wait for the operator.
    pub fn waiting(state: &State) -> impl Iterator<Item = &Proposal> {
        state.proposals().filter(|proposal| matches!(proposal.state, ProposalState::Written { .. }))
    }

    fn review(&mut self, cx: &mut Cx<'_>) {
        let Some(proposal) = self.list.selected().and_then(|id| cx.state.proposal(id)) else { return };
        match forms::proposal::review(proposal) {
            Some(form) => cx.form(form),
            None => cx.flash(Severity::Note, format!("There is nothing to file. {}", result(proposal))),
        }
    }

    fn discard(&mut self, cx: &mut Cx<'_>) {
        let Some(proposal) = self.list.selected().and_then(|id| cx.state.proposal(id)) else { return };
        if matches!(proposal.state, ProposalState::Filed { .. } | ProposalState::Discarded) {
            return cx.flash(Severity::Note, format!("There is nothing to discard. {}", result(proposal)));
        }
        let discard = command::DiscardProposal::new(proposal.id.clone());
        let start: String =
            proposal.sentence.lines().take(1).flat_map(str::chars).take(QUOTED_CHARS).collect();
        cx.confirm(format!("Discard \"{start}\"?"), |cx| cx.order(discard, "Discarded."));
    }
}

impl Fixed for Proposals {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "review", "Read it, change it and file it", Self::review),
        bind(&["n"], "new issue", "Have an agent write an issue", |_, cx| {
            cx.form(forms::proposal::request(ProposalKind::Issue, cx))
        }),
        bind(&["N"], "new project", "Have an agent write a project", |_, cx| {
            cx.form(forms::proposal::request(ProposalKind::Project, cx))
        }),
        bind(&["X"], "discard", "Throw it away", Self::discard),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self::at(ProposalId::new(selected)))
    }
}

impl View for Proposals {
    fn crumb(&self) -> String {
        "proposals".to_owned()
    }

    fn place(&self) -> String {
        format!("proposals {}", self.list.selected().map_or("", ProposalId::as_str))
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let mut all: Vec<_> =
            cx.state.proposals().filter(|it| cx.filter.keeps(&[&it.sentence, &result(it)])).collect();
        all.sort_by_key(|proposal| Reverse(proposal.created_at));
        self.list.set(all.iter().map(|proposal| proposal.id.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let none = "No proposals. n has an agent write an issue from a sentence, and N a project.";
        self.list.draw_table_or(area, buffer, cx, COLUMNS, none, |id| {
            let proposal = cx.state.proposal(id)?;
            Some([
                Tone::Quiet.of(proposal.kind),
                proposal::state(&proposal.state),
                Tone::Plain.of(&proposal.sentence),
                Tone::Plain.of(result(proposal)),
            ])
        });
    }
}

fn result(proposal: &Proposal) -> String {
    match &proposal.state {
        ProposalState::Writing => "An agent is writing it.".to_owned(),
        ProposalState::Written { content: Proposed::Issue(issue) } => issue.title.clone(),
        ProposalState::Written { content: Proposed::Project { name, .. } } => name.clone(),
        ProposalState::Failed { error } => error.clone(),
        ProposalState::Filed { name } => format!("Filed as {name}."),
        _ => String::new(),
    }
}
