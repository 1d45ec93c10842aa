//! A token goes to its own service, and nowhere else.

use std::fs;

use coli_doubles::{Linear, Match, Reply, github};
use serde_json::json;

use super::Hosted;
use crate::world::{Services, write_script};

#[test]
fn no_token_is_in_any_output_file_or_hook_even_when_a_service_quotes_it() {
    let hosted = Hosted::new();
    let Hosted { world, services } = &hosted;
    let hooked = world.root.join("hook.env");
    write_script(
        &world.repo.join(".git/hooks/post-checkout"),
        &format!("export -p > '{}'", hooked.display()),
    );
    world.coli_with(&["daemon", "start"], |start| start.env("COLI_LOG", "trace")).exits(0);
    hosted.open_pull();

    let quote = |token: &str| format!("The header {token} is not valid");
    let errors = json!({"errors": [{"message": quote(Linear::KEY)}]});
    services.linear.fail(Match::any(), usize::MAX, Reply::json(400, errors));
    services.github.fail(
        Match::any(),
        usize::MAX,
        Reply::json(400, json!({"message": quote(github::TOKEN)})),
    );
    world.coli(&["refresh"]).refuses(1, "is not valid");
    for command in [
        &["refresh"][..],
        &["issue", "list"],
        &["land", "ENG-1"],
        &["ls"],
        &["logs", "ENG-1"],
        &["daemon", "status", "--json"],
        &["doctor"],
        &["config"],
        &["--headless", "--since", "0"],
    ] {
        let ended = world.coli(command);
        assert!(ended.stdout.len() + ended.stderr.len() > 0, "{command:?}");
        Services::assert_no_token_in(&command.join(" "), ended.stdout + &ended.stderr);
    }
    world.ok(&["daemon", "stop"]);

    assert!(fs::read_to_string(world.state_dir().join("coli.log")).unwrap().contains("TRACE"));
    assert!(fs::read_to_string(hooked).unwrap().contains("HOME="));
    assert!(Services::assert_no_token_under(&world.root) > 10);
    for (server, other) in [(&*services.linear, github::TOKEN), (&*services.github, Linear::KEY)] {
        assert!(!format!("{:?}", server.requests()).contains(other));
    }
    assert_eq!(services.proxy.count(Match::any()), 0);
}
