//! A later task starts from a copy of what the prepared base has installed or built.

use std::fs::{self, File};

use super::Project;
use crate::world::write;

#[test]
fn npm_packages_are_a_copy_of_the_prepared_bases() {
    let project = Project::new("npm");
    project.work(&["echo First >>README.md"]).assert_passed();
    // No install would give this content. With its size and its time, it is still the file that the setup left.
    let package = project.prepared_base().join("node_modules/ms");
    let marked = package.join("readme.md");
    let before = fs::metadata(&marked).unwrap();
    let mark = format!("{:1$}", "from the base", usize::try_from(before.len()).unwrap());
    write(&marked, &mark);
    File::open(&marked).unwrap().set_modified(before.modified().unwrap()).unwrap();
    write(&package.join("left-by-a-check"), "");

    let edit = "echo mine >node_modules/ms/readme.md; echo Later >>README.md";
    let later = project.work(&["grep -o 'from the base' node_modules/ms/readme.md", edit]);
    later.output(0, 0);
    later.assert_passed();
    let copy = later.worktree().join("node_modules/ms");
    assert_eq!(fs::read_to_string(copy.join("readme.md")).unwrap(), "mine\n");
    assert_eq!(fs::read_to_string(marked).unwrap(), mark);
    assert!(!copy.join("left-by-a-check").exists());
}

#[test]
fn cargo_builds_no_dependency_again_and_never_runs_the_bases_own_code() {
    let project = Project::new("cargo");
    project.work(&["echo '// First' >>src/lib.rs"]).assert_passed();

    // Cargo would take a copy of the base's build for fresh, since it is newer than every source.
    let backdated = "echo 'pub fn major(_: &str) -> u64 { 0 }' >src/lib.rs
        touch -t 200001010000 Cargo.toml src/*.rs tests/*.rs";
    let later = project.work(&[backdated, "cargo test --verbose"]);
    let output = later.output(1, 101);
    assert!(output.contains("Fresh semver"), "{output}");
    assert!(output.contains("the_major_comes_first ... FAILED"), "{output}");
    later.assert_failed("the_major_comes_first");
    let checked = later.task["checks"][0]["output"].as_str().unwrap();
    assert!(checked.contains("Compiling sample") && !checked.contains("Compiling semver"), "{checked}");
}
