//! From a goal to landed work, and the planner in a terminal.

use coli_model_server::{Gate, Reply};
use serde_json::json;

use super::{Rig, summary};
use crate::world::{Running, each, write};

/// Each issue's name, and those that it waits for.
const DIAMOND: [(&str, &[&str]); 5] = [
    ("top", &[]),
    ("left", &["top"]),
    ("middle", &["top"]),
    ("right", &["top"]),
    ("bottom", &["left", "middle", "right"]),
];

fn drafted() -> Reply {
    let title = |name: &&str| format!("Build the {name}");
    let issues = DIAMOND.map(|(name, blockers)| json!({"title": title(&name), "blockedBy": Vec::from_iter(blockers.iter().map(title)), "scope": [name]}));
    Reply::structured(
        json!({"reply": "A diamond.", "draft": format!("# Diamond\n\nFive parts.\n\n```plan\n{}\n```\n", json!({"issues": issues}))}),
    )
}

#[test]
fn a_goal_becomes_a_diamond_that_is_worked_in_parallel_and_lands_in_order() {
    let gates = [(); 3].map(|()| Gate::new());
    let Rig { world, model } = &Rig::new({
        let gates = gates.clone();
        move |request| {
            let place =
                (0..5).find(|place| request.mentions(&format!("You are resolving LOC-{}", place + 1)));
            let Some(place) = place else {
                return if request.assistant_turns == 0 { Reply::bash("touch planned") } else { drafted() };
            };
            let (name, blockers) = DIAMOND[place];
            // It can do its part only on a base that has those of its blockers.
            let work = Reply::bash(&format!("ls README.md {} && touch {name}", blockers.join(" ")));
            match place.checked_sub(1).and_then(|place| gates.get(place)) {
                _ if request.assistant_turns > 0 => summary(),
                Some(gate) => work.held_at(gate),
                None => work,
            }
        }
    });
    world.configure(
        "config.json",
        json!({"agentPermissionMode": "acceptEdits", "checks": [{"name": "test", "cmd": "test -e top"}]}),
    );
    let id =
        world.coli(&["plan", "new", "Build a diamond"]).exits(0).notes("A diamond.").notes("Wave 3").stdout;
    let plan = world.json(&["plan", "show", id.trim_end()]);
    assert!(
        !model.requests()[0].offers("Bash")
            && !std::path::Path::new(plan["worktree"].as_str().unwrap()).join("planned").exists()
    );
    world.ok(&[
        "plan",
        "approve",
        id.trim_end(),
        "--hash",
        plan["hash"].as_str().unwrap(),
        "--dispatch",
        "--no-stack",
    ]);

    let land = |key| {
        assert_eq!(world.wait_for(key, "pr_open,error,needs_input")["status"], "pr_open");
        world.ok(&["ready", key]);
        world.ok(&["land", key]);
    };
    land("LOC-1");
    gates.iter().for_each(Gate::wait_until_reached);
    assert_eq!(each(&world.json(&["ls"]), "status"), ["done", "working", "working", "working", "blocked"]);
    gates.iter().for_each(Gate::release);
    land("LOC-2");

    // The other two land as one change.
    for key in ["LOC-3", "LOC-4"] {
        world.wait_for(key, "pr_open");
    }
    world.coli(&["integrate", "LOC-3", "LOC-5"]).exits(1).notes("LOC-5 is blocked");
    let hash = world.json(&["integrate", "LOC-4", "LOC-3"])["hash"].as_str().unwrap().to_owned();
    assert_eq!(world.json(&["integrate", "LOC-3", "LOC-4", "--hash", &hash])["key"], "LOC-6");
    land("LOC-6");
    land("LOC-5");
    assert_eq!(each(&world.json(&["ls"]), "status"), ["done"; 6]);
    assert_eq!(world.git(&["ls-files"]), "README.md\nbottom\nleft\nmiddle\nright\ntop");
}

#[test]
fn a_terminal_and_the_headless_chat_are_one_conversation() {
    const TYPED: &str = "Greetings from the keyboard";
    let Rig { world, model } = &Rig::new(|request| match request.wants_result {
        true if request.mentions(TYPED) => drafted(),
        true => Reply::structured(json!({"reply": "Ready."})).saying("Briefed"),
        false => Reply::text("Acknowledged"),
    });
    world.ok(&["project", "add", "Diamond", "--desc", "The published design."]);
    let id = world.json(&["plan", "open", "Diamond"])["id"].as_str().unwrap().to_owned();
    assert_eq!(model.requests(), []);
    // What a person has clicked through long before their first attach.
    let (worktree, trusted) =
        (world.root.join("app-worktrees").join(&id), json!({"hasTrustDialogAccepted": true}));
    let seen = json!({
        "hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {worktree.to_str().unwrap(): trusted, world.repo.to_str().unwrap(): trusted},
    });
    write(&world.home.join(".claude.json"), &seen.to_string());

    let mut attach = Running::at_terminal(world.command(&["plan", "attach", &id]).env("TERM", "xterm"));
    attach.expect("Briefed");
    world.coli(&["plan", "say", &id, "Hello"]).refuses(1, "is open in a terminal");
    attach.send(TYPED);
    attach.expect("keyboard").send("\r");
    attach.expect("Acknowledged").send("/exit");
    attach.expect("exit").send("\r");
    attach.expect("[Y/n] ").send("\n");
    attach.finish().exits(0).prints("Wave 3");

    let requests = model.requests();
    assert!(requests.iter().any(|it| it.latest.contains(TYPED) && it.mentions("The published design.")));
    assert_eq!(each(&world.json(&["plan", "show", &id])["spend"], "kind"), ["plan", "attach", "plan"]);
}
