//! Scripted model APIs on loopback, so that tests can run the real agent CLIs with no account.
//!
//! A closure decides each [`Reply`] from the [`Request`]. The server has a thread of its own, so it
//! serves plain tests and tokio tests alike. This is test support: it panics where a test should fail.
//!
//! ```no_run
//! use coli_model_server::{Gate, ModelServer, Reply};
//! use serde_json::json;
//!
//! let gate = Gate::new();
//! let held = gate.clone();
//! let server = ModelServer::start(move |request| match request.assistant_turns {
//!     _ if !request.offers("Bash") => Reply::structured(json!({"verdict": "do"})),
//!     0 => Reply::write("a.txt", "hi\n").saying("Writing it."),
//!     1 => Reply::bash("git add -A && git commit -qm 'Add a.txt'").held_at(&held),
//!     _ => Reply::text("Done."),
//! });
//!
//! let mut agent = std::process::Command::new("claude");
//! agent.env_clear().envs(server.environment()).args(["-p", "Add a.txt"]);
//! let mut agent = agent.spawn().unwrap();
//! gate.wait_until_reached(); // In a tokio test: `gate.reached().await`.
//! gate.release();
//! agent.wait().unwrap();
//! assert!(server.requests().iter().any(|request| request.mentions("Add a.txt")));
//! ```
//!
//! Worth knowing when writing a script:
//!
//! - [`Request::assistant_turns`] counts the whole conversation, so it goes on after a resume, and a
//!   request that the CLI retries gets the same reply. A reply that was interrupted does not count.
//! - `auto` mode needs a check that only the real API makes. Use `acceptEdits`, in which edits pass
//!   and most commands ask, unless [`ModelServer::allow`] has allowed them.
//! - A session with a schema ends at [`Reply::structured`]. One that ends in text is nudged once.
//! - Claude Code retries a 429, 529 or 401 ten times, with back-off. `CLAUDE_CODE_MAX_RETRIES` caps that.

mod api;
mod gate;
mod home;
mod reply;
mod request;
mod server;

pub use gate::Gate;
pub use reply::{Reply, Usage};
pub use request::{Agent, Request, ToolResult};
pub use server::ModelServer;
