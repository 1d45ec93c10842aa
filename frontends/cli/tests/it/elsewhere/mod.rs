//! Agents on other machines, and a daemon on another. The daemon's own machine has no agent and no login.

mod cluster;
mod daemon;
mod ssh;
pub mod sshd;

use coli_model_server::{ModelServer, Reply, Request};
use serde_json::{Value, json};

use crate::real_claude::summary;
use crate::world::{World, eventually};

/// The work takes these steps, and then writes the flag, which it leaves for coli to commit.
fn model(first: impl IntoIterator<Item = Reply>) -> ModelServer {
    let steps = Vec::from_iter(first.into_iter().chain([Reply::write("flag.txt", "verbose\n")]));
    scripted(move |request| steps.get(request.assistant_turns).cloned().unwrap_or_else(summary))
}

fn scripted(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> ModelServer {
    let model = ModelServer::start(script);
    model.allow(&["Bash"]);
    model
}

/// `hosts`, with a check for the flag and a mode that needs no real API.
fn config(hosts: Value) -> Value {
    json!({
        "hosts": hosts,
        "checks": [{"name": "test", "cmd": "grep -q verbose flag.txt"}],
        "agentPermissionMode": "acceptEdits",
        "attachPermissionMode": "acceptEdits",
        "minFreeDiskGb": 0,
    })
}

impl World {
    fn start_on(&self, host: &str) -> String {
        let key = self.ok(&["issue", "add", "Add a --verbose flag"]).trim().to_owned();
        self.ok(&["dispatch", &key, "--no-triage", "--host", host]);
        key
    }

    /// Waits for the draft, whose commit has to be in the operator's repository.
    #[track_caller]
    fn has_draft(&self, key: &str) -> Value {
        let task = self.wait_for(key, "pr_open,error,interrupted,needs_input");
        assert_eq!(task["status"], "pr_open", "{task}");
        assert_eq!(self.git(&["show", &format!("{}:flag.txt", task["branch"].as_str().unwrap())]), "verbose");
        assert_eq!(task["checks"][0]["passed"], true);
        task
    }

    #[track_caller]
    fn waits_because(&self, key: &str, words: &str) {
        let mut last = String::new();
        eventually(words, || {
            let why = self.ok(&["why", key]);
            if std::mem::replace(&mut last, why.clone()) != why {
                println!("{why}");
            }
            why.contains(words).then_some(())
        });
    }

    fn land(&self, key: &str) {
        self.ok(&["ready", key]);
        self.ok(&["land", key]);
        self.wait_for(key, "done");
    }
}
