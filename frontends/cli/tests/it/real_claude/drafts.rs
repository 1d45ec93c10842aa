//! From a sentence to a draft, and on to the default branch.

use coli_model_server::Reply;
use serde_json::json;

use super::{COMMIT, Rig, is_triage, summary, verdict, write_flag};
use crate::world::{each, write};

#[test]
fn run_reaches_pr_open_by_way_of_triage() {
    let rig = Rig::working([]);
    let (world, head) = (&rig.world, rig.world.git(&["rev-parse", "HEAD"]));
    write(&world.repo.join("README.md"), "Not committed\n");
    world
        .coli(&["run", "Add a --verbose flag"])
        .exits(0)
        .notes("triage")
        .notes("flag.txt")
        .prints("coli diff LOC-1");

    let task = rig.draft();
    assert_eq!(
        (&task["triage"]["verdict"], &task["pr"]["title"]),
        (&json!("do"), &json!("Add the verbose flag"))
    );
    assert_eq!(each(&task["spend"], "kind"), ["triage", "work"]);
    let requests = rig.model.requests();
    assert!(
        is_triage(&requests[0])
            && !requests[0].offers("Write")
            && requests[0].mentions("Add a --verbose flag")
    );
    assert!(requests[1].mentions("Put it in flag.txt."), "the work gets triage's plan");
    assert_eq!(
        (world.git(&["rev-parse", "HEAD"]), world.git(&["status", "--porcelain"])),
        (head, "M README.md".into())
    );
}

#[test]
fn run_reaches_pr_open_without_triage_and_the_draft_lands() {
    let rig = Rig::working([]);
    let world = &rig.world;
    let printed = world.coli(&["run", "Add a --verbose flag", "--no-triage", "--json"]).exits(0).json();
    assert_eq!((&printed["status"], &printed["triage"]), (&json!("pr_open"), &json!(null)));
    let task = rig.draft();
    assert_eq!(rig.turns(), [0, 1, 2]);
    assert_eq!(task["spend"][0]["tokens"]["input"], rig.model.billed().input);
    world.coli(&["diff", "LOC-1"]).exits(0).prints("+verbose");

    world.coli(&["land", "LOC-1"]).refuses(1, "ready");
    assert_eq!(world.json(&["ready", "LOC-1"])["pr"]["state"], "ready");
    assert_eq!(world.json(&["land", "LOC-1"])["status"], "done");
    assert_eq!(std::fs::read_to_string(world.repo.join("flag.txt")).unwrap(), "verbose\n");
}

#[test]
fn a_check_that_keeps_failing_ends_run_with_1_and_a_message_mends_it() {
    let rig = Rig::new(|request| match request.assistant_turns {
        0 => Reply::write("flag.txt", "quiet\n"),
        _ if request.latest.contains("Spell it out") => {
            write_flag().and_tool("Bash", json!({"command": COMMIT}))
        }
        _ => summary(),
    });
    let world = &rig.world;
    // It passes on the base, so its failure is the task's.
    let checks = json!([{"name": "test", "cmd": "test ! -e flag.txt || grep -q verbose flag.txt"}]);
    world.configure("config.json", json!({"agentPermissionMode": "acceptEdits", "checks": checks}));
    world
        .coli(&["run", "Add a flag", "--no-triage"])
        .exits(1)
        .prints("failed with status 1")
        .notes("LOC-1 failed");
    assert!(
        rig.model.requests()[2].latest.contains("grep -q verbose flag.txt"),
        "the failure went back once"
    );
    assert_eq!(rig.model.requests().len(), 3);
    world.ok(&["send", "LOC-1", "Spell it out"]);
    rig.draft();
}

#[test]
fn a_split_is_shown_trimmed_and_approved() {
    let item = |title: &str, blocked_by: &[u32]| json!({"title": title, "description": "A part.", "blocked_by": blocked_by});
    let items = json!([item("Schema", &[]), item("Gold plating", &[]), item("Importer", &[1])]);
    let rig = Rig::new(move |_| verdict("too_big", items.clone()));
    let world = &rig.world;
    world.coli(&["run", "Import everything"]).exits(3).prints("coli split LOC-1");
    world
        .coli(&["split", "LOC-1", "--drop", "2"])
        .exits(0)
        .prints("Gold plating (dropped)")
        .notes("--drop 2 --approve");
    assert_eq!(world.ok(&["split", "LOC-1", "--drop", "2", "--approve"]), "LOC-2\nLOC-3\n");
    assert_eq!(each(&world.json(&["issue", "show", "LOC-3"])["issue"]["blocked_by"], "title"), ["Schema"]);
    assert_eq!(each(&world.json(&["ls"]), "status"), ["tracking"]);
}

#[test]
fn doctor_finds_the_agent_and_calls_no_model() {
    let rig = Rig::working([]);
    rig.world.coli(&["doctor"]).exits(0).prints("Claude Code 2.").prints("ANTHROPIC_API_KEY");
    rig.world
        .coli_with(&["doctor"], |doctor| doctor.env_remove("ANTHROPIC_API_KEY"))
        .exits(1)
        .prints("not logged in");
    assert_eq!(rig.turns(), [0; 0]);
}
