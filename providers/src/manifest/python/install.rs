//! The command that installs what a Python project's checks need.

use std::collections::BTreeSet;

use super::lists::{List, Origin, select};
use super::tools::Tool;
use super::{Manager, PYPROJECT};
use crate::manifest::Directory;
use crate::manifest::directory::quote;
use crate::manifest::project::Command;

/// `root` is where the lock is, or else the project.
pub(super) fn command(root: &Directory, manager: Manager, lists: &[List], tools: &[Tool]) -> Option<Command> {
    let lists = select(lists, &Vec::from_iter(tools.iter().map(|tool| tool.name)));
    let is_listed = lists.iter().any(|list| list.has("pytest"));
    // Left out, it would be missing, or be one on the PATH that belongs to another virtualenv.
    let unlisted_pytest = tools.iter().find(|tool| tool.name == "pytest" && !is_listed);
    let finish = |lock, mut line: String, installer: &str| {
        if unlisted_pytest.is_some() {
            line.push_str(&format!(" && {installer} install pytest"));
        }
        Some(root.command(lock, &line))
    };
    match manager {
        Manager::Uv => {
            let is_workspace = root.toml(PYPROJECT)["tool"]["uv"]["workspace"].is_object();
            let scope = if is_workspace { " --all-packages" } else { "" };
            let extras = options("--extra", &lists, &Origin::Extra);
            let groups = options("--group", &lists, &Origin::Group);
            finish("uv.lock", format!("uv sync --frozen{scope}{extras}{groups}"), "uv pip")
        }
        Manager::Poetry => {
            let extras = options("--extras", &lists, &Origin::Extra);
            let groups = options("--with", &lists, &Origin::Group);
            finish(
                "poetry.lock",
                format!("poetry install --no-interaction{extras}{groups}"),
                "poetry run python -m pip",
            )
        }
        Manager::Pip => pip(root, &lists, unlisted_pytest),
    }
}

fn names<'a>(lists: &[&'a List], origin: &Origin) -> BTreeSet<&'a str> {
    lists.iter().filter(|list| list.origin == *origin).map(|list| list.name.as_str()).collect()
}

fn options(flag: &str, lists: &[&List], origin: &Origin) -> String {
    // One that starts otherwise is not valid, and could pass for an option.
    let valid = names(lists, origin).into_iter().filter(|name| name.starts_with(char::is_alphanumeric));
    valid.map(|name| format!(" {flag} {}", quote(name))).collect()
}

fn pip(dir: &Directory, lists: &[&List], unlisted_pytest: Option<&Tool>) -> Option<Command> {
    let is_installable = is_installable(dir);
    let mut source = None;
    let mut files = Vec::new();
    let mut rest = Vec::new();
    if is_installable {
        let extras = Vec::from_iter(names(lists, &Origin::Extra)).join(",");
        rest.push(if extras.is_empty() {
            "-e .".to_owned()
        } else {
            format!("-e {}", quote(&format!(".[{extras}]")))
        });
    }
    for list in lists {
        match &list.origin {
            Origin::File(name) => {
                source = source.or(Some(name.as_str()));
                files.push(format!("-r {}", quote(name)));
            }
            Origin::Default | Origin::Extra if is_installable => {}
            // A group is spelled out, since pip has `--group` only from 25.1 on.
            Origin::Default | Origin::Extra | Origin::Group => {
                rest.extend(list.requirements.iter().map(|requirement| quote(requirement)));
            }
        }
    }
    if !rest.is_empty() {
        source = source.or_else(|| dir.first_of(&[PYPROJECT, "setup.py", "setup.cfg"]));
    }
    if let Some(pytest) = unlisted_pytest {
        source = source.or(Some(&pytest.source));
        rest.push("pytest".to_owned());
    }
    // Where a file has hashes, pip refuses anything without one in the same run.
    let runs = [files, rest].into_iter().filter(|arguments| !arguments.is_empty());
    let lines =
        Vec::from_iter(runs.map(|arguments| format!("python3 -m pip install {}", arguments.join(" "))));
    Some(dir.command(source?, &lines.join(" && ")))
}

/// An application often has a `[project]` table and no build system, and then setuptools may refuse its layout.
fn is_installable(dir: &Directory) -> bool {
    let pyproject = dir.toml(PYPROJECT);
    let tool = &pyproject["tool"];
    if tool["poetry"]["package-mode"] == false || tool["uv"]["package"] == false {
        return false;
    }
    let has_layout = pyproject["project"].is_object() && (dir.has("src/") || tool["setuptools"].is_object());
    dir.has("setup.py") || pyproject["build-system"].is_object() || has_layout
}
