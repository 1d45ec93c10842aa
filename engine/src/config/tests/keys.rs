//! What valid keys mean.

use std::path::Path;
use std::time::Duration;

use coli_runtimes::PermissionMode;
use serde_json::json;

use super::{Sandbox, json, toml};
use crate::config::{CheckConfig, Config, PerKind, RepoConfig, SetupConfig};

pub const EVERYTHING: &str = r#"{
    "hosts": {
        "vm": {"ssh": "me@vm", "root": "/srv/coli", "command": "~/bin/coli", "concurrency": 2},
        "k8s": {"command": "coli", "concurrency": 9, "kubernetes": {
            "context": "c", "namespace": "n", "image": "i", "resources": {"limits": {"cpu": 2}},
            "storage": {"size": "1Gi", "class": "fast"}, "secrets": ["login"], "podTemplate": {"spec": {}}
        }}
    },
    "remote": {"exec": ["run"], "execTerminal": ["run", "-t"], "command": "coli", "context": "work", "label": "box"},
    "provider": "sqlite", "sqlitePath": "/data/issues.db", "team": "ENG", "stateSync": false,
    "linearApiKey": "********", "linearApiUrl": "https://linear.example/graphql",
    "githubApiUrl": "https://git.example/api/v3",
    "repos": [{
        "path": "/src/app", "name": "web", "description": "The site", "defaultBranch": "trunk",
        "prBase": "next", "forge": "github", "github": "acme/app", "remote": "upstream", "pushRemote": "fork",
        "mergeMethod": "rebase",
        "worktreeRoot": "/trees", "checks": [{"name": "test", "cmd": "make test", "timeoutMinutes": 0.5}],
        "setup": {"cmd": "npm ci", "timeoutMinutes": 5}, "teardown": {"cmd": "dropdb", "timeoutMinutes": 1},
        "copy": [".env"], "testPaths": ["tests/", "*.spec.ts"]
    }],
    "defaultBranch": "main", "worktreeRoot": "/more-trees", "checks": [],
    "agent": "claude", "model": {"general": "opus", "triage": ""}, "fallbackModel": ["sonnet", "haiku"],
    "guidance": {"work": "Be brief."},
    "runtimes": {"claude": {"command": "claude-beta", "args": ["--debug"], "env": {}, "concurrency": 2}},
    "routing": ["gpt-5.5", "gemini"], "stallMinutes": 0, "contextBands": [50],
    "budget": {"taskUsd": 2.5, "taskTokens": 0, "dayUsd": 100},
    "agentPermissionMode": "acceptEdits", "attachPermissionMode": "plan", "denyTools": ["WebFetch"],
    "concurrency": 8, "checkRetries": 0, "questionParkMinutes": 0, "pollSeconds": 0.25,
    "ciAutofix": false, "autoRebase": true, "addressReviews": false, "autoDispatchSubs": true,
    "autoDispatchLabels": {"ENG": ["agent", "good first issue"]}, "maxOpenPrs": 4, "trustedAuthors": ["helper[bot]"],
    "retentionDays": 7, "notifications": false, "editor": "code --wait", "terminal": "tmux new-window",
    "prSignoff": "By an agent", "prSignoffScope": "body",
    "todo": {"enabled": false, "prompt": "Oldest first.", "refreshMinutes": 30, "staleDays": 0},
    "verify": true, "minFreeDiskGb": 0.5, "worktreeRetentionDays": 0, "tickMs": 250, "demo": true,
    "experimental": true, "experiments": ["coordination"]
}"#;

#[test]
fn the_defaults_are_the_documented_ones() {
    let expected = json!({
        "provider": "sqlite", "team": "LOC", "stateSync": true, "repos": [], "runtimes": {}, "hosts": {},
        "agentPermissionMode": "auto", "attachPermissionMode": "auto", "denyTools": [], "trustedAuthors": [],
        "concurrency": 3, "checkRetries": 1, "questionParkMinutes": 10, "pollSeconds": 60,
        "ciAutofix": true, "autoRebase": false, "addressReviews": true, "autoDispatchSubs": false,
        "autoDispatchLabels": {}, "retentionDays": 30, "notifications": true, "tickMs": 1000, "demo": false,
        "prSignoffScope": "all", "todo": {"enabled": true, "refreshMinutes": 0, "staleDays": 14},
        "verify": false, "minFreeDiskGb": 2, "worktreeRetentionDays": 7,
        "routing": [], "stallMinutes": 15, "contextBands": [60, 85], "experimental": false, "experiments": [],
        "budget": {"taskUsd": 25, "taskTokens": 3_000_000, "dayUsd": 0},
    });
    assert_eq!(Config::default().to_display_json(), expected);
    assert_eq!(CheckConfig::new("test", "true").timeout, Duration::from_mins(30));
}

#[test]
fn every_key_is_read_and_displayed_as_it_was_written() {
    let config = json(EVERYTHING).unwrap();
    assert_eq!(config.agent_permission_mode, PermissionMode::AcceptEdits);
    assert_eq!((config.question_park, config.poll_interval), (Duration::ZERO, Duration::from_millis(250)));
    assert_eq!(config.repos[0].checks.as_ref().unwrap()[0].timeout, Duration::from_secs(30));

    let shown = config.to_display_json();
    assert_eq!(shown, EVERYTHING.parse::<serde_json::Value>().unwrap());
    let schema = Config::json_schema();
    let keys = schema["properties"].as_object().unwrap().keys();
    let left_out: Vec<_> = keys.filter(|key| shown.get(key).is_none()).collect();
    assert_eq!(left_out, ["$schema", "autoSplit", "cloneRoot", "hideStaleDays", "repo", "reviewPollSeconds"]);
}

#[test]
fn other_spellings_mean_the_same() {
    let cases = [
        (r#"{"model": "opus"}"#, r#"{"model": {"general": " opus "}}"#),
        (r#"{"fallbackModel": ["a", "b"]}"#, r#"{"fallbackModel": "a, b,"}"#),
        (r#"{"fallbackModel": ["a"]}"#, r#"{"fallbackModel": "a"}"#),
        (r#"{"fallbackModel": {"work": []}}"#, r#"{"fallbackModel": {"work": ""}}"#),
        (r#"{"guidance": "One.\n\nTwo."}"#, r#"{"guidance": ["One.", "", "Two."]}"#),
        (r#"{"guidance": {"work": "a\nb"}}"#, r#"{"guidance": {"work": ["a", "b"]}}"#),
        (r#"{"concurrency": 2}"#, r#"{"concurrency": 2.0}"#),
        ("{}", r#"{"model": "", "fallbackModel": "", "guidance": [], "team": null}"#),
        ("{}", r#"{"model": {"work": null}}"#),
        (r#"{"repos": [{"path": "/a"}]}"#, r#"{"repos": [{"path": "/a/"}]}"#),
        (r#"{"autoDispatchLabels": {"A": ["x, y"]}}"#, r#"{"autoDispatchLabels": {"A": "x, y"}}"#),
        (
            r#"{"runtimes": {"x": {"args": ["3"], "env": {"N": "8000", "B": "true"}}}}"#,
            r#"{"runtimes": {"x": {"args": [3], "env": {"N": 8000, "B": true}}}}"#,
        ),
        (
            r#"{"repos": [{"path": "/a", "defaultBranch": "dev", "worktreeRoot": "/w", "checks": []}]}"#,
            r#"{"repo": "/a", "defaultBranch": "dev", "worktreeRoot": "/w", "checks": []}"#,
        ),
    ];
    for (plain, other) in cases {
        assert_eq!(json(other), Ok(json(plain).unwrap()), "{other}");
    }
}

#[test]
fn a_kind_that_is_switched_off_stays_in_the_map() {
    let config =
        json(r#"{"model": {"general": "opus", "triage": ""}, "fallbackModel": {"work": ""}}"#).unwrap();
    let mut model = PerKind::from("opus".to_owned());
    model.kinds.insert("triage".into(), String::new());
    assert_eq!(config.model, model);
    assert_eq!(config.fallback_model.kinds["work"], Vec::<String>::new());
}

#[test]
fn top_level_repository_keys_fill_in_what_a_repository_leaves_unset() {
    let config = json(
        r#"{"defaultBranch": "dev", "checks": [{"name": "t", "cmd": "make"}],
            "repos": [{"path": "/src/a"}, {"path": "/src/b", "defaultBranch": "main", "checks": []}]}"#,
    )
    .unwrap();
    let checks = Some(vec![CheckConfig::new("t", "make")]);
    let repo = |path, branch: &str, checks| {
        let mut repo = RepoConfig::new(path);
        repo.default_branch = Some(branch.into());
        repo.checks = checks;
        repo
    };
    assert_eq!(config.repos, [repo("/src/a", "dev", checks.clone()), repo("/src/b", "main", Some(vec![]))]);
    assert_eq!(config.repos[0].name, "a");
    assert_eq!(
        (config.default_branch, config.worktree_root, config.checks),
        (Some("dev".into()), None, checks)
    );
}

#[test]
fn paths_are_resolved() {
    let sandbox = Sandbox::with(&[]);
    let dir = sandbox.dir.path();
    let cases = [
        ("/my repos/café", "/my repos/café".into()),
        ("~", "/home/me".into()),
        ("~/src/app/", "/home/me/src/app".into()),
        ("~//src", "/home/me/src".into()),
        ("/src/~/app", "/src/~/app".into()),
        ("./app", dir.join("app")),
        ("../app", dir.join("../app")),
    ];
    for (written, expected) in cases {
        sandbox.write("config.json", json!({ "repo": written }).to_string().as_bytes());
        assert_eq!(sandbox.load(None).unwrap().repos[0].path.as_os_str(), expected.as_os_str(), "{written}");
    }
}

#[test]
fn a_command_is_a_path_only_if_it_has_a_slash() {
    let config =
        json(r#"{"runtimes": {"a": {"command": "claude"}, "b": {"command": "~/bin/claude"}}}"#).unwrap();
    assert_eq!(config.runtimes["a"].command.as_deref(), Some("claude"));
    assert_eq!(config.runtimes["b"].command.as_deref(), Some("/home/me/bin/claude"));
}

#[test]
fn env_values_are_never_shown() {
    let config = toml("[runtimes.claude.env]\nTOKEN = 'hunter2'").unwrap();
    assert_eq!(config.runtimes["claude"].env["TOKEN"], "hunter2");
    let shown = [
        format!("{config:?}"),
        config.to_display_json().to_string(),
        toml("[runtimes.claude.env]\nTOKEN = 'hunter2").unwrap_err(),
        toml("[runtimes.claude.env]\nTOKEN = hunter2").unwrap_err(),
        json(r#"{"runtimes": {"claude": {"env": "TOKEN=hunter2"}}}"#).unwrap_err(),
        json(r#"{"runtimes": {"claude": {"env": {"TOKEN": ["hunter2"]}}}}"#).unwrap_err(),
    ];
    assert!(shown[0].contains("TOKEN") && shown[1].contains("TOKEN"));
    for text in shown {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn the_documentations_examples_load() {
    let page =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/configuration.md"))
            .unwrap();
    let example =
        |format: &str| page.split_once(&format!("```{format}\n")).unwrap().1.split_once("```").unwrap().0;
    let config = json(example("json")).unwrap();
    assert_eq!(config.repos[0].path, Path::new("/home/me/src/app"));
    assert_eq!(toml(example("toml")), Ok(config));
}

#[test]
fn a_command_or_a_path_may_stand_alone() {
    let config = json(r#"{"repos": [{"path": "/a", "setup": "npm ci", "copy": "./.env"}]}"#).unwrap();
    assert_eq!(config.repos[0].setup, Some(SetupConfig::new("npm ci")));
    assert_eq!(config.repos[0].copy, [".env"]);
}

#[test]
fn colinears_config_loads_and_says_what_has_no_effect() {
    let config = json(r#"{"team": "all", "autoSplit": true, "todo": {"oldDays": 9}}"#).unwrap();
    assert_eq!((config.team, config.ignored_keys), (None, vec!["autoSplit".into(), "todo.oldDays".into()]));
    let config = json(r#"{"model": {"job": "haiku"}, "terminal": "ghostty"}"#).unwrap();
    assert_eq!((config.terminal, config.ignored_keys), (None, vec!["model.job".into(), "terminal".into()]));
    assert!(!json(r#"{"todo": false}"#).unwrap().todo.enabled);
}

#[test]
fn a_team_is_whatever_an_issues_key_can_start_with() {
    for team in ["A", "9", "a-b_c.d", "-a", ".a", "é", "a/b", &"a".repeat(109), &"a".repeat(110)] {
        let is_prefix = format!("{team}-{}", u32::MAX).parse::<coli_protocol::IssueKey>().is_ok();
        assert_eq!(json(&json!({"team": team}).to_string()).is_ok(), is_prefix, "{team}");
    }
}

#[test]
fn a_null_in_a_pods_template_stays_and_a_variables_value_is_masked() {
    let host = |value| {
        let spec = json!({"affinity": null, "containers": [{"env": [{"name": "A", "value": value}]}]});
        json!({"kubernetes": {"image": "i", "podTemplate": {"spec": spec}}})
    };
    let shown = json(&json!({"hosts": {"k": host("hunter2")}}).to_string()).unwrap().to_display_json();
    assert_eq!(
        shown["hosts"]["k"]["kubernetes"]["podTemplate"],
        host("********")["kubernetes"]["podTemplate"]
    );
}
