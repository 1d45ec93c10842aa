//! `coli demo`: the real engine, git and checks in a throw-away directory, with a scripted agent.
//!
//! It reads no config of yours, talks to no daemon, and hands the engine an environment of its own. The
//! repository has no remote, and the script is the only agent, so nothing has a way out.

mod agent;
mod backlog;
mod board;
mod improvising;
mod operator;
mod reviewing;
mod sandbox;

use std::time::Duration;

use coli_client::present::{Text, Tone, layout};
use coli_client::{Client, Connection};
use coli_engine::{Engine, Peer};
use coli_protocol::{ClientHello, Timestamp};

use self::agent::Staging;
use self::sandbox::Sandbox;
use crate::daemon::EndSignals;
use crate::failure::{Context, Exit, Failure, Result};
use crate::terminal::{self, Keyboard};
use crate::views;

/// Between two steps of the agent, so that a person can read along.
const READING_PACE: Duration = Duration::from_millis(700);
const PIPE_BYTES: usize = 64 * 1024;

const INTRODUCTION: &str = "\
The agent is scripted: it calls no model and costs nothing. The engine, git and the checks are real.
All of it happens in a throw-away directory, away from the network and from your config.";

pub async fn play(json: bool) -> Result {
    sandbox::leave_home()?;
    if !json && terminal::has_screen() {
        return board::open().await;
    }
    let mut signals = EndSignals::catch()?;
    let sandbox = Sandbox::create().await?;
    let title = Tone::Strong.of("coli demo").quiet(format!("  {}", sandbox.repo().display()));
    terminal::note(Text::lines([title, INTRODUCTION.into()]).newline())?;

    let pace = if Keyboard::is_attended() { READING_PACE } else { Duration::ZERO };
    let engine = sandbox.engine().runtime(agent::scripted(Staging { pace, is_steered: false })).start();
    let engine = engine.await.context("Cannot start the engine")?;
    let worked = tokio::select! {
        tasks = operator::operate(&engine) => tasks,
        () = signals.received() => Err(Failure::quiet(Exit::Interrupted)),
    };
    engine.shutdown().await;
    let tasks = worked?;

    let history = sandbox.history().await?;
    sandbox.remove()?;
    if json {
        return terminal::print_json(&tasks);
    }
    terminal::note("")?;
    terminal::print(Text::paragraphs([
        views::task::table(&tasks, Timestamp::now()),
        layout::section("What landed on main", history.trim_end()),
        Text::from(
            "That was a scripted agent, and the directory is gone. For a real one, in any git repository:",
        ),
        views::next_steps([
            ("coli doctor".to_owned(), "see that git and the agent are ready"),
            ("coli run \"Add a --verbose flag\"".to_owned(), "from a sentence to a checked draft"),
        ]),
    ]))
}

/// The demo is a client like any other, over a pipe in place of the socket.
async fn connect(engine: &Engine) -> Result<Client> {
    let ((ours, theirs), handle) = (tokio::io::duplex(PIPE_BYTES), engine.handle());
    // If this fails, the client finds its pipe closed and says so.
    tokio::spawn(async move { handle.serve(theirs, Peer::local(None)).await });
    Ok(Client::new(Connection::open(ours, &ClientHello::default()).await?))
}
