use std::path::Path;

use super::*;

type File<'a> = (&'a str, &'a str);

const JEST: File = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
const APP: File = ("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#);
const PYTEST: File = ("pyproject.toml", "[tool.pytest.ini_options]");
const NPM_CI: &str = "setup: npm ci --no-audit --no-fund";
const NPM_AGAIN: &str = "then: npm install --no-save --no-audit --no-fund";
const HOST: &str = r#"--target "$(rustc -vV | sed -n 's/^host: //p')""#;

/// The directories from `cwd` up, of a commit with these files.
fn dirs(cwd: &str, files: &[File]) -> Vec<Directory> {
    let mut dirs = Vec::new();
    for path in Path::new(cwd).ancestors() {
        let mut dir = Directory { path: path.to_str().unwrap().to_owned(), ..Directory::default() };
        for (file, text) in files {
            let Some(rest) = file.strip_prefix(&dir.path_of("")) else { continue };
            let name = rest.split_inclusive('/').next().unwrap();
            dir.names.insert(name.to_owned());
            if is_read(name) {
                dir.texts.insert(name.to_owned(), (*text).to_owned());
            }
        }
        dirs.push(dir);
    }
    dirs
}

/// `expected` has the checks, the setup, what is copied, and what then runs if that is not the whole setup.
#[track_caller]
fn check(cwd: &str, files: &[File], expected: &[&str]) -> Implied {
    let implied = imply(&dirs(cwd, files));
    let mut lines = Vec::new();
    for check in implied.checks.iter().chain(&implied.setup) {
        assert!(files.iter().any(|(path, _)| *path == check.source), "{check:?}");
        lines.push(format!("{}: {}", check.name, check.command));
    }
    let reuse = &implied.reuse;
    lines.extend(reuse.dependencies.iter().map(|dir| format!("copy: {dir}")));
    if reuse.setup_after_copy.as_ref() != implied.setup.as_ref().map(|setup| &setup.command) {
        lines.push(format!("then: {}", reuse.setup_after_copy.as_deref().unwrap_or("nothing")));
    }
    assert_eq!(lines, expected);

    let mut from_windows = dirs(cwd, files);
    for text in from_windows.iter_mut().flat_map(|dir| dir.texts.values_mut()) {
        *text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    }
    assert_eq!(imply(&from_windows), implied);
    implied
}

#[test]
fn each_manifest_implies_its_test() {
    let cases: &[(&[File], &str)] = &[
        (
            &[("Cargo.toml", "[package]\nversion.workspace = true\n# [workspace]\n[dependencies]")],
            "cargo test --no-fail-fast",
        ),
        (&[("Cargo.toml", "[broken")], "cargo test --no-fail-fast"),
        (&[JEST], "npm test"),
        (&[JEST, ("pnpm-lock.yaml", "")], "pnpm test"),
        (&[JEST, ("yarn.lock", "")], "yarn test"),
        (&[JEST, ("bun.lockb", "")], "bun run test"),
        (&[("package.json", r#"{"packageManager": "pnpm@9", "scripts": {"test": "x"}}"#)], "pnpm test"),
        (&[("package.json", "{ broken")], "npm test"),
        (&[("go.mod", ""), ("package.json", "{}"), ("Makefile", "test:\nlint:")], "go test ./..."),
        (&[("pom.xml", ""), ("build.gradle", "")], "mvn -B test"),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B test"),
        (&[("build.gradle", "")], "gradle test"),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "./gradlew test"),
        (&[("mix.exs", "")], "mix test"),
        (&[("Package.swift", "")], "swift test"),
        (&[("Rakefile", "task :test do\nend")], "rake test"),
        (&[("composer.json", r#"{"scripts": {"test": ["x"]}}"#)], "composer run-script --timeout=0 test"),
        (&[("Makefile", "check: lint\nall test : build\n\t./t")], "make test"),
        (&[("GNUmakefile", "check::\n\t./t")], "make check"),
    ];
    for (files, command) in cases {
        check("", files, &[&format!("test: {command}")]);
    }
}

#[test]
fn a_project_without_tests_or_dependencies_implies_nothing() {
    let cases: &[File] = &[
        ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#),
        ("package.json", r#"{"scripts": {"test": " "}, "dependencies": {}}"#),
        ("package.json", "[]"),
        ("pyproject.toml", "[project]\n[tool.ruff]\n[tool.mypy]"),
        ("composer.json", r#"{"require": {"php": "8"}}"#),
        ("Rakefile", "# Rake::TestTask.new"),
        ("Makefile", ".PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test: x\nA = test:b\nlint:"),
    ];
    for file in cases {
        check("", &[*file], &[]);
    }
    assert_eq!(imply(&[]), Implied::default());
}

#[test]
fn node_installs_by_its_lock() {
    let lock = ("package-lock.json", "");
    let copy = "copy: node_modules";
    check("", &[APP, lock], &["test: npm test", NPM_CI, copy, "then: nothing"]);
    check("", &[APP, lock, ("node_modules/a", "")], &["test: npm test", NPM_CI]);
    let unlocked = "setup: npm install --no-package-lock --no-audit --no-fund";
    check("", &[APP], &["test: npm test", unlocked, copy, "then: nothing"]);
    check("", &[APP, ("pnpm-lock.yaml", "")], &["test: pnpm test", "setup: pnpm install --frozen-lockfile"]);
    check(
        "",
        &[APP, ("bun.lock", "")],
        &["test: bun run test", "setup: bun install --frozen-lockfile", copy],
    );

    let yarn = ("yarn.lock", "");
    let classic = "setup: yarn install --frozen-lockfile";
    let berry = "setup: yarn install --immutable";
    check("", &[APP, yarn], &["test: yarn test", classic, copy]);
    check("", &[JEST, yarn, (".yarnrc.yml", "")], &["test: yarn test", berry]);
    check("", &[APP, yarn, (".yarnrc.yml", "nodeLinker: node-modules\n")], &["test: yarn test", berry, copy]);
    let declared = ("package.json", r#"{"packageManager": "npm@11", "dependencies": {"a": "1"}}"#);
    check("", &[declared, yarn, lock], &[NPM_CI, copy, "then: nothing"]);

    let prepared = ("package.json", r#"{"scripts": {"prepare": "x"}, "dependencies": {"a": "1"}}"#);
    check("", &[prepared, lock], &[NPM_CI, copy, NPM_AGAIN]);
    let local = ("package.json", r#"{"dependencies": {"a": "file:a"}}"#);
    check("", &[local, lock], &[NPM_CI, copy, NPM_AGAIN]);
    check("", &[local, lock, (".npmrc", "install-links = true\n")], &[NPM_CI]);
    check("", &[local, yarn], &[classic]);
}

#[test]
fn a_member_installs_where_its_workspace_is() {
    let root = ("package.json", r#"{"workspaces": ["apps/*", "!apps/old"]}"#);
    let lock = ("package-lock.json", "");
    let member = ("apps/a b/package.json", APP.1);
    let expected = ["test: cd 'apps/a b' && npm test", NPM_CI, "copy: node_modules", NPM_AGAIN];
    check("apps/a b/src", &[root, lock, member], &expected);
    let expected = ["test: cd 'apps/a b' && yarn test", "setup: yarn install --frozen-lockfile"];
    check("apps/a b", &[root, ("yarn.lock", ""), member], &expected);
    for yaml in ["packages:\n  # all\n  - 'apps/**'\nother:\n  - '!**'", "packages: [x, \"apps/*\"]\n"] {
        let expected = ["test: cd 'apps/a b' && pnpm test", "setup: pnpm install --frozen-lockfile"];
        check("apps/a b", &[("pnpm-workspace.yaml", yaml), ("pnpm-lock.yaml", ""), member], &expected);
    }
    let outsider = [
        "test: cd apps/old && npm test",
        "setup: cd apps/old && npm install --no-package-lock --no-audit --no-fund",
        "copy: apps/old/node_modules",
        "then: nothing",
    ];
    check("apps/old", &[root, lock, ("apps/old/package.json", APP.1)], &outsider);
}

#[test]
fn a_script_is_a_check_if_it_only_looks_and_has_not_run() {
    let both = ["test: npm test", "lint: npm run lint", "types: npm run type-check"];
    let cases: &[(&str, &[&str])] = &[
        (r#""test": "jest lint", "lint": "eslint .", "type-check": "tsc""#, &both),
        (r#""test": "jest", "lint": "eslint --fix", "tsc": "tsc -w""#, &both[..1]),
        (r#""test": "jest", "lint": "run-s lint:*", "lint:a": "prettier --write .""#, &both[..1]),
        (r#""test": "jest", "pretest": "npm run all", "all": "yarn lint", "lint": "eslint""#, &both[..1]),
        (r#""test": "tsc && jest", "typecheck": "tsc""#, &both[..1]),
        (r#""test": "jest", "lint": "concurrently 'npm:tsc'", "tsc": "tsc -p .""#, &both[..2]),
        (r#""lint": "npm run lint -w web""#, &both[1..2]),
    ];
    for (scripts, expected) in cases {
        check("", &[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))], expected);
    }
}

#[test]
fn a_makefile_has_lint_and_types_beside_its_tests() {
    let all = ["test: make test", "lint: make lint", "types: make typecheck"];
    check("", &[("Makefile", "test: # not lint\nlint:\ntypecheck:\n")], &all);
    check("", &[("Makefile", "test: lint\nlint:\n\t$(MAKE) typecheck\ntypecheck:\n")], &all[..1]);
    check("", &[("Makefile", "test:\nlint: tidy\ntidy:\n\truff check --fix\n")], &all[..1]);
}

#[test]
fn cargo_fetches_and_builds_for_its_workspace() {
    let fetch = format!("setup: cargo fetch --locked {HOST}");
    let root = ("Cargo.toml", "[workspace]\nexclude = ['apart']\n[workspace.lints.clippy]");
    let lock = ("Cargo.lock", "");
    let whole = [
        "test: cargo test --workspace --no-fail-fast",
        "lint: cargo clippy --workspace",
        &fetch,
        "then: nothing",
    ];
    let implied = check("", &[root, lock], &whole);
    assert_eq!(implied.reuse.warm_up.unwrap(), "cargo test --workspace --no-run");

    let member =
        ["test: cd a && cargo test --no-fail-fast", "lint: cd a && cargo clippy", &fetch, "then: nothing"];
    let implied = check("a", &[root, lock, ("a/Cargo.toml", "")], &member);
    assert_eq!(implied.cargo.unwrap(), "");
    assert_eq!(implied.reuse.cargo.unwrap(), "");

    let apart = ("apart/Cargo.toml", "[target.'cfg(unix)'.dev-dependencies]\na = '1'");
    let expected =
        ["test: cd apart && cargo test --no-fail-fast", &format!("setup: cd apart && cargo fetch {HOST}")];
    let implied = check("apart", &[root, lock, apart, ("apart/vendor/a", "")], &expected);
    assert_eq!(implied.cargo.unwrap(), "apart");
    assert_eq!(implied.reuse.cargo, None);
}

#[test]
fn uv_and_poetry_install_what_the_checks_need() {
    let uv = ("uv.lock", "");
    let unlisted = "setup: uv sync --frozen && uv pip install pytest";
    check("", &[PYTEST, uv], &["test: uv run pytest", unlisted]);
    let full = "[project.optional-dependencies]\ntest = ['pytest-cov']\ndocs = ['x']\n\
                [dependency-groups]\ndev = ['Ruff>=1']\ntyping = ['mypy']\n\
                [tool.ruff.lint]\n[tool.mypy]\nfiles = 'a'\n[tool.pyright]";
    let expected = [
        "test: uv run pytest",
        "lint: uv run ruff check --no-fix",
        "types: uv run mypy",
        "setup: uv sync --frozen --extra test --group typing",
    ];
    check("", &[("pyproject.toml", full), uv], &expected);

    let root =
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['*']\n[dependency-groups]\ndev = ['pytest']");
    let expected = ["test: cd a && uv run pytest", "setup: uv sync --frozen --all-packages"];
    let implied = check("a", &[root, uv, ("a/pyproject.toml", PYTEST.1)], &expected);
    assert_eq!(implied.python, Some(Python { dir: String::new(), is_managed: true }));

    let poetry = ("pyproject.toml", "[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = '*'");
    let expected = ["test: poetry run pytest", "setup: poetry install --no-interaction --with qa"];
    check("", &[poetry, ("poetry.lock", "")], &expected);
}

#[test]
fn pip_installs_what_the_checks_need() {
    let ini = ("pytest.ini", "");
    let cases: &[(&[File], &str)] = &[
        (&[PYTEST], "pytest"),
        (&[("conftest.py", "")], "pytest"),
        (&[ini, ("pyproject.toml", "[project]\ndependencies = ['a>=1', '--pre']")], "'a>=1' pytest"),
        (
            &[("pyproject.toml", "[build-system]\n[project.optional-dependencies]\ndev = ['pytest']")],
            "-e '.[dev]'",
        ),
        (
            &[("setup.py", ""), ("setup.cfg", "[options.extras_require]\ntesting =\n  pytest\n")],
            "-e '.[testing]'",
        ),
        (&[ini, ("setup.py", "setup(extras_require={'test': ['pytest']})")], "-e '.[test]'"),
        (
            &[(
                "pyproject.toml",
                "[dependency-groups]\ntest = [{include-group = 'a'}]\na = ['pytest', {include-group = 'test'}]",
            )],
            "pytest",
        ),
        (
            &[
                ("requirements.txt", "a"),
                ("requirements-docs.txt", "b"),
                ("dev-requirements.txt", "pytest==8\n"),
                ("tests/a", ""),
            ],
            "-r dev-requirements.txt -r requirements.txt",
        ),
        (
            &[
                ("tox.ini", "[testenv]\ndeps = -r requirements/tests.txt\ncommands = pytest"),
                ("requirements/tests.txt", ""),
            ],
            "-r requirements/tests.txt && python3 -m pip install pytest",
        ),
    ];
    for (files, arguments) in cases {
        let implied = check(
            "",
            files,
            &["test: python3 -m pytest", &format!("setup: python3 -m pip install {arguments}")],
        );
        assert_eq!(implied.python, Some(Python { dir: String::new(), is_managed: false }));
    }

    let listed = ("requirements-lint.txt", "ruff\nflake8\nmypy\npyright\n");
    let config = ("setup.cfg", "[flake8]\nextend-exclude =\n  gen,\n  old\n[mypy]\n");
    let expected = [
        "lint: python3 -m ruff check --no-fix",
        "lint-flake8: python3 -m flake8 --extend-exclude '.venv,venv,gen,old'",
        "types: python3 -m mypy src",
        "types-pyright: python3 -m pyright",
        "setup: python3 -m pip install -r requirements-lint.txt",
    ];
    check("", &[listed, config, ("ruff.toml", ""), ("pyrightconfig.json", ""), ("src/a", "")], &expected);
}

#[test]
fn go_ruby_and_php_have_setups_and_linters() {
    let expected = ["test: go test ./...", "lint: golangci-lint run --fix=false", "setup: go mod download"];
    check("", &[("go.mod", ""), ("go.sum", ""), (".golangci.yml", "")], &expected);

    let gemfile = ("Gemfile", "gem 'rspec-rails'\n# gem 'rubocop'\n");
    let rubocop = (".rubocop.yml", "");
    let expected = ["test: bundle exec rspec", "setup: BUNDLE_FROZEN=true bundle install"];
    check("", &[gemfile, rubocop, ("Gemfile.lock", ""), ("spec/a", "")], &expected);
    let gemspec = ("a.gemspec", "s.add_development_dependency \"rubocop\"\n");
    let expected = ["test: bundle exec rake test", "lint: bundle exec rubocop", "setup: bundle install"];
    check("", &[("Gemfile", "gemspec"), gemspec, rubocop, ("Rakefile", "Rake::TestTask.new")], &expected);

    let install = "setup: composer install --no-interaction --no-progress";
    let composer = ("composer.json", r#"{"require-dev": {"phpunit/phpunit": "*", "phpstan/phpstan": "*"}}"#);
    let expected = [
        "test: vendor/bin/phpunit",
        "types: vendor/bin/phpstan analyse --no-progress",
        install,
        "copy: vendor",
    ];
    check("", &[composer, ("phpunit.xml.dist", ""), ("phpstan.neon", "")], &expected);
    check(
        "",
        &[("composer.json", r#"{"require": {"a/b": "*"}, "repositories": [{"type": "path"}]}"#)],
        &[install],
    );
}

#[test]
fn several_languages_each_have_their_tests_and_setup() {
    let expected = [
        "test: npm test",
        "test-go: go test ./...",
        "setup: (npm ci --no-audit --no-fund) && (go mod download)",
        "copy: node_modules",
        "then: go mod download",
    ];
    check("", &[APP, ("package-lock.json", ""), ("go.mod", ""), ("go.sum", "")], &expected);
}

#[test]
fn checks_come_from_the_nearest_directory_that_has_any() {
    let go = [("go.mod", ""), ("go.sum", "")];
    check("-web/src", &[go[0], go[1], ("-web/package.json", JEST.1)], &["test: cd ./-web && npm test"]);
    check(
        "e2e",
        &[go[0], go[1], ("e2e/Makefile", "test:")],
        &["test: cd e2e && make test", "setup: go mod download"],
    );
    check("a/b", &[("gradlew", ""), ("a/b/build.gradle", "")], &["test: cd a/b && ../../gradlew test"]);
    let expected = ["test: python3 -m pytest", "setup: python3 -m pip install pytest"];
    check("tests", &[PYTEST, ("tests/conftest.py", "")], &expected);

    let docs = [go[0], go[1], ("docs/Gemfile", "")];
    check(
        "docs/a",
        &docs,
        &["test: go test ./...", "setup: (go mod download) && (cd docs && bundle install)"],
    );
    assert_eq!(package(&dirs("docs/a", &docs)), "docs");
    assert_eq!(package(&dirs("other", &docs)), "");
}

#[test]
fn locks_are_inputs_and_are_not_read() {
    for lock in [
        "package-lock.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "uv.lock",
        "Cargo.lock",
        "go.sum",
        "Gemfile.lock",
    ] {
        assert!(is_install_input(lock) && !is_read(lock), "{lock}");
    }
    for path in [
        "a/package.json",
        ".yarnrc.yml",
        "a/patches/b.diff",
        ".nvmrc",
        "requirements/dev.txt",
        "db/schema.prisma",
    ] {
        assert!(is_install_input(path), "{path}");
    }
    for path in ["", "src/patches.rs", "README.md", "package.json/a.js", "notes.txt"] {
        assert!(!is_install_input(path), "{path}");
    }
}

/// Fails unless the shell would see only known programs, joined by `&&`, with plain words as arguments.
fn assert_inert(command: &str) {
    let command = command.replace(HOST, "");
    let mut bare = String::new();
    let mut open = None;
    let mut chars = command.chars();
    while let Some(c) = chars.next() {
        match (open, c) {
            (Some(quote), _) if c == quote => open = None,
            (None | Some('"'), '\\') => drop(chars.next()),
            (Some('"'), '$' | '`') => panic!("{command}"),
            (Some(_), _) => {}
            (None, '\'' | '"') => open = Some(c),
            (None, _) => bare.push(c),
        }
    }
    assert_eq!(open, None, "{command}");
    let programs =
        "cd cargo npm pnpm yarn bun go uv poetry python3 make bundle rake composer vendor/bin/phpunit";
    for simple in bare.split(" && ") {
        let simple = simple.trim_start_matches('(').trim_end_matches(')');
        assert!(programs.split(' ').any(|program| simple.split(' ').next() == Some(program)), "{command}");
        assert!(simple.chars().all(|c| c.is_ascii_alphanumeric() || " +-./:=@]_".contains(c)), "{command}");
    }
}

fn assert_all_inert(dirs: &[Directory]) {
    let implied = imply(dirs);
    let commands = implied.checks.into_iter().chain(implied.setup).map(|check| check.command);
    for command in commands.chain(implied.reuse.warm_up).chain(implied.reuse.setup_after_copy) {
        assert_inert(&command);
    }
}

#[test]
fn fuzz_manifests() {
    let samples = [
        r#"{"packageManager": "pnpm@9", "workspaces": ["{a,b}"], "scripts": {"test": "run-s l*", "lint": "x"}}"#,
        r#"{"require": {"phpunit/phpunit": "1"}, "config": {"bin-dir": "b"}, "scripts": {"test": "x"}}"#,
        "[workspace]\nexclude = ['a']",
        "[project]\ndependencies = ['a>1; b']\n[dependency-groups]\ntest = ['pytest && c']",
        "[build-system]\n[project.optional-dependencies]\n'a; b' = ['pytest']",
        "[flake8]\nextend-exclude = a;b\n[options.extras_require]\nq $x = flake8\n",
        "[testenv]\ndeps = -r requirements/a b.txt",
        "packages:\n  - 'a'",
        "all test: a\n\t./t\nlint:",
    ];
    #[rustfmt::skip]
    let names = [
        "Cargo.toml", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile",
        "composer.json", "Gemfile", "requirements.txt", "requirements/a", "a/package.json", "a/Cargo.toml",
    ];
    coli_fuzz::text(&samples, |text| {
        for lock in ["none", "uv.lock", "poetry.lock"] {
            let files = Vec::from_iter(names.into_iter().chain([lock]).map(|name| (name, text)));
            assert_all_inert(&dirs("", &files));
            assert_all_inert(&dirs("a", &files));
        }
        assert_all_inert(&dirs("", &[("Makefile", text)]));
    });
}

#[test]
fn fuzz_paths() {
    coli_fuzz::text(&["web", "a b; c", "it's $(x)"], |name| {
        let mut dirs = dirs("", &[APP, ("pytest.ini", ""), ("Cargo.toml", "[workspace]")]);
        let requirements = format!("requirements-{name}.txt");
        dirs[0].names.insert(requirements.clone());
        dirs[0].texts.insert(requirements, "pytest".to_owned());
        dirs[0].path = name.to_owned();
        assert_all_inert(&dirs);
        is_install_input(name);
    });
}
