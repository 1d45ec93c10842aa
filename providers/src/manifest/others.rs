//! The languages for which only a test command is implied.

use std::iter::once;

use super::Directory;
use super::project::{Kind, Project};

const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

pub(super) fn java(dir: &Directory, above: &[Directory]) -> Option<Project> {
    let program =
        |wrapper: &str, installed: &str| match once(dir).chain(above).position(|dir| dir.has(wrapper)) {
            Some(0) => format!("./{wrapper}"),
            Some(levels) => format!("{}{wrapper}", "../".repeat(levels)),
            None => installed.to_owned(),
        };
    let maven = tested(dir, &["pom.xml"], "java", &format!("{} -B test", program("mvnw", "mvn")));
    maven.or_else(|| tested(dir, GRADLE, "java", &format!("{} test", program("gradlew", "gradle"))))
}

pub(super) fn tested(
    dir: &Directory,
    manifests: &[&'static str],
    language: &'static str,
    line: &str,
) -> Option<Project> {
    let mut project = Project::default();
    project.add(Kind::Test, language, dir.command(dir.first_of(manifests)?, line));
    Some(project)
}
