//! A backup is a gzipped tar of `manifest.json`, `config/`, `state/` and `transcripts/RUNTIME/`.

mod restore;
mod write;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use coli_actors::Agents;
use coli_os::if_found;
use coli_protocol::{Backup, Timestamp};
use coli_runtimes::Program;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

pub use self::restore::{Restored, restore};
pub use self::write::write;

const FORMAT: u32 = 1;
/// The archive's first entry.
const MANIFEST: &str = "manifest.json";
const CONFIG: &str = "config";
const STATE: &str = "state";
const TRANSCRIPTS: &str = "transcripts";

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    context: String,
    store_id: String,
    created_at: Timestamp,
}

/// Where each runtime keeps its conversations, by its name.
fn transcript_dirs(
    agents: &Agents,
    programs: &BTreeMap<String, Program>,
    environment: &[(OsString, OsString)],
) -> BTreeMap<String, PathBuf> {
    let dirs = agents.all().filter_map(|runtime| {
        let own = programs.get(runtime.name()).into_iter().flat_map(|program| &program.env);
        let variables =
            environment.iter().cloned().chain(own.map(|(name, value)| (name.into(), value.into())));
        Some((runtime.name().to_owned(), runtime.transcript_dir(&variables.collect())?))
    });
    dirs.collect()
}

/// The files under `dir`, as paths from it. One that is not there has none.
fn files_under(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(dir).sort_by_file_name() {
        let Some(entry) = if_found(entry.map_err(io::Error::from))? else { continue };
        if entry.path().is_file() {
            files.extend(entry.path().strip_prefix(dir).map(Path::to_owned));
        }
    }
    Ok(files)
}

/// `staging` holds the archive's content.
fn summary(file: PathBuf, manifest: &Manifest, staging: &Path, tasks: usize) -> io::Result<Backup> {
    let count = |items: usize| u32::try_from(items).unwrap_or(u32::MAX);
    let backup = Backup::builder().file(file).created_at(manifest.created_at).tasks(count(tasks));
    let backup = backup.config_files(count(files_under(&staging.join(CONFIG))?.len()));
    Ok(backup.transcripts(count(files_under(&staging.join(TRANSCRIPTS))?.len())).build())
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
