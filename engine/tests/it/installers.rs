//! Repositories whose hooks the real husky and the real lefthook installed.

use coli_engine::config::SetupConfig;
use coli_engine::protocol::{Status, command};

use crate::bench::{Bench, assert_has};

const LINT: &str = "echo 'if [ -e bad.txt ]; then echo \"lint objects in $PWD\"; exit 1; fi' >lint.sh";
const OPERATORS: &str = "cat .git/config $(find .git/hooks .husky -type f 2>/dev/null | sort)";

struct Installer {
    /// Writes the tracked file that has `lint.sh` run before a commit.
    configure: &'static str,
    install: &'static str,
    uninstall: &'static str,
}

const HUSKY: Installer = Installer {
    configure: "mkdir .husky; echo 'sh lint.sh' >.husky/pre-commit",
    install: "node_modules/.bin/husky",
    uninstall: "git config --unset core.hooksPath",
};

const LEFTHOOK: Installer = Installer {
    configure: "echo 'pre-commit: {commands: {lint: {run: sh lint.sh}}}' >lefthook.yml",
    install: "node_modules/.bin/lefthook install",
    uninstall: "node_modules/.bin/lefthook uninstall",
};

/// What `npm install` does, with no registry.
fn install(installer: &Installer) -> String {
    let packages = std::env::var("COLI_TEST_INSTALLERS").expect("run this through .ci/installers");
    format!("cp -R '{packages}/node_modules' . && {}", installer.install)
}

async fn its_hook_judges_the_work(installer: Installer, has_setup: bool) {
    let (install, configure) = (install(&installer), installer.configure);
    let script = format!("echo node_modules >.gitignore; {LINT}; {configure}; {install}");
    let setup = has_setup.then(|| SetupConfig::new(&install));
    let bench = Bench::on_repo(&script, |repo| repo.setup = setup).await;
    let operators = bench.sh(&bench.repo, OPERATORS);

    let key = bench.begin("Add a file").await;
    bench.turn().await.finish_after("echo work >bad.txt").await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), &format!("lint objects in {}", turn.brief().cwd.display()));
    let unhooked = "git commit -qm Unhooked; git reset -q --soft HEAD^";
    turn.run(&format!("set -e; {install}; {}; {unhooked}; {}", installer.uninstall, installer.install)).await;
    turn.finish_after("git mv bad.txt good.txt").await;
    bench.rests(&key, Status::PrOpen).await;
    bench.land(&key).await;

    let path = bench.rests(&key, Status::Done).await.worktree.unwrap();
    let removal = command::RemoveWorktree::new(bench.repo.clone(), path).older_than_days(0);
    assert_eq!(bench.ok(removal).await, None);
    assert_eq!(bench.git(&["show", "main:good.txt"]), "work");
    assert_eq!(bench.sh(&bench.repo, OPERATORS), operators);
}

#[tokio::test]
async fn husky_with_a_setup() {
    its_hook_judges_the_work(HUSKY, true).await;
}

#[tokio::test]
async fn husky_with_no_setup() {
    its_hook_judges_the_work(HUSKY, false).await;
}

#[tokio::test]
async fn lefthook_with_a_setup() {
    its_hook_judges_the_work(LEFTHOOK, true).await;
}

#[tokio::test]
async fn lefthook_with_no_setup() {
    its_hook_judges_the_work(LEFTHOOK, false).await;
}
