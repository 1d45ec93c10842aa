//! Rust.

use std::path::Path;

use serde_json::Value;

use super::Directory;
use super::directory::{entries, strings};
use super::project::{Install, Kind, Project, Workspace};

const MANIFEST: &str = "Cargo.toml";
const CLIPPY_CONFIGS: &[&str] = &["clippy.toml", ".clippy.toml"];
/// Without a target, cargo fetches the crates of every platform.
const FOR_HOST: &str = r#"--target "$(rustc -vV | sed -n 's/^host: //p')""#;

pub(super) fn find(dir: &Directory, above: &[Directory]) -> Option<Project> {
    dir.first_of(&[MANIFEST])?;
    let manifest = dir.toml(MANIFEST);
    let is_workspace = manifest["workspace"].is_object();
    let root = if is_workspace { dir } else { above.iter().find(|root| holds(root, dir)).unwrap_or(dir) };
    let root_manifest = root.toml(MANIFEST);
    let scope = if is_workspace { " --workspace" } else { "" };

    let mut project = Project::default();
    // Otherwise a test that fails on the base would hide those of every later target.
    project.add(Kind::Test, "rust", dir.command(MANIFEST, &format!("cargo test{scope} --no-fail-fast")));
    let config = [dir, root].into_iter().find_map(|dir| Some(dir.path_of(dir.first_of(CLIPPY_CONFIGS)?)));
    let has_lints =
        manifest["lints"]["clippy"].is_object() || root_manifest["workspace"]["lints"]["clippy"].is_object();
    if has_lints || config.is_some() {
        let mut clippy = dir.command(MANIFEST, &format!("cargo clippy{scope}"));
        clippy.source = config.unwrap_or(clippy.source);
        project.add(Kind::Lint, "rust", clippy);
    }

    // Cargo takes a vendored crate to be unchanged, so a copied build of one could be stale.
    let is_copied = !root.has("vendor/");
    let warm_up = is_copied.then(|| dir.command(MANIFEST, &format!("cargo test{scope} --no-run")).line);
    project.cargo = Some(Workspace { root: root.path.clone(), warm_up });
    if root_manifest["workspace"].is_object() || has_dependencies(&manifest) {
        let fetch = match root.first_of(&["Cargo.lock"]) {
            Some(lock) => root.command(lock, &format!("cargo fetch --locked {FOR_HOST}")),
            None => root.command(MANIFEST, &format!("cargo fetch {FOR_HOST}")),
        };
        // The base's fetch has filled a cache that all checkouts read.
        let after_copy = (!is_copied).then(|| fetch.clone());
        project.install = Some(Install { command: fetch, copied: None, after_copy });
    }
    Some(project)
}

/// A crate may be a member without being listed, so only `exclude` tells.
fn holds(root: &Directory, dir: &Directory) -> bool {
    let workspace = &root.toml(MANIFEST)["workspace"];
    let path = Path::new(dir.path_from(root));
    let covers =
        |key| strings(&workspace[key]).any(|listed| path.starts_with(listed.trim_start_matches("./")));
    workspace.is_object() && (covers("members") || !covers("exclude"))
}

fn has_dependencies(table: &Value) -> bool {
    let lists_some =
        entries(table).any(|(key, list)| key.ends_with("dependencies") && entries(list).next().is_some());
    lists_some || entries(&table["target"]).any(|(_, platform)| has_dependencies(platform))
}
