//! Budgets, the watchdog, the context fill and compaction, on each real CLI.

use coli_model_server::{Agent, Gate, ModelServer, Reply};
use coli_protocol::{ContextFill, SessionKind};
use coli_runtimes::{Acp, Codex, Ending, Event};

use crate::rig::{Rig, spent};
use crate::session::Outcome;

const AGENTS: [Agent; 3] = [Agent::Claude, Agent::Codex, Agent::Gemini];

fn on(agent: Agent, server: ModelServer) -> Rig {
    server.allow(&["Bash"]);
    let mut rig = Rig::new(server);
    rig.brief.allowed_kinds = vec!["execute".into()];
    match agent {
        Agent::Claude => rig,
        Agent::Codex => rig.on(Codex, "gpt-5.5"),
        Agent::Gemini => rig.on(Acp::Gemini, "gemini-2.5-pro"),
    }
}

/// One turn that never ends, and whose context grows.
fn endless() -> ModelServer {
    ModelServer::start(|request| {
        let step = request.assistant_turns as u64;
        Reply::write(&format!("{step}.txt"), "hi\n").having_read(1000 * (step + 1))
    })
}

fn last_fill(outcome: &Outcome) -> Option<ContextFill> {
    outcome
        .events
        .iter()
        .rev()
        .find_map(|event| if let Event::Context { fill } = event { Some(*fill) } else { None })
}

#[tokio::test]
async fn a_token_budget_holds_in_the_middle_of_a_turn() {
    for agent in AGENTS {
        let mut rig = on(agent, endless());
        rig.bounds.tokens = Some(5000);
        assert_eq!(rig.run().await.ending, Ending::OverBudget, "{agent:?}");
        assert!(rig.server.billed().input >= 5000, "{agent:?}");
    }
}

#[tokio::test]
async fn a_budget_in_dollars_holds_in_the_middle_of_a_turn_and_counts_only_its_own_session() {
    let mut rig = on(Agent::Claude, endless());
    rig.bounds.micro_usd = Some(30_000);
    for _ in 0..2 {
        let outcome = rig.run().await;
        assert_eq!(outcome.ending, Ending::OverBudget);
        let cost: u64 = outcome.usage().filter_map(|share| share.cost_micro_usd).sum();
        assert!(cost >= 29_990, "{cost}");
        rig.resume(&outcome, "Carry on.");
    }
}

#[tokio::test]
async fn silence_is_a_stall_and_a_longer_command_is_not() {
    let runs = AGENTS.map(async |agent| {
        let replies = [Reply::bash("sleep 25; touch slept"), Reply::text("Unreached.").held_at(&Gate::new())];
        let mut rig = on(agent, ModelServer::steps(replies));
        rig.bounds.stall_ms = Some(20_000);
        let ending = rig.run().await.ending;
        assert!(
            matches!(&ending, Ending::Stalled { reason } if reason.contains("silent")),
            "{agent:?}: {ending:?}"
        );
        assert!(rig.path("slept").exists(), "{agent:?}");
    });
    futures::future::join_all(runs).await;
}

#[tokio::test]
async fn the_context_fill_is_the_runtimes_own_figure() {
    for (agent, used, size) in
        [(Agent::Claude, 50_000, 400_000), (Agent::Codex, 50_010, 258_400), (Agent::Gemini, 50_010, 1 << 20)]
    {
        let rig =
            on(agent, ModelServer::steps([Reply::bash("true"), Reply::text("Done.").having_read(50_000)]));
        assert_eq!(last_fill(&rig.run().await), ContextFill::new(used, size), "{agent:?}");
    }
}

#[tokio::test]
async fn a_compaction_finishes_only_if_the_runtime_confirms_it() {
    for (agent, summary) in AGENTS[..2].iter().flat_map(|agent| [(*agent, true), (*agent, false)]) {
        let server = ModelServer::start(move |request| match request.assistant_turns {
            0 => Reply::text("Done.").having_read(100_000),
            _ if summary => Reply::text("<summary>It greeted.</summary>"),
            _ => Reply::error(400, "invalid_request_error", "No.").without_retry(),
        });
        let mut rig = on(agent, server);
        let first = rig.run().await;
        rig.resume(&first, "");
        rig.brief.kind = SessionKind::Compact;
        let compaction = rig.run().await;
        assert_eq!(
            matches!(compaction.ending, Ending::Finished { .. }),
            summary,
            "{agent:?}: {compaction:?}"
        );
        assert_eq!(spent(&[&first, &compaction]), rig.server.billed(), "{agent:?}");
        if summary {
            assert!(last_fill(&compaction).unwrap().used < 50_000, "{agent:?}");
        }
    }
}
