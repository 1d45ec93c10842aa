//! The lists of requirements that a Python project has, and which of them the checks need.

use serde_json::Value;

use super::{Manager, PYPROJECT, ini};
use crate::manifest::Directory;
use crate::manifest::directory::{entries, strings};
use crate::manifest::files::requirements_purpose;

const FOR_TESTS: &[&str] = &["test", "tests", "testing"];
const FOR_DEVELOPMENT: &[&str] = &["dev", "develop", "development"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Origin {
    /// Installed without being asked for.
    Default,
    Extra,
    Group,
    File(String),
}

#[derive(Debug)]
pub(super) struct List {
    pub origin: Origin,
    /// Empty for the project's own requirements.
    pub name: String,
    pub requirements: Vec<String>,
}

impl List {
    fn new<'a>(origin: Origin, name: &str, requirements: impl IntoIterator<Item = &'a str>) -> Self {
        // Anything else is a comment, a path, or an option that pip would obey.
        let named = requirements
            .into_iter()
            .filter(|line| line.starts_with(|first: char| first.is_ascii_alphanumeric()));
        Self { origin, name: name.to_owned(), requirements: named.map(str::to_owned).collect() }
    }

    pub fn has(&self, tool: &str) -> bool {
        self.requirements.iter().any(|requirement| {
            let end = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
            let name = requirement.split(end).next().unwrap_or_default().to_ascii_lowercase();
            // A plugin of pytest depends on it.
            name == tool || (tool == "pytest" && name.replace('_', "-").starts_with("pytest-"))
        })
    }
}

/// Those that `manager` can install.
pub(super) fn of(dir: &Directory, manager: Manager) -> Vec<List> {
    let pyproject = dir.toml(PYPROJECT);
    let project = &pyproject["project"];
    let mut lists = vec![List::new(Origin::Default, "", strings(&project["dependencies"]))];
    for (name, extra) in entries(&project["optional-dependencies"]) {
        lists.push(List::new(Origin::Extra, name, strings(extra)));
    }
    let uv = &pyproject["tool"]["uv"];
    let poetry = &pyproject["tool"]["poetry"];
    let group_origin = |name: &str| {
        let is_default = match manager {
            Manager::Uv => name == "dev" && uv["default-groups"].is_null(),
            Manager::Poetry => poetry["group"][name]["optional"] != true,
            Manager::Pip => false,
        };
        if is_default { Origin::Default } else { Origin::Group }
    };
    let groups = &pyproject["dependency-groups"];
    for (name, _) in entries(groups) {
        lists.push(List::new(group_origin(name), name, group(groups, name)));
    }
    match manager {
        Manager::Uv => lists.push(List::new(Origin::Default, "", strings(&uv["dev-dependencies"]))),
        Manager::Poetry => {
            lists.push(List::new(Origin::Default, "", required(&poetry["dependencies"])));
            lists.push(List::new(Origin::Default, "", required(&poetry["dev-dependencies"])));
            for (name, group) in entries(&poetry["group"]) {
                lists.push(List::new(group_origin(name), name, required(&group["dependencies"])));
            }
            for (name, extra) in entries(&poetry["extras"]) {
                lists.push(List::new(Origin::Extra, name, strings(extra)));
            }
        }
        Manager::Pip => {
            lists.extend(setuptools_extras(dir));
            lists.extend(files(dir));
        }
    }
    lists
}

/// The project's own lists, those for its tests, and one for each tool that none of these has.
pub(super) fn select<'a>(lists: &'a [List], tools: &[&str]) -> Vec<&'a List> {
    let has_test_list = lists.iter().any(|list| FOR_TESTS.contains(&list.name.as_str()));
    // A list for development tends to be large, so it only stands in.
    let wanted = if has_test_list { FOR_TESTS } else { FOR_DEVELOPMENT };
    let is_wanted = |list: &&List| {
        list.origin == Origin::Default || list.name.is_empty() || wanted.contains(&list.name.as_str())
    };
    let mut selected = Vec::from_iter(lists.iter().filter(is_wanted));
    for tool in tools {
        if !selected.iter().any(|list| list.has(tool)) {
            selected.extend(
                lists.iter().filter(|list| list.has(tool)).min_by_key(|list| list.requirements.len()),
            );
        }
    }
    selected
}

/// The requirements of a dependency group, with those of the groups that it includes.
fn group<'a>(groups: &'a Value, name: &'a str) -> Vec<&'a str> {
    let mut names = vec![name];
    let mut requirements = Vec::new();
    let mut next = 0;
    while let Some(name) = names.get(next) {
        for item in groups[*name].as_array().into_iter().flatten() {
            requirements.extend(item.as_str());
            if let Some(included) = item["include-group"].as_str()
                && !names.contains(&included)
            {
                names.push(included);
            }
        }
        next += 1;
    }
    requirements
}

/// The names in one of Poetry's tables, without those that only an extra brings.
fn required(table: &Value) -> impl Iterator<Item = &str> {
    entries(table).filter(|(_, version)| version["optional"] != true).map(|(name, _)| name)
}

fn setuptools_extras(dir: &Directory) -> Vec<List> {
    let declared = ini::section(dir.text("setup.cfg"), "options.extras_require").unwrap_or_default();
    let mut lists =
        Vec::from_iter(declared.into_iter().map(|(name, lines)| List::new(Origin::Extra, name, lines)));
    // A program cannot be read as data. A wrong guess costs only a warning from pip.
    let script = dir.text("setup.py").replace('\'', "\"");
    for name in FOR_TESTS.iter().chain(FOR_DEVELOPMENT) {
        if script.contains("extras_require")
            && let Some((_, rest)) = script.split_once(&format!("\"{name}\":"))
        {
            let literal = rest.trim_start().strip_prefix('[').and_then(|list| list.split(']').next());
            lists.push(List::new(
                Origin::Extra,
                name,
                literal.unwrap_or_default().split('"').skip(1).step_by(2),
            ));
        }
    }
    lists
}

fn files(dir: &Directory) -> Vec<List> {
    let mut lists = Vec::new();
    for name in &dir.names {
        if let Some(purpose) = requirements_purpose(name) {
            lists.push(List::new(Origin::File(name.clone()), purpose, dir.text(name).lines().map(str::trim)));
        }
    }
    // What a subdirectory holds is not at hand, but tox may name the file there that tests need.
    for line in ini::value(dir.text("tox.ini"), "testenv", "deps") {
        let Some(path) = line.strip_prefix("-r") else { continue };
        let path = path.trim().trim_start_matches("{toxinidir}/");
        if dir.has("requirements/") && path.starts_with("requirements/") && !path.contains('{') {
            lists.push(List::new(Origin::File(path.to_owned()), "test", []));
        }
    }
    lists
}
