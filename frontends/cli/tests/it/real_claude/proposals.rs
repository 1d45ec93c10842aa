//! An agent writes an issue or a project, and nothing is filed before the operator's word.

use coli_model_server::Reply;
use serde_json::json;

use super::Rig;
use crate::world::{Running, each, write_script};

fn writer() -> Rig {
    Rig::new(|request| {
        Reply::structured(if request.mentions("You are writing a project") {
            json!({"name": "Uploads", "description": "All of them.", "milestones": ["Beta", "Launch"]})
        } else {
            json!({"title": "Retry uploads", "description": "They fail.", "labels": ["bug"], "priority": 2})
        })
    })
}

#[test]
fn without_a_terminal_a_draft_waits_to_be_filed_or_discarded() {
    let Rig { world, model } = &writer();
    world
        .coli(&["issue", "draft", "uploads fail"])
        .exits(3)
        .prints("They fail.")
        .notes("coli proposal file p-");
    let request = &model.requests()[0];
    assert!(request.mentions("uploads fail") && !request.offers("Bash") && !request.offers("Write"));
    let second = world.coli(&["issue", "draft", "and again", "--json"]).exits(3).json();
    assert_eq!(world.json(&["issue", "list"]), json!([]));

    world.crash_daemon();
    let listed = world.json(&["proposal", "list"]);
    assert_eq!(each(&listed, "sentence"), ["uploads fail", "and again"]);
    let (first, second) = (each(&listed, "id")[0], second["id"].as_str().unwrap());
    world.coli(&["proposal", "show", first]).exits(0).prints("waiting for you").prints("Retry uploads");
    assert_eq!(world.ok(&["proposal", "file", first]), "LOC-1\n");
    world.coli(&["proposal", "file", first]).refuses(1, "filed already, as LOC-1");
    world.ok(&["proposal", "discard", second]);
    world.coli(&["proposal", "file", second]).refuses(1, "discarded");
    world.coli(&["proposal", "show", "p-0"]).refuses(1, "`coli proposal list`");

    let issues = world.json(&["issue", "list"]);
    assert_eq!(each(&issues, "title"), ["Retry uploads"]);
    assert_eq!((&issues[0]["priority"], &issues[0]["labels"]), (&json!(2), &json!(["bug"])));
}

#[test]
fn yes_files_a_project_with_its_milestones() {
    let Rig { world, .. } = &writer();
    assert_eq!(
        world.coli(&["project", "draft", "uploads", "--yes"]).exits(0).notes("Beta").stdout,
        "Uploads\n"
    );
    let project = &world.json(&["project", "show", "Uploads"])["project"];
    assert_eq!(each(&project["milestones"], "name"), ["Beta", "Launch"]);
}

#[test]
fn at_a_terminal_an_edit_survives_a_mistake_and_a_later() {
    let Rig { world, .. } = &writer();
    // The first edit breaks the form, and the second mends it.
    let editor = world.root.join("my editor");
    let edits = "s/^Priority: 9/Priority: 1/; s/^Priority: 2/Priority: 9/; s/They fail/They time out/";
    write_script(&editor, &format!(r#"sed '{edits}' "$2" > "$2.new" && mv "$2.new" "$2""#));
    let mut command = world.command(&["issue", "draft", "uploads fail"]);
    command.env("EDITOR", format!("'{}' --wait", editor.display()));
    let mut draft = Running::at_terminal(&command);
    draft.expect("They fail.").expect("for later: ").send("e\n");
    draft.expect("the priority cannot be").expect("for later: ").send("y\n");
    draft.expect("cannot be filed").expect("for later: ").send("e\n");
    draft.expect("They time out.").expect("for later: ").send("\n");
    let screen = anstream::adapter::strip_str(&draft.finish().exits(3).stdout).to_string();
    assert_eq!(world.json(&["issue", "list"]), json!([]));

    let advice = screen.split_once("coli proposal file").unwrap().1.split_whitespace().take(3);
    let mut file = world.at_terminal(&["proposal", "file"].into_iter().chain(advice).collect::<Vec<_>>());
    file.expect("They time out.").expect("for later: ").send("y\n");
    file.finish().exits(0).prints("LOC-1");
    let issue = &world.json(&["issue", "show", "LOC-1"])["issue"];
    assert_eq!((&issue["description"], &issue["priority"]), (&json!("They time out."), &json!(1)));
}
