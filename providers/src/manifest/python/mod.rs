//! Python, with uv, Poetry or pip.

mod ini;
mod install;
mod lists;
mod tools;

use super::Directory;
use super::directory::{is_selected, strings};
use super::files::requirements_purpose;
use super::project::{Install, Kind, Project};
use crate::environment::Python;

const PYPROJECT: &str = "pyproject.toml";
const PROJECT_FILES: &[&str] = &[PYPROJECT, "setup.py", "setup.cfg", "tox.ini"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Manager {
    Uv,
    Poetry,
    Pip,
}

pub(super) fn find(dir: &Directory, above: &[Directory]) -> Option<Project> {
    // A folder of tests has such files too, and belongs to the project above it.
    let stands_alone =
        dir.first_of(&["pytest.ini", "conftest.py"]).is_some() && !above.iter().any(is_project);
    if !is_project(dir) && !stands_alone {
        return None;
    }
    let is_locked = dir.has("uv.lock") || dir.has("poetry.lock");
    let root = if is_locked { dir } else { above.iter().find(|root| has_member(root, dir)).unwrap_or(dir) };
    let manager = match root.first_of(&["uv.lock", "poetry.lock"]) {
        Some("uv.lock") => Manager::Uv,
        Some(_) => Manager::Poetry,
        None => Manager::Pip,
    };
    let runner = match manager {
        Manager::Uv => "uv run",
        Manager::Poetry => "poetry run",
        // A script on the PATH could be the operator's, with their interpreter in its first line.
        Manager::Pip => "python3 -m",
    };
    let mut lists = lists::of(dir, manager);
    if root.path != dir.path {
        lists.extend(lists::of(root, manager));
    }

    let mut project = Project::default();
    let tools = tools::declared(dir, &lists);
    for tool in &tools {
        let label = if tool.kind == Kind::Test { "python" } else { tool.name };
        let line = format!("{runner} {}{}", tool.name, tool.arguments);
        project.add(tool.kind, label, dir.command(&tool.source, &line));
    }
    project.install = install::command(root, manager, &lists, &tools).map(Install::repeated);
    project.python = Some(Python { dir: root.path.clone(), is_managed: manager != Manager::Pip });
    Some(project)
}

fn is_project(dir: &Directory) -> bool {
    dir.first_of(PROJECT_FILES).is_some() || dir.names.iter().any(|name| requirements_purpose(name).is_some())
}

/// Of the three, only uv has workspaces.
fn has_member(root: &Directory, dir: &Directory) -> bool {
    let workspace = &root.toml(PYPROJECT)["tool"]["uv"]["workspace"];
    let selects = |key| is_selected(strings(&workspace[key]), dir.path_from(root));
    root.has("uv.lock") && selects("members") && !selects("exclude")
}
