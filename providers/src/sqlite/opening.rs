//! Creating, checking and migrating a file. One that is refused is not changed by a byte.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, TransactionBehavior};
use tempfile::NamedTempFile;

use super::{Abort, BUSY_TIMEOUT, damaged, read_only};
use crate::ProviderError;

/// The page cache is 512 KiB: the daemon stays small, and the system caches the file anyway.
/// Sorts stay in memory, so that a read never writes.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA cache_size = -512;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA temp_store = MEMORY;
";

/// A commit writes whole pages, and most change a line or two on each of a dozen.
const FIRST_SETTINGS: &str = "PRAGMA page_size = 2048; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF";

/// Every size of page is a multiple of this.
const SMALLEST_PAGE: u64 = 512;

pub(super) fn connect(path: &Path, migrations: &[&str]) -> Result<Connection, Abort> {
    match fs::metadata(path) {
        // SQLite would take an emptied file for a new one, and fill a cut page with zeros.
        Ok(file) if file.is_file() && (file.len() == 0 || !file.len().is_multiple_of(SMALLEST_PAGE)) => {
            return Err(damaged(path, format!("it is cut short, at {} bytes", file.len())).into());
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => create(path, migrations)?,
        found => _ = found.map_err(|cause| ProviderError::file("look at", path, &cause))?,
    }
    let mut connection = Connection::open(path)?;
    if connection.is_readonly(MAIN_DB)? {
        return Err(read_only(path).into());
    }
    connection.busy_timeout(BUSY_TIMEOUT)?;

    // Closing would fold a leftover log into the file.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let format = usable_format(&connection, path, migrations.len())?;
    let finding: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if finding != "ok" {
        return Err(damaged(path, finding.lines().last().unwrap_or_default()).into());
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    connection.execute_batch(SETTINGS)?;
    if format < migrations.len() {
        back_up(&connection, path, format)?;
        migrate(&mut connection, path, migrations)?;
    }
    Ok(connection)
}

/// The file appears whole or not at all, so an empty one is always damage.
fn create(path: &Path, migrations: &[&str]) -> Result<(), Abort> {
    let failure = |cause| ProviderError::file("create", path, &cause);
    let mut log = path.to_owned();
    log.as_mut_os_string().push("-wal");
    if log.metadata().is_ok_and(|log| log.len() > 0) && !path.exists() {
        return Err(ProviderError::Refused(format!(
            "{} is missing, but its log {} is there. Put it back, or move the log away too to start afresh.",
            path.display(),
            log.display()
        ))
        .into());
    }
    let draft = draft_beside(path).map_err(failure)?;
    let mut connection = Connection::open(draft.path())?;
    connection.execute_batch(FIRST_SETTINGS)?;
    migrate(&mut connection, path, migrations)?;
    drop(connection);
    draft.as_file().sync_all().map_err(failure)?;
    match draft.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failure(failed.error).into()),
        _ => Ok(()),
    }
}

/// Keeps the file as `NAME.format-N`, which the version before can still open.
fn back_up(connection: &Connection, path: &Path, format: usize) -> Result<(), Abort> {
    let copy = path.with_added_extension(format!("format-{format}"));
    let failure = |cause| ProviderError::file("create", &copy, &cause);
    let draft = draft_beside(path).map_err(failure)?;
    connection.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
    draft.as_file().sync_all().map_err(failure)?;
    Ok(draft.persist(&copy).map(drop).map_err(|failed| failure(failed.error))?)
}

fn migrate(connection: &mut Connection, path: &Path, migrations: &[&str]) -> Result<(), Abort> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    let format = usable_format(&transaction, path, migrations.len())?;
    for migration in &migrations[format..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len())?;
    Ok(transaction.commit()?)
}

/// How many migrations the file has had, if it is one that this version can use.
fn usable_format(connection: &Connection, path: &Path, newest: usize) -> Result<usize, Abort> {
    let (format, has_tables): (i64, bool) = connection.query_row(
        "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_user_version",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    let path = path.display();
    let refusal = match usize::try_from(format) {
        Ok(format) if format > newest => format!(
            "{path} was written by a newer version of coli (format {format}; this one reads up to \
             {newest}). Upgrade coli."
        ),
        Ok(format) if format > 0 || !has_tables => return Ok(format),
        _ => format!("{path} is another program's database. Move it away, or give coli another path."),
    };
    Err(ProviderError::Refused(refusal).into())
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    NamedTempFile::new_in(directory)
}
