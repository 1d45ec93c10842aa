//! The binary, its daemon and runners, and the real Claude Code. Only the model's replies are scripted.

mod attach;
mod backup;
mod conversation;
mod crashes;
mod drafts;
pub mod hosted;
mod hostile;
mod judging;
mod outward;
mod plans;
mod proposals;

use coli_model_server::{ModelServer, Reply, Request};
use serde_json::{Value, json};

use crate::world::{Process, World};

pub const COMMIT: &str = "git add -A && git commit -qm 'Add the flag'";

/// The fields are dropped in this order, so the agents stop while their home is still there.
pub struct Rig {
    pub world: World,
    pub model: ModelServer,
}

impl Rig {
    fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let model = ModelServer::start(script);
        model.allow(&["Bash"]);
        let world = World::with_environment(model.environment());
        // `auto` needs a check that only the real API makes.
        let checks = json!([{"name": "test", "cmd": "grep -q verbose flag.txt"}]);
        let mode = "acceptEdits";
        world.configure(
            "config.json",
            json!({"agentPermissionMode": mode, "attachPermissionMode": mode, "checks": checks}),
        );
        Self { world, model }
    }

    /// Triage says to do it. The work takes these steps, then writes the flag, commits and sums up.
    pub fn working(steps: impl IntoIterator<Item = Reply>) -> Self {
        let steps: Vec<Reply> = steps.into_iter().chain([write_flag(), Reply::bash(COMMIT)]).collect();
        Self::new(move |request| match steps.get(request.assistant_turns) {
            _ if is_triage(request) => verdict("do", json!([])),
            Some(step) => step.clone(),
            None => summary(),
        })
    }

    /// Starts LOC-1 with no triage.
    pub fn dispatch(&self) {
        self.world.ok(&["issue", "add", "Add a --verbose flag"]);
        self.world.ok(&["dispatch", "LOC-1", "--no-triage"]);
    }

    #[track_caller]
    pub fn agent_pid(&self) -> u32 {
        let is_agent = |process: &Process| process.args.iter().any(|arg| arg == "--input-format=stream-json");
        let agents: Vec<Process> = self.world.processes().into_iter().filter(is_agent).collect();
        assert_eq!(agents.len(), 1, "{agents:?}");
        agents[0].pid
    }

    /// Waits for LOC-1's draft, which has to hold the agent's commit and to have passed its check.
    #[track_caller]
    pub fn draft(&self) -> Value {
        let task = self.world.wait_for("LOC-1", "pr_open,error,interrupted");
        assert_eq!((&task["status"], &task["pr"]["state"]), (&json!("pr_open"), &json!("draft")), "{task}");
        let branch = task["branch"].as_str().unwrap();
        assert_eq!(self.world.git(&["log", "-1", "--format=%s", branch]), "Add the flag");
        assert_eq!(self.world.git(&["show", &format!("{branch}:flag.txt")]), "verbose");
        assert_eq!(task["checks"][0]["passed"], true);
        task
    }

    /// How far the conversation had got at each request. A number that repeats is a request that did.
    pub fn turns(&self) -> Vec<usize> {
        self.model.requests().iter().map(|request| request.assistant_turns).collect()
    }
}

pub fn is_triage(request: &Request) -> bool {
    !request.offers("Bash")
}

pub fn verdict(verdict: &str, split: Value) -> Reply {
    Reply::structured(json!({
        "verdict": verdict, "reason": "So it seems.", "plan": "Put it in flag.txt.",
        "acceptance_criteria": ["The flag is there."], "verification": "local", "questions": [], "split": split,
    }))
}

pub fn write_flag() -> Reply {
    Reply::write("flag.txt", "verbose\n")
}

pub fn summary() -> Reply {
    Reply::structured(json!({"title": "Add the verbose flag", "body": "It prints more."}))
}
