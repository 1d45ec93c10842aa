//! The test runner, linters and type checkers that a Python project declares.

use serde_json::Value;

use super::lists::{List, Origin};
use super::{PYPROJECT, ini};
use crate::manifest::Directory;
use crate::manifest::directory::quote;
use crate::manifest::project::Kind;

pub(super) struct Tool {
    pub kind: Kind,
    /// Of its package, its module and its program alike.
    pub name: &'static str,
    /// Quoted, each after a space.
    pub arguments: String,
    pub source: String,
}

impl Tool {
    fn new(kind: Kind, name: &'static str, arguments: &str, source: &str) -> Self {
        Self { kind, name, arguments: arguments.to_owned(), source: source.to_owned() }
    }
}

pub(super) fn declared(dir: &Directory, lists: &[List]) -> Vec<Tool> {
    let tables = &dir.toml(PYPROJECT)["tool"];
    let configured = [ruff(dir, tables), flake8(dir), mypy(dir, tables), pyright(dir, tables)];
    // Settings alone may be for an editor, and say nothing of the version that the code satisfies.
    let listed = configured.into_iter().flatten().filter(|tool| lists.iter().any(|list| list.has(tool.name)));
    pytest(dir, lists).into_iter().chain(listed).collect()
}

fn pytest(dir: &Directory, lists: &[List]) -> Option<Tool> {
    let has_tests =
        dir.names.iter().any(|name| name == "tests/" || name == "test/" || name.starts_with("test_"));
    let file_that_lists_it = lists.iter().find_map(|list| match &list.origin {
        Origin::File(name) if has_tests && list.has("pytest") => Some(name.as_str()),
        _ => None,
    });
    let source = [PYPROJECT, "setup.cfg", "tox.ini"]
        .into_iter()
        .find(|name| dir.text(name).contains("pytest"))
        .or_else(|| dir.first_of(&["pytest.ini", "conftest.py"]))
        .or(file_that_lists_it)?;
    Some(Tool::new(Kind::Test, "pytest", "", source))
}

fn ruff(dir: &Directory, tables: &Value) -> Option<Tool> {
    let source = dir.first_of(&[".ruff.toml", "ruff.toml"]).or_else(|| in_pyproject(&tables["ruff"]))?;
    // Its settings can turn fixing on.
    Some(Tool::new(Kind::Lint, "ruff", " check --no-fix", source))
}

fn flake8(dir: &Directory) -> Option<Tool> {
    let source = with_section(dir, &["setup.cfg", "tox.ini", ".flake8"], "flake8")?;
    // It would lint a virtualenv in the checkout. The option replaces the project's own, so that is repeated.
    let own = ini::value(dir.text(source), "flake8", "extend_exclude");
    let excluded = [".venv", "venv"].into_iter().chain(own.iter().map(|line| line.trim_matches(',')));
    let arguments = format!(" --extend-exclude {}", quote(&Vec::from_iter(excluded).join(",")));
    Some(Tool::new(Kind::Lint, "flake8", &arguments, source))
}

fn mypy(dir: &Directory, tables: &Value) -> Option<Tool> {
    let source = with_section(dir, &["mypy.ini", ".mypy.ini"], "mypy")
        .or_else(|| in_pyproject(&tables["mypy"]))
        .or_else(|| with_section(dir, &["setup.cfg"], "mypy"))?;
    let is_set = |key: &str| match source {
        PYPROJECT => !tables["mypy"][key].is_null(),
        _ => !ini::value(dir.text(source), "mypy", key).is_empty(),
    };
    let arguments = if ["files", "packages", "modules"].into_iter().any(is_set) {
        ""
    } else if dir.has("src/") {
        " src"
    } else {
        " ."
    };
    Some(Tool::new(Kind::Types, "mypy", arguments, source))
}

fn pyright(dir: &Directory, tables: &Value) -> Option<Tool> {
    let source = dir.first_of(&["pyrightconfig.json"]).or_else(|| in_pyproject(&tables["pyright"]))?;
    Some(Tool::new(Kind::Types, "pyright", "", source))
}

fn in_pyproject(table: &Value) -> Option<&'static str> {
    table.is_object().then_some(PYPROJECT)
}

fn with_section(dir: &Directory, names: &[&'static str], section: &str) -> Option<&'static str> {
    names.iter().copied().find(|name| ini::section(dir.text(name), section).is_some())
}
