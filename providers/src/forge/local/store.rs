//! The local forge's pull requests, in SQLite.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use coli_protocol::{Mergeability, PullRequest, PullRequestState};
use rusqlite::types::Type;
use rusqlite::{OptionalExtension, Row, params};

use crate::Result;
use crate::forge::Draft;
use crate::sqlite::{Database, readable};

const MIGRATIONS: &[&str] = &[FORMAT_1, FORMAT_2];

const FORMAT_1: &str = "
    CREATE TABLE pull_requests (
        repo BLOB NOT NULL,
        number INTEGER NOT NULL,
        state TEXT NOT NULL,
        title TEXT NOT NULL,
        body TEXT NOT NULL,
        branch TEXT NOT NULL,
        base TEXT NOT NULL,
        head TEXT NOT NULL,
        work TEXT NOT NULL,
        seen_base TEXT,
        PRIMARY KEY (repo, number)
    ) STRICT;
    CREATE INDEX pull_requests_by_branch ON pull_requests (repo, branch, number);
";

const FORMAT_2: &str = "
    ALTER TABLE pull_requests ADD COLUMN held_at TEXT;
    ALTER TABLE pull_requests ADD COLUMN conflicts INTEGER;
    ALTER TABLE pull_requests ADD COLUMN landed_on TEXT;
    ALTER TABLE pull_requests ADD COLUMN landed_as TEXT;
";

/// A pull request, and what is needed to notice its merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Record {
    pub pr: PullRequest,
    /// The last tip that had changes of its own. It outlasts a reset or a deletion of the branch.
    pub work: String,
    /// The tip of the base when `pr.head` was last found unmerged.
    pub seen_base: Option<String>,
    /// See [`Draft::held_at`].
    pub held_at: Option<String>,
    /// Stored before the base moves, so that nothing lands twice.
    pub landed_as: Option<LandedAs>,
}

/// The tip that a landing gives a base. For stacked work, that is not the pull request's own base.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct LandedAs {
    pub base: String,
    pub commit: String,
}

impl Record {
    pub fn new(number: u64, draft: &Draft) -> Self {
        let pr = PullRequest::builder()
            .number(number)
            .state(PullRequestState::Draft)
            .title(&draft.title)
            .body(&draft.body)
            .branch(&draft.branch)
            .base(&draft.base)
            .head(&draft.head)
            .build();
        Self { pr, work: draft.head.clone(), seen_base: None, held_at: None, landed_as: None }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let state = row.get::<_, String>("state")?.parse::<PullRequestState>();
        let state =
            state.map_err(|error| rusqlite::Error::FromSqlConversionFailure(2, Type::Text, error.into()))?;
        let pr = PullRequest::builder()
            .number(row.get("number")?)
            .state(state)
            .title(row.get::<_, String>("title")?)
            .body(row.get::<_, String>("body")?)
            .branch(row.get::<_, String>("branch")?)
            .base(row.get::<_, String>("base")?)
            .head(row.get::<_, String>("head")?)
            .mergeability(match row.get("conflicts")? {
                Some(true) => Mergeability::Conflicting,
                Some(false) => Mergeability::Mergeable,
                None => Mergeability::Unknown,
            })
            .build();
        Ok(Self {
            pr,
            work: row.get("work")?,
            seen_base: row.get("seen_base")?,
            held_at: row.get("held_at")?,
            landed_as: Option::zip(row.get("landed_on")?, row.get("landed_as")?)
                .map(|(base, commit)| LandedAs { base, commit }),
        })
    }
}

pub(super) struct Store(Database);

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        Database::open(path, MIGRATIONS).await.map(Self)
    }

    /// Those of these pull requests that exist, in the order asked for.
    pub async fn get(&self, repo: &Path, numbers: &[u64]) -> Result<Vec<Record>> {
        let repo = key(repo);
        let numbers: Vec<_> = numbers.iter().filter_map(|&number| i64::try_from(number).ok()).collect();
        let read = self.0.call(move |connection| {
            let mut query =
                connection.prepare("SELECT * FROM pull_requests WHERE repo = ? AND number = ?")?;
            let rows = numbers.iter().map(|number| query.query_row(params![repo, number], Record::from_row));
            readable(rows.filter_map(|row| row.optional().transpose()))
        });
        read.await
    }

    pub async fn latest_of_branch(&self, repo: &Path, branch: &str) -> Result<Option<Record>> {
        let sql = "SELECT * FROM pull_requests WHERE repo = ? AND branch = ? ORDER BY number DESC LIMIT 1";
        Ok(self.0.rows(sql, (key(repo), branch.to_owned()), Record::from_row).await?.pop())
    }

    pub async fn next_number(&self, repo: &Path) -> Result<u64> {
        let repo = key(repo);
        let sql = "SELECT coalesce(max(number), 0) + 1 FROM pull_requests WHERE repo = ?";
        self.0.call(move |connection| connection.query_row(sql, [repo], |row| row.get(0))).await
    }

    pub async fn save(&self, repo: &Path, record: &Record) -> Result<()> {
        self.save_all(repo, std::slice::from_ref(record)).await
    }

    /// All of them, or none.
    pub async fn save_all(&self, repo: &Path, records: &[Record]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO pull_requests
                       (repo, number, state, title, body, branch, base, head, work, seen_base, held_at,
                        conflicts, landed_on, landed_as)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let repo = key(repo);
        let records = records.to_vec();
        let write = self.0.call(move |connection| {
            let transaction = connection.transaction()?;
            for Record { pr, work, seen_base, held_at, landed_as } in records {
                let PullRequest { number, state, title, body, branch, base, head, mergeability, .. } = pr;
                let is_known = mergeability != Mergeability::Unknown;
                let conflicts = is_known.then_some(mergeability == Mergeability::Conflicting);
                let (landed_on, landed_as) = landed_as.map(|it| (it.base, it.commit)).unzip();
                let state = state.to_string();
                let row = params![
                    repo, number, state, title, body, branch, base, head, work, seen_base, held_at,
                    conflicts, landed_on, landed_as
                ];
                transaction.execute(sql, row)?;
            }
            transaction.commit()
        });
        write.await
    }

    /// Those that another repository once had at the new path give way.
    pub async fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        let sql = "UPDATE OR REPLACE pull_requests SET repo = ? WHERE repo = ?";
        self.0.execute(sql, [key(to), key(from)]).await
    }
}

fn key(repo: &Path) -> Vec<u8> {
    repo.components().as_path().as_os_str().as_bytes().to_vec()
}
