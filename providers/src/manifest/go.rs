//! Go.

use std::iter::once;

use super::Directory;
use super::project::{Install, Kind, Project};

const LINT_CONFIGS: &[&str] = &[".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];

pub(super) fn find(dir: &Directory, above: &[Directory]) -> Option<Project> {
    let manifest = dir.first_of(&["go.mod"])?;
    let mut project = Project::default();
    project.add(Kind::Test, "go", dir.command(manifest, "go test ./..."));
    if let Some(config) =
        once(dir).chain(above).find_map(|dir| Some(dir.path_of(dir.first_of(LINT_CONFIGS)?)))
    {
        let runner = if dir.text(manifest).contains("/cmd/golangci-lint") { "go tool " } else { "" };
        // Its config can turn fixing on.
        let mut lint = dir.command(manifest, &format!("{runner}golangci-lint run --fix=false"));
        lint.source = config;
        project.add(Kind::Lint, "go", lint);
    }
    // A vendored module builds without the network.
    if dir.has("go.sum") && !dir.has("vendor/") {
        project.install = Some(Install::repeated(dir.command("go.sum", "go mod download")));
    }
    Some(project)
}
