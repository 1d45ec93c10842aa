//! A runtime of your own. This one is no model at all, but a tool that trims spaces.
//!
//!     cargo run -p coli-examples --example custom_runtime
//!
//! It declares no capabilities, so the engine skips triage and describes the draft by its last words.

#![allow(clippy::print_stdout)]

use std::io;

use coli_engine::Engine;
use coli_engine::protocol::{ActivityKind, DispatchOptions, NewIssue};
use coli_engine::runtime::{Brief, Capabilities, Ending, Event, Input, Link, Runtime, async_trait};
use coli_examples::Playground;

struct Trimmer;

#[async_trait]
impl Runtime for Trimmer {
    fn name(&self) -> &str {
        "trimmer"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        // A program that the link starts runs in the worktree, and never outlives the session.
        let listing = link.command("git").args(["ls-files", "-z", "*.md"]).output();
        let listing = tokio::select! {
            listing = listing => listing,
            () = async { while link.next_input().await != Input::Stop {} } => return Ending::Stopped,
        };
        let trimming = async { trim(&String::from_utf8_lossy(&listing?.stdout), &brief, &link).await };
        match trimming.await {
            Ok(()) => Ending::finished("Removed the spaces at the ends of lines."),
            Err(error) => Ending::Failed { reason: error.to_string() },
        }
    }
}

async fn trim(files: &str, brief: &Brief, link: &Link) -> io::Result<()> {
    for file in files.split_terminator('\0') {
        link.emit(Event::activity(ActivityKind::Tool, format!("Trim {file}"))).await;
        let text = tokio::fs::read_to_string(brief.cwd.join(file)).await?;
        let trimmed: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        tokio::fs::write(brief.cwd.join(file), trimmed).await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let playground = Playground::create()?;
    let engine = Engine::builder(playground.state_dir())
        .runtime(Trimmer)
        .environment(playground.environment())
        .start()
        .await?;
    let coli = engine.handle();
    let key = coli.create_issue(NewIssue::titled("Trim the notes")).await?;
    coli.dispatch(&key, DispatchOptions::builder().root(playground.repo()).build()).await?;

    let draft =
        coli.wait_for(&key, |task| !task.status.is_in_flight()).await?.pr.ok_or("there is no draft")?;
    assert_eq!(
        playground.git(&["show", &format!("{}:NOTES.md", draft.branch)])?,
        "# Notes\n\nNothing yet.\n"
    );
    print!("{}", playground.git(&["show", &draft.branch])?);
    engine.shutdown().await;
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
