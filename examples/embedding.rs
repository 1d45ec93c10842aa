//! Takes an issue to a landed change, with no daemon.
//!
//!     cargo run -p coli-examples --example embedding
//!
//! The agent is scripted, so that this needs no account. Without `.runtime(…)` and
//! `.environment(…)`, the engine runs your own Claude Code.

#![allow(clippy::print_stdout)]

use coli_engine::Engine;
use coli_engine::protocol::{Command, DispatchOptions, NewIssue, Status};
use coli_engine::runtime::{Ending, Scripted};
use coli_examples::Playground;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let playground = Playground::create()?;
    let agent = Scripted::new(|agent| async move {
        agent.write("CHANGELOG.md", "# Changelog\n").await?;
        Ok(Ending::finished("Added an empty changelog."))
    });

    let engine = Engine::builder(playground.state_dir())
        .runtime(agent)
        .environment(playground.environment())
        .start()
        .await?;
    let coli = engine.handle();
    let key = coli.create_issue(NewIssue::titled("Add a changelog")).await?;
    coli.dispatch(&key, DispatchOptions::builder().root(playground.repo()).triage(false).build()).await?;
    let task = coli.wait_for(&key, |task| !task.status.is_in_flight()).await?;
    println!("{key} is {}:\n\n{}", task.status, task.pr.ok_or("there is no draft")?.body);

    coli.request(Command::Ready { key: key.clone(), force: false }).await?;
    coli.request(Command::Land { key: key.clone() }).await?;
    assert_eq!(coli.task(&key).await?.status, Status::Done);
    assert!(playground.repo().join("CHANGELOG.md").exists());
    print!("Landed:\n{}", playground.git(&["log", "--oneline"])?);
    engine.shutdown().await;
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
