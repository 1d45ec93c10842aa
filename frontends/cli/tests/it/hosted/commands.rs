//! The commands that need a remote tracker or a remote forge.

use coli_doubles::github::{Job, PullState, REVIEWER};
use coli_doubles::{Linear, Match, Seed};
use serde_json::json;

use super::Hosted;
use crate::world::{each, eventually};

#[test]
fn issues_are_listed_and_filed_by_team() {
    let Hosted { world, services } = &Hosted::new();
    let linear = &services.linear;
    linear.add_team("OPS", Linear::STATES);
    linear.add(Seed::titled("Mine").assignee(Linear::ME));
    linear.add(Seed::titled("Theirs").assignee("colleague").label("bug"));
    assert_eq!(world.ok(&["issue", "add", "Rotate the logs", "--team", "ops"]), "OPS-1\n");
    assert_eq!(each(&world.json(&["teams"]), "key"), ["ENG", "OPS"]);
    for (flags, keys) in [
        (&[][..], &["ENG-1", "ENG-2"][..]),
        (&["--team", "OPS"], &["OPS-1"]),
        (&["--mine"], &["ENG-1"]),
        (&["--label", "bug"], &["ENG-2"]),
    ] {
        assert_eq!(each(&world.json(&[&["issue", "list"], flags].concat()), "key"), keys);
    }
    world.coli(&["issue", "list"]).exits(0).prints("Todo").prints("you").prints("colleague");
    world.coli(&["issue", "add", "Nowhere", "--team", "WEB"]).refuses(1, "WEB");
    world.coli(&["run", "ENG-9"]).refuses(1, "ENG-9");
    assert_eq!(linear.issues().len(), 3);
}

#[test]
fn github_issues_are_keyed_by_repository_and_team_picks_the_default() {
    let Hosted { world, services } = &Hosted::unconfigured();
    let (site, site_remote) = (world.add_repo("checkout"), services.github.create_repo("acme/site"));
    let url = site_remote.path();
    world.git(&["-C", site.to_str().unwrap(), "remote", "add", "origin", url.to_str().unwrap()]);
    let repos = json!([{"path": world.repo}, {"path": site, "github": "acme/site"}]);
    services.configure(world, json!({"provider": "github", "team": "Site", "repos": repos}));
    assert_eq!(world.ok(&["issue", "add", "A page"]), "site-1\n");
    assert_eq!(world.ok(&["issue", "add", "A flag", "--team", "app"]), "app-1\n");
    assert_eq!(each(&world.json(&["issue", "list"]), "key"), ["site-1"]);

    assert_eq!(world.manual_task("APP-1")["key"], "app-1");
    services.remote.close_issue(1, "NOT_PLANNED");
    world.ok(&["refresh"]);
    world.wait_for("app-1", "cancelled");
    assert_eq!(services.linear.count(Match::any()), 0);
}

#[test]
fn an_update_without_a_health_keeps_the_projects() {
    let Hosted { world, .. } = &Hosted::new();
    world.ok(&["project", "add", "Launch"]);
    world.ok(&["project", "update", "launch", "The importer slipped.", "--health", "at_risk"]);
    world.coli_reading(&["project", "update", "Launch", "-"], "Still on it.\n").exits(0);
    let shown = world.json(&["project", "show", "Launch"]);
    assert_eq!(each(&shown["updates"], "body"), ["The importer slipped.", "Still on it."]);
    assert_eq!(shown["project"]["health"], "at_risk");
    world.coli(&["project", "show", "Launch"]).exits(0).prints("at risk").prints("Still on it.");
}

#[test]
fn a_pull_requests_ci_review_conflict_and_alerts_are_shown() {
    let hosted = Hosted::with(json!({"addressReviews": false}));
    let (pull, Hosted { world, services }) = (hosted.open_pull(), &hosted);
    world
        .coli(&["show", "ENG-1"])
        .exits(0)
        .prints("pinned")
        .prints("nothing has reported")
        .prints("no conflicts");

    services.remote.set_jobs("by-hand", [Job::passed("lint"), Job::never_started("test")]);
    services.remote.commit("main", "flag.txt", "quiet\n");
    pull.request_changes(REVIEWER, "Spell it out.");
    world.ok(&["refresh"]);
    let task = world.task("ENG-1");
    let (url, alerts) = (task["pr"]["url"].as_str().unwrap(), each(&task["alerts"], "text"));
    assert!(each(&task["alerts"], "kind").contains(&"red_ci"), "{task}");
    for command in [&["ls"][..], &["show", "ENG-1"], &["run", "ENG-1"], &["logs", "-f", "ENG-1"]] {
        let ended = world.coli(command).exits(0);
        let shown = ended.stdout + &ended.stderr;
        for words in [url, "failing", "changes requested", "conflict"].iter().chain(&alerts) {
            assert!(shown.contains(words), "no {words:?} from {command:?}:\n{shown}");
        }
    }
    world.coli(&["show", "ENG-1"]).exits(0).prints("test did not start").prints("coli rebase ENG-1");
}

#[test]
fn rebase_needs_no_agent_when_nothing_conflicts_and_land_merges() {
    let hosted = Hosted::new();
    let (pull, Hosted { world, services }) = (hosted.open_pull(), &hosted);
    let base = services.remote.commit("main", "other.txt", "other\n");
    world.ok(&["rebase", "ENG-1"]);
    eventually("the rebase", || (services.remote.git(&["rev-parse", "by-hand^"]) == base).then_some(()));
    let task = world.coli(&["run", "ENG-1", "--json"]).exits(0).json();
    assert_eq!((&task["maintenance"], &task["spend"]), (&json!(null), &json!([])));

    assert_eq!(world.json(&["land", "ENG-1"])["status"], "done");
    assert_eq!(pull.record().state, PullState::Merged);
}

#[test]
fn force_stacks_on_the_blockers_branch() {
    let hosted = Hosted::new();
    let (_, Hosted { world, services }) = (hosted.open_pull(), &hosted);
    services.linear.add(Seed::titled("Document it").blocked_by("ENG-1"));
    world.ok(&["dispatch", "ENG-2", "--no-triage"]);
    world.wait_for("ENG-2", "blocked");
    assert_eq!(world.json(&["force", "ENG-2", "--stack"])["stacked_on"], "ENG-1");
    let worktree = eventually("a worktree", || world.task("ENG-2")["worktree"].as_str().map(str::to_owned));
    assert!(std::path::Path::new(&worktree).join("flag.txt").exists());
    world.coli(&["show", "ENG-2"]).exits(0).prints("stacked on ENG-1");
}

#[test]
fn edit_sets_and_clears_overrides_and_lets_go_of_a_pull_request() {
    let hosted = Hosted::new();
    let (_, world) = (hosted.open_pull(), &hosted.world);
    let edit = |flags: &[&str]| {
        let task = world.json(&[&["edit", "ENG-1"], flags].concat());
        json!([task["auto_rebase"], task["auto_dispatch_subs"], task["pr"]["number"]])
    };
    assert_eq!(edit(&["--auto-rebase", "on", "--auto-dispatch-subs", "off"]), json!([true, false, 1]));
    assert_eq!(edit(&["--auto-rebase", "default"]), json!([null, false, 1]));
    world.coli(&["edit", "ENG-1", "--pr", "9"]).refuses(1, "9");

    assert_eq!(world.json(&["replies", "ENG-1"]), json!([]));
    world.coli(&["replies", "ENG-1", "--post"]).refuses(1, "No replies wait");
    world.coli(&["escalate", "ENG-1"]).refuses(1, "triage has not found it too big or unclear");
    assert_eq!(edit(&["--pr", "none"]), json!([null, false, null]));
}
