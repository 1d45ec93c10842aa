//! A whole task with the real Claude Code, against a shell script that does only the work.

use std::process::Command;
use std::time::Duration;

use coli_model_server::{Gate, ModelServer, Reply};
use serde_json::json;

use crate::world::{Running, World};
use crate::{median, meter, row, timed};

const ROUNDS: usize = 11;
const CHECK: &str = "grep -q verbose flag.txt";
const SCHEMA: &str = r#"{"type":"object","properties":{"title":{"type":"string"},"body":{"type":"string"}}}"#;
const HELD: &str = "Wait here";

const SCRIPT: &str = r#"
    git worktree add -q -b "by-hand-$1" "../by-hand/$1" main && cd "../by-hand/$1"
    claude -p --permission-mode acceptEdits --json-schema "$2" "Add a --verbose flag" </dev/null
    git add -A && git commit -qm "Add the flag"
    sh -c "$3"
"#;

pub fn report() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = ModelServer::start(move |request| {
        let summary = Reply::structured(json!({"title": "Add the flag", "body": "It prints more."}));
        match request.assistant_turns {
            0 => Reply::write("flag.txt", "verbose\n"),
            _ if request.mentions(HELD) => summary.held_at(&held),
            _ => summary,
        }
    });
    let world = World::with_environment(model.environment());
    let checks = json!([{"name": "test", "cmd": CHECK}]);
    world.configure("config.json", json!({"agentPermissionMode": "acceptEdits", "checks": checks}));
    world.ok(&["daemon", "start"]);

    let round = |number: usize| {
        let mut script = Command::new("sh");
        script.args(["-ec", SCRIPT, "sh", &number.to_string(), SCHEMA, CHECK]).current_dir(&world.repo);
        let by_hand =
            timed(|| drop(Running::piped(script.env_clear().envs(model.environment())).finish().exits(0)));
        (timed(|| drop(world.ok(&["run", "--no-triage", "Add a --verbose flag"]))), by_hand)
    };
    let (runs, scripts): (Vec<Duration>, Vec<Duration>) = (0..ROUNDS).map(round).unzip();
    let (run, script) = (median(runs), median(scripts));
    let holds = run <= script.mul_f64(1.5);
    row(
        "`coli run --no-triage` with the real `claude`",
        &format!("{run:.0?}"),
        &format!("{script:.0?}"),
        "1.5× the floor",
        holds,
    );

    let running = world.spawn(&["run", "--no-triage", HELD]);
    gate.wait_until_reached();
    let runner = meter::private_mb(world.runners_of_tasks()[0]);
    let floor = meter::private_mb(world.pids_of("supervisor")[0]);
    row(
        "A runner's private memory",
        &format!("{runner:.1} MB"),
        &format!("{floor:.1} MB"),
        "4 MB",
        runner <= 4.0,
    );
    gate.release();
    running.finish().exits(0);
}
