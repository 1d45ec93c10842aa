//! Taking a backup while the engine runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use coli_actors::Agents;
use coli_actors::Store;
use coli_protocol::{Backup, Conversation, Error, ErrorCode, Timestamp};
use coli_providers::sqlite;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tempfile::{NamedTempFile, TempDir};

use super::{
    CONFIG, FORMAT, MANIFEST, Manifest, STATE, TRANSCRIPTS, blocking, files_under, summary, transcript_dirs,
};
use crate::builder::STORE_FILE;
use crate::config::{ConfigSource, DEFAULT_CONTEXT};
use crate::databases;
use crate::service::Service;

pub async fn write(service: &Service, file: PathBuf) -> Result<Backup, Error> {
    if !file.is_absolute() {
        return Err(Error::bad_request(format!(
            "`file` must be an absolute path, and is {}.",
            file.display()
        )));
    }
    let name = file.display().to_string();
    let failure = |cause: io::Error| {
        Error::new(ErrorCode::Refused, format!("Cannot write the backup {name}: {cause}."))
    };
    let (state_dir, tracker) = (service.state_dir.clone(), service.first_config.sqlite_path.clone());
    let (staging, databases) = blocking(move || begin(&state_dir, tracker)).await.map_err(failure)?;
    for (name, path) in databases {
        sqlite::snapshot(&path, &staging.path().join(STATE).join(name)).await?;
    }
    let store = Store::open(&staging.path().join(STATE).join(STORE_FILE)).await?;
    let (store_id, state) = (store.id().await?, store.state().await?);

    let source = service.config_source.clone();
    let context = source.as_ref().and_then(|source| source.context.clone()).unwrap_or(DEFAULT_CONTEXT.into());
    let manifest = Manifest { format: FORMAT, context, store_id, created_at: Timestamp::now() };
    let dirs = transcript_dirs(
        &service.agents,
        &service.gateway.settings().programs,
        service.accounts.environment(),
    );
    let agents = service.agents.clone();
    let finishing = blocking(move || {
        drop(store);
        source.iter().try_for_each(|source| stage_config(source, staging.path()))?;
        let others = state
            .reviews()
            .flat_map(|it| &it.conversation)
            .chain(state.plans().flat_map(|it| &it.conversation));
        let conversations: Vec<_> = state.tasks().flat_map(|task| &task.conversation).chain(others).collect();
        stage_transcripts(&agents, &dirs, &conversations, staging.path())?;
        pack(&manifest, staging.path(), &file)?;
        summary(file, &manifest, staging.path(), state.tasks().count())
    });
    finishing.await.map_err(failure)
}

/// Gives the databases too, each with its name in the archive. The store comes first: what the others
/// have gained since is what its intents would do again.
fn begin(state_dir: &Path, tracker: Option<PathBuf>) -> io::Result<(TempDir, Vec<(PathBuf, PathBuf)>)> {
    let staging = tempfile::Builder::new().prefix("backup-").tempdir_in(state_dir)?;
    fs::create_dir(staging.path().join(STATE))?;
    let mut databases = Vec::from_iter(databases::list(state_dir, tracker)?);
    databases.sort_by_key(|(name, _)| name != Path::new(STORE_FILE));
    Ok((staging, databases))
}

fn stage_config(source: &ConfigSource, staging: &Path) -> io::Result<()> {
    let mut files = source.files().map_err(io::Error::other)?;
    for dir in ["views", "collars"].map(|name| source.dir.join(name)) {
        files.extend(files_under(&dir)?.into_iter().map(|name| dir.join(name)));
    }
    for file in files {
        copy(&file, &staging.join(CONFIG).join(file.strip_prefix(&source.dir).map_err(io::Error::other)?))?;
    }
    Ok(())
}

fn stage_transcripts(
    agents: &Agents,
    dirs: &BTreeMap<String, PathBuf>,
    conversations: &[&Conversation],
    staging: &Path,
) -> io::Result<()> {
    for (runtime, dir) in dirs {
        let own = conversations.iter().filter(|it| it.runtime == *runtime);
        let ids: Vec<_> = own.filter_map(|it| Some(agents.named(runtime)?.transcript_mark(&it.id))).collect();
        for name in if ids.is_empty() { Vec::new() } else { files_under(dir)? } {
            if ids.iter().any(|id| name.to_string_lossy().contains(id)) {
                copy(&dir.join(&name), &staging.join(TRANSCRIPTS).join(runtime).join(name))?;
            }
        }
    }
    Ok(())
}

/// An agent may be adding to the original, and an archive needs each size beforehand.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

/// The file appears whole or not at all, and only its owner can read it.
fn pack(manifest: &Manifest, staging: &Path, file: &Path) -> io::Result<()> {
    if !is_replaceable(file, &manifest.store_id)? {
        let words = "it exists, and is not an earlier backup of this store. Give another name";
        return Err(io::Error::new(ErrorKind::AlreadyExists, words));
    }
    let content = files_under(staging)?;
    fs::write(staging.join(MANIFEST), serde_json::to_vec(manifest)?)?;
    let partial = NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    let mut archive = tar::Builder::new(GzEncoder::new(partial, Compression::fast()));
    for name in [PathBuf::from(MANIFEST)].iter().chain(&content) {
        archive.append_path_with_name(staging.join(name), name)?;
    }
    let partial = archive.into_inner()?.finish()?;
    partial.as_file().sync_all()?;
    Ok(partial.persist(file).map(drop)?)
}

fn is_replaceable(file: &Path, store_id: &str) -> io::Result<bool> {
    let Some(found) = coli_os::if_found(file.symlink_metadata())? else { return Ok(true) };
    if !found.is_file() || found.len() == 0 {
        return Ok(found.is_file());
    }
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(file)?));
    let manifest =
        archive.entries()?.next().and_then(|first| serde_json::from_reader::<_, Manifest>(first.ok()?).ok());
    Ok(manifest.is_some_and(|manifest| manifest.store_id == store_id))
}
