//! direnv and mise, whose files run code, and so are loaded only as the operator has them.

use super::{Project, Worked};

/// A project with one check, which prints the variable.
fn project_with(file: &str, content: &str) -> Project {
    let project = Project::new("pnpm");
    project.world.git(&["rm", "--quiet", "-r", "pnpm-lock.yaml", "src", "test"]);
    project.world.git(&["commit", "--quiet", "--message=Have nothing to install"]);
    project.world.commit("package.json", r#"{"scripts": {"test": "echo greeting=$GREETING"}}"#);
    project.world.commit(file, content);
    project
}

#[track_caller]
fn assert_check_was_greeted(worked: &Worked) {
    worked.assert_passed();
    let output = worked.task["checks"][0]["output"].as_str().unwrap();
    assert!(output.lines().any(|line| line == "greeting=hello"), "{output}");
}

/// `edit` is a command that changes the greeting, and has the file make `$HOME/loaded` when it is loaded.
fn check(project: &Project, edit: &str, trust: &str, load: &str) {
    project.operator_runs(trust);

    let untouched = project.work(&["echo \"greeting=$GREETING\"; echo Changed >>README.md"]);
    assert!(untouched.output(0, 0).contains("greeting=hello"), "{}", untouched.outputs[0]);
    assert_check_was_greeted(&untouched);

    let edited = project.work(&[edit]);
    edited.output(0, 0);
    assert_check_was_greeted(&edited);
    let trace = project.world.home.join("loaded");
    assert!(!trace.exists(), "the agent's file was loaded");

    // So the trace was missing for want of trust, and not by a mistake in the edit.
    let loaded =
        project.operator_runs(&format!("cd {:?}; {trust}; {load} printenv GREETING", edited.worktree()));
    assert_eq!(loaded.trim(), "edited");
    assert!(trace.exists());
}

#[test]
fn direnv_reaches_the_agent_and_the_checks_but_not_as_the_agent_has_edited_it() {
    let project = project_with(".envrc", "export GREETING=hello\n");
    let edit = r#"echo 'touch "$HOME/loaded"; export GREETING=edited' >.envrc"#;
    check(&project, edit, "direnv allow", "direnv exec .");
}

#[test]
fn a_secret_that_only_direnv_supplies_is_hidden() {
    let project = project_with(".envrc", "export APP_TOKEN=$(cat ~/token); export GREETING=$APP_TOKEN\n");
    project.operator_runs("echo made-up-0123456789 >~/token; direnv allow");
    let worked = project.work(&["echo Changed >>README.md"]);
    assert!(
        worked.task["checks"][0]["output"].as_str().unwrap().contains("greeting=[hidden]"),
        "{:#}",
        worked.task
    );
}

#[test]
fn mise_reaches_the_agent_and_the_checks_but_not_as_the_agent_has_edited_it() {
    let project = project_with("mise.toml", "[env]\nGREETING = \"hello\"\n");
    let edit =
        r#"printf '%s\n' '[env]' 'GREETING = "{{ exec(command=`touch $HOME/loaded`) }}edited"' >mise.toml"#;
    check(&project, edit, "mise trust --quiet", "mise exec --");
}
