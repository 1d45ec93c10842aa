//! The ways in which an active virtualenv can lead to the operator's version of the code.

use super::Project;

/// Its virtualenv is at `place`, has no pip, and is active.
fn project_with_virtualenv(place: &str) -> Project {
    let mut project = Project::new("pnpm");
    project.operator_runs(&format!(
        r#"git rm -qr .; mkdir -p src/calc; echo RIGHT=1 >src/calc/__init__.py
        printf '%s\n' /bin /lib /lib64 /include pyvenv.cfg __pycache__ >.gitignore
        echo 'import calc; assert calc.RIGHT' >check.py
        printf '%s\n' 'setup = false' '[[checks]]' 'name = "test"' 'cmd = "python3 check.py"' >.coli.toml
        git add .; git commit -qm 'Be a Python package'; python3 -m venv --without-pip {place}"#
    ));
    for name in ["VIRTUAL_ENV", "PATH"] {
        let value = project.operator_runs(&format!(". {place}/bin/activate; printf %s \"${name}\""));
        project.exported.push((name, value.into()));
    }
    project
}

#[test]
fn however_the_operators_code_is_installed_the_checks_get_the_tasks() {
    let project = project_with_virtualenv("../env");
    let copy = r#"mkdir $SITE/calc-1.dist-info; cp -r src/calc $SITE; echo $PWD/src >$SITE/calc.pth
        echo calc/__init__.py,, >$SITE/calc-1.dist-info/RECORD
        echo "{\"url\": \"file://$PWD\", \"dir_info\": {}}" >$SITE/calc-1.dist-info/direct_url.json"#;
    let ways = [
        "git worktree add -q ../feature; echo $PWD/../feature/src >$SITE/calc.pth",
        "ln -s $PWD ../link; echo $PWD/../link/src >$SITE/calc.pth",
        "ln -s $PWD/src/calc $SITE/calc",
        copy,
    ];
    for (number, way) in ways.iter().enumerate() {
        project.operator_runs(&format!("SITE=$(echo ../env/lib/*/site-packages); rm -rf $SITE/calc*; {way}"));
        let worked =
            project.work(&[&format!("echo 'RIGHT=0 # {number}' >src/calc/__init__.py"), "pip --version"]);
        assert_eq!(worked.task["status"], "error", "{way}: {:#}", worked.task);
        assert!(worked.task["checks"][0]["output"].as_str().unwrap().contains("AssertionError"), "{way}");
        worked.output(1, 0);
    }
}

#[test]
fn one_at_the_root_of_the_checkout_changes_no_file_of_the_task() {
    let project = project_with_virtualenv(".");
    project.operator_runs("echo $PWD/src >$(echo lib/*/site-packages)/calc.pth");
    let worked = project.work(&["echo OTHER=1 >src/calc/other.py"]);
    worked.assert_passed();
    let branch = worked.task["branch"].as_str().unwrap();
    assert_eq!(project.world.git(&["diff", "--name-only", "main", branch]), "src/calc/other.py");
}
