//! A world whose agent is `agent.sh`, under real runners and behind the real adapter.

use std::ops::RangeInclusive;

use serde_json::json;

use crate::world::{World, write};

pub fn world(concurrency: u32) -> World {
    let world = World::with_environment(vec![("PATH".into(), std::env::var_os("PATH").unwrap())]);
    let agent = world.root.join("agent.sh");
    write(&agent, include_str!("agent.sh"));
    let config = json!({
        "agentPermissionMode": "acceptEdits", "concurrency": concurrency,
        "checks": [{"name": "test", "cmd": "ls"}], "runtimes": {"claude": {"command": "sh", "args": [agent]}},
    });
    world.configure("config.json", config);
    world
}

/// Files and dispatches the issues with these numbers, which have to be the next ones.
pub fn dispatch(world: &World, numbers: RangeInclusive<u32>) {
    let requests = numbers.flat_map(|number| {
        let key = format!("LOC-{number}");
        [
            json!({"type": "create_issue", "title": format!("Make {key} do what it says")}),
            json!({"type": "dispatch", "key": key, "triage": false}),
        ]
    });
    let lines: String = requests.map(|request| format!("{request}\n")).collect();
    assert!(!world.coli_reading(&["--headless"], lines).exits(0).stdout.contains(r#""ok":false"#));
}
