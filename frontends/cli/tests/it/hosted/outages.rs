//! What the operator is told while a service cannot be used.

use std::time::Duration;

use coli_doubles::{Linear, Match, github, linear};
use serde_json::json;

use super::Hosted;
use crate::world::{World, each};

#[track_caller]
fn assert_everywhere(world: &World, words: &str) {
    for command in [&["ls"][..], &["show", "ENG-1"], &["run", "ENG-1"], &["logs", "-f", "ENG-1"]] {
        world.coli(command).exits(0).notes(words);
    }
    world.coli(&["daemon", "status"]).exits(0).prints(words);
    world.coli(&["doctor"]).prints(words);
    assert_eq!(world.task("ENG-1")["status"], "pr_open");
}

#[test]
fn a_rate_limit_is_told_with_its_end_and_outlasts_a_reload() {
    let hosted = Hosted::new();
    let (_, Hosted { world, services }) = (hosted.open_pull(), &hosted);
    services.github.fail(
        Match::any(),
        usize::MAX,
        github::failures::graphql_rate_limit("RATE_LIMITED", 0, 1800),
    );
    services.linear.fail(Match::any(), usize::MAX, linear::failures::rate_limited(Duration::from_secs(900)));
    world.coli(&["refresh"]).refuses(1, "rate limited");

    let health = world.json(&["daemon", "status"])["health"].clone();
    assert_eq!(each(&health, "poller"), ["forge:github.com", "reviews:github.com", "tracker:linear"]);
    assert_eq!(each(&health, "cause"), ["rate_limited"; 3]);
    for (place, service, wait) in [(0, "GitHub", 1800), (2, "Linear", 900)] {
        let [since, until] = ["since", "until"].map(|field| health[place][field].as_u64().unwrap());
        assert!(((until - since) / 1000).abs_diff(wait) < 120, "{health}");
        let minute = until.div_ceil(60_000);
        assert_everywhere(
            world,
            &format!("{service}: rate limited until {:02}:{:02}", minute / 60 % 24, minute % 60),
        );
    }

    let asked = || [&*services.github, &*services.linear].map(|server| server.count(Match::any()));
    let before = asked();
    world.ok(&["config", "reload"]);
    world.coli(&["refresh"]).refuses(1, "rate limited");
    assert_eq!(asked(), before);
}

#[test]
fn an_expired_token_says_to_log_in_again_and_a_restart_adopts_a_new_one() {
    let hosted = Hosted::new();
    let (_, Hosted { world, services }) = (hosted.open_pull(), &hosted);
    services.github.set_token("renewed");
    services.linear.expire_key();
    world.coli(&["refresh"]).exits(1);
    assert_everywhere(world, "GitHub: log in again");
    assert_everywhere(world, "Linear: log in again");

    services.linear.renew_key();
    let renewed = |args| world.coli_with(args, |command| command.env("GH_TOKEN", "renewed"));
    renewed(&["doctor"]).prints("tokens differ from yours: GH_TOKEN");
    renewed(&["daemon", "restart"]).exits(0);
    world.ok(&["refresh"]);
    assert_eq!(world.json(&["daemon", "status"])["health"], json!([]));
}

#[test]
fn the_daemon_starts_with_no_token_or_with_both_services_down() {
    let Hosted { world, services } = &Hosted::with(json!({"provider": "linear"}));
    world
        .coli_with(&["daemon", "start"], |start| start.env_remove("LINEAR_API_KEY").env_remove("GH_TOKEN"))
        .exits(0);
    world.coli(&["issue", "list"]).refuses(1, "LINEAR_API_KEY");

    services.linear.fail(Match::any(), usize::MAX, linear::failures::bad_gateway());
    services.github.fail(Match::any(), usize::MAX, github::failures::server_error(502));
    services.configure(world, json!({"linearApiKey": Linear::KEY}));
    world.coli(&["config", "reload"]).refuses(2, "`coli daemon restart`");
    world.coli_with(&["daemon", "restart"], |restart| restart.env_remove("LINEAR_API_KEY")).exits(0);
    world.coli(&["issue", "list"]).refuses(1, "Linear");
    services.linear.recover();
    assert_eq!(world.json(&["issue", "list"]), json!([]));
}
