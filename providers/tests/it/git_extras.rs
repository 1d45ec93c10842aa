//! Worktrees of repositories as people really have them.

use std::fs;

use coli_providers::git::Committed;

use crate::sandbox::{MAIN, Sandbox, assert_refused, read, write};

#[tokio::test]
async fn ignored_files_are_copied_and_others_are_not() {
    let s = Sandbox::new();
    s.commit(&s.repo, ".gitignore", ".env*\nlocal/\n*.key\nbin/\n");
    write(&s.repo.join(".worktreeinclude"), "\u{feff}# Keys\r\n*.key\r\n");
    s.sh(&s.repo, r"
        mkdir -p local/deep web bin && echo one >../shared && ln -s ../shared .env && echo two >web/.env && echo 3 >local/deep/x
        echo 4 >web/tls.key && chmod 600 web/tls.key && echo draft >notes.txt
        echo run >bin/real && chmod +x bin/real && ln -s real bin/tool");
    let dir = s.worktree("LOC-1").await.path;
    let copy = [".env", "local/", "bin", "notes.txt", "missing"].map(String::from);
    let warnings = s.first().add_extras(&dir, &copy).await.unwrap();

    let listing = "find . -type f ! -name '.git*' -o -type l | sort; git status --short; find . -perm 600 -name '*.key'";
    assert_eq!(
        s.sh(&dir, listing),
        "./.env\n./a.txt\n./bin/real\n./bin/tool\n./local/deep/x\n./web/tls.key\n./web/tls.key"
    );
    assert_eq!((dir.join(".env").is_symlink(), dir.join("bin/tool").is_symlink()), (false, true));
    assert!(
        matches!(&warnings[..], [a, b] if a.contains("missing") && b.contains("notes.txt")),
        "{warnings:?}"
    );

    s.sh(&dir, "echo theirs >local/deep/x; echo theirs >web/tls.key; touch -t 200001010000 web/tls.key");
    s.sh(&s.repo, "echo mended >../shared; echo renewed >web/tls.key");
    s.first().add_extras(&dir, &copy).await.unwrap();
    assert_eq!(s.sh(&dir, "cat .env local/deep/x web/tls.key"), "mended\ntheirs\ntheirs");
    let notices = s.notices();
    assert!(matches!(&notices[..], [it] if it.words.contains("edited: web/tls.key.")), "{notices:?}");
}

#[tokio::test]
async fn a_submodule_comes_from_the_operators_clone_and_its_commits_are_work() {
    let s = Sandbox::new();
    s.add_submodule();
    let origin = s.sh(&s.repo, "git -C lib remote get-url origin");
    fs::remove_dir_all(s.home.join("lib")).unwrap();
    let dir = s.worktree("LOC-1").await.path;
    assert_eq!(s.first().add_extras(&dir, &[]).await.unwrap(), [""; 0]);
    assert_eq!(s.sh(&dir, "cat lib/lib.txt; git -C lib remote get-url origin"), format!("lib\n{origin}"));
    assert_eq!(s.run(&["config", "submodule.lib.url"]), origin);
    assert_eq!(s.first().unsaved_work(&dir).await.unwrap(), None);

    s.sh(&dir, "git -C lib commit -q --allow-empty -m Mine && git commit -qam 'Move lib'");
    assert_eq!(
        s.first().unsaved_work(&dir).await.unwrap().unwrap(),
        "has unpushed commits in the submodule lib"
    );
}

#[tokio::test]
async fn a_submodule_that_the_operator_does_without_is_only_a_warning() {
    let s = Sandbox::new();
    s.add_submodule();
    s.sh(&s.repo, "git submodule -q deinit lib && rm -rf ../lib");
    let dir = s.worktree("LOC-1").await.path;
    assert!(s.first().add_extras(&dir, &[]).await.unwrap()[0].contains("cannot be checked out"));
    assert_eq!(s.first().unsaved_work(&dir).await.unwrap(), None);
}

#[tokio::test]
async fn a_sparse_partial_or_shallow_clone_stays_one_and_loses_no_file() {
    for flags in ["--filter=blob:none", "--filter=tree:0", "--depth=1"] {
        let mut s = Sandbox::new();
        s.commit(&s.repo, "in/a.txt", "in\n");
        s.commit(&s.repo, "out/a.txt", "out\n");
        s.sh(
            &s.repo,
            &format!(
                r#"
            git config uploadpack.allowFilter true && git clone -q --sparse {flags} "file://$PWD" ../clone
            git -C ../clone sparse-checkout set --sparse-index in"#
            ),
        );
        s.repo = s.home.join("clone");
        let worktree = s.worktree("LOC-1").await;
        s.sh(
            &worktree.path,
            "test ! -e out && echo edited >in/a.txt && mkdir beyond && echo new >beyond/b.txt",
        );
        s.first().checkpoint(&worktree, "now").await.unwrap();
        fs::remove_dir_all(&worktree.path).unwrap();
        s.recut(&worktree).await;

        let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
        assert!(matches!(committed, Committed::Changes { .. }), "{committed:?}");
        assert_eq!(s.git.leak(&worktree.path, &[s.tip(MAIN)], &Default::default()).await.unwrap(), None);
        assert_eq!(
            s.sh(&worktree.path, "test ! -e out && git diff --name-status main"),
            "A\tbeyond/b.txt\nM\tin/a.txt"
        );
    }
}

#[tokio::test]
async fn what_a_setup_leaves_is_set_aside_and_what_was_there_is_not() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    write(&worktree.path.join("work.txt"), "work");
    s.git.spare_untracked(&worktree.path).await.unwrap();
    write(&worktree.path.join("deps/left"), "installed");
    assert_eq!(s.git.set_aside_untracked(&worktree.path).await.unwrap().unwrap(), "deps/left");
    s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert_eq!(s.run(&["diff", "--name-only", "main", "loc-1-work"]), "work.txt");
}

#[tokio::test]
async fn each_state_that_coli_cannot_work_with_has_its_remedy() {
    let s = Sandbox::new();
    let dir = s.worktree("LOC-1").await.path;
    let again = async || s.cut("LOC-1").await;
    fs::remove_file(dir.join(".git")).unwrap();
    assert_refused(again().await, "has lost its `.git`");
    assert_eq!(read(&dir.join("a.txt")), "one\n");
    s.sh(&s.root().join(".replicas/LOC-1"), "git worktree repair || true; git worktree lock ../../LOC-1");
    fs::remove_dir_all(&dir).unwrap();
    assert_refused(again().await, "git worktree unlock");

    s.commit(&s.repo, ".gitattributes", "*.txt filter=lfs\n");
    assert_refused(s.cut("LOC-2").await, "git lfs install");
    assert!(!s.root().join("LOC-2").exists(), "pointers were left in place of the files");

    s.git.require_usable(&s.repo).await.unwrap();
    write(&s.repo.join(".git/config"), "[broken");
    assert_refused(s.git.require_usable(&s.repo).await, "bad config");
    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    assert_refused(s.git.require_usable(&s.repo).await, "no longer a git repository");
    fs::remove_dir_all(&s.repo).unwrap();
    assert_refused(s.git.require_usable(&s.repo).await, "Move it back");
}
