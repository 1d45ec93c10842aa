//! Source files broken on purpose, to see whether the checks load them.

use super::scripts::{Texts, calls};

/// No language lets a file begin with a closing bracket.
const GARBAGE: &str = ")]} coli broke this file to see whether the checks load it {[(\n";

const SHELLS: &str = "sh bash zsh ksh dash bats fish bat cmd";
const C_FAMILY: &str = "c h cc cpp cxx hh hpp hxx m mm cu";
const OTHER_CODE: &str = "py pyx js mjs cjs jsx ts mts cts tsx coffee rs go rb java kt kts scala groovy clj \
    cljs cljc cs fs vb swift dart zig nim cr d ex exs erl hrl gleam hs ml mli elm lua pl pm r R jl ps1 psm1 \
    tcl sol";

/// Code that says how to build or check a project, and is no part of it.
const MANIFESTS: &str = "setup.py conftest.py noxfile.py conanfile.py Package.swift mix.exs build.zig \
    project.clj gulpfile.js Gruntfile.js gradlew mvnw";
/// Declarations of types are among these, as nothing that runs ever loads them.
const MANIFEST_ENDINGS: &str = ".gradle.kts .d.ts .d.mts .d.cts";

const STATIC_WORDS: &str = "lint lints linter linting format formatting fmt style typecheck typechecks \
    types type typing vet spellcheck";
const STATIC_PROGRAMS: &str = "eslint prettier biome oxlint stylelint standard xo tsc vue-tsc svelte-check \
    flow knip ruff black isort flake8 pylint pycodestyle pyflakes mypy pyright basedpyright ty bandit \
    py_compile compileall clippy rustfmt gofmt goimports gofumpt staticcheck golangci-lint rubocop \
    standardrb phpstan psalm phpcs php-cs-fixer shellcheck shfmt clang-format clang-tidy ktlint swiftlint \
    markdownlint yamllint codespell typos";
/// Programs whose operands are subcommands, scripts or targets, which are named for what they do.
const LAUNCHERS: &str = "npm pnpm yarn bun deno make just task rake composer cargo go dotnet mix turbo \
    run-s run-p npm-run-all";
const TEST_WORDS: &str = "test tests spec specs e2e pytest unittest jest vitest mocha rspec phpunit nextest";
/// Programs that neither read code nor run it.
const BYSTANDERS: &str = "echo printf true exit test [ tee git find";

/// What replaces a file so that whatever parses, imports or runs it fails. `None` if it is no source code.
///
/// `start` is the file's first bytes. The lines that say how to read it, or whether to, are kept.
pub fn broken(path: &str, start: &[u8]) -> Option<Vec<u8>> {
    let name = path.rsplit('/').next().unwrap_or(path);
    if is_manifest(path, name) {
        return None;
    }
    let mut lines = start.split(|byte| *byte == b'\n');
    // Rust's `#![…]` is no shebang.
    let shebang = lines.clone().next().filter(|line| line.starts_with(b"#!/") || line.starts_with(b"#! /"));
    let interpreter = String::from_utf8_lossy(shebang.unwrap_or_default());
    let is_run_by = |programs| interpreter.split([' ', '/', '\r']).any(|word| is_among(programs, word));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let body = match extension {
        // A shell that sources a file goes on after a syntax error in it.
        _ if is_among(SHELLS, extension) || is_run_by(SHELLS) => format!("exit 97\n{GARBAGE}"),
        _ if extension == "php" || is_run_by("php") => format!("<?php\n{GARBAGE}"),
        _ if is_among(C_FAMILY, extension) => format!("#error broken on purpose\n{GARBAGE}"),
        "vue" | "svelte" => format!("<script>\n{GARBAGE}</script>\n"),
        "astro" => format!("---\n{GARBAGE}---\n"),
        _ if is_among(OTHER_CODE, extension) || shebang.is_some() => GARBAGE.to_owned(),
        _ => return None,
    };
    // Without its constraint, a Go file that no build here includes would be loaded.
    let kept = match lines.find(|line| line.starts_with(b"//go:build ")) {
        Some(constraint) if extension == "go" => [constraint, b"\n\npackage broken\n"].concat(),
        _ => shebang.map(|line| [line, b"\n"].concat()).unwrap_or_default(),
    };
    Some([&kept, body.as_bytes()].concat())
}

fn is_manifest(path: &str, name: &str) -> bool {
    let is_in_source = path.split('/').any(|dir| dir == "src");
    let is_config = name.starts_with('.') || name.contains(".config.") || name.contains(".conf.");
    (is_config || is_among(MANIFESTS, name)) && !is_in_source
        || MANIFEST_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || path.ends_with("docs/conf.py")
}

/// Whether the check only reads code (lint, format, type check), by its name or its command.
pub fn is_static(name: &str, command: &str) -> bool {
    let mut calls = calls(command, &Texts::new());
    calls.retain(|call| !call.first().is_some_and(|program| is_among(BYSTANDERS, program)));
    if !calls.is_empty() && calls.iter().all(|call| is_static_call(call)) {
        return true;
    }
    let runs_tests =
        |call: &Vec<String>| !is_static_call(call) && call.iter().any(|word| has_any(TEST_WORDS, word));
    is_static_name(name) && !calls.iter().any(runs_tests)
}

/// Whether a step of the command only reads code, as in `"test": "eslint . && mocha"`.
pub fn has_static_step(command: &str, texts: &Texts) -> bool {
    calls(command, texts).iter().any(|call| is_static_call(call))
}

fn is_static_call(call: &[String]) -> bool {
    let words: Vec<_> = call.iter().map(String::as_str).collect();
    match &words[..] {
        ["cargo" | "deno", "check", ..] | ["node", "--check" | "-c", ..] | ["sh", "-n", ..] => true,
        ["php", "-l", ..] | ["ruby" | "perl", "-c", ..] => true,
        [program, arguments @ ..] if is_among(LAUNCHERS, program) => {
            let is_operand =
                |word: &&&str| !word.starts_with(['-', '+']) && !is_among("run run-script exec", word);
            let mut operands = arguments.iter().filter(is_operand);
            let first = operands.next();
            // These take several targets, where the others take one and its arguments.
            let takes_several = is_among("make just task rake turbo run-s run-p npm-run-all", program);
            first.is_some_and(|first| is_static_name(first))
                && (!takes_several || operands.all(|target| is_static_name(target)))
        }
        // A file such as `format.py` may well be the project's own code.
        [program, ..] => !program.contains('.') && is_static_name(program),
        [] => false,
    }
}

fn is_static_name(name: &str) -> bool {
    let is_static =
        is_among(STATIC_PROGRAMS, name) || has_any(STATIC_WORDS, name) || has_any(STATIC_PROGRAMS, name);
    is_static && !has_any(TEST_WORDS, name)
}

fn has_any(list: &str, text: &str) -> bool {
    text.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).any(|word| is_among(list, word))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|item| item == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What stands around the garbage, which is shown as `…`.
    fn check(path: &str, start: &str) -> Option<String> {
        broken(path, start.as_bytes()).map(|text| String::from_utf8_lossy(&text).replace(GARBAGE, "…"))
    }

    #[test]
    fn source_code_is_broken_and_keeps_how_it_is_read() {
        for (path, start, expected) in [
            ("a/b.py", "import os", "…"),
            ("src/lib.rs", "#![no_std]\n", "…"),
            ("src/app.config.ts", "", "…"),
            ("bin/tool", "#!/usr/bin/env node\nrun()", "#!/usr/bin/env node\n…"),
            ("bin/tool", "#!/bin/sh -e", "#!/bin/sh -e\nexit 97\n…"),
            ("lib.bash", "", "exit 97\n…"),
            ("a.php", "<html>", "<?php\n…"),
            ("artisan", "#!/usr/bin/env php\n<?php", "#!/usr/bin/env php\n<?php\n…"),
            ("a.h", "", "#error broken on purpose\n…"),
            ("a.vue", "<template>", "<script>\n…</script>\n"),
            ("a.go", "// A.\n//go:build tools\n\npackage a", "//go:build tools\n\npackage broken\n…"),
        ] {
            assert_eq!(check(path, start).as_deref(), Some(expected), "{path}");
        }
    }

    #[test]
    fn other_files_are_left_alone() {
        let paths = "README.md LICENSE a.json a.yml a.png Cargo.lock Makefile setup.py build.gradle \
            app/build.gradle.kts vite.config.ts .eslintrc.js src/a.d.ts docs/conf.py";
        for path in paths.split_whitespace() {
            assert_eq!(check(path, "text"), None, "{path}");
        }
    }

    #[test]
    fn a_check_is_static_by_its_name_or_its_command() {
        for (name, command, expected) in [
            ("lint", "./ci/run", true),
            ("Type check", "npm run check", true),
            ("lint", "ruff check src tests", true),
            ("a", "cd web && npx tsc --noEmit && pnpm run lint:css", true),
            ("a", "uv run python -m mypy .", true),
            ("a", "cargo +nightly fmt --check; cargo clippy --tests -- -D warnings; cargo check", true),
            ("a", "test -z \"$(gofmt -l .)\" && go vet ./...", true),
            ("a", "make lint format", true),
            ("a", "make lint all", false),
            ("a", "eslint . && ./run.sh", false),
            ("lint", "npm run lint && npm test", false),
            ("lint-and-test", "./ci/run", false),
            ("check", "make check", false),
            ("test", "pytest tests/lint", false),
            ("test", "cargo test format", false),
            ("a", "true", false),
        ] {
            assert_eq!(is_static(name, command), expected, "{name}: {command}");
        }
    }

    #[test]
    fn fuzz_sources() {
        coli_fuzz::text(&["bin/a.go\n#!/bin/sh\n//go:build a\n", "lint\nnpx tsc && make lint"], |text| {
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            assert!(check(first, rest).is_none_or(|text| text.contains('…')));
            is_static(first, rest);
        });
    }
}
