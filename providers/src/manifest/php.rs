//! PHP, with Composer.

use serde_json::Value;

use super::Directory;
use super::directory::{entries, strings};
use super::project::{Install, Kind, Project};

const MANIFEST: &str = "composer.json";
const PHPUNIT_CONFIGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
const PHPSTAN_CONFIGS: &[&str] = &["phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"];

pub(super) fn find(dir: &Directory, _above: &[Directory]) -> Option<Project> {
    dir.first_of(&[MANIFEST])?;
    let manifest = dir.json(MANIFEST);
    let required = entries(&manifest["require"]).chain(entries(&manifest["require-dev"]));
    // Names without a vendor, such as `php` and `ext-json`, are of the platform.
    let packages = Vec::from_iter(required.map(|(name, _)| name).filter(|name| name.contains('/')));
    let lists = |tool: &str| packages.iter().any(|name| name.ends_with(tool));
    let is_moved = manifest["config"]["vendor-dir"].is_string() || manifest["config"]["bin-dir"].is_string();
    let runner = if is_moved { "composer exec -- " } else { "vendor/bin/" };
    let script = &manifest["scripts"]["test"];
    let steps = Vec::from_iter(script.as_str().into_iter().chain(strings(script))).join("\n");

    let mut project = Project::default();
    if !steps.trim().is_empty() {
        // Composer would end the script after five minutes, whatever the check's own limit.
        project.add(Kind::Test, "php", dir.command(MANIFEST, "composer run-script --timeout=0 test"));
    } else if let Some(config) = dir.first_of(PHPUNIT_CONFIGS) {
        // Pest reads the same file, and PHPUnit refuses its tests.
        let tool = if lists("pestphp/pest") { "pest" } else { "phpunit" };
        if lists("/phpunit") || lists("pestphp/pest") {
            project.add(Kind::Test, "php", dir.command(config, &format!("{runner}{tool}")));
        }
    }
    if let Some(config) = dir.first_of(PHPSTAN_CONFIGS)
        && (lists("/phpstan") || lists("/larastan"))
        && !steps.contains("phpstan")
    {
        project.add(
            Kind::Types,
            "php",
            dir.command(config, &format!("{runner}phpstan analyse --no-progress")),
        );
    }

    // The install also writes the autoloader, which tests need even without packages.
    if !packages.is_empty() || manifest["autoload"].is_object() || manifest["autoload-dev"].is_object() {
        let source = dir.first_of(&["composer.lock"]).unwrap_or(MANIFEST);
        let mut install =
            Install::repeated(dir.command(source, "composer install --no-interaction --no-progress"));
        if !is_moved && !dir.has("vendor/") && !has_path_repository(&manifest["repositories"]) {
            install.copied = Some(dir.path_of("vendor"));
        }
        project.install = Some(install);
    }
    Some(project)
}

/// Composer may mirror such a package into `vendor`, where a copy would be stale.
fn has_path_repository(repositories: &Value) -> bool {
    let named = entries(repositories).map(|(_, repository)| repository);
    named.chain(repositories.as_array().into_iter().flatten()).any(|repository| repository["type"] == "path")
}
