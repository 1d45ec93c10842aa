//! A SQLite file that is opened safely, migrated by number, and used off the async runtime.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use tokio::sync::Mutex;

use crate::{ProviderError, Result};

/// How long a write waits for another process's, before it is `Unavailable`.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// The page cache is 256 KiB: the daemon stays small, and the system caches the file anyway.
/// Sorts stay in memory, so that a read never writes.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA cache_size = -256;
    PRAGMA temp_store = MEMORY;
";

/// One connection to one file. Clones share it, and take turns.
#[derive(Debug, Clone)]
pub struct Database {
    path: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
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
        let connection = off_runtime(path, move || connect(&file, migrations)).await?;
        Ok(Self { path: path.into(), connection: Arc::new(Mutex::new(connection)) })
    }

    /// Runs `work` on a blocking thread.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(|connection| Ok(work(connection)?)).await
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
        self.run(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
        .await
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

fn connect(path: &Path, migrations: &[&str]) -> Result<Connection, Abort> {
    if let Some(directory) = path.parent() {
        std::fs::create_dir_all(directory).map_err(|cause| {
            ProviderError::Refused(format!("Cannot create the directory for {}: {cause}.", path.display()))
        })?;
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;

    // Closing would fold a leftover log into the file, and a refused file must not change.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version = usable_version(&connection, path, migrations.len())?;
    let finding: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if finding != "ok" {
        return Err(damaged(path, finding.lines().last().unwrap_or_default()).into());
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    connection.execute_batch(SETTINGS)?;
    if version < migrations.len() {
        migrate(&mut connection, path, migrations)?;
    }
    Ok(connection)
}

/// How many migrations the file has had, if it is one that this version can use.
fn usable_version(connection: &Connection, path: &Path, newest: usize) -> Result<usize, Abort> {
    let (version, has_tables): (i64, bool) = connection.query_row(
        "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_user_version",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    let path = path.display();
    let refusal = match usize::try_from(version) {
        Ok(version) if version > newest => format!(
            "{path} was written by a newer version of coli (format {version}; this one reads up to \
             {newest}). Upgrade coli."
        ),
        Ok(version) if version > 0 || !has_tables => return Ok(version),
        _ => format!("{path} is another program's database. Move it away, or give coli another path."),
    };
    Err(ProviderError::Refused(refusal).into())
}

fn migrate(connection: &mut Connection, path: &Path, migrations: &[&str]) -> Result<(), Abort> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    let version = usable_version(&transaction, path, migrations.len())?;
    for migration in &migrations[version..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len())?;
    Ok(transaction.commit()?)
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
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            ProviderError::Refused(format!(
                "Cannot open {file} for writing. Check that it is a file, and that you may write to it and \
                 to its directory."
            ))
        }
        _ => ProviderError::Refused(format!("Cannot use {file}: {error}.")),
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::Refused(format!(
        "{} is damaged ({cause}). Restore it from a backup, or move it away to start afresh.",
        path.display()
    ))
}
