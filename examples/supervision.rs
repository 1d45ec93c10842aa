//! Crashes a session's actor while its agent waits for an answer. The task's actor restarts it, it
//! finds the agent again at its cursor, and the agent never knows.
//!
//!     cargo run -p coli-examples --example supervision
//!
//! The panic message that this prints is the crash. `Handle::crash` needs the `faults` feature.

#![allow(clippy::print_stdout)]

use coli_engine::protocol::{DispatchOptions, NewIssue, Question};
use coli_engine::runtime::{Ending, Scripted};
use coli_engine::{Engine, Fault};
use coli_examples::Playground;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let playground = Playground::create()?;
    let agent = Scripted::new(|agent| async move {
        let answers = agent.ask(vec![Question::builder().text("Which licence?").build()]).await;
        agent.write("LICENSE", answers.concat()).await?;
        Ok(Ending::finished("Added the licence."))
    });
    let engine = Engine::builder(playground.state_dir())
        .runtime(agent)
        .environment(playground.environment())
        .start()
        .await?;
    let coli = engine.handle();
    let key = coli.create_issue(NewIssue::titled("Add a licence")).await?;
    coli.dispatch(&key, DispatchOptions::builder().root(playground.repo()).triage(false).build()).await?;

    coli.wait_for(&key, |task| task.question.is_some()).await?;
    println!("The agent has asked. Crashing its session's actor.");
    coli.crash(Fault::Session(key.clone())).await?;
    coli.answer(&key, ["MIT"]).await?;

    let task = coli.wait_for(&key, |task| !task.status.is_in_flight()).await?;
    let draft = task.pr.ok_or("there is no draft")?;
    assert_eq!(playground.git(&["show", &format!("{}:LICENSE", draft.branch)])?, "MIT");
    assert_eq!(task.spend.len(), 1, "the agent was started again");
    println!("{key} is {}, after one session of one agent.", task.status);
    engine.shutdown().await;
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
