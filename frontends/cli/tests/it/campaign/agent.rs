//! What the model says in a campaign, and the record of what the runtime reports.

use std::path::PathBuf;
use std::{env, fs};

use coli_model_server::{ModelServer, Reply, Request};
use coli_protocol::SessionId;
use serde_json::{Value, json};

use crate::elsewhere::sshd::Sshd;
use crate::real_claude::hosted::Hosted;
use crate::real_claude::verdict;
use crate::world::{Services, World, write};

/// In an issue, it has the agent ask before it works.
pub const ASK_FIRST: &str = "Ask which colour.";
/// Every answer starts with this.
pub const ANSWER: &str = "colour-number-";
pub const PROPOSAL: &str = "something to propose";
/// In an issue, it has the agent post to its project's channel and take a lease.
pub const COORDINATE: &str = "Take turns.";
pub const IN_A_WINDOW: &str = "Write the file, in a window.";
/// Every issue is in this one.
pub const PROJECT: &str = "Campaign";
/// A plan's goal is this, a number, and a full stop.
pub const GOAL: &str = "Plan-number-";
pub const PLANNED: [&str; 2] = ["first", "second"];

pub const WINDOW: &str = "terminal/claude:sonnet";
/// Operators take these in turn.
pub const MODELS: [&str; 7] =
    ["sonnet", "sonnet", "gpt-5.5", "sonnet", "gemini/gemini-2.5-pro", WINDOW, "sonnet"];

pub const HOST: &str = "vm";

const REVIEW: &str = "Fine.\n\n```findings\n[{\"comment\": \"Looks good\"}]\n```\n";

/// It leaves a process behind, so that a session which was not ended whole shows as a second writer.
/// It adds a script and its test too, so that every round of the checks runs.
const WORK: &str = r#"(sleep 900 >/dev/null 2>&1 &); sleep 0.5; k=$COLI_TASK; echo "$k" > "$k.txt"; mkdir -p tests
echo "test -s $k.txt" > "$k.sh"; echo ". ./$k.sh" > "tests/$k.sh"; echo did-the-work"#;

/// The manifest has each checkout seeded from the prepared base.
const PROJECT_FILES: [(&str, &str); 3] = [
    (".gitignore", "node_modules\n"),
    ("package.json", r#"{"dependencies": {"left-pad": "1"}}"#),
    (".coli.toml", "setup = 'mkdir -p node_modules; touch node_modules/ready'\nteardown = 'true'\n"),
];
const CHECK: &str = r#"sleep 0.1; test -e node_modules/ready && for t in tests/*; do test ! -e "$t" || sh "$t" || exit 1; done"#;

/// The real CLI in the wrapper's own process, with a copy of its output for each session.
const RECORDING: &str = "exec claude \"$@\" > >(exec tee \"$HOME/reported/${COLI_RUNNER##*/}\")";

/// The host has the daemon's `HOME`, so whatever looks for the world's processes finds the host's too.
pub fn stage() -> (Hosted, Sshd) {
    let (model, services) = (ModelServer::start(reply), Services::start());
    let (mut environment, programs) = (model.environment(), model.home().join("bin"));
    let (_, path) = environment.iter_mut().find(|(name, _)| name == "PATH").unwrap();
    *path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(path))).unwrap();
    let hosted = Hosted { world: services.world(environment), model, services };
    let (world, wrapper) = (&hosted.world, hosted.world.root.join("recording.bash"));
    let sshd = Sshd::start(world, hosted.model.environment());
    // That is where the `ssh` is which knows this server.
    std::os::unix::fs::symlink(world.root.join("bin"), programs).unwrap();
    PROJECT_FILES.iter().for_each(|(name, content)| world.commit(name, content));
    world.git(&["push", "--quiet", "origin", "main"]);
    write(&wrapper, RECORDING);
    fs::create_dir(world.home.join("reported")).unwrap();
    let config = json!({
        "agentPermissionMode": "acceptEdits", "concurrency": 3, "pollSeconds": 2, "minFreeDiskGb": 0,
        "checks": [{"name": "test", "cmd": CHECK}],
        "runtimes": {"claude": {"command": "bash", "args": [wrapper]}, "terminal/claude": {"command": "claude"}},
        "hosts": {HOST: {"ssh": HOST, "command": sshd.coli(), "root": host_root(world), "concurrency": 2}},
        "experimental": true, "experiments": ["coordination"],
    });
    hosted.model.allow_commands();
    hosted.model.trust(&world.repo);
    hosted.services.linear.add_project(PROJECT);
    hosted.services.configure(world, config);
    (hosted, sshd)
}

pub fn host_root(world: &World) -> PathBuf {
    world.root.join("host")
}

/// It goes by the conversation alone, which a kill may have cut anywhere.
fn reply(request: &Request) -> Reply {
    match &request.last_tool_result {
        _ if request.mentions(PROPOSAL) => {
            Reply::structured(json!({"title": "Proposed", "description": "So.", "labels": [], "priority": 0}))
        }
        _ if request.mentions("You are triaging") => verdict("do", json!([])),
        _ if request.mentions("You are reviewing") => {
            Reply::structured(json!({"reply": "Read.", "document": REVIEW}))
        }
        _ if request.mentions("You are planning") => planned(request),
        _ if request.mentions("Do not answer the request") => Reply::text("A window's title"),
        _ if !request.mentions("You are resolving") => Reply::structured(json!({"items": []})),
        _ if is_asked_to_post(request) => Reply::coli("channel_post", json!({"message": "I take the file."})),
        _ if request.mentions(COORDINATE) && request.assistant_turns == 1 => {
            Reply::coli("claim_resource", json!({"resource": "the-file"}))
        }
        _ if request.mentions(ASK_FIRST) && !request.mentions(ANSWER) => {
            Reply::ask("Which?", &["Red", "Blue"])
        }
        Some(result) if result.text.contains("did-the-work") && request.mentions(IN_A_WINDOW) => {
            Reply::text("It is there.")
        }
        Some(result) if result.text.contains("did-the-work") => {
            Reply::structured(json!({"title": "Add the file", "body": "It is there."}))
        }
        _ => Reply::bash(WORK),
    }
}

pub fn is_asked_to_post(request: &Request) -> bool {
    request.mentions("You are resolving") && request.mentions(COORDINATE) && request.assistant_turns == 0
}

/// A project that has the goal for a name, with two issues of which one waits for the other.
fn planned(request: &Request) -> Reply {
    let said = request.messages.concat();
    let goal = said[said.rfind(GOAL).unwrap()..].split('.').next().unwrap();
    let [first, second] = PLANNED.map(|part| format!("{goal} {part}"));
    let issues = json!({"issues": [{"title": first}, {"title": second, "blockedBy": [first]}]});
    Reply::structured(
        json!({"reply": "Drafted.", "draft": format!("# {goal}\n\nTwo parts.\n\n```plan\n{issues}\n```\n")}),
    )
}

/// Input tokens, output tokens, and millionths of a dollar.
pub type Use = [u64; 3];

/// What each headless Claude Code had reported in all: before its first turn, and then after each.
pub fn reported(world: &World) -> Vec<(SessionId, Vec<Use>)> {
    let session = |entry: fs::DirEntry| {
        let (mut sum, mut sums) = ([0; 3], vec![[0; 3]]);
        for line in String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).lines() {
            let frame: Value = serde_json::from_str(line).unwrap_or_default();
            let Some(shares) = frame["model_usage_since_last_result"].as_object() else { continue };
            for share in shares.values() {
                sum[0] += share["inputTokens"].as_u64().unwrap();
                sum[1] += share["outputTokens"].as_u64().unwrap();
                sum[2] += (share["costUSD"].as_f64().unwrap() * 1e6).round() as u64;
            }
            sums.push(sum);
        }
        (SessionId::new(entry.file_name().to_str().unwrap()), sums)
    };
    fs::read_dir(world.home.join("reported")).unwrap().map(|entry| session(entry.unwrap())).collect()
}
