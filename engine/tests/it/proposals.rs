//! An issue or a project that an agent writes from a sentence.

use coli_engine::Fault;
use coli_engine::protocol::{
    ErrorCode, IssueFilter, NewIssue, Placement, ProposalId, ProposalKind, ProposalState, Proposed, command,
};
use coli_engine::runtime::{Access, Ending};
use serde_json::json;

use crate::bench::{Bench, assert_has, eventually, patiently, question};

async fn propose(bench: &Bench, kind: ProposalKind) -> ProposalId {
    propose_for(bench, kind, Placement::default()).await
}

async fn propose_for(bench: &Bench, kind: ProposalKind, placement: Placement) -> ProposalId {
    let command =
        command::Propose::new(kind, "Imports are slow".into()).root(bench.repo.clone()).placement(placement);
    let proposal = bench.ok(command).await.proposal;
    proposal.id
}

async fn settled(bench: &Bench, id: &ProposalId) -> ProposalState {
    let state = async || bench.mirror().await.state().proposal(id).unwrap().state.clone();
    eventually(async || state().await != ProposalState::Writing).await;
    state().await
}

async fn titles(bench: &Bench) -> Vec<String> {
    let issues = bench.ok(command::ListIssues::new(IssueFilter::default())).await.issues;
    issues.into_iter().map(|issue| issue.title).collect()
}

#[tokio::test]
async fn an_issue_is_written_read_only_and_filed_once_on_the_operators_word() {
    let mut bench = Bench::start().await;
    let (id, turn) = (propose(&bench, ProposalKind::Issue).await, bench.turn().await);
    assert_eq!((turn.brief().access, &turn.brief().cwd), (Access::ReadOnly, &bench.repo));
    assert_has(turn.prompt(), "Imports are slow");
    assert_has(&patiently(turn.ask(vec![question("How slow?", &[])])).await[0], "Nobody can answer");
    bench.crash(Fault::Registry).await.unwrap();
    turn.conclude(json!({"title": "Speed up\nimports", "description": "They take minutes.", "priority": 2}));
    let ProposalState::Written { content: Proposed::Issue(issue) } = settled(&bench, &id).await else {
        panic!()
    };
    assert_eq!((issue.title.as_str(), u8::from(issue.priority)), ("Speed up imports", 2));
    assert_eq!(titles(&bench).await, [""; 0]);

    bench.restart().await;
    for _ in 0..2 {
        bench
            .ok(command::FileProposal::new(id.clone()).content(Proposed::Issue(NewIssue::titled("Edited"))))
            .await;
    }
    assert_eq!(
        (settled(&bench, &id).await, titles(&bench).await),
        (ProposalState::Filed { name: "LOC-1".into() }, vec!["Edited".into()])
    );
}

#[tokio::test]
async fn a_project_is_filed_with_its_milestones() {
    let bench = Bench::start().await;
    let id = propose(&bench, ProposalKind::Project).await;
    bench
        .turn()
        .await
        .conclude(json!({"name": "Fast imports", "description": "", "milestones": ["Measure", "Fix"]}));
    settled(&bench, &id).await;
    bench.ok(command::FileProposal::new(id)).await;
    let project = bench.ok(command::GetProject::new("fast imports".into())).await.project;
    assert_eq!(project.milestones.len(), 2);
}

#[tokio::test]
async fn one_that_fails_or_is_discarded_files_nothing() {
    let bench = Bench::start().await;
    let failed = propose(&bench, ProposalKind::Issue).await;
    bench.turn().await.end(Ending::finished("No result."));
    assert!(matches!(settled(&bench, &failed).await, ProposalState::Failed { .. }));
    let (discarded, turn) = (propose(&bench, ProposalKind::Issue).await, bench.turn().await);
    bench.ok(command::DiscardProposal::new(discarded.clone())).await;
    turn.stopped().await;
    for proposal in [failed, discarded] {
        assert_eq!(
            bench.request(command::FileProposal::new(proposal)).await.unwrap_err().code,
            ErrorCode::WrongState
        );
    }
    assert_eq!(titles(&bench).await, [""; 0]);
}

#[tokio::test]
async fn filing_one_that_cannot_be_read_tells_the_way_back() {
    let mut bench = Bench::start().await;
    let id = propose(&bench, ProposalKind::Issue).await;
    bench.turn().await.conclude(json!({"title": "Speed up", "description": ""}));
    settled(&bench, &id).await;
    bench.stop().await;
    let db = rusqlite::Connection::open(bench.home.join("state/state.db")).unwrap();
    db.execute("UPDATE entities SET notes = '7' WHERE entity LIKE 'proposal/%'", []).unwrap();
    drop(db);
    bench.restart().await;

    let refusal = bench.request(command::FileProposal::new(id.clone())).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::WrongState);
    assert_has(&refusal.message, "discard the proposal");
    bench.ok(command::DiscardProposal::new(id.clone())).await;
    assert_eq!(bench.request(command::FileProposal::new(id)).await.unwrap_err().code, ErrorCode::NotFound);
}

#[tokio::test]
async fn what_the_operator_has_placed_stays_whatever_the_agent_writes() {
    let bench = Bench::start().await;
    let placement = Placement::builder().project("Beta").labels(vec!["Bug".into()]).build();
    let id = propose_for(&bench, ProposalKind::Issue, placement).await;
    let output = json!({"title": "Speed up", "description": "", "labels": ["bug", "perf"]});
    bench.turn().await.conclude(output);
    let ProposalState::Written { content: Proposed::Issue(issue) } = settled(&bench, &id).await else {
        panic!()
    };
    assert_eq!((issue.project.as_deref(), issue.labels.join(" ").as_str()), (Some("Beta"), "Bug perf"));
}
