//! `verify`, with a judge that can only read.

use coli_model_server::Reply;
use serde_json::json;

use super::{COMMIT, Rig, is_triage, summary, verdict, write_flag};
use crate::world::each;

#[test]
fn a_fresh_read_only_session_judges_the_diff() {
    let rig = Rig::new(|request| match request.assistant_turns {
        _ if is_triage(request) && request.latest.contains("> +verbose") => Reply::structured(
            json!({"criteria": [{"number": 1, "met": true, "reason": "It is in flag.txt."}]}),
        ),
        _ if is_triage(request) => verdict("do", json!([])),
        0 => write_flag(),
        1 => Reply::bash(COMMIT),
        _ => summary(),
    });
    let checks = json!([{"name": "test", "cmd": "grep -q verbose flag.txt"}]);
    rig.world.configure(
        "config.json",
        json!({"agentPermissionMode": "acceptEdits", "checks": checks, "verify": true}),
    );
    rig.world
        .coli(&["run", "Add a flag"])
        .exits(0)
        .prints("A model's verdict (claude")
        .prints("met: The flag is there.");
    assert_eq!(each(&rig.draft()["spend"], "kind"), ["triage", "work", "verify"]);
}
