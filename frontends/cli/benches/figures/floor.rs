//! SQLite with nothing around it, on the same disk and as durable as the store.

use std::time::Duration;

use rusqlite::Connection;
use tempfile::TempDir;

use crate::timed;

pub const LINE: &str = "Bash cargo test --workspace -- a_line_of_the_length_that_an_agent_usually_prints";

pub struct Bare {
    db: Connection,
    _dir: TempDir,
}

impl Bare {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let db = Connection::open(dir.path().join("bare.db")).unwrap();
        let schema = "
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            CREATE TABLE deltas (version INTEGER PRIMARY KEY, change TEXT);
            CREATE TABLE records (actor INTEGER PRIMARY KEY, record TEXT);
            CREATE TABLE log (version INTEGER PRIMARY KEY, actor INTEGER, line TEXT);
            CREATE INDEX log_by_actor ON log (actor);";
        db.execute_batch(schema).unwrap();
        Self { db, _dir: dir }
    }

    /// One commit, with a row for each of so many deltas.
    pub fn commit(&mut self, deltas: u32) -> Duration {
        self.commit_each(deltas, &["INSERT INTO deltas SELECT NULL, ?2 || ?2 WHERE ?1 >= 0"])
    }

    /// One commit that also keeps what the store does: each actor's record, and its log with an index.
    pub fn commit_with_records(&mut self, deltas: u32) -> Duration {
        let record = "INSERT OR REPLACE INTO records VALUES (?1, printf('%900s', last_insert_rowid() || ?2))";
        let delta = "INSERT INTO deltas SELECT NULL, ?2 || ?2 WHERE ?1 >= 0";
        self.commit_each(deltas, &[delta, record, "INSERT INTO log VALUES (NULL, ?1, ?2)"])
    }

    fn commit_each(&mut self, deltas: u32, statements: &[&str]) -> Duration {
        timed(|| {
            let transaction = self.db.transaction().unwrap();
            for actor in 0..deltas {
                for sql in statements {
                    transaction.prepare_cached(sql).unwrap().execute((actor, LINE)).unwrap();
                }
            }
            transaction.commit().unwrap();
        })
    }
}
