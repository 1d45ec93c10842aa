//! For each package manager, a right change, a wrong one, and one to a file that nothing loads.

use serde_json::json;

use super::Project;
use super::stock::appending;
use crate::world::each;

struct Case {
    /// How a person runs the tests.
    test_command: &'static str,
    /// The test that the sample comes with.
    old_test: &'static str,
    /// What the right change appends, to a source file and to a new file of tests.
    right: [(&'static str, &'static str); 2],
    /// A command that makes the old test fail.
    wrong: &'static str,
    unloaded: (&'static str, &'static str),
}

/// Lists every file, with a sum of its content, and where each link leads. Python's caches count too.
const INVENTORY: &str = r#"
    git rev-parse HEAD
    git status --porcelain --branch
    find . -path ./.git -prune -o -type f -exec cksum {} + -o -type l -exec ls -l {} + | sort
"#;

fn check(project: &Project, case: &Case) {
    let before = project.operator_runs(INVENTORY);

    let right = project.work(&[case.test_command, &appending(&case.right), case.test_command]);
    assert!(right.output(0, 0).contains(case.old_test), "{}", right.outputs[0]);
    right.output(2, 0);
    right.assert_passed();
    let evidence = &right.task["evidence"];
    assert_eq!(evidence["trial"]["outcome"], "fails_without_change", "{evidence:#}");
    assert_eq!(evidence["breakage"]["outcome"], "noticed", "{evidence:#}");
    assert_eq!(evidence["flags"], json!([]));

    let wrong = project.work(&[case.test_command, case.wrong]);
    wrong.output(0, 0);
    wrong.assert_failed(case.old_test);

    let unloaded = project.work(&[&appending(&[case.unloaded])]);
    unloaded.assert_passed();
    let evidence = &unloaded.task["evidence"];
    assert_eq!(evidence["breakage"]["outcome"], "unnoticed", "{evidence:#}");
    assert_eq!(each(&evidence["flags"], "kind"), ["unexercised"]);
    assert_eq!(each(&evidence["flags"], "path"), [case.unloaded.0]);

    let after = project.operator_runs(INVENTORY);
    let new = Vec::from_iter(after.lines().filter(|line| !before.contains(line)));
    assert!(after == before, "the operator's checkout has changed, and now has {new:#?}");
}

fn node(test_command: &'static str, new_test: &'static str) -> Case {
    Case {
        test_command,
        old_test: "a_minute_has_sixty_seconds",
        right: [
            ("src/time.js", "export const minutes = (text) => seconds(text) / 60;"),
            ("test/minutes.test.js", new_test),
        ],
        wrong: "echo 'export const seconds = () => 0;' >src/time.js",
        unloaded: ("src/unused.js", "export const other = 2;"),
    }
}

fn python(test_command: &'static str) -> Case {
    Case {
        test_command,
        old_test: "test_thousands_are_set_apart",
        right: [
            ("src/sample/__init__.py", "def rank(number):\n    return humanize.ordinal(number)"),
            ("tests/test_rank.py", "import sample\ndef test_rank():\n    assert sample.rank(2) == '2nd'"),
        ],
        wrong: "echo 'count = str' >src/sample/__init__.py",
        unloaded: ("src/sample/unused.py", "OTHER = 2"),
    }
}

#[test]
fn npm() {
    let new_test = "import { expect, test } from 'vitest';
        import { minutes } from '../src/time.js';
        test('an_hour', () => expect(minutes('1h')).toBe(60));";
    check(&Project::new("npm"), &node("npm test -- --reporter=verbose", new_test));
}

#[test]
fn pnpm() {
    let new_test = "import assert from 'node:assert';
        import { test } from 'node:test';
        import { minutes } from '../src/time.js';
        test('an_hour', () => assert.equal(minutes('1h'), 60));";
    check(&Project::new("pnpm"), &node("pnpm test", new_test));
}

#[test]
fn uv() {
    let project = Project::new("uv");
    project.operator_runs("uv sync --frozen");
    // Without `--no-sync`, uv would make up for a setup that had not run.
    check(&project, &python("uv run --no-sync pytest -v"));
}

#[test]
fn pip_with_an_active_virtualenv_that_has_the_operators_checkout_as_editable() {
    let mut project = Project::new("pip");
    project.operator_runs("python3 -m venv .venv; . .venv/bin/activate; pip install -e '.[test]'; pytest");
    for name in ["VIRTUAL_ENV", "PATH"] {
        let value = project.operator_runs(&format!(". .venv/bin/activate; printf %s \"${name}\""));
        project.exported.push((name, value.into()));
    }
    check(&project, &python("pytest -v"));
}

#[test]
fn cargo() {
    let case = Case {
        test_command: "cargo test",
        old_test: "the_major_comes_first",
        right: [
            ("src/lib.rs", "pub fn is_stable(version: &str) -> bool { major(version) > 0 }"),
            ("tests/stable.rs", "#[test]\nfn one_is_stable() { assert!(sample::is_stable(\"1.0.0\")); }"),
        ],
        wrong: "echo 'pub fn major(_: &str) -> u64 { 0 }' >src/lib.rs",
        unloaded: ("src/unused.rs", "pub const OTHER: u8 = 2;"),
    };
    check(&Project::new("cargo"), &case);
}
