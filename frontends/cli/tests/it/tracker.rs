//! `coli issue` and `coli project`.

use serde_json::json;

use crate::world::{World, each};

#[test]
fn issues_are_filed_related_commented_on_and_closed() {
    let world = World::new();
    assert_eq!(world.json(&["issue", "list"]), json!([]));
    assert_eq!(world.ok(&["issue", "add", "Parent"]), "LOC-1\n");
    assert_eq!(world.json(&["issue", "add", "Schema", "--parent", "loc-1"]), json!({"key": "LOC-2"}));
    let flags = ["--blocked-by", "LOC-2", "--priority", "1", "--label", "db", "--desc", "-"];
    world
        .coli_reading(&[&["issue", "add", "Importer"], &flags[..]].concat(), "\u{feff}One\r\nTwo\r\n")
        .exits(0);
    world.ok(&["issue", "comment", "LOC-3", "Mind the nulls."]);

    let shown = world.json(&["issue", "show", "loc-3"]);
    assert_eq!(
        (&shown["issue"]["description"], &shown["issue"]["priority"]),
        (&json!("One\nTwo"), &json!(1))
    );
    assert_eq!(each(&shown["issue"]["blocked_by"], "key"), ["LOC-2"]);
    world.coli(&["issue", "show", "LOC-3"]).exits(0).prints("urgent").prints("Mind the nulls.");
    assert_eq!(each(&world.json(&["issue", "list", "--label", "db"]), "key"), ["LOC-3"]);

    world.ok(&["issue", "close", "LOC-3", "--cancelled"]);
    assert_eq!(each(&world.json(&["issue", "list"]), "key"), ["LOC-1", "LOC-2"]);
    assert_eq!(world.json(&["issue", "show", "LOC-3"])["issue"]["state"], "cancelled");
    world.coli(&["issue", "list", "--all"]).exits(0).prints("Importer");
    assert_eq!(each(&world.json(&["issue", "list", "--state", "started,cancelled"]), "key"), ["LOC-3"]);
    world.ok(&["issue", "reopen", "LOC-3"]);
    assert_eq!(
        each(&world.json(&["issue", "list"]), "key"),
        ["LOC-3", "LOC-1", "LOC-2"],
        "the urgent one first"
    );
}

#[test]
fn an_issue_that_is_refused_is_not_filed() {
    let world = World::new();
    world.coli(&["issue", "add", "Orphan", "--parent", "LOC-9"]).refuses(1, "LOC-9");
    assert_ne!(world.coli(&["issue", "add", "  "]).notes("empty").code, Some(0));
    assert_eq!(world.json(&["issue", "list", "--all"]), json!([]));
}

#[test]
fn a_project_has_milestones_documents_and_issues() {
    let world = World::new();
    world.ok(&["project", "add", "Launch", "--desc", "The first release"]);
    world.ok(&["project", "milestone", "launch", "Beta", "--date", "2030-01-31"]);
    world.coli_reading(&["project", "doc", "Launch", "Plan", "-"], "# Plan\n\nShip it.\n").exits(0);
    world.ok(&["issue", "add", "Inside", "--project", "Launch", "--milestone", "Beta"]);
    world.ok(&["issue", "add", "Outside"]);

    world.coli(&["project", "list"]).exits(0).prints("The first release");
    world.coli(&["project", "show", "Launch"]).exits(0).prints("Beta (2030-01-31)").prints("Plan");
    assert_eq!(world.ok(&["project", "doc", "Launch", "plan"]), "# Plan\n\nShip it.\n");
    assert_eq!(each(&world.json(&["issue", "list", "--project", "Launch"]), "title"), ["Inside"]);
    world.coli(&["project", "doc", "Launch", "Budget"]).refuses(1, "It has: Plan.");
    world.coli(&["project", "show", "Landing"]).refuses(1, "Landing");
}
