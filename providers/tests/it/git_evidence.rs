//! What is read from a branch before it is pushed: its lines, and its secrets.

use coli_providers::secrets::Secrets;

use crate::sandbox::{MAIN, Sandbox, write};

#[tokio::test]
async fn a_secret_is_found_in_any_commit_that_is_not_published() {
    let s = Sandbox::new();
    s.commit(&s.repo, ".gitignore", ".env\nplain.conf\n");
    s.commit(&s.repo, "example", "DEV_TOKEN=everybody-has-this-1\n");
    write(&s.repo.join(".env"), "API_KEY=from-the-file-1\nDEV_TOKEN=everybody-has-this-1\n");
    write(&s.repo.join("plain.conf"), "host = internal.example\n");
    let dir = s.worktree("LOC-1").await.path;
    s.first().add_extras(&dir, &[".env".into(), "plain.conf".into()]).await.unwrap();
    let mut secrets = Secrets::default();
    secrets.consider("DEPLOY_TOKEN", "from-the-daemon-1");

    let commit = "git add . && git commit -qm Work";
    for (script, expected) in [
        (format!("echo everybody-has-this-1 >>a.txt; head -c 17000000 /dev/zero >huge; {commit}"), None),
        (format!("git add -f .env; {commit}; git rm -q --cached .env; {commit}"), Some("adds .env")),
        (
            format!("echo from-the-file-1 >>a.txt; {commit}; echo >a.txt; {commit}"),
            Some("the value of API_KEY in a.txt"),
        ),
        (
            format!("head -c 9000000 /dev/zero >a; cp a z; printf from-the-daemon-1 >>z; {commit}"),
            Some("DEPLOY_TOKEN in z"),
        ),
        (format!("cp plain.conf other.conf; {commit}"), Some("copied file plain.conf in other.conf")),
        (format!("echo ghp_{} >new; {commit}", "a1".repeat(18)), Some("an access token in new")),
        ("git commit -q --allow-empty -m from-the-daemon-1".to_owned(), Some("in the message of")),
        (format!("mv .env settings; {commit}"), Some("the value of API_KEY in settings")),
    ] {
        s.sh(&dir, &format!("git reset -q --hard main; {script}"));
        let found = s.git.leak(&dir, &[s.tip(MAIN)], &secrets).await.unwrap();
        assert_eq!(found.is_some(), expected.is_some(), "{script}: {found:?}");
        let found = found.unwrap_or_default();
        assert!(found.contains(expected.unwrap_or_default()) && !found.contains("from-the"), "{found}");
        assert_eq!(
            s.git.leak(&dir, &[s.tip(MAIN), s.sh(&dir, "git rev-parse HEAD")], &secrets).await.unwrap(),
            None
        );
    }
}

#[tokio::test]
async fn each_changed_file_has_its_lines_and_test_paths_pick_among_them() {
    let s = Sandbox::new();
    s.commit(&s.repo, "tests/old \"one\".sh", "-- kept\n");
    s.commit(&s.repo, "before.txt", "moves as it is\n");
    let dir = s.worktree("LOC-1").await.path;
    s.sh(&dir, "rm -r tests; mkdir web; mv before.txt after.txt; echo '++ b/x' >a.txt; echo 1 >web/a.spec.ts; echo 2 >root.t; git add .; git commit -qm Work");
    let test_paths = ["tests/", "*.spec.ts", "**/*.t"].map(String::from);
    let changes = s.git.changes(&dir, MAIN, &test_paths).await.unwrap();
    let files = changes.files.iter().map(|it| {
        format!(
            "{} {:?} {} {} {:?} {:?}",
            it.path, it.old_path, it.is_deleted, it.is_named_test, it.added, it.removed
        )
    });
    assert_eq!(
        files.collect::<Vec<_>>(),
        [
            r#"a.txt None false false ["++ b/x"] ["one"]"#,
            r#"after.txt Some("before.txt") false false [] []"#,
            r#"root.t None false true ["2"] []"#,
            r#"tests/old "one".sh None true true [] ["-- kept"]"#,
            r#"web/a.spec.ts None false true ["1"] []"#,
        ]
    );
    assert_eq!(changes.unread_from, None);
}
