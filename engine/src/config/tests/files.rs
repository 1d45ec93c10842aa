//! Which files are read, and how they combine.

use super::{Sandbox, json, layered, toml};
use crate::config::{Config, ConfigError, ConfigSource, check_context_name};

#[test]
fn no_file_and_an_empty_file_give_the_defaults() {
    let nowhere = ConfigSource::new(Sandbox::with(&[]).dir.path().join("missing"));
    assert_eq!(nowhere.load(), Ok(Config::default()));
    assert_eq!(nowhere.files(), Ok(vec![]));
    assert_eq!(nowhere.contexts().unwrap(), ["default"]);
    for result in [json(""), json(" \r\n"), json("\u{feff}"), json("{}"), toml(""), toml("# nothing yet")] {
        assert_eq!(result, Ok(Config::default()));
    }
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let windows = |text: &str| format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
    let as_json = "{\n\t\"guidance\": [\"Één.\", \"Two.\"]\n}";
    let expected = Ok(json(as_json).unwrap());
    assert_eq!(json(&windows(as_json)), expected);
    for quotes in ["\"\"\"", "'''"] {
        assert_eq!(toml(&windows(&format!("guidance = {quotes}\nÉén.\nTwo.\n{quotes}"))), expected);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_never_passed_over() {
    type Spoil = fn(&Sandbox);
    let cases: [(Spoil, &str); 4] = [
        (|sandbox| sandbox.write("config.json", b"\xff\xfe{\0}\0"), "Save it as UTF-8"),
        (|sandbox| sandbox.write("config.json", &vec![b' '; 2 << 20]), "larger than the limit"),
        (|sandbox| sandbox.write("config.json/inside", b""), "not a file"),
        (
            |sandbox| std::os::unix::fs::symlink("gone", sandbox.dir.path().join("config.json")).unwrap(),
            "No such",
        ),
    ];
    for (spoil, cause) in cases {
        let sandbox = Sandbox::with(&[]);
        spoil(&sandbox);
        let message = sandbox.load(None).unwrap_err();
        assert!(message.starts_with("Cannot read DIR/config.json: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_name_in_another_case_is_read_or_refused() {
    for (file, text, context) in [
        ("config.JSON", r#"{"concurrency": 7}"#, None),
        ("Config.json", r#"{"concurrency": 7}"#, None),
        ("config.TOML", "concurrency = 7", None),
        ("contexts/work.Toml", "concurrency = 7", Some("work")),
    ] {
        let sandbox = Sandbox::with(&[(file, text)]);
        let lower = file.to_lowercase();
        let expected = match sandbox.dir.path().join(&lower).exists() {
            true => Ok(7),
            false => Err(format!(
                "Cannot read DIR/{file}: only {} is read, and capitals count. Rename it.",
                lower.trim_start_matches("contexts/")
            )),
        };
        assert_eq!(sandbox.load(context).map(|config| config.concurrency), expected);
    }
}

#[test]
fn both_formats_at_once_are_refused() {
    for (name, context) in [("config", None), ("contexts/work", Some("work"))] {
        let sandbox = Sandbox::with(&[(&format!("{name}.json"), ""), (&format!("{name}.toml"), "")]);
        let expected = format!("Both DIR/{name}.json and DIR/{name}.toml exist. Keep one of them.");
        assert_eq!(sandbox.load(context), Err(expected));
    }
}

#[test]
fn a_context_replaces_top_level_keys_wholesale() {
    let cases = [
        (r#"{"team": "A", "concurrency": 5}"#, r#"{"team": "B"}"#, r#"{"team": "B", "concurrency": 5}"#),
        (r#"{"model": {"general": "a"}}"#, r#"{"model": {"work": "b"}}"#, r#"{"model": {"work": "b"}}"#),
        (r#"{"denyTools": ["A"]}"#, r#"{"denyTools": ["B"]}"#, r#"{"denyTools": ["B"]}"#),
        (r#"{"concurrency": 5}"#, r#"{"concurrency": null}"#, "{}"),
        (r#"{"provider": "linear"}"#, r#"{"provider": "sqlite"}"#, "{}"),
        (r#"{"repos": [{"path": "/a"}]}"#, r#"{"repo": "/b"}"#, r#"{"repo": "/b"}"#),
        (r#"{"repo": "/a", "checks": []}"#, r#"{"repos": [{"path": "/b"}]}"#, r#"{"repo": "/b"}"#),
        (r#"{"repo": "/a", "checks": []}"#, r#"{"repo": "/b"}"#, r#"{"repo": "/b", "checks": []}"#),
        (r#"{"repo": "/a"}"#, r#"{"checks": []}"#, r#"{"repo": "/a", "checks": []}"#),
        (
            r#"{"checks": []}"#,
            r#"{"repos": [{"path": "/b"}]}"#,
            r#"{"checks": [], "repos": [{"path": "/b"}]}"#,
        ),
    ];
    for (base, context, same_as) in cases {
        assert_eq!(layered(base, context), Ok(json(same_as).unwrap()), "{context} over {base}");
    }
}

#[test]
fn an_error_names_the_file_that_it_is_in() {
    for wrong in [r#"{"tem": "A"}"#, r#"{"repos": [{"path": 1}]}"#] {
        let right = r#"{"concurrency": 2}"#;
        assert!(layered(wrong, right).unwrap_err().starts_with("DIR/config.json: "));
        assert!(layered(right, wrong).unwrap_err().starts_with("DIR/contexts/work.json: "));
    }
}

#[test]
fn a_relative_path_starts_at_its_own_file() {
    let sandbox =
        Sandbox::with(&[("config.json", r#"{"sqlitePath": "a.db"}"#), ("contexts/v1.2.toml", "repo = 'b'")]);
    let dir = sandbox.dir.path();
    let source = sandbox.source(Some("v1.2"));
    assert_eq!(source.files().unwrap(), [dir.join("config.json"), dir.join("contexts/v1.2.toml")]);
    let config = source.load().unwrap();
    assert_eq!(config.sqlite_path, Some(dir.join("a.db")));
    assert_eq!(config.repos[0].path, dir.join("contexts/b"));
}

#[test]
fn contexts_are_listed_and_a_missing_one_is_an_error() {
    let names = ["work.json", "home.toml", "default.json", "notes.md", ".#work.json", "work.json~"];
    let sandbox = Sandbox::with(&[("config.toml", "team = 'BASE'")]);
    names.iter().for_each(|name| sandbox.write(&format!("contexts/{name}"), b""));

    assert_eq!(sandbox.source(None).contexts().unwrap(), ["default", "home", "work"]);
    assert_eq!(sandbox.source(Some("default")).files().unwrap(), [sandbox.dir.path().join("config.toml")]);
    assert_eq!(
        sandbox.load(Some("wrok")).unwrap_err(),
        "There is no context \"wrok\". Use one of: default, home, work. \
         Or create it, as wrok.json or wrok.toml in DIR/contexts."
    );
}

#[test]
fn a_context_name_is_never_a_path() {
    for name in ["work", "default", "client-2", "a_b.c", "büro"] {
        assert_eq!(check_context_name(name), Ok(()));
    }
    let sandbox = Sandbox::with(&[("config.json", "{}"), ("contexts/work.json", "{}")]);
    for name in ["", ".", "..", "../config", "/etc/x", "a/b", "a\\b", "-c", "a b", "a\0", &"x".repeat(49)] {
        assert_eq!(sandbox.source(Some(name)).load(), Err(ConfigError::ContextName { name: name.into() }));
    }
}
