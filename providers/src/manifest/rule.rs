//! From the files at a project's root to its test command.

use std::collections::HashMap;

use serde_json::Value;

use super::ImpliedCheck;

/// The files that are there, by name, with the text of those in [`READ`].
pub(super) type Files = HashMap<&'static str, String>;

/// The files whose text matters.
pub(super) const READ: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "GNUmakefile",
    "Makefile",
    "makefile",
];

/// The files whose presence is enough.
pub(super) const NOTICED: &[&str] = &[
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
    "package-lock.json",
    "go.mod",
    "pytest.ini",
    "conftest.py",
    "uv.lock",
    "poetry.lock",
    "pom.xml",
    "mvnw",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "gradlew",
    "mix.exs",
    "Package.swift",
];

/// The file that implies a command, and the command.
type Finding = Option<(&'static str, String)>;

/// A language's own manifest comes before a Makefile, whose targets may do anything.
pub(super) fn implied_check(files: &Files) -> Option<ImpliedCheck> {
    let (source, command) = cargo(files)
        .or_else(|| node(files))
        .or_else(|| plain(files, "go.mod", "go test ./..."))
        .or_else(|| python(files))
        .or_else(|| maven(files))
        .or_else(|| gradle(files))
        .or_else(|| plain(files, "mix.exs", "mix test"))
        .or_else(|| plain(files, "Package.swift", "swift test"))
        .or_else(|| make(files))?;
    Some(ImpliedCheck { name: "test".to_owned(), command, source: source.to_owned() })
}

fn plain(files: &Files, manifest: &'static str, command: &str) -> Finding {
    files.contains_key(manifest).then(|| (manifest, command.to_owned()))
}

fn cargo(files: &Files) -> Finding {
    let mut tables = text(files, "Cargo.toml")?.lines().filter_map(|line| line.trim().strip_prefix('['));
    let is_workspace = tables.any(|table| table.split([']', '.']).next().map(str::trim) == Some("workspace"));
    plain(files, "Cargo.toml", if is_workspace { "cargo test --workspace" } else { "cargo test" })
}

fn node(files: &Files) -> Finding {
    // A manifest that does not parse keeps its check, which then fails and says why.
    let manifest = serde_json::from_str::<Value>(text(files, "package.json")?).ok();
    if let Some(manifest) = &manifest {
        let script = manifest["scripts"]["test"].as_str()?;
        if script.trim().is_empty() || script.contains("no test specified") {
            return None;
        }
    }
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package-lock.json", "npm"),
    ];
    let declared = || manifest.as_ref()?["packageManager"].as_str()?.split('@').next();
    let command = match by_file(files, &locks).or_else(declared) {
        Some("pnpm") => "pnpm test",
        Some("yarn") => "yarn test",
        // `bun test` is bun's own runner, and not the script.
        Some("bun") => "bun run test",
        _ => "npm test",
    };
    plain(files, "package.json", command)
}

fn python(files: &Files) -> Finding {
    let mentions_pytest = |name: &&str| text(files, name).is_some_and(|text| text.contains("pytest"));
    let source = ["pyproject.toml", "setup.cfg", "tox.ini"]
        .into_iter()
        .find(mentions_pytest)
        .or_else(|| first_of(files, &["pytest.ini", "conftest.py"]))?;
    let command = by_file(files, &[("uv.lock", "uv run pytest"), ("poetry.lock", "poetry run pytest")]);
    plain(files, source, command.unwrap_or("python3 -m pytest"))
}

fn maven(files: &Files) -> Finding {
    plain(files, "pom.xml", if files.contains_key("mvnw") { "./mvnw -B test" } else { "mvn -B test" })
}

fn gradle(files: &Files) -> Finding {
    let source =
        first_of(files, &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"])?;
    plain(files, source, if files.contains_key("gradlew") { "./gradlew test" } else { "gradle test" })
}

fn make(files: &Files) -> Finding {
    let source = first_of(files, &["GNUmakefile", "Makefile", "makefile"])?;
    let makefile = text(files, source)?;
    let has_rule = |target: &&str| makefile.lines().flat_map(targets).any(|found| found == *target);
    ["test", "check"].into_iter().find(has_rule).map(|target| (source, format!("make {target}")))
}

/// The targets of a Makefile's line, if it is a rule and not a recipe, a comment or an assignment.
fn targets(line: &str) -> impl Iterator<Item = &str> {
    let rule = line.split_once(':').filter(|(targets, rest)| {
        !line.starts_with('\t')
            && !targets.contains(['#', '='])
            && !rest.trim_start_matches(':').starts_with('=')
    });
    rule.map_or("", |(targets, _)| targets).split_whitespace()
}

fn text<'a>(files: &'a Files, name: &str) -> Option<&'a str> {
    files.get(name).map(|text| text.trim_start_matches('\u{feff}'))
}

fn first_of(files: &Files, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| files.contains_key(name))
}

fn by_file<'a>(files: &Files, choices: &[(&str, &'a str)]) -> Option<&'a str> {
    choices.iter().find(|(file, _)| files.contains_key(file)).map(|(_, choice)| *choice)
}

#[cfg(test)]
mod tests {
    use super::*;

    const JEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
    const PYTEST: (&str, &str) = ("pyproject.toml", "[tool.pytest.ini_options]");

    /// The first file is the source.
    #[track_caller]
    fn check(files: &[(&'static str, &str)], expected: Option<&str>) {
        assert!(files.iter().all(|(name, _)| READ.contains(name) || NOTICED.contains(name)));
        let found = implied_check(&files.iter().map(|&(name, text)| (name, text.to_owned())).collect());
        let found = found.as_ref().map(|check| (check.source.as_str(), check.command.as_str()));
        assert_eq!(found, expected.map(|command| (files[0].0, command)));
    }

    #[test]
    fn each_manifest_implies_its_command() {
        check(&[("Cargo.toml", "[package]\nversion.workspace = true\n# [workspace]")], Some("cargo test"));
        check(&[("Cargo.toml", "\u{feff}[workspace]\r\n")], Some("cargo test --workspace"));
        check(&[("Cargo.toml", "[ workspace.package ]"), JEST], Some("cargo test --workspace"));
        check(&[JEST], Some("npm test"));
        check(&[JEST, ("pnpm-lock.yaml", "")], Some("pnpm test"));
        check(&[JEST, ("yarn.lock", "")], Some("yarn test"));
        check(&[JEST, ("bun.lockb", "")], Some("bun run test"));
        check(
            &[("package.json", r#"{"packageManager": "pnpm@9", "scripts": {"test": "x"}}"#)],
            Some("pnpm test"),
        );
        check(&[("package.json", "{ broken")], Some("npm test"));
        check(
            &[("go.mod", ""), ("package.json", "\u{feff}{}"), ("Makefile", "test:")],
            Some("go test ./..."),
        );
        check(&[PYTEST], Some("python3 -m pytest"));
        check(&[PYTEST, ("uv.lock", "")], Some("uv run pytest"));
        check(&[PYTEST, ("poetry.lock", "")], Some("poetry run pytest"));
        check(&[("pytest.ini", ""), ("pyproject.toml", "[project]")], Some("python3 -m pytest"));
        check(&[("pom.xml", "")], Some("mvn -B test"));
        check(&[("pom.xml", ""), ("mvnw", "")], Some("./mvnw -B test"));
        check(&[("build.gradle", "")], Some("gradle test"));
        check(&[("build.gradle.kts", ""), ("gradlew", "")], Some("./gradlew test"));
        check(&[("mix.exs", "")], Some("mix test"));
        check(&[("Package.swift", "")], Some("swift test"));
        check(&[("Makefile", "check: lint\r\nall test : build\r\n\t./t")], Some("make test"));
        check(&[("GNUmakefile", "check::\n\t./t")], Some("make check"));
    }

    #[test]
    fn a_project_without_tests_implies_nothing() {
        check(&[], None);
        check(
            &[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)],
            None,
        );
        check(&[("package.json", r#"{"scripts": {"test": " "}}"#)], None);
        check(&[("package.json", "[]")], None);
        check(&[("pyproject.toml", "[project]"), ("uv.lock", "")], None);
        check(
            &[("Makefile", ".PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test: x\nA = test:b")],
            None,
        );
    }

    #[test]
    fn fuzz_manifests() {
        let samples = [
            r#"{"packageManager": "pnpm@9", "scripts": {"test": "x"}}"#,
            "[workspace]",
            "all test: a\n\t./t",
        ];
        coli_fuzz::text(&samples, |text| {
            for name in READ {
                // No word of a manifest reaches the shell.
                let command = implied_check(&[(*name, text.to_owned())].into()).map(|check| check.command);
                assert!(
                    command
                        .unwrap_or_default()
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || " -".contains(c))
                );
            }
        });
    }
}
