//! What a wrong file is told.

use super::{Sandbox, json, toml};

/// Each case is a file, and how its message starts after the file's name.
fn check(cases: &[(&str, &str)]) {
    for (file, expected) in cases {
        let message = json(file).expect_err(file);
        assert!(message.starts_with(&format!("DIR/config.json: {expected}")), "{file}\n{message}");
    }
}

#[test]
fn an_unknown_key_gets_its_path_and_the_nearest_key() {
    let cases = [
        (r#"{"concurency": 2}"#, "concurency", "concurrency"),
        (r#"{"check_retries": 2}"#, "check_retries", "checkRetries"),
        (r#"{"tem": null}"#, "tem", "team"),
        (r#"{"Repos": []}"#, "Repos", "repos"),
        (r#"{"model": {"triag": "a"}}"#, "model.triag", "triage"),
        (r#"{"guidance": {"draft_issue": "a"}}"#, "guidance.draft_issue", "draft-issue"),
        (r#"{"budget": {"taskUSD": 5}}"#, "budget.taskUSD", "taskUsd"),
        (r#"{"runtimes": {"claude": {"arg": []}}}"#, "runtimes.claude.arg", "args"),
        (r#"{"repos": [{"pth": "/a"}]}"#, "repos[0].pth", "path"),
        (
            r#"{"repos": [{"path": "/a", "checks": [{"name": "a", "cmd": "a"}, {"name": "b", "command": "b"}]}]}"#,
            "repos[0].checks[1].command",
            "cmd",
        ),
        (r#"{"team\u001b": "A"}"#, r"team\u{1b}", "team"),
    ];
    for (file, key, nearest) in cases {
        let expected = format!("DIR/config.json: `{key}` is not a known key. The nearest is `{nearest}`.");
        assert_eq!(json(file), Err(expected));
    }
}

#[test]
fn a_top_level_key_under_a_toml_table_is_pointed_out() {
    let message = toml("[[repos]]\npath = '/a'\n\nconcurrency = 2").unwrap_err();
    assert!(
        message.contains("`repos[0].concurrency`") && message.contains("above the first table"),
        "{message}"
    );
}

#[test]
fn a_top_level_key_under_a_map_by_kind_is_pointed_out() {
    for key in ["concurrency", "repo"] {
        let message = toml(&format!("[model]\nwork = 'a'\n{key} = 2")).unwrap_err();
        assert!(
            message.contains(&format!("`model.{key}`")) && message.contains("above the first table"),
            "{message}"
        );
    }
}

#[test]
fn a_host_that_cannot_be_reached_as_written_is_refused() {
    check(&[
        (
            r#"{"repos": [{"path": "/a", "host": "vn"}], "hosts": {"vm": {"ssh": "vm"}}}"#,
            r#"`repos[0].host` cannot be "vn". The nearest is "vm""#,
        ),
        (r#"{"hosts": {"vm": {"ssh": "-oProxyCommand=x"}}}"#, "`hosts.vm.ssh` must be a destination"),
        (r#"{"hosts": {"vm": {"root": "/a"}}}"#, "`hosts.vm` needs either `ssh` or `kubernetes`"),
        (r#"{"hosts": {"k": {"root": "/a", "kubernetes": {"image": "a"}}}}"#, "`hosts.k` has a `root`"),
        (r#"{"hosts": {"local": {"ssh": "vm"}}}"#, "`hosts.local` cannot be"),
        (r#"{"hosts": {"k": {"kubernetes": {}}}}"#, "`hosts.k.kubernetes.image` is missing"),
        (
            r#"{"hosts": {"k": {"kubernetes": {"image": "a", "resources": {"cpu": 1}}}}}"#,
            "`hosts.k.kubernetes.resources.cpu`",
        ),
        (r#"{"remote": {"exec": []}}"#, "`remote.exec` must not be empty"),
    ]);
}

#[test]
fn a_wrong_value_is_told_what_would_be_right() {
    check(&[
        (r#"{"repos": [{"path": "/a", "copy": ["../.env"]}]}"#, "`repos[0].copy[0]` cannot be"),
        (
            r#"{"repos": [{"path": "/a", "setup": ["npm", "ci"]}]}"#,
            "`repos[0].setup` must be a command in quotes",
        ),
        (r#"{"minFreeDiskGb": -1}"#, "`minFreeDiskGb` must not be negative"),
        (r#"{"agent": "claud"}"#, r#"`agent` cannot be "claud". The nearest is "claude"."#),
        (r#"{"provider": "sqllite"}"#, r#"`provider` cannot be "sqllite". The nearest is "sqlite"."#),
        (
            r#"{"agentPermissionMode": "accept-edits"}"#,
            r#"`agentPermissionMode` cannot be "accept-edits". The nearest is "acceptEdits"."#,
        ),
        (r#"{"concurrency": 0}"#, "`concurrency` must be a whole number, 1 or more, not 0."),
        (r#"{"concurrency": 1.5}"#, "`concurrency` must be a whole number"),
        (r#"{"concurrency": 1e12}"#, "`concurrency` must be at most"),
        (r#"{"concurrency": "3"}"#, "`concurrency` must be a number, not text in quotes."),
        (r#"{"checkRetries": -1}"#, "`checkRetries` must be a whole number, 0 or more, not -1."),
        (r#"{"stateSync": "yes"}"#, "`stateSync` must be true or false"),
        (r#"{"pollSeconds": 0}"#, "`pollSeconds` must be above 0."),
        (r#"{"pollSeconds": 1e-30}"#, "`pollSeconds` must be above 0."),
        (r#"{"pollSeconds": 1e300}"#, "`pollSeconds` must be at most"),
        (r#"{"questionParkMinutes": -1}"#, "`questionParkMinutes` must not be negative"),
        (r#"{"team": "My Team"}"#, r#"`team` cannot be "My Team""#),
        (r#"{"team": " "}"#, "`team` must not be empty."),
        (r#"{"model": ["a", "b"]}"#, "`model` must be text in quotes, not a list."),
        (r#"{"guidance": {"work": ["a", 1]}}"#, "`guidance.work[1]` must be text"),
        (r#"{"fallbackModel": 4}"#, "`fallbackModel` must be text or a list"),
        (r#"{"tickMs": 1}"#, "`tickMs` must be a whole number, 16 or more"),
        (r#"{"editor": " "}"#, "`editor` must not be empty."),
        (r#"{"maxOpenPrs": 0}"#, "`maxOpenPrs` must be a whole number, 1 or more"),
        (r#"{"autoDispatchLabels": ["agent"]}"#, "`autoDispatchLabels` must be a map from a team's key"),
        (r#"{"autoDispatchLabels": {"My Team": []}}"#, "`autoDispatchLabels.My Team` is not a team's key."),
        (r#"{"autoDispatchLabels": {"A": [""]}}"#, "`autoDispatchLabels.A[0]` must not be empty."),
        (r#"{"denyTools": "Bash"}"#, "`denyTools` must be a list"),
        (r#"{"defaultBranch": "--force"}"#, r#"`defaultBranch` cannot be "--force""#),
        (
            r#"{"runtimes": {"x": {"concurrency": 0}}}"#,
            "`runtimes.x.concurrency` must be a whole number, 1 or more",
        ),
        (r#"{"runtimes": {"a/b": {"command": "b"}}}"#, "`runtimes.a/b` is not a runtime's name."),
        (
            r#"{"runtimes": {"cluade": {}}}"#,
            "`runtimes.cluade` is not a known key. The nearest is `claude`. To add an ACP agent, give it a `command`.",
        ),
        (r#"{"contextBands": [60, 100]}"#, "`contextBands[1]` must be a percentage from 1 to 99."),
        (r#"{"contextBands": [0.6]}"#, "`contextBands[0]` must be a whole number"),
        (r#"{"budget": {"taskUsd": -1}}"#, "`budget.taskUsd` must not be negative"),
        (r#"{"runtimes": {"x": {"env": {"A=B": "c"}}}}"#, "`runtimes.x.env.A=B` is not a variable's name."),
        (r#"{"runtimes": {"x": {"env": {"V": 1.10}}}}"#, "`runtimes.x.env.V` must be text in quotes"),
        (r#"{"runtimes": {"x": {"args": ["a\u0000"]}}}"#, "`runtimes.x.args[0]` must not hold a NUL"),
    ]);
}

#[test]
fn a_wrong_repository_is_refused() {
    check(&[
        (r#"{"repos": ["/a"]}"#, "`repos[0]` must be a map with a `path`"),
        (r#"{"repos": [["/a"]]}"#, "`repos[0]` must be a map with a `path`, not a list."),
        (r#"{"repo": 1}"#, "`repo` must be text in quotes, not a number."),
        (r#"{"repos": [{"name": "a"}]}"#, "`repos[0].path` is missing."),
        (r#"{"repos": [{"path": "/a/app"}, {"path": "/b/App"}]}"#, "`repos[1]` is a second repository"),
        (r#"{"repo": "/a", "repos": []}"#, "`repo` cannot be set beside `repos`."),
        (r#"{"repo": "~ann/app"}"#, r#"`repo` is "~ann/app", but only ~/ is expanded."#),
        (r#"{"repo": "$HOME/app"}"#, r#"`repo` is "$HOME/app", but only ~/ is expanded."#),
        (r#"{"repos": [{"path": "/a", "forge": "GitHub"}]}"#, r#"`repos[0].forge` cannot be "GitHub". The"#),
        (r#"{"repos": [{"path": "/a", "github": "app"}]}"#, "`repos[0].github` must be an owner and a name"),
        (r#"{"repos": [{"path": "/a", "github": "../x"}]}"#, "`repos[0].github` must be an owner and a name"),
        (r#"{"repos": [{"path": "/a", "remote": "--all"}]}"#, "`repos[0].remote` must be a remote's name"),
        (r#"{"repos": [{"path": "/a", "prBase": "a..b"}]}"#, r#"`repos[0].prBase` cannot be "a..b""#),
        (r#"{"checks": ["make"]}"#, "`checks[0]` must be a map with a `name` and a `cmd`"),
        (r#"{"checks": [{"name": "t"}]}"#, "`checks[0].cmd` is missing."),
        (r#"{"checks": [{"name": "t", "cmd": ""}]}"#, "`checks[0].cmd` must not be empty."),
        (
            r#"{"checks": [{"name": "t", "cmd": "t", "timeoutMinutes": 0}]}"#,
            "`checks[0].timeoutMinutes` must be above 0.",
        ),
    ]);
}

#[test]
fn a_tilde_needs_a_home() {
    let sandbox = Sandbox::with(&[("config.json", r#"{"repo": "~/app"}"#)]);
    let mut source = sandbox.source(None);
    source.home = None;
    assert!(source.load().unwrap_err().to_string().contains("the home directory is not known"));
}

#[test]
fn a_pasted_no_break_space_is_pointed_out() {
    for result in [toml("team =\u{a0}'A'"), json("{\"team\":\u{a0}\"A\"}")] {
        assert!(result.unwrap_err().contains("The line has a no-break space"));
    }
}

#[test]
fn a_line_that_ends_in_a_carriage_return_alone_is_pointed_out() {
    for text in ["team = 'A'\rconcurrency = 2\r", "# Mine\rconcurrency = 2\r"] {
        assert!(toml(text).unwrap_err().contains("line 1: a carriage return alone"));
    }
    assert!(!json("{\r\"team\" 1\r}").unwrap_err().contains("carriage"));
}

#[test]
fn a_file_that_does_not_parse_gets_its_line() {
    let cases = [
        (json("{\n\"team\": \"A\",\n}"), "config.json, line 3: trailing comma."),
        (json("{\n// ours\n}"), "config.json, line 2: JSON has no comments."),
        (json("{\"team\": \"A\",\n\"team\": \"B\"}"), "config.json, line 2: duplicate key `team`."),
        (json("\n[]"), "config.json, line 2: the file must hold one"),
        (json(&"[".repeat(10_000)), "config.json, line 1: "),
        (toml("team = 'A'\r\n\r\nagent = claude\r\n"), "config.toml, line 3: "),
        (toml("team = 'A'\nteam = 'B'"), "config.toml, line 2: duplicate key `team`"),
        (toml("\nquestionParkMinutes = inf"), "config.toml, line 2: a number must be finite."),
    ];
    for (result, expected) in cases {
        let message = result.unwrap_err();
        assert!(message.starts_with(&format!("Cannot parse DIR/{expected}")), "{message}");
    }
}
