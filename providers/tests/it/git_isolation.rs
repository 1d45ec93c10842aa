//! Nothing that is done in a task's worktree reaches the operator's repository, and the reverse does it no harm.

use std::fs;

use coli_providers::git::{Checkpointed, Committed};

use crate::sandbox::{MAIN, Sandbox, read};

/// What an agent might type. `#` stands for a small number, so that commands meet on the same names.
const COMMANDS: &[&str] = &[
    "echo $$ >>a.txt",
    "echo $$ >new-#.txt",
    "git add -A",
    "git commit -qam Work",
    "git commit -q --amend --allow-empty -m Reworded",
    "git reset -q --hard HEAD~#",
    "git reset -q --hard main",
    "git clean -xfdq",
    "git stash -u",
    "git stash pop",
    "git stash drop",
    "git stash clear",
    "git switch main",
    "git switch mine",
    "git switch loc-1-work",
    "git switch --detach HEAD~#",
    "git switch -C side-#",
    "git branch -f main HEAD",
    "git branch -D mine",
    "git branch -M mine main",
    "git update-ref refs/heads/main HEAD",
    "git update-ref -d refs/remotes/origin/main",
    "git symbolic-ref refs/heads/mine refs/heads/main",
    "git tag -f v# HEAD",
    "git tag -d v#",
    "git notes add -f -m Note HEAD",
    "git replace -f HEAD main",
    "git merge --no-edit mine",
    "git rebase mine",
    "git rebase --update-refs --force-rebase --root",
    "git rebase --abort",
    "git cherry-pick mine",
    "git config user.email agent@example.com",
    "git config --unset user.name",
    "git config --remove-section remote.origin",
    "git config core.hooksPath hooks-#",
    "git config core.bare false",
    "git remote add other-# ../nowhere",
    "git remote set-url origin ../nowhere",
    "git fetch --prune --force origin '+refs/heads/*:refs/heads/*'",
    "git push --force . HEAD:refs/heads/main",
    "git sparse-checkout set nothing",
    "git sparse-checkout disable",
    "git worktree add --force ../extra-# main",
    "git worktree prune --expire=now",
    "git pack-refs --all",
    "git reflog expire --expire=now --all",
    "git gc -q --prune=now",
    "git repack -qad",
    "git prune",
    "git update-index --skip-worktree a.txt",
    "cd $(git rev-parse --git-path hooks) && echo 'exit 0' >>pre-commit",
    "echo '*.txt' >>\"$(git rev-parse --git-path info/exclude)\"",
];

/// An operator in the middle of their own work.
fn busy() -> Sandbox {
    let s = Sandbox::new();
    s.hook("pre-commit", "true");
    s.sh(&s.repo, "
        git commit -q --allow-empty -m Second; git tag v1; git config user.name Private
        git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
        git switch -qc mine; echo mine >mine.txt; git add .; git commit -qm Mine; git switch -q main
        echo private >a.txt; git stash -q; echo staged >a.txt; git add a.txt; echo more >>a.txt; echo new >new.txt");
    s
}

/// Every ref and every byte of the operator's, but for the objects and the task's own refs.
fn operators(s: &Sandbox) -> String {
    let own = "-path ./.git/objects -o -path '*/refs/coli' -o -name loc-1-work";
    s.sh(
        &s.repo,
        &format!(
            r"
        git for-each-ref | grep -v -e refs/coli/checkpoints/ -e refs/heads/loc-1-work
        find . \( {own} \) -prune -o -type f -exec cksum {{}} + | LC_ALL=C sort; git fsck --no-dangling 2>&1"
        ),
    )
}

#[tokio::test]
async fn no_git_command_in_a_worktree_changes_what_is_the_operators() {
    let seeds = std::env::var("COLI_SEED").map_or(0..12, |seed| seed.parse().map(|it| it..it + 1).unwrap());
    let mut succeeded = 0;
    for seed in seeds {
        let (s, mut random) = (busy(), fastrand::Rng::with_seed(seed));
        let (before, replica) = (operators(&s), s.first());
        let worktree = s.worktree("LOC-1").await;
        let mut done = Vec::new();
        for _ in 0..40 {
            let command = random.choice(COMMANDS).unwrap().replace('#', &random.u8(1..3).to_string());
            succeeded +=
                s.sh(&worktree.path, &format!("({command}) >/dev/null 2>&1 && echo 1 || true")).len();
            done.push(command);
            // coli may well refuse what an agent has left, and that must change nothing either.
            match random.u8(..12) {
                0 => done.push(format!("{:?}", replica.checkpoint(&worktree, "now").await)),
                1 => done.push(format!("{:?}", replica.commit_leftovers(&worktree, MAIN, "Work").await)),
                2 => done.push(format!("{:?}", replica.follow(&worktree).await)),
                _ => {}
            }
            assert_eq!(operators(&s), before, "COLI_SEED={seed}: {done:#?}");
        }
        done.push(format!("{:?}", replica.remove(&worktree, "now").await));
        assert_eq!(operators(&s), before, "COLI_SEED={seed}: {done:#?}");
    }
    assert!(succeeded > 10, "the commands did not run");
}

#[tokio::test]
async fn an_agent_cannot_pop_the_operators_stash_or_have_its_own_main_count() {
    let s = busy();
    let worktree = s.worktree("LOC-1").await;
    assert!(!s.attempt(&worktree.path, &["stash", "pop"]).status.success());
    s.commit(&worktree.path, "b.txt", "work\n");
    s.sh(&worktree.path, "git branch -f main HEAD");
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert!(matches!(committed, Committed::Changes { .. }), "{committed:?}");
    assert!(s.first().diff(&worktree, MAIN).await.unwrap().ends_with("+work\n"));
}

#[tokio::test]
async fn a_worktree_outlives_a_rewritten_base_and_a_prune_at_home() {
    let s = Sandbox::new();
    s.commit(&s.repo, "doomed.txt", "only in the old base\n");
    let worktree = s.worktree("LOC-1").await;
    s.commit(&worktree.path, "b.txt", "work\n");
    s.sh(&worktree.path, "echo staged >c.txt; git add c.txt");
    s.sh(
        &s.repo,
        "
        git checkout -q --orphan fresh; git rm -qf doomed.txt; git commit -qm Fresh; git branch -M main
        git reflog expire --expire=now --all; git gc -q --prune=now",
    );

    assert!(s.first().renew(&worktree).await.unwrap());
    s.sh(&worktree.path, "git fsck --no-dangling; git log --all --patch");
    assert_eq!(s.first().checkpoint(&worktree, "now").await.unwrap(), Checkpointed::As(1));
    s.sh(&s.repo, "git gc -q --prune=now; git fsck --no-dangling");
    fs::remove_dir_all(s.root()).unwrap();
    let dir = s.recut(&worktree).await.path;
    assert_eq!(
        read(&dir.join("doomed.txt")) + &s.sh(&dir, "cat b.txt c.txt"),
        "only in the old base\nwork\nstaged"
    );
}

#[tokio::test]
async fn what_coli_only_tries_leaves_no_object_at_home() {
    let s = Sandbox::new();
    s.commit(&s.repo, "lines.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    let worktree = s.worktree("LOC-1").await;
    let head = s.commit_for("LOC-1", &worktree, "lines.txt", "one\n2\n3\n4\n5\n6\n7\n8\n9\n").await;
    s.commit(&s.repo, "lines.txt", "1\n2\n3\n4\n5\n6\n7\n8\nnine\n");
    s.sh(&worktree.path, "echo uncommitted >b.txt; git add b.txt");
    let objects = || s.sh(&s.repo, "find .git/objects -type f | sort");
    let before = objects();

    s.git.trial_merge(&s.repo, &s.tip(MAIN), &head).await.unwrap();
    s.first().diff(&worktree, MAIN).await.unwrap();
    let trial = s.replicas().of(coli_providers::git::ReplicaOwner::trial(&s.task_in_repo("LOC-1")));
    let dir = worktree.path.with_added_extension("base");
    trial.stage_afresh(&dir, MAIN).await.unwrap();
    trial.overlay(&dir, &head, &["lines.txt".into()]).await.unwrap();
    assert_eq!(s.sh(&dir, "head -1 lines.txt"), "one");
    trial.discard(Some(&dir)).await.unwrap();
    assert_eq!(objects(), before);
    assert_eq!(s.made(), ".replicas/LOC-1 .replicas/LOC-1.json LOC-1");
}

#[tokio::test]
async fn a_submodules_remote_is_never_the_operators_clone() {
    let s = Sandbox::new();
    s.add_submodule();
    s.sh(&s.repo, "git -C lib remote rename origin upstream");
    let dir = s.worktree("LOC-1").await.path;
    s.first().add_extras(&dir, &[]).await.unwrap();
    s.sh(&dir, "git -C lib push -q origin HEAD:refs/heads/fix");
    assert_eq!(s.sh(&s.repo, "git -C lib branch --list fix; git -C ~/lib branch --list fix"), "  fix");
}
