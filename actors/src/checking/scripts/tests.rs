use super::*;

type Files<'a> = &'a [(&'a str, &'a str)];

fn complete(command: &str, files: Files) -> Texts {
    let text = |path: &str| files.iter().rfind(|file| file.0 == path).map(|file| file.1.to_owned());
    let manifests = files.iter().filter(|(path, _)| path.ends_with("/package.json"));
    let mut texts: Texts = manifests.map(|(path, _)| ((*path).to_owned(), text(path))).collect();
    loop {
        let paths = wanted(&[command], &texts);
        if paths.is_empty() {
            return texts;
        }
        for path in paths {
            assert!(path.split('/').all(|name| !["", ".", ".."].contains(&name)), "{path:?}");
            assert!(!path.contains(char::is_control), "{path:?}");
            assert_eq!(texts.insert(path.clone(), text(&path)), None);
        }
    }
}

/// Writes `edits` over `files`, and gives the edited paths that alter what `command` runs.
fn check(command: &str, files: Files, edits: Files) -> String {
    let before = complete(command, files);
    let after = complete(command, &[files, edits].concat());
    let changed: Vec<_> = edits.iter().map(|(path, _)| *path).collect();
    changed_scripts(&[command], &changed, &before, &after).join(" ")
}

/// A command, the files, the paths that count if they are emptied, and some that do not.
#[rustfmt::skip]
const REACHED: &[(&str, Files, &str, &str)] = &[
    ("sh ./scripts/check.sh --all", &[], "scripts/check.sh", "check.sh"),
    ("cd web && ./test", &[], "web/test", "test"),
    ("(cd a; sh x.sh) && bash -euo pipefail y.sh >log 2>&1", &[], "a/x.sh y.sh", "x.sh a/y.sh log"),
    ("for d in a b; do (cd $d && ./t); done; sh -c 'cd c && ./t'", &[], "a/t b/t c/t", "t"),
    ("grep -q done notes.txt && test -f a.py && cat b.sh && bash -n c.sh", &[], "", "notes.txt a.py b.sh c.sh"),
    ("cargo test", &[], ".config/nextest.toml .cargo/config.toml", "Makefile clippy.toml"),
    ("uv run --with x pytest tests/test_a.py", &[], "pytest.ini tests/conftest.py", "tests/test_a.py"),
    ("cd api && python3 -m pytest -c ci.ini", &[], "conftest.py api/ci.ini", "web/conftest.py"),
    ("npx eslint src/a.js && node --test a.test.js", &[], "eslint.config.mjs", "src/a.js a.test.js jest.config.js"),
    ("A=1 timeout 60 env B=2 python -u run.py in.py", &[], "run.py", "in.py"),
    ("python -m tools.check; ruby -I lib a.rb; node -r ./b.js c", &[], "tools/check.py a.rb b.js c.js", "lib"),
    ("sh ../out.sh; sh /etc/a.sh; sh $X/b.sh", &[], "", "out.sh etc/a.sh b.sh"),
    (
        "ci/all ci/given.sh",
        &[
            ("ci/all", "#!/bin/bash\nHERE=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\"\n. \"$HERE/lib.sh\"\n\
                        # ./comment\ncat <<EOF\n./document\nEOF\nf() {\n  if ! $RUN \\\n a.py; then exit 1; fi\n}\nexec \"$@\""),
            ("ci/lib.sh", "cd \"$(dirname \"$0\")/..\"\nRUN=\"${PYTHON:-python3} -u\"\nci/all"),
        ],
        "ci/all ci/lib.sh a.py ci/given.sh",
        "comment document",
    ),
    ("./run.py", &[("run.py", "#!/usr/bin/env python3\npytest = 1\nmake ()")], "run.py", "Makefile"),
    (
        "npm test",
        &[("package.json", r#"{"scripts": {"pretest": "sh pre.sh", "test": "npm run unit", "unit": "node run.js && jest", "b": "sh b.sh"}}"#)],
        "pre.sh run.js jest.config.ts",
        "b.sh tsconfig.json",
    ),
    (
        "yarn all",
        &[("package.json", r#"{"scripts": {"all": "run-s -l t:* && yarn tsc", "t:a": "./a", "t:a:b": "./b"}}"#)],
        "a tsconfig.build.json",
        "b",
    ),
    ("npm test --prefix web", &[("web/package.json", r#"{"scripts": {"test": "./t"}}"#)], "web/t", "t"),
    ("pnpm -C web run test", &[("web/package.json", r#"{"scripts": {"test": "./t"}}"#)], "web/t", "t"),
    ("pnpm -r test", &[("p/a/package.json", r#"{"scripts": {"test": "./t"}}"#)], "p/a/t", "t"),
    ("yarn workspace a test", &[("p/a/package.json", r#"{"name": "a", "scripts": {"test": "./t"}}"#)], "p/a/t", "t"),
    ("cd src && npm t", &[("package.json", r#"{"scripts": {"test": "./t"}}"#)], "t", "src/t"),
    ("bun test a.test.ts; bun run x.ts", &[("package.json", r#"{"scripts": {"test": "./t"}}"#)], "x.ts", "t a.test.ts"),
    (
        "composer test",
        &[("composer.json", r#"{"scripts": {"test": ["@unit", "@php x.php"], "unit": "vendor/bin/phpunit tests/A.php"}}"#)],
        "x.php phpunit.xml.dist",
        "tests/A.php",
    ),
    (
        "make -j 2 test",
        &[
            ("Makefile", "include mk/a.mk\nRUN ?= sh\n.PHONY: test\ntest: unit t-x a.c\n\t@$(RUN) $(DIR)/run.sh\n\t$(MAKE) -C sub\n\
                          t-%:\n\t./$*.sh\ndocs:\n\t./docs.sh\n"),
            ("mk/a.mk", "DIR := ci\nunit: u.py ; python $<\n"),
            ("sub/Makefile", "first:\n\tcd a\n\t./t\nsecond:\n\t./u\n"),
        ],
        "Makefile GNUmakefile mk/a.mk ci/run.sh u.py x.sh sub/Makefile sub/t",
        "docs.sh a.c sub/u sub/a/t",
    ),
    ("make", &[("Makefile", "include Makefile\nA = $(A)$(A)\na: a\n\t$(A)\n\tmake a\n")], "Makefile", ""),
    (
        "just t",
        &[
            ("justfile", "import 'b.just'\ndir := \"ci\"\nalias t := test\ntest *args: (unit \"x\")\n  @sh {{ dir }}/a.sh {{args}}\ndocs:\n  ./d\n"),
            ("b.just", "unit x:\n  #!/bin/sh\n  cd web\n  ./t\n"),
        ],
        "justfile b.just ci/a.sh web/t",
        "d",
    ),
];

#[test]
fn a_command_is_followed_to_what_it_runs() {
    for (command, files, counted, others) in REACHED {
        let paths = counted.split_whitespace().chain(others.split_whitespace());
        let edits: Vec<_> = paths.map(|path| (path, "")).collect();
        assert_eq!(check(command, files, &edits), *counted, "{command}");
    }
}

#[test]
fn a_manifest_counts_by_the_parts_that_are_reached() {
    let package = r#"{"scripts": {"test": "npm run unit", "unit": "jest", "lint": "eslint ."}}"#;
    let pyproject = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    let setup = "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n";
    for (command, path, text, old, new, counts) in [
        ("npm run lint", "package.json", package, "eslint .", "true", true),
        ("npm test", "package.json", package, "eslint .", "true", false),
        ("npm test", "package.json", package, "jest", "true", true),
        ("npm test", "package.json", package, "\"lint\"", "\"preunit\"", true),
        ("npm test", "package.json", package, "}}", r#"}, "jest": {"testMatch": []}}"#, true),
        ("npm test", "package.json", package, "}}", r#"}, "dependencies": {"test": "1"}}"#, false),
        ("npm test", "package.json", package, ", ", ",\n  ", false),
        ("npm test", "package.json", package, "}}", "", true),
        (".venv/bin/pytest", "pyproject.toml", pyproject, "-q", "-k none", true),
        ("pytest", "pyproject.toml", pyproject, "'1'", "'2'", false),
        ("ruff check", "pyproject.toml", pyproject, "-q", "-k none", false),
        ("pytest", "setup.cfg", setup, "-q", "-k none", true),
        ("pytest", "setup.cfg", setup, "1", "2", false),
    ] {
        let found = check(command, &[(path, text)], &[(path, &text.replace(old, new))]);
        assert_eq!(found == path, counts, "{command}: {new}");
    }
    assert_eq!(check("pytest", &[], &[("pyproject.toml", "[project]")]), "");
}

#[test]
fn the_asking_ends_though_every_file_leads_to_more() {
    let mut texts = Texts::new();
    while let paths @ [_, ..] = &wanted(&["./t"], &texts)[..] {
        texts.extend(paths.iter().map(|path| (path.clone(), Some("(cd a; ./t); cd b; ./t".to_owned()))));
    }
    assert!(texts.len() <= MAX_TEXTS);
}

#[test]
fn fuzz_scripts() {
    let files = REACHED.iter().flat_map(|(_, files, ..)| files.iter().map(|(_, text)| *text));
    let samples: Vec<_> = REACHED.iter().map(|(command, ..)| *command).chain(files).collect();
    coli_fuzz::text(&samples, |text| {
        let paths =
            ["t", "Makefile", "justfile", "package.json", "composer.json", "pyproject.toml", "setup.cfg"];
        let files = paths.map(|path| (path, text));
        check(text, &[], &files);
        check("./t; make; make test; just; just t; npm test; composer test; pytest", &[], &files);
    });
}
