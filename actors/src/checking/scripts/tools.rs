//! Test runners and linters, and the files that tell them what to do.

use super::paths;
use super::programs::values;
use super::trace::Trace;

struct Tool {
    programs: &'static [&'static str],
    /// Names of files, in which `*` stands for any text.
    configs: &'static [&'static str],
    /// Manifests that it shares with others, each with a key as [`super::parts`] takes it.
    parts: &'static [(&'static str, &'static str)],
}

const fn tool(
    programs: &'static [&'static str],
    configs: &'static [&'static str],
    parts: &'static [(&'static str, &'static str)],
) -> Tool {
    Tool { programs, configs, parts }
}

const PACKAGE: &str = "package.json";
const PYPROJECT: &str = "pyproject.toml";
const SETUP: &str = "setup.cfg";
const TOX: &str = "tox.ini";
const CARGO: &str = "Cargo.toml";

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool(
        &["pytest", "py.test", "tox", "nox"],
        &["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py"],
        &[(PYPROJECT, "/tool/pytest"), (SETUP, "tool:pytest"), (TOX, "pytest")],
    ),
    tool(&["tox"], &[TOX, "tox.toml"], &[(PYPROJECT, "/tool/tox"), (SETUP, "tox"), (SETUP, "testenv")]),
    tool(&["nox"], &["noxfile.py"], &[]),
    tool(&["coverage"], &[".coveragerc"], &[(PYPROJECT, "/tool/coverage"), (SETUP, "coverage")]),
    tool(&["ruff"], &["ruff.toml", ".ruff.toml"], &[(PYPROJECT, "/tool/ruff")]),
    tool(&["mypy"], &["mypy.ini", ".mypy.ini"], &[(PYPROJECT, "/tool/mypy"), (SETUP, "mypy")]),
    tool(&["pyright"], &["pyrightconfig.json"], &[(PYPROJECT, "/tool/pyright")]),
    tool(&["flake8"], &[".flake8"], &[(SETUP, "flake8"), (TOX, "flake8")]),
    tool(&["pylint"], &["pylintrc", ".pylintrc"], &[(PYPROJECT, "/tool/pylint")]),
    tool(&["black"], &[], &[(PYPROJECT, "/tool/black")]),
    tool(&["isort"], &[".isort.cfg"], &[(PYPROJECT, "/tool/isort"), (SETUP, "isort")]),
    tool(&["hatch"], &["hatch.toml"], &[(PYPROJECT, "/tool/hatch/envs")]),
    tool(&["pdm"], &[], &[(PYPROJECT, "/tool/pdm/scripts")]),
    tool(&["poe"], &[], &[(PYPROJECT, "/tool/poe")]),
    tool(&["pre-commit"], &[".pre-commit-config.yaml"], &[]),
    tool(&["npm", "pnpm"], &[".npmrc"], &[]),
    tool(&["jest", "react-scripts"], &["jest.config.*", "jest.setup.*"], &[(PACKAGE, "/jest")]),
    tool(&["vitest"], &["vitest.config.*", "vitest.workspace.*", "vitest.setup.*", "vite.config.*"], &[]),
    tool(&["mocha", "_mocha"], &[".mocharc*", "mocha.opts"], &[(PACKAGE, "/mocha")]),
    tool(&["ava"], &["ava.config.*"], &[(PACKAGE, "/ava")]),
    tool(&["tap"], &[".taprc"], &[(PACKAGE, "/tap")]),
    tool(&["jasmine"], &["jasmine.json", "jasmine.mjs"], &[]),
    tool(&["karma"], &["karma.conf.*"], &[]),
    tool(&["playwright"], &["playwright.config.*"], &[]),
    tool(&["cypress"], &["cypress.config.*"], &[]),
    tool(&["c8", "nyc"], &[".c8rc*", ".nycrc*", "nyc.config.*"], &[(PACKAGE, "/c8"), (PACKAGE, "/nyc")]),
    tool(&["bun"], &["bunfig.toml"], &[]),
    tool(&["deno"], &[], &[("deno.json", "/tasks"), ("deno.json", "/test"), ("deno.json", "/lint")]),
    tool(&["turbo"], &["turbo.json"], &[]),
    tool(&["nx"], &["nx.json", "project.json"], &[]),
    tool(
        &["eslint"],
        &["eslint.config.*", ".eslintrc*", ".eslintignore"],
        &[(PACKAGE, "/eslintConfig"), (PACKAGE, "/eslintIgnore")],
    ),
    tool(&["prettier"], &["prettier.config.*", ".prettierrc*", ".prettierignore"], &[(PACKAGE, "/prettier")]),
    tool(&["xo", "standard"], &["xo.config.*"], &[(PACKAGE, "/xo"), (PACKAGE, "/standard")]),
    tool(&["biome"], &["biome.json*"], &[]),
    tool(&["tsc", "vue-tsc", "svelte-check"], &["tsconfig*.json"], &[]),
    tool(
        &["cargo"],
        &["nextest.toml", ".cargo/config*"],
        &[
            (CARGO, "/lib/test"), (CARGO, "/lib/doctest"), (CARGO, "/package/autotests"),
            (CARGO, "/workspace/default-members"),
        ],
    ),
    tool(&["cargo clippy"], &["*clippy.toml"], &[(CARGO, "/lints"), (CARGO, "/workspace/lints")]),
    tool(&["cargo fmt", "rustfmt"], &["rustfmt.toml", ".rustfmt.toml"], &[]),
    tool(&["golangci-lint"], &[".golangci.*"], &[]),
    tool(&["task"], &["Taskfile.*", "taskfile.*"], &[]),
    tool(&["rake"], &["Rakefile", "rakefile"], &[]),
    tool(&["rspec", "rake"], &[".rspec", "spec_helper.rb"], &[]),
    tool(&["rubocop"], &[".rubocop*.yml"], &[]),
    tool(&["phpunit", "pest"], &["phpunit.xml*", "phpunit.dist.xml"], &[]),
    tool(&["phpstan"], &["phpstan*.neon", "phpstan.neon.dist"], &[]),
    tool(&["phpcs"], &["phpcs.xml*", ".phpcs.xml*"], &[]),
    tool(&["shellcheck"], &[".shellcheckrc"], &[]),
];

const CONFIG_OPTIONS: &[&str] =
    &["-c", "--config", "--config-file", "--configuration", "--rcfile", "--project"];

/// Notes what configures `program`, if that is a tool. The files that it is given to work on do not count.
pub fn note(trace: &mut Trace, dir: &str, program: &str, arguments: &[&str]) {
    let subcommand = arguments.iter().find(|word| !word.starts_with(['-', '+'])).unwrap_or(&"");
    let names = [program, &format!("{program} {subcommand}")];
    for tool in TOOLS.iter().filter(|tool| names.iter().any(|name| tool.programs.contains(name))) {
        trace.configs.extend(tool.configs.iter().map(|pattern| (dir.to_owned(), *pattern)));
        for (manifest, key) in tool.parts {
            for path in paths::upwards(dir).filter_map(|dir| paths::join(dir, manifest)) {
                trace.note_part(&path, key);
            }
        }
        for path in values(arguments, CONFIG_OPTIONS).filter_map(|word| paths::file(dir, word)) {
            match tool.parts.iter().find(|(manifest, _)| *manifest == paths::name(&path)) {
                Some((_, key)) => trace.note_part(&path, key),
                None => trace.scripts.extend([path]),
            }
        }
    }
}

/// Whether a tool that runs in `dir` may read `path` as `pattern`. Tools look both upwards and downwards.
pub fn is_config(dir: &str, pattern: &str, path: &str) -> bool {
    let Some(home) = paths::upwards(path).nth(pattern.split('/').count()) else { return false };
    let name = path[home.len()..].trim_start_matches('/');
    let is_named = match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    };
    // nextest keeps its file in `.config`, beside the directories that it serves.
    let home = if paths::name(home) == ".config" { paths::parent(home) } else { home };
    is_named && (paths::is_within(home, dir) || paths::is_within(dir, home))
}
