//! What a host gains from the operator's checkout: its hooks, its large files and its signatures.

use std::fs;
use std::process::Command;

use super::*;
use crate::real_claude::COMMIT;
use crate::world::write_script;

/// Only the host's home gets the record, since the daemon's machine has another.
const PRE_COMMIT: &str = r#"
if git diff --cached --name-only | while read -r name; do [ "$name" != bad.txt ] || exit 1; done
then echo "passed $0" >> "$HOME/hooked"
else echo "refused $0" >> "$HOME/hooked"; echo "No bad files." >&2; exit 1
fi"#;

impl Rig {
    fn install_at_home(&self, program: &str) {
        let link = self.world.root.join("bin").join(program);
        std::os::unix::fs::symlink(which::which(program).unwrap(), link).unwrap();
    }

    fn read_on_host(&self, file: &str) -> String {
        fs::read_to_string(self.vm.home.join(file)).unwrap()
    }
}

/// `install` gives the operator's checkout a hooks directory. It holds for the agent's commit and for coli's.
fn check_hooks(install: impl FnOnce(&World) -> PathBuf) {
    let rig = Rig::new(model([
        Reply::bash(&format!("touch bad.txt && {COMMIT}")),
        Reply::bash(&format!("git rm -qf bad.txt && touch good.txt && {COMMIT}")),
    ]));
    let world = &rig.world;
    write_script(&install(world).join("pre-commit"), PRE_COMMIT);

    let task = world.has_draft(&world.start_on("vm"));

    let told = &rig.model.requests()[1].latest;
    assert!(told.contains("No bad files."), "{told}");
    let record = rig.read_on_host("hooked");
    let (verdicts, hooks): (Vec<_>, Vec<_>) = record.lines().filter_map(|line| line.split_once(' ')).unzip();
    assert_eq!(verdicts, ["refused", "passed", "passed"]);
    // A real host could not reach the original.
    assert!(hooks.iter().all(|hook| !Path::new(hook).starts_with(&world.root)), "{record}");
    let files = world.git(&["diff", "--name-only", "main", task["branch"].as_str().unwrap()]);
    assert_eq!(files, "flag.txt\ngood.txt");
}

#[test]
fn the_repositorys_hooks_run_on_the_host() {
    check_hooks(|world| world.repo.join(".git/hooks"));
}

#[test]
fn hooks_in_a_shared_directory_run_on_the_host() {
    check_hooks(|world| {
        world.git(&["config", "--global", "core.hooksPath", "~/my hooks"]);
        world.home.join("my hooks")
    });
}

#[test]
fn hooks_that_a_tool_has_put_in_the_checkout_run_on_the_host() {
    check_hooks(|world| {
        world.git(&["config", "core.hooksPath", ".husky/_"]);
        write(&world.repo.join(".husky/_/.gitignore"), "*\n");
        world.repo.join(".husky/_")
    });
}

#[test]
fn large_files_reach_the_host_and_new_ones_come_home() {
    // Each is more than one of the parts in which a file travels.
    let (old, new) = ("old\n".repeat(1_200_000), "new\n".repeat(1_200_000));
    let rig = Rig::new(model([Reply::bash(&format!(
        "yes new | head -n 1200000 > new.bin && {COMMIT} && echo uncommitted > late.bin"
    ))]));
    let world = &rig.world;
    rig.install_at_home("git-lfs");
    world.git(&["lfs", "install"]);
    world.commit(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
    world.commit("old.bin", &old);

    world.has_draft(&world.start_on("vm"));

    assert!(fs::read_to_string(rig.worktree().join("old.bin")).unwrap() == old);
    world.land("LOC-1");
    for (file, content) in [("new.bin", new.as_str()), ("late.bin", "uncommitted\n")] {
        assert!(
            world.git(&["show", &format!("main:{file}")]).contains("oid sha256:"),
            "{file} is no pointer"
        );
        assert!(fs::read_to_string(world.repo.join(file)).unwrap() == content, "{file} has not come home");
    }
}

#[test]
fn a_large_file_that_is_damaged_on_the_host_does_not_come_home() {
    let rig = Rig::new(model([Reply::bash(
        r#"for name in whole damaged; do echo $name | git lfs clean > $name.pointer; done
        grep -rlx damaged "$(git rev-parse --git-common-dir)/lfs/objects" |
        while read -r file; do echo altered > "$file"; done"#,
    )]));
    let world = &rig.world;
    rig.install_at_home("git-lfs");
    world.git(&["lfs", "install"]);

    world.has_draft(&world.start_on("vm"));

    let stored = Command::new("grep").args(["-rh", ""]).arg(world.repo.join(".git/lfs/objects")).output();
    assert_eq!(String::from_utf8_lossy(&stored.unwrap().stdout), "whole\n");
}

#[test]
fn commits_from_the_host_are_signed_with_a_key_that_stays_at_home() {
    const IN_LATIN_1: &str =
        r"printf 'Caf\351\n\nWhy.\n' | git -c i18n.commitEncoding=ISO-8859-1 commit -qF -";
    let rig = Rig::new(scripted(|request| match request.assistant_turns {
        0 => Reply::bash(&format!("touch first.txt && git add . && {IN_LATIN_1} && echo verbose > flag.txt")),
        _ if request.latest.contains("Go further.") => Reply::bash(&format!("touch more.txt && {COMMIT}")),
        _ => summary(),
    }));
    let (world, key) = (&rig.world, rig.world.home.join("signing-key"));
    rig.install_at_home("ssh-keygen");
    let keygen = Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key).status();
    assert!(keygen.unwrap().success());
    let public = fs::read_to_string(key.with_extension("pub")).unwrap();
    write(&world.home.join("signers"), &format!("tests@example.invalid {public}"));
    for setting in [
        ["gpg.format", "ssh"],
        ["gpg.ssh.allowedSignersFile", "~/signers"],
        ["user.signingKey", key.to_str().unwrap()],
        ["commit.gpgSign", "true"],
    ] {
        world.git(&[&["config", "--global"], &setting[..]].concat());
    }

    let task = world.has_draft(&world.start_on("vm"));

    let branch = task["branch"].as_str().unwrap();
    let verdicts = || world.git(&["log", "--format=%G?", &format!("main..{branch}")]);
    let (first, there) = (world.git(&["rev-parse", branch]), rig.worktree());
    assert_eq!((verdicts().as_str(), &task["checked_commit"]), ("G\nG", &json!(first)));
    assert_eq!(world.git(&["-C", there.to_str().unwrap(), "rev-parse", "HEAD"]), first);
    assert_eq!(
        world.git(&["log", "-1", "--format=%an %B", &format!("{branch}~")]),
        "coli tests Café\n\nWhy."
    );

    // Its status does not show a rebase.
    let delivers = |file| {
        eventually(file, || {
            let task = world.task("LOC-1");
            let files = world.git(&["ls-tree", "--name-only", task["checked_commit"].as_str()?]);
            let is_at_rest = task["status"] == "pr_open" && task["slot"].is_null();
            (files.contains(file) && task["checks"][0]["passed"] == true && is_at_rest).then_some(())
        });
    };
    world.ok(&["send", "LOC-1", "Go further."]);
    delivers("more.txt");
    assert_eq!((verdicts().as_str(), world.git(&["rev-parse", &format!("{branch}~")])), ("G\nG\nG", first));

    world.commit("other.txt", "other\n");
    world.ok(&["rebase", "LOC-1"]);
    delivers("other.txt");
    assert_eq!(world.git(&["rev-parse", &format!("{branch}~3")]), world.git(&["rev-parse", "main"]));
    assert_eq!(verdicts(), "G\nG\nG");

    let secret = fs::read_to_string(&key).unwrap();
    let search =
        Command::new("grep").args(["-rlF", secret.lines().nth(4).unwrap()]).arg(&rig.vm.home).output();
    assert_eq!(String::from_utf8_lossy(&search.unwrap().stdout), "");
}
