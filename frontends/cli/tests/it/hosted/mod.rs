//! The binary against Linear's and GitHub's doubles and a real bare remote, with no agent.

mod commands;
mod outages;
mod plans;
mod setup;
mod tokens;

use coli_doubles::github::{OPERATOR, Pull};
use serde_json::{Value, json};

use crate::world::{Services, World};

/// The world comes first, so that its daemon stops while the services are still there.
struct Hosted {
    world: World,
    services: Services,
}

impl Hosted {
    fn unconfigured() -> Self {
        let services = Services::start();
        Self { world: services.world(Vec::new()), services }
    }

    fn with(changes: Value) -> Self {
        let hosted = Self::unconfigured();
        hosted.services.configure(&hosted.world, changes);
        hosted
    }

    fn new() -> Self {
        Self::with(json!({}))
    }

    /// Gives ENG-1 a task, and pins a pull request that the operator opened by hand.
    fn open_pull(&self) -> Pull {
        let Self { world, services: Services { linear, remote, .. } } = self;
        linear.add("Add a flag");
        world.coli(&["run", "--manual", "eng-1"]).exits(3);
        remote.commit("by-hand", "flag.txt", "verbose\n");
        let pull = remote.open_pull(OPERATOR, "by-hand", "main", "Add the flag", "It prints more.");
        let task = world.json(&["edit", "ENG-1", "--pr", "1"]);
        assert_eq!((&task["pr"]["number"], &task["pr_pinned"]), (&json!(1), &json!(true)), "{task}");
        world.wait_for("ENG-1", "pr_open");
        pull
    }
}
