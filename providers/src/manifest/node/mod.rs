//! JavaScript and TypeScript.

mod install;
mod scripts;

use self::install::{Manager, Root};
use super::Directory;
use super::project::{Kind, Project};

const MANIFEST: &str = "package.json";

pub(super) fn find(dir: &Directory, above: &[Directory]) -> Option<Project> {
    dir.first_of(&[MANIFEST])?;
    let manifest = dir.json(MANIFEST);
    let root = Root::of(dir, above);
    let mut project = Project { install: root.install(&manifest), ..Project::default() };
    // A manifest that does not parse keeps its check, which then fails and says why.
    if manifest.is_null() || scripts::has_test(&manifest["scripts"]) {
        // `bun test` is bun's own runner, and not the script.
        let script = if root.manager == Manager::Bun { "run test" } else { "test" };
        project.add(Kind::Test, "node", dir.command(MANIFEST, &format!("{} {script}", root.manager)));
    }
    for (kind, script) in scripts::checks(&manifest["scripts"]) {
        project.add(kind, "node", dir.command(MANIFEST, &format!("{} run {script}", root.manager)));
    }
    Some(project)
}
