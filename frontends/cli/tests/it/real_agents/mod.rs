//! The binary with each real agent CLI, and with several at once. Only the models' replies are scripted.

mod attach;
mod conformance;
mod coordination;
pub mod landing;
mod reviews;
mod routing;
mod unattended;
mod windows;

use coli_engine::runtime::Capabilities;
use coli_model_server::{Agent, ModelServer, Reply, Request};
use serde_json::{Value, json};

use crate::real_claude::{COMMIT, Rig, summary, verdict, write_flag};
use crate::world::{World, eventually};

/// Makes a test for each agent out of each function that takes one.
macro_rules! with_each_agent {
    ($($case:ident),+) => {
        $(mod $case {
            #[test]
            fn claude() { super::$case(coli_model_server::Agent::Claude) }
            #[test]
            fn codex() { super::$case(coli_model_server::Agent::Codex) }
            #[test]
            fn gemini() { super::$case(coli_model_server::Agent::Gemini) }
        })+
    };
}
pub(crate) use with_each_agent;

fn model_of(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "sonnet",
        Agent::Codex => "gpt-5.5",
        Agent::Gemini => "gemini/gemini-2.5-pro",
    }
}

fn runtime_of(agent: Agent) -> String {
    format!("{agent:?}").to_lowercase()
}

/// What the runtime declares.
fn capabilities(agent: Agent) -> Capabilities {
    use coli_runtimes::{Acp, Claude, Codex, Runtime};
    match agent {
        Agent::Claude => Claude.capabilities(),
        Agent::Codex => Codex.capabilities(),
        Agent::Gemini => Acp::Gemini.capabilities(),
    }
}

/// `config` goes on top of a check for the flag and a mode that needs no real API.
fn rig(mut config: Value, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Rig {
    let model = ModelServer::start(script);
    model.allow_commands();
    let world = World::with_environment(model.environment());
    config["checks"] = json!([{"name": "test", "cmd": "grep -q verbose flag.txt"}]);
    config["agentPermissionMode"] = json!("acceptEdits");
    config["attachPermissionMode"] = json!("acceptEdits");
    world.configure("config.json", config);
    Rig { world, model }
}

fn is_triage(request: &Request) -> bool {
    request.mentions("You are triaging")
}

/// The work takes these steps, then writes the flag, commits and sums up.
fn steps(first: impl IntoIterator<Item = Reply>) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let steps: Vec<Reply> = first.into_iter().chain([write_flag(), Reply::bash(COMMIT)]).collect();
    move |request| match steps.get(request.assistant_turns) {
        _ if is_triage(request) => verdict("do", json!([])),
        Some(step) => step.clone(),
        None => summary(),
    }
}

/// Writes the flag, commits and sums up, from wherever the conversation stands.
fn finish(request: &Request) -> Reply {
    match request.mentions("committed-it") {
        true => summary(),
        false => Reply::bash(&format!("echo verbose > flag.txt && {COMMIT} && echo committed'-'it")),
    }
}

impl Rig {
    fn on(agent: Agent, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        rig(json!({"model": model_of(agent)}), script)
    }

    fn model_saw(&self, text: &str) -> bool {
        self.model.requests().iter().any(|request| request.mentions(text))
    }

    #[track_caller]
    fn waits_for(&self, key: &str, reason: &str) -> Value {
        eventually(reason, || Some(self.world.json(&["why", key])).filter(|wait| wait["waits_for"] == reason))
    }
}
