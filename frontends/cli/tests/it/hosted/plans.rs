//! A written plan on Linear, with the daemon killed in the middle of its approval.

use std::sync::atomic::{AtomicUsize, Ordering};

use coli_doubles::{Match, Point, linear};
use serde_json::json;

use super::Hosted;
use crate::world::{World, each, eventually, write};

const PLAN: &str = r#"# Launch

The design.

```plan
{"milestones": [{"name": "Beta", "targetDate": "2030-01-31"}],
 "issues": [{"title": "A", "milestone": "Beta"}, {"title": "B", "blockedBy": ["A"]}, {"title": "C", "blockedBy": ["A", "B"]}]}
```
"#;

/// Its id and its hash.
fn written(world: &World) -> (String, String) {
    write(&world.root.join("plan.md"), PLAN);
    let id = world.ok(&["plan", "new", "--file", "../plan.md"]).trim_end().to_owned();
    let hash = world.json(&["plan", "show", &id])["hash"].as_str().unwrap().to_owned();
    (id, hash)
}

#[test]
fn each_issue_and_relation_is_made_once_wherever_the_daemon_is_killed() {
    // The project, the milestone, three issues and three relations.
    for (write, point) in (0..8).flat_map(|write| [(write, Point::BeforeEffect), (write, Point::AfterEffect)])
    {
        let Hosted { world, services } = &Hosted::new();
        let ((id, hash), seen) = (written(world), AtomicUsize::new(0));
        let hold = services.linear.hold(
            Match::when(move |request| request.is_write() && seen.fetch_add(1, Ordering::SeqCst) == write),
            point,
        );
        let approving = world.spawn(&["plan", "approve", &id, "--hash", &hash]);
        hold.wait_until_reached();
        world.crash_daemon();
        drop(hold);
        approving.finish().exits(0);
        world.coli(&["plan", "approve", &id, "--hash", &hash]).exits(0).prints("ENG-3");

        let issues = world.json(&["issue", "list"]);
        let blockers = Vec::from_iter(
            issues
                .as_array()
                .unwrap()
                .iter()
                .map(|it| (it["title"].as_str().unwrap(), it["blocked_by"].as_array().unwrap().len())),
        );
        assert_eq!(blockers, [("A", 0), ("B", 1), ("C", 2)], "killed at write {write}");
        assert_eq!(
            world.json(&["project", "show", "Launch"])["project"]["milestones"],
            json!([{"name": "Beta", "target_date": "2030-01-31"}])
        );
        assert_eq!(each(&world.json(&["project", "list"]), "name"), ["Launch"]);
    }
}

#[test]
fn an_outage_delays_an_approval_and_the_commands_publish_pull_and_report() {
    let Hosted { world, services } = &Hosted::new();
    let (id, hash) = written(world);
    world.coli(&["plan", "approve", &id, "--hash", &hash[1..]]).refuses(1, "not the hash");
    services.linear.fail(Match::field("issueCreate"), usize::MAX, linear::failures::bad_gateway());
    world.coli(&["plan", "approve", &id, "--hash", &hash]).refuses(1, "keeps trying");
    services.linear.recover();
    eventually("the approval", || {
        (world.json(&["plan", "show", "launch"])["status"] == "approved").then_some(())
    });

    world.ok(&["plan", "publish", &id]);
    assert_eq!(world.ok(&["project", "doc", "Launch", "Design"]).trim_end(), "# Launch\n\nThe design.");

    world.ok(&["project", "doc", "Launch", "Design", "A teammate's design."]);
    world.coli(&["plan", "publish", &id]).refuses(1, "has changed since");
    world
        .coli(&["plan", "show", &id])
        .exits(0)
        .prints("A teammate's design.")
        .prints("Wave 3")
        .prints("after 1, 2");
    world.ok(&["plan", "pull", &id]);
    assert!(world.ok(&["plan", "show", &id, "--draft"]).starts_with("A teammate's design.\n\n```plan\n"));

    world.ok(&["plan", "update", &id]);
    world.coli(&["project", "show", "Launch"]).exits(0).prints("Done: 0 of 3 planned issues.");
    world.coli(&["audit"]).exits(0).prints("publish_design").prints("create_issue");
}
