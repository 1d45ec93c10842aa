//! `coli issue draft`, `coli project draft` and `coli proposal`.

mod form;
mod review;

use std::path::PathBuf;

use coli_client::Client;
use coli_client::present::{self, Text, Tone};
use coli_protocol::{
    Placement, Proposal, ProposalId, ProposalKind, ProposalState, Proposed, Timestamp, command,
};

use crate::app::App;
use crate::args::{Consent, DraftArgs, ProposalCommand};
use crate::failure::{Exit, Failure, Result};
use crate::follow::Watch;
use crate::terminal::{self, Keyboard, text_or_stdin};
use crate::views;

pub async fn draft(app: &App, kind: ProposalKind, args: DraftArgs, team: Option<String>) -> Result {
    let sentence = text_or_stdin(args.text).await?;
    let mut watch = Watch::start(app.client().await?).await?;
    let placement = Placement::builder().maybe_team(team).build();
    let propose =
        command::Propose::new(kind, sentence).root(app.cwd()?).model(args.model).placement(placement);
    let id = watch.client.request(propose).await?.proposal.id;
    let show = app.command(format!("proposal show {id}"));
    let waiting = format!("An agent is writing the {kind}. After Ctrl-C, `{show}` has it.");
    terminal::note(Tone::Quiet.of(waiting))?;
    watch.news()?;
    let is_writing = |proposal: &Proposal| proposal.state == ProposalState::Writing;
    watch.wait_while(|state| state.proposal(&id).is_some_and(is_writing)).await?;
    let discarded = || Failure::new("The proposal has been discarded.");
    let proposal = watch.state().proposal(&id).ok_or_else(discarded)?;
    let content = content_of(app, proposal)?;
    if args.yes || Keyboard::is_attended() {
        return file(app, &mut watch.client, &id, content, Consent { yes: args.yes }).await;
    }
    app.result(proposal, || views::proposal::content(&content))?;
    Err(leave(app, &id, None))
}

pub async fn manage(app: &App, command: ProposalCommand) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    app.note_health().await?;
    let mut all: Vec<Proposal> = watch.state().proposals().cloned().collect();
    all.sort_by_key(|proposal| proposal.created_at);
    match command {
        ProposalCommand::List => {
            let none = format!("No proposals. `{}` has one written.", app.command("issue draft TEXT"));
            app.list(&all, |all| views::proposal::table(all, Timestamp::now()), &none)
        }
        ProposalCommand::Show { id } => {
            let proposal = find(app, &all, &id)?;
            app.result(proposal, || views::proposal::in_full(proposal))
        }
        ProposalCommand::File { id, from, team, consent } => {
            let proposal = find(app, &all, &id)?;
            let mut content = content_of(app, proposal)?;
            if let Some(path) = from {
                content = review::read(&path, &content)?;
            }
            if let (Proposed::Issue(issue), Some(team)) = (&mut content, team) {
                issue.team = Some(team);
            }
            file(app, &mut watch.client, &proposal.id, content, consent).await
        }
        // One that cannot be read is not listed, and this is the way to be rid of it.
        ProposalCommand::Discard { id } => {
            discard(app, &mut watch.client, &ProposalId::new(id.trim().to_lowercase())).await
        }
    }
}

fn find<'a>(app: &App, all: &'a [Proposal], typed: &str) -> Result<&'a Proposal> {
    let found = all.iter().find(|proposal| proposal.id.as_str().eq_ignore_ascii_case(typed.trim()));
    found.ok_or_else(|| {
        Failure::new(format!("No proposal {typed:?}. `{}` lists them.", app.command("proposal list")))
    })
}

fn content_of(app: &App, proposal: &Proposal) -> Result<Proposed> {
    let (id, kind) = (&proposal.id, proposal.kind);
    Err(Failure::new(match &proposal.state {
        ProposalState::Written { content } => return Ok(content.clone()),
        ProposalState::Writing => format!("An agent is still writing {id}. Try again when it has ended."),
        ProposalState::Filed { name } => format!("{id} is filed already, as {name}."),
        ProposalState::Failed { error } => {
            format!(
                "No {kind} was written: {error}\n`{}` tries again.",
                app.command(format!("{kind} draft TEXT"))
            )
        }
        _ => format!("{id} has been discarded."),
    }))
}

async fn file(
    app: &App,
    client: &mut Client,
    id: &ProposalId,
    content: Proposed,
    consent: Consent,
) -> Result {
    terminal::note(views::proposal::content(&content).newline())?;
    if consent.would_ask() {
        return review::review(app, client, id, content).await;
    }
    let filed = client.request(command::FileProposal::new(id.clone()).content(content)).await;
    let kept = format!("It is kept, and `{}` tries again.", app.command(format!("proposal file {id}")));
    let filed = filed.map_err(|error| Failure::from(error).then(kept))?;
    report(app, &filed.proposal)
}

fn report(app: &App, filed: &Proposal) -> Result {
    app.result(filed, || match &filed.state {
        ProposalState::Filed { name } => name.as_str().into(),
        state => present::proposal::state(state),
    })
}

async fn discard(app: &App, client: &mut Client, id: &ProposalId) -> Result {
    let outcome = client.request(command::DiscardProposal::new(id.clone())).await?;
    app.result(&outcome, || format!("Discarded {id}. Nothing was filed."))
}

/// `edits` is the file that holds the operator's, if there are any.
fn leave(app: &App, id: &ProposalId, edits: Option<PathBuf>) -> Failure {
    let flags = edits.map(|path| format!(" --from {}", path.display())).unwrap_or_default();
    let steps = [
        (app.command(format!("proposal file {id}{flags}")), "file it"),
        (app.command(format!("proposal discard {id}")), "throw it away"),
    ];
    let words = Text::from("\nNothing is filed yet.\n").then(views::next_steps(steps));
    terminal::note(words).err().unwrap_or(Failure::quiet(Exit::Waiting))
}
