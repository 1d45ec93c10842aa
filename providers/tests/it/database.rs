//! The SQLite file under the store, the local tracker and the local forge.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coli_providers::ProviderError::{Refused, Unavailable};
use coli_providers::sqlite::{Database, Flush};
use rusqlite::Connection;
use tempfile::TempDir;

const CREATE: &str = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('first')";
const EXTEND: &str = "INSERT INTO notes VALUES ('second')";

fn place() -> (PathBuf, TempDir) {
    let dir = TempDir::new().unwrap();
    (dir.path().join("notes.db"), dir)
}

async fn number(database: &Database, query: &'static str) -> i64 {
    database.call(|db| db.query_row(query, [], |row| row.get(0))).await.unwrap()
}

async fn assert_refused_untouched(path: &Path, cause: &str) {
    let before = fs::read(path).unwrap();
    let result = Database::open(path, &[CREATE]).await;
    let says_why = |message: &str| message.contains(path.to_str().unwrap()) && message.contains(cause);
    assert!(matches!(&result, Err(Refused(message)) if says_why(message)), "{result:?}");
    assert!(fs::read(path).unwrap() == before);
}

#[tokio::test]
async fn it_is_durable_and_checks_its_references() {
    let (path, _dir) = place();
    let database = Database::open(&path, &[CREATE]).await.unwrap();
    assert_eq!(number(&database, "SELECT journal_mode = 'wal' FROM pragma_journal_mode").await, 1);
    assert_eq!(number(&database, "PRAGMA synchronous").await, 2);
    assert_eq!(number(&database, "PRAGMA foreign_keys").await, 1);
}

#[tokio::test]
async fn each_migration_runs_once_and_a_failed_upgrade_leaves_no_trace() {
    let (path, _dir) = place();
    Database::open(&path, &[CREATE]).await.unwrap();
    assert!(Database::open(&path, &[CREATE, EXTEND, "NOT SQL"]).await.is_err());
    for _repeat in 0..2 {
        let database = Database::open(&path, &[CREATE, EXTEND]).await.unwrap();
        assert_eq!(number(&database, "SELECT count(*) FROM notes").await, 2);
    }
}

#[tokio::test]
async fn a_migration_first_leaves_a_copy_that_the_version_before_opens() {
    let (path, dir) = place();
    Database::open(&path, &[CREATE]).await.unwrap();
    Database::open(&path, &[CREATE, EXTEND]).await.unwrap();
    let copy = Database::open(&dir.path().join("notes.db.format-1"), &[CREATE]).await.unwrap();
    assert_eq!(number(&copy, "SELECT count(*) FROM notes").await, 1);

    fs::create_dir(dir.path().join("notes.db.format-2")).unwrap();
    let refusal = Database::open(&path, &[CREATE, EXTEND, EXTEND]).await.unwrap_err().to_string();
    assert!(refusal.contains("notes.db.format-2"), "{refusal}");
    Database::open(&path, &[CREATE, EXTEND]).await.expect("with no copy there is no migration");
}

#[tokio::test]
async fn a_log_without_its_file_is_not_thrown_away() {
    let (path, _dir) = place();
    fs::write(path.with_extension("db-wal"), "the last commits").unwrap();
    let refusal = Database::open(&path, &[CREATE]).await.unwrap_err().to_string();
    assert!(refusal.contains("notes.db-wal") && !path.exists(), "{refusal}");
}

#[tokio::test]
async fn a_commit_that_is_not_flushed_leaves_the_next_ones_durable() {
    let (path, _dir) = place();
    let database = Database::open(&path, &[CREATE]).await.unwrap();
    for sql in [EXTEND, "NOT SQL"] {
        let written =
            database.write_flushing(Flush::WithNextCommit, move |db| Ok(db.execute(sql, [])?)).await;
        assert_eq!(written.is_ok(), sql == EXTEND);
        assert_eq!(number(&database, "PRAGMA synchronous").await, 2);
    }
}

#[tokio::test]
async fn a_newer_file_is_refused_untouched_even_after_a_crash() {
    let (path, dir) = place();
    let newer = Database::open(&path, &[CREATE, EXTEND]).await.unwrap();
    newer.call(|db| db.execute(EXTEND, [])).await.unwrap();
    let crashed = dir.path().join("crashed.db");
    for extension in ["db", "db-wal"] {
        fs::copy(path.with_extension(extension), crashed.with_extension(extension)).unwrap();
    }
    drop(newer);
    assert_refused_untouched(&path, "newer version").await;
    assert_refused_untouched(&crashed, "newer version").await;
}

#[tokio::test]
async fn a_damaged_file_is_refused_untouched() {
    let (path, _dir) = place();
    Database::open(&path, &[CREATE]).await.unwrap();
    let whole = fs::read(&path).unwrap();
    let half = whole.len() / 2;
    let overwritten = [&whole[..half], &vec![0xAA; half]].concat();
    let prose = "Not a database. ".repeat(64);
    for bytes in [&whole[..half], &whole[..whole.len() - 20], &[], &overwritten, prose.as_bytes()] {
        fs::write(&path, bytes).unwrap();
        assert_refused_untouched(&path, "damaged").await;
    }
}

#[tokio::test]
async fn another_programs_database_and_a_directory_are_refused() {
    let (path, dir) = place();
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
    assert_refused_untouched(&path, "another program").await;
    assert!(matches!(Database::open(dir.path(), &[CREATE]).await, Err(Refused(_))));
}

#[tokio::test]
async fn a_busy_or_full_file_is_unavailable_until_that_passes() {
    let (path, _dir) = place();
    let database = Database::open(&path, &[CREATE]).await.unwrap();
    let insert = || database.call(|db| db.execute("INSERT INTO notes VALUES (zeroblob(100000))", []));

    database.call(|db| db.busy_timeout(Duration::ZERO)).await.unwrap();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(matches!(insert().await, Err(Unavailable { message, .. }) if message.contains("locked")));
    assert_eq!(number(&database, "SELECT count(*) FROM notes").await, 1);
    drop(other);

    number(&database, "PRAGMA max_page_count = 2").await;
    assert!(matches!(insert().await, Err(Unavailable { message, .. }) if message.contains("full")));
    number(&database, "PRAGMA max_page_count = 1000").await;
    assert_eq!(insert().await, Ok(1));
}

#[tokio::test]
async fn a_panic_reaches_the_caller_and_undoes_its_write() {
    let (path, _dir) = place();
    let database = Database::open(&path, &[CREATE]).await.unwrap();
    let shared = database.clone();
    let caller = tokio::spawn(async move {
        shared
            .write::<()>(|db| {
                db.execute(EXTEND, [])?;
                panic!("on purpose")
            })
            .await
    });
    assert!(caller.await.unwrap_err().is_panic());
    assert_eq!(number(&database, "SELECT count(*) FROM notes").await, 1);
}
