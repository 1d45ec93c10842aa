use coli_providers::Result;
use coli_providers::github::{ForgeSettings, Fork, KnownHosts, choose_forge};

use super::{bind, variables};
use crate::sandbox::{Sandbox, assert_refused};

const NONE: ForgeSettings =
    ForgeSettings { is_on_github: false, remote: None, push_remote: None, github: None };
const GITHUB: ForgeSettings = ForgeSettings { is_on_github: true, ..NONE };
const NAMED: ForgeSettings = ForgeSettings { github: Some("set/name"), ..NONE };

async fn choose(s: &Sandbox, settings: ForgeSettings<'_>, hosts: &KnownHosts) -> Result<String> {
    Ok(match choose_forge(&s.git, &s.repo, settings, hosts).await? {
        None => "local".to_owned(),
        Some((host, binding)) => format!("{} {}", host.rest_url(), binding.repo),
    })
}

#[tokio::test]
async fn the_remote_and_the_settings_decide_the_forge() {
    let s = Sandbox::new();
    let plain = &KnownHosts::default();
    let by_variable = &KnownHosts::new(None, &variables(&[("GH_HOST", "Git.Example")])).unwrap();
    let by_url = &KnownHosts::new(Some("https://git.example:8443/api/v3/"), &[]).unwrap();
    assert_eq!(choose(&s, NONE, plain).await.unwrap(), "local");
    s.run(&["config", "url.git@github.com:.insteadOf", "gh:"]);
    s.run(&["config", "url./srv/mirror/.insteadOf", "https://github.com/mirrored/"]);
    for (url, settings, hosts, expected) in [
        ("git@github.com:o/r.git", NONE, plain, "https://api.github.com o/r"),
        ("git@github.com:o/r.git", NAMED, by_url, "https://api.github.com set/name"),
        ("gh:o/r", NONE, plain, "https://api.github.com o/r"),
        ("https://github.com/mirrored/r", NONE, plain, "https://api.github.com mirrored/r"),
        ("https://corp.ghe.com/o/r", NONE, by_variable, "https://api.corp.ghe.com o/r"),
        ("https://git.example/o/r", NONE, plain, "local"),
        ("https://git.example/o/r", GITHUB, plain, "https://git.example/api/v3 o/r"),
        ("https://git.example/o/r", NONE, by_variable, "https://git.example/api/v3 o/r"),
        ("git@git.example:o/r", NONE, by_url, "https://git.example:8443/api/v3 o/r"),
        ("https://other.example/o/r", NONE, by_url, "local"),
        ("git@github.com-work:o/r", GITHUB, plain, "https://api.github.com o/r"),
        ("/srv/r.git", NONE, by_url, "local"),
        ("/srv/r.git", NAMED, plain, "https://api.github.com set/name"),
        ("/srv/r.git", NAMED, by_variable, "https://git.example/api/v3 set/name"),
        ("/srv/r.git", NAMED, by_url, "https://git.example:8443/api/v3 set/name"),
    ] {
        s.run(&["config", "remote.origin.url", url]);
        assert_eq!(choose(&s, settings, hosts).await.unwrap(), expected, "{url} {settings:?}");
    }
}

#[tokio::test]
async fn a_fork_is_whatever_other_repository_is_pushed_to() {
    let s = Sandbox::new();
    s.run(&["remote", "add", "origin", "https://github.com/o/r"]);
    let fork = Some(Fork::Named("me/r".parse().unwrap()));
    for (url, expected) in [
        ("git@github.com:O/R.git", None),
        ("git@github-me:me/r", fork.clone()),
        ("/srv/r", Some(Fork::Operators)),
    ] {
        s.run(&["config", "remote.mine.url", url]);
        assert_eq!(bind(&s, ForgeSettings { push_remote: Some("mine"), ..NONE }).await.fork, expected);
    }
    s.run(&["remote", "set-url", "--push", "origin", "git@github.com:me/r"]);
    assert_eq!(bind(&s, NONE).await.fork, fork);
}

#[tokio::test]
async fn a_wrong_setting_is_named_and_no_address_is_quoted() {
    let s = Sandbox::new();
    let hosts = &KnownHosts::default();
    assert_refused(choose(&s, GITHUB, hosts).await, "no remote \"origin\"");
    s.run(&["remote", "add", "origin", "https://github.com/o/r"]);
    s.run(&["remote", "add", "odd", "https://me:hunter2@github.com/only-one"]);
    s.run(&["remote", "add", "far", "https://me:hunter2@corp.ghe.com/me/r"]);
    for (settings, words) in [
        (ForgeSettings { remote: Some("upstream"), ..NONE }, "set `remote`"),
        (ForgeSettings { push_remote: Some("fork"), ..NONE }, "set `pushRemote`"),
        (ForgeSettings { remote: Some("odd"), ..NONE }, "Set `github`"),
        (ForgeSettings { push_remote: Some("far"), ..NONE }, "pushes to corp.ghe.com"),
        (ForgeSettings { github: Some("https://me:hunter2@github.com/o/r"), ..NONE }, "\"owner/name\""),
    ] {
        let outcome = choose(&s, settings, hosts).await;
        assert!(!format!("{outcome:?}").contains("hunter2"));
        assert_refused(outcome, words);
    }
}
