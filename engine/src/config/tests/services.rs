//! Which tracker is chosen, and where a token may go.

use super::{Sandbox, json, toml};
use crate::config::{Config, Provider, Secret};

fn load(file: Option<&str>, variable: &str) -> Config {
    let sandbox = Sandbox::with(file.map(|text| ("config.json", text)).as_slice());
    sandbox.source(None).with_environment(&[("LINEAR_API_KEY".into(), variable.into())]).load().unwrap()
}

#[test]
fn linear_is_the_default_only_with_both_a_file_and_a_key() {
    let cases = [
        (None, "ambient", Provider::Sqlite, None),
        (Some("{}"), " ", Provider::Sqlite, None),
        (Some("{}"), "ambient\n", Provider::Linear, Some("ambient")),
        (Some(r#"{"linearApiKey": "own"}"#), "ambient", Provider::Linear, Some("own")),
        (Some(r#"{"linearApiKey": ""}"#), "", Provider::Sqlite, None),
        (Some(r#"{"provider": "sqlite"}"#), "ambient", Provider::Sqlite, Some("ambient")),
        (Some(r#"{"provider": "github"}"#), "ambient", Provider::Github, Some("ambient")),
        (Some(r#"{"provider": "linear"}"#), "", Provider::Linear, None),
    ];
    for (file, variable, provider, key) in cases {
        let config = load(file, variable);
        assert_eq!((config.provider, config.linear_api_key), (provider, key.map(Secret::new)), "{file:?}");
    }
}

#[test]
fn only_the_local_tracker_has_a_default_team() {
    assert_eq!(load(Some("{}"), "ambient").to_display_json().get("team"), None);
}

#[test]
fn a_token_goes_unencrypted_only_to_loopback() {
    let cases = [
        ("https://git.example/api/v3", None),
        ("http://127.0.0.1:8080", None),
        ("http://localhost:8080/graphql", None),
        ("http://[::1]:8080", None),
        ("http://git.example/api/v3", Some("would send the token unencrypted")),
        ("http://127.0.0.1.git.example", Some("would send the token unencrypted")),
        ("http://localhost.git.example", Some("would send the token unencrypted")),
        ("http://localhost@git.example", Some("must not hold a user")),
        ("git.example/api/v3", Some("must be a whole address")),
        ("ftp://localhost", Some("must be a whole address")),
    ];
    for key in ["linearApiUrl", "githubApiUrl"] {
        for (url, refusal) in cases {
            match (json(&format!(r#"{{"{key}": "{url}"}}"#)), refusal) {
                (Ok(_), None) => {}
                (Err(message), Some(words)) if message.contains(&format!("`{key}` {words}")) => {}
                (outcome, _) => panic!("{url}: {outcome:?}"),
            }
        }
    }
}

#[test]
fn a_key_is_never_shown_wherever_it_was_put() {
    let config = json(r#"{"linearApiKey": "hunter2"}"#).unwrap();
    let source =
        Sandbox::with(&[]).source(None).with_environment(&[("LINEAR_API_KEY".into(), "hunter2".into())]);
    let shown = [
        format!("{config:?} {source:?}"),
        config.to_display_json().to_string(),
        toml("linearApiKey = hunter2").unwrap_err(),
        json(r#"{"linearApiKey": "Bearer hunter2"}"#).unwrap_err(),
        json(r#"{"linearApiKey": "$hunter2"}"#).unwrap_err(),
        json(r#"{"linearApiUrl": "hunter2"}"#).unwrap_err(),
        json(r#"{"githubApiUrl": "https://me:hunter2@git.example"}"#).unwrap_err(),
        json(r#"{"githubApiUrl": "https://git.example/?token=hunter2"}"#).unwrap_err(),
        json(r#"{"repos": [{"path": "/a", "pushRemote": "https://hunter2@git.example/a/b"}]}"#).unwrap_err(),
        json(r#"{"repos": [{"path": "/a", "github": "https://hunter2@git.example/a/b"}]}"#).unwrap_err(),
    ];
    for text in shown {
        assert!(!text.contains("hunter2"), "{text}");
    }
}
