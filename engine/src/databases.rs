//! The SQLite files of one engine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use coli_providers::sqlite;
use tokio::task::spawn_blocking;

use crate::accounts::TRACKER_FILE;

/// By the name that each has in a state directory. `tracker` is the local tracker's, if that is elsewhere. Blocks.
pub fn list(state_dir: &Path, tracker: Option<PathBuf>) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
    let mut databases = BTreeMap::new();
    for entry in fs::read_dir(state_dir)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "db") {
            databases.insert(PathBuf::from(entry.file_name()), entry.path());
        }
    }
    databases.extend(tracker.filter(|path| path.exists()).map(|path| (TRACKER_FILE.into(), path)));
    Ok(databases)
}

/// Leaves each one whole in its own file.
pub async fn fold_logs(state_dir: PathBuf, tracker: Option<PathBuf>) -> io::Result<()> {
    for path in spawn_blocking(move || list(&state_dir, tracker)).await??.values() {
        sqlite::fold_log(path).await.map_err(io::Error::other)?;
    }
    Ok(())
}
