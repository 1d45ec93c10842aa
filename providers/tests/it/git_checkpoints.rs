//! Checkpoints, a worktree's return from one, and rewinds.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use coli_providers::git::{Checkpointed, CutFrom, Worktree};
use walkdir::WalkDir;

use crate::sandbox::{Sandbox, read};

/// Every kind of uncommitted work, in a repository that converts line endings and filters files.
const MESS: &str = r#"
    echo staged >a.txt && git add a.txt && echo unstaged >>a.txt
    printf 'dos\r\nmixed\n' >dos.txt && printf '\0\377' >binary && echo lower >new.shout
    mkdir -p deep/er && echo x >'deep/er/sp ace "é"' && echo y >':(glob)*' && echo z >'new
line'
    chmod +x mode.sh && ln -s nowhere link && rm gone.txt && git mv old.txt renamed.txt
    rm file-to-dir && mkdir file-to-dir && echo inside >file-to-dir/inner
    rm -r dir-to-link && ln -s deep dir-to-link
    echo intended >intended && git add -N intended && git rm -q --cached uncached.txt
    git init -q nested && echo nested >nested/file && echo '- [x] One' >.colinear-subtasks.md
"#;

async fn messy(s: &Sandbox) -> Worktree {
    s.sh(&s.repo, r"
        printf '* text=auto\n*.shout filter=shout\n' >.gitattributes && git config filter.shout.clean 'tr a-z A-Z'
        mkdir dir-to-link && for file in mode.sh gone.txt old.txt file-to-dir dir-to-link/file uncached.txt; do echo $file >$file; done
        git add . && git commit -qm More");
    let worktree = s.worktree("LOC-1").await;
    s.commit(&worktree.path, "committed.txt", "work\n");
    s.sh(&worktree.path, MESS);
    worktree
}

/// Each file's path, whether it is executable, and its bytes or its link's target.
fn files(dir: &Path) -> Vec<String> {
    let entries =
        WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(|it| it.file_name() != ".git");
    let files = entries.map(Result::unwrap).filter(|entry| !entry.file_type().is_dir()).map(|entry| {
        let (path, is_executable) =
            (entry.path(), entry.metadata().unwrap().permissions().mode() & 0o100 != 0);
        let content = fs::read_link(path)
            .map_or_else(|_| fs::read(path).unwrap().escape_ascii().to_string(), |to| format!("-> {to:?}"));
        format!("{path:?} {is_executable} {content}")
    });
    files.collect()
}

fn state(s: &Sandbox, dir: &Path) -> (Vec<String>, String) {
    (files(dir), s.sh(dir, "git rev-parse HEAD --symbolic-full-name HEAD; git diff --cached"))
}

async fn take(s: &Sandbox, worktree: &Worktree) -> Checkpointed {
    s.first().checkpoint(worktree, "now").await.unwrap()
}

async fn remake(s: &Sandbox, worktree: &Worktree) -> CutFrom {
    fs::remove_dir_all(&worktree.path).ok();
    assert_eq!(s.recut(worktree).await, *worktree);
    s.git.cut_of(&worktree.path).await.unwrap().from
}

#[tokio::test]
async fn a_checkpoint_touches_nothing_and_brings_back_every_byte() {
    for flags in [&[][..], &["--object-format=sha256"]] {
        let s = Sandbox::init(flags);
        s.commit(&s.repo, "a.txt", "one\n");
        let worktree = messy(&s).await;
        let (before, index) = (state(&s, &worktree.path), s.admin("LOC-1").join("index"));
        let index_before = fs::read(&index).unwrap();
        assert_eq!([take(&s, &worktree).await, take(&s, &worktree).await], [Checkpointed::As(1); 2]);
        assert_eq!((fs::read(&index).unwrap(), s.branches().as_str()), (index_before, "loc-1-work main"));
        assert_eq!(state(&s, &worktree.path), before);

        assert_eq!(remake(&s, &worktree).await, CutFrom::Checkpoint(1));
        assert_eq!(state(&s, &worktree.path), before);

        fs::remove_dir_all(s.root()).unwrap();
        s.sh(&s.repo, "git branch -D loc-1-work && git gc -q --prune=now");
        assert_eq!(take(&s, &worktree).await, Checkpointed::Gone);
        assert_eq!(remake(&s, &worktree).await, CutFrom::Checkpoint(1));
        assert_eq!(state(&s, &worktree.path), before);
    }
}

#[tokio::test]
async fn commits_made_after_the_checkpoint_outrank_it() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.commit(&worktree.path, "first.txt", "");
    s.sh(&worktree.path, "echo early >a.txt; echo kept >b.txt");
    take(&s, &worktree).await;
    s.commit(&worktree.path, "a.txt", "early\n");
    assert_eq!(remake(&s, &worktree).await, CutFrom::Checkpoint(1));
    s.commit(&worktree.path, "a.txt", "late\n");
    assert_eq!(remake(&s, &worktree).await, CutFrom::PartOf(1));
    assert_eq!(s.sh(&worktree.path, "cat a.txt b.txt; git status --short"), "late\nkept\n?? b.txt");

    s.sh(&worktree.path, "git reset -q --hard main");
    assert_eq!(remake(&s, &worktree).await, CutFrom::BranchDespite(1));
    assert_eq!(s.sh(&worktree.path, "ls"), "a.txt");
}

#[tokio::test]
async fn a_rewind_can_be_rewound_and_leaves_ignored_files() {
    let s = Sandbox::new();
    s.commit(&s.repo, ".gitignore", ".env\n");
    let worktree = messy(&s).await;
    s.sh(&worktree.path, "echo mine >.env");
    let first = state(&s, &worktree.path);
    take(&s, &worktree).await;
    s.sh(
        &worktree.path,
        "git add a.txt binary && git commit -qm Later && mkdir later && echo later >later/file && rm dos.txt",
    );
    let second = state(&s, &worktree.path);

    assert_eq!(s.first().rewind(&worktree, 1).await.unwrap(), 2);
    assert_eq!(state(&s, &worktree.path), first);
    assert!(!worktree.path.join("later").exists());
    assert_eq!(s.first().rewind(&worktree, 2).await.unwrap(), 3);
    assert_eq!(state(&s, &worktree.path), second);
    let reasons: Vec<_> =
        s.git.checkpoints(&s.task_in_repo("LOC-1")).await.unwrap().into_iter().map(|it| it.reason).collect();
    assert_eq!(reasons, ["now", "before the rewind to 1", "before the rewind to 2"]);
}

#[tokio::test]
async fn a_rewind_leads_out_of_a_rebase_with_conflicts() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.commit(&worktree.path, "a.txt", "ours\n");
    let before = state(&s, &worktree.path);
    take(&s, &worktree).await;
    s.commit(&s.repo, "a.txt", "theirs\n");
    s.first().renew_loan(&worktree.path).await.unwrap();
    assert!(!s.attempt(&worktree.path, &["rebase", "main"]).status.success());

    let (stuck, tip) = (files(&worktree.path), s.tip("loc-1-work"));
    take(&s, &worktree).await;
    assert_eq!(remake(&s, &worktree).await, CutFrom::Checkpoint(2));
    assert_eq!((files(&worktree.path), &s.tip("loc-1-work")), (stuck.clone(), &tip));
    s.first().rewind(&worktree, 1).await.unwrap();
    s.first().rewind(&worktree, 2).await.unwrap();
    assert_eq!((files(&worktree.path), s.tip("loc-1-work")), (stuck, tip));

    s.sh(&worktree.path, "git checkout -qf loc-1-work");
    assert!(!s.attempt(&worktree.path, &["rebase", "main"]).status.success());
    s.first().rewind(&worktree, 1).await.unwrap();
    assert_eq!(state(&s, &worktree.path), before);
    assert_eq!(s.first().unsaved_work(&worktree.path).await.unwrap(), None);
    let stuck = s.git.checkpoints(&s.task_in_repo("LOC-1")).await.unwrap().pop().unwrap();
    assert!(s.run(&["show", &format!("{}:a.txt", stuck.commit)]).starts_with("<<<<<<<"));
}

#[tokio::test]
async fn a_rewind_keeps_an_ignored_file_that_it_overwrites_and_makes_no_work_of_the_others() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.sh(&worktree.path, "echo first >notes.db");
    take(&s, &worktree).await;
    s.sh(&worktree.path, "printf 'notes.db\ncache\n' >.gitignore; echo precious >notes.db; echo x >cache");

    s.first().rewind(&worktree, 1).await.unwrap();
    let unsaved = s.first().unsaved_work(&worktree.path).await.unwrap().unwrap();
    assert!(unsaved.contains("notes.db") && !unsaved.contains("cache"), "{unsaved}");
    s.first().rewind(&worktree, 2).await.unwrap();
    assert_eq!(s.sh(&worktree.path, "cat notes.db cache"), "precious\nx");
}

#[tokio::test]
async fn an_edit_that_git_is_told_to_overlook_is_unsaved_work() {
    let s = Sandbox::new();
    let dir = s.worktree("LOC-1").await.path;
    s.sh(&dir, "git update-index --skip-worktree a.txt");
    assert_eq!(s.first().unsaved_work(&dir).await.unwrap(), None);
    s.sh(&dir, "echo mine >a.txt");
    assert!(s.first().unsaved_work(&dir).await.unwrap().unwrap().contains("a.txt"));
}

#[tokio::test]
async fn commits_and_edits_inside_a_submodule_come_back() {
    let s = Sandbox::new();
    s.add_submodule();
    let worktree = s.worktree("LOC-1").await;
    s.first().add_extras(&worktree.path, &[]).await.unwrap();
    s.sh(
        &worktree.path,
        "cd lib; echo committed >more; git add .; git commit -qm More; cd ..; git commit -qam Bump",
    );
    s.sh(&worktree.path, "echo edited >lib/lib.txt; echo new >lib/new.txt");
    let before = state(&s, &worktree.path);
    take(&s, &worktree).await;
    remake(&s, &worktree).await;
    assert_eq!(state(&s, &worktree.path), before);
}

#[tokio::test]
async fn checkpoints_stay_while_they_are_the_only_copy() {
    let s = Sandbox::new();
    let (worktree, task_in_repo) = (s.worktree("LOC-1").await, s.task_in_repo("LOC-1"));
    let left_after_a_drop = async || {
        s.first().drop_spent_checkpoints(&worktree.path).await.unwrap();
        s.git.checkpoints(&task_in_repo).await.unwrap().len()
    };
    s.sh(&worktree.path, "echo work >b.txt");
    take(&s, &worktree).await;
    fs::remove_dir_all(&worktree.path).unwrap();
    assert_eq!(left_after_a_drop().await, 1);

    remake(&s, &worktree).await;
    s.commit(&worktree.path, "b.txt", &read(&worktree.path.join("b.txt")));
    take(&s, &worktree).await;
    assert_eq!(left_after_a_drop().await, 2);
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!(left_after_a_drop().await, 0);
}
