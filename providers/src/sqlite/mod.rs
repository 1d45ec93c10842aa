//! A SQLite file that is opened safely, migrated by number, and used off the async runtime.

mod opening;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, Transaction, TransactionBehavior};
use tokio::sync::Mutex;

use crate::{ProviderError, Result};

/// How long a write waits for another process's, before it is `Unavailable`.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// One connection to one file. Clones share it, and take turns.
#[derive(Debug, Clone)]
pub struct Database {
    path: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
}

/// When a commit reaches the disk. Either kind survives the death of the process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    Now,
    /// A power cut before then loses it, and nothing that came earlier.
    WithNextCommit,
}

/// Why work on a [`Database`] stopped: SQLite failed, or the work itself said no.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Provider(#[from] ProviderError),
}

impl Database {
    /// Opens the file, or creates it, and runs the `migrations` that it has not had yet.
    ///
    /// A migration's number is its place in the list, so the list is only ever appended to. A file
    /// that is damaged, newer than the list or another program's is refused and left as it is.
    pub async fn open(path: &Path, migrations: &'static [&'static str]) -> Result<Self> {
        let file: PathBuf = path.into();
        let connection = off_runtime(path, move || opening::connect(&file, migrations)).await?;
        Ok(Self { path: path.into(), connection: Arc::new(Mutex::new(connection)) })
    }

    /// A database with no file, which ends with its last clone.
    pub async fn in_memory(migrations: &'static [&'static str]) -> Result<Self> {
        let path = Path::new("a database in memory");
        let connection = off_runtime(path, move || {
            let connection = Connection::open_in_memory()?;
            migrations.iter().try_for_each(|migration| connection.execute_batch(migration))?;
            Ok(connection)
        });
        Ok(Self { path: path.into(), connection: Arc::new(Mutex::new(connection.await?)) })
    }

    /// Runs `work` on a blocking thread.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|connection| Ok(work(connection)?)).await
    }

    /// Runs one statement that gives no rows.
    pub async fn execute(&self, sql: &'static str, values: impl Params + Send + 'static) -> Result<()> {
        self.call(|db| db.prepare_cached(sql)?.execute(values).map(drop)).await
    }

    /// Runs one query, and gives what `read` makes of each row.
    pub async fn rows<T: Send + 'static>(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.call(move |db| db.prepare_cached(sql)?.query_map(values, read)?.collect()).await
    }

    /// Runs `work` on one unchanging view of the file.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        self.run(|connection| work(&connection.transaction()?)).await
    }

    /// Runs `work` in a transaction, which is committed only if it succeeds.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        self.write_flushing(Flush::Now, work).await
    }

    pub async fn write_flushing<T: Send + 'static>(
        &self,
        flush: Flush,
        work: impl FnOnce(&Transaction) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        self.run(move |connection| {
            let _unflushed = (flush == Flush::WithNextCommit).then(|| unflushed(connection)).transpose()?;
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
        .await
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        // Callers wait for their turn here, and not on a blocking thread each.
        let mut connection = Arc::clone(&self.connection).lock_owned().await;
        off_runtime(&self.path, move || work(&mut connection)).await
    }
}

/// While the guard lives, commits do not wait for the disk.
fn unflushed(connection: &Connection) -> rusqlite::Result<impl Drop> {
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    Ok(scopeguard::guard(connection, |connection| {
        if let Err(error) = connection.execute_batch("PRAGMA synchronous = FULL") {
            tracing::error!(%error, "commits no longer wait for the disk");
        }
    }))
}

/// The rows that can be read, so that one which cannot hides no others. With none left, it is the error.
pub fn readable<T>(rows: impl Iterator<Item = rusqlite::Result<T>>) -> rusqlite::Result<Vec<T>> {
    let (mut kept, mut unreadable) = (Vec::new(), None);
    for row in rows {
        match row {
            Ok(row) => kept.push(row),
            Err(error @ rusqlite::Error::SqliteFailure(..)) => return Err(error),
            Err(error) => {
                tracing::error!(%error, "a stored row is passed over");
                unreadable = Some(error);
            }
        }
    }
    match unreadable {
        Some(error) if kept.is_empty() => Err(error),
        _ => Ok(kept),
    }
}

/// Writes the database at `path`, as it stands at one moment, to the new file `copy`.
pub async fn snapshot(path: &Path, copy: &Path) -> Result<()> {
    let (file, copy) = (path.to_owned(), copy.to_string_lossy().into_owned());
    off_runtime(path, move || {
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection.execute("VACUUM INTO ?", [copy]).map(drop)?)
    })
    .await
}

/// Moves the last commits from the log into the file. SQLite takes a damaged log for a shorter one,
/// where damage to the file is noticed.
pub async fn fold_log(path: &Path) -> Result<()> {
    let file = path.to_owned();
    off_runtime(path, move || {
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    })
    .await
}

async fn off_runtime<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce() -> Result<T, Abort> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(|stopped| stopped.try_into_panic()) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Abort::Provider(error))) => Err(error),
        Ok(Err(Abort::Sqlite(error))) => Err(explain(path, &error)),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_cancelled)) => Err(ProviderError::unavailable("coli is shutting down.")),
    }
}

fn explain(path: &Path, error: &rusqlite::Error) -> ProviderError {
    let file = path.display();
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => ProviderError::unavailable(format!(
            "{file} is locked by another program. Close that program, or wait for it."
        )),
        Some(ErrorCode::DiskFull) => {
            ProviderError::unavailable(format!("The disk that holds {file} is full. Free some space."))
        }
        // A full disk or a spent quota often shows as one of these.
        Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => ProviderError::unavailable(format!(
            "Cannot use {file}: {error}. Check the disk and its free space."
        )),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(path, error),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => read_only(path),
        _ => ProviderError::Refused(format!("Cannot use {file}: {error}.")),
    }
}

fn read_only(path: &Path) -> ProviderError {
    ProviderError::Refused(format!(
        "Cannot open {} for writing. Check that it is a file, and that you may write to it and to its directory.",
        path.display()
    ))
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::Refused(format!(
        "{} is damaged ({cause}), and is left as it is. `coli restore FILE` brings back a backup. To start \
         afresh, move it away, with its `-wal` file if it has one.",
        path.display()
    ))
}
