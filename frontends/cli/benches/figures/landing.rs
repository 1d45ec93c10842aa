//! Landing many drafts, against a script that checks each merge before it commits that.

use std::process::Command;

use serde_json::json;

use crate::{row, scripted, timed};

/// A quick test suite.
const CHECK: &str = "sleep 1";

pub fn report() {
    for drafts in [10, 100] {
        let world = scripted::world(8);
        let keys = Vec::from_iter((1..=drafts).map(|number| format!("LOC-{number}")));
        let keys = Vec::from_iter(keys.iter().map(String::as_str));
        scripted::dispatch(&world, 1..=drafts);
        keys.iter().for_each(|key| drop(world.wait_for(key, "pr_open")));
        let file = world.config_dir().join("config.json");
        let mut config: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        config["checks"] = json!([{"name": "test", "cmd": CHECK}]);
        world.configure("config.json", config);
        world.ok(&["config", "reload"]);
        world.git(&["clone", "--quiet", ".", "../by-script"]);

        let script = format!(
            "for branch in $(git branch -r --list 'origin/loc-*'); do
                git merge -q --squash $branch; {CHECK}; git commit -qm $branch
            done"
        );
        let mut by_script = Command::new("sh");
        by_script.args(["-ec", &script]).current_dir(world.root.join("by-script")).env("HOME", &world.home);
        let floor = timed(|| assert!(by_script.output().unwrap().status.success()));
        let landing = timed(|| {
            world.ok(&[&["ready"], &keys[..]].concat());
            world.ok(&[&["land"], &keys[..]].concat());
        });
        row(
            &format!("`ready` and `land`, {drafts} drafts, with a check of 1 s"),
            &format!("{landing:.2?}"),
            &format!("{floor:.2?} by script"),
            "half the floor",
            landing <= floor / 2,
        );
    }
}
