//! Putting a backup back. All of it is read and checked before anything is touched.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_actors::{RepoSettings, Store};
use coli_os::{if_found, write_durably};
use coli_protocol::{Backup, Error, ErrorCode, Timestamp};
use coli_providers::git::Git;
use coli_providers::host::{Host, LocalHost};
use flate2::read::GzDecoder;
use serde::Serialize;
use tempfile::TempDir;

use super::{
    CONFIG, FORMAT, MANIFEST, Manifest, STATE, TRANSCRIPTS, blocking, files_under, summary, transcript_dirs,
};
use crate::accounts::{TRACKER_FILE, local_tracker};
use crate::builder::{STORE_FILE, runners_dir};
use crate::config::{Config, ConfigSource, DEFAULT_CONTEXT, Provider};
use crate::inspect::built_in_agents;
use crate::settings;

/// What a restore did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// What the file held.
    #[serde(flatten)]
    pub backup: Backup,
    /// What was in the way, under its new name.
    pub set_aside: Vec<PathBuf>,
    /// What has to be seen to before the tasks can go on.
    pub warnings: Vec<String>,
}

pub async fn restore(
    file: &Path,
    state_dir: &Path,
    source: &ConfigSource,
    environment: &[(OsString, OsString)],
) -> Result<Restored, Error> {
    let refusal =
        |why: String| Error::new(ErrorCode::Refused, format!("Cannot restore {}: {why}", file.display()));
    let (archive, dir) = (file.to_owned(), state_dir.to_owned());
    let (staging, manifest) =
        blocking(move || unpack(&archive, &dir)).await.map_err(|cause| refusal(format!("{cause}.")))?;
    if manifest.context != source.context.as_deref().unwrap_or(DEFAULT_CONTEXT) {
        return Err(refusal(format!("it is of the context {0}. Add `--context {0}`.", manifest.context)));
    }
    let reading = async { Store::open(&staging.path().join(STATE).join(STORE_FILE)).await?.state().await };
    let state = reading.await.map_err(|cause| refusal(cause.to_string()))?;
    if has_live_runner(state_dir).await.map_err(|cause| refusal(format!("{cause}.")))? {
        return Err(refusal("agents are still running here. `coli daemon stop` ends them.".to_owned()));
    }

    let git = Git::new(Arc::new(LocalHost::new(environment.to_owned())));
    let (archive, dir, source, environment) =
        (file.to_owned(), state_dir.to_owned(), source.clone(), environment.to_owned());
    let placing = blocking(move || {
        let backup = summary(archive, &manifest, staging.path(), state.tasks().count())?;
        let mut restored = Restored { backup, set_aside: Vec::new(), warnings: Vec::new() };
        let mut placer =
            Placer { suffix: format!(".before-restore-{}", Timestamp::now().0), restored: &mut restored };
        let config = placer.config(&staging.path().join(CONFIG), &source)?;
        placer.transcripts(&staging.path().join(TRANSCRIPTS), &config, &environment)?;
        placer.state(&staging.path().join(STATE), &dir, &config)?;
        let repos = state.tasks().filter(|task| !task.status.is_finished()).map(|task| &task.repo_path);
        for repo in std::collections::BTreeSet::from_iter(repos).into_iter().filter(|repo| !repo.exists()) {
            restored.warnings.push(format!(
                "A backup holds no repository. Put {} back before its tasks resume.",
                repo.display()
            ));
        }
        Ok((restored, config))
    });
    let (restored, config) =
        placing.await.map_err(|cause| refusal(format!("{cause}. Mend that, and restore it again.")))?;
    let store = Store::open(&state_dir.join(STORE_FILE)).await?;
    store.record_restore(file).await?;
    if config.provider == Provider::Sqlite {
        reserve_later_keys(&store, &git, &config, state_dir).await?;
    }
    Ok(restored)
}

/// Issues that were filed after the backup may have left worktrees and checkpoints, which no new issue must inherit.
async fn reserve_later_keys(
    store: &Store,
    git: &Git,
    config: &Config,
    state_dir: &Path,
) -> Result<(), Error> {
    let (id, mut keys) = (store.id().await?, Vec::new());
    let configured = config.repos.iter().map(|repo| repo.path.clone());
    let mut roots = store.roots().await?;
    roots.extend(config.repos.iter().filter_map(|repo| repo.worktree_root.clone()));
    for repo in store.repositories().await?.into_iter().chain(configured) {
        let roots = [&roots[..], &[RepoSettings::default().worktree_root_for(&repo)]].concat();
        match tokio::try_join!(git.worktrees_of(&repo, &roots, &id), git.last_checkpoints(&repo, &id)) {
            Ok((worktrees, checkpoints)) => {
                keys.extend(worktrees.into_iter().filter_map(|it| it.key).chain(checkpoints.into_keys()));
            }
            Err(error) => tracing::debug!(%error, "a repository that cannot be read has no work"),
        }
    }
    Ok(local_tracker(config, state_dir).await?.reserve(&keys).await?)
}

fn unpack(file: &Path, state_dir: &Path) -> io::Result<(TempDir, Manifest)> {
    let staging = tempfile::Builder::new().prefix("restore-").tempdir_in(state_dir)?;
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(file)?));
    let reading = (|| {
        for (entry, place) in archive.entries()?.zip(0..) {
            let mut entry = entry?;
            let is_expected =
                entry.header().entry_type().is_file() && (place > 0 || entry.path()? == Path::new(MANIFEST));
            if !is_expected || !entry.unpack_in(staging.path())? {
                return Err(io::Error::other(format!("it holds {}", entry.path()?.display())));
            }
        }
        // The checksum is at the very end.
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        staging.path().join(STATE).join(STORE_FILE).metadata()?;
        Ok(serde_json::from_slice::<Manifest>(&fs::read(staging.path().join(MANIFEST))?)?)
    })();
    match reading {
        Ok(manifest) if manifest.format > FORMAT => {
            Err(io::Error::other("a newer version of coli wrote it. Upgrade coli"))
        }
        Ok(manifest) => Ok((staging, manifest)),
        Err(cause) if cause.kind() == ErrorKind::StorageFull => Err(cause),
        Err(cause) => Err(io::Error::other(format!("it is damaged, or is not a backup of coli's ({cause})"))),
    }
}

async fn has_live_runner(state_dir: &Path) -> io::Result<bool> {
    let Some(mut dirs) = if_found(tokio::fs::read_dir(runners_dir(state_dir)).await)? else {
        return Ok(false);
    };
    while let Some(dir) = dirs.next_entry().await? {
        if LocalHost::new(Vec::new()).connect_runner(&dir.path()).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

struct Placer<'a> {
    suffix: String,
    restored: &'a mut Restored,
}

impl Placer<'_> {
    /// Gives the config that then holds.
    fn config(&mut self, staged: &Path, source: &ConfigSource) -> io::Result<Config> {
        for name in files_under(staged)? {
            let (from, to) = (staged.join(&name), source.dir.join(&name));
            if to.is_file() && fs::read(&to)? == fs::read(&from)? {
                continue;
            }
            // One name in both formats would be refused.
            for extension in ["json", "toml"] {
                self.set_aside(&to.with_extension(extension))?;
            }
            self.set_aside(&to)?;
            place(&from, &to)?;
        }
        Ok(source.load().unwrap_or_else(|error| {
            self.restored
                .warnings
                .push(format!("The config does not load, so everything went to its default place. {error}"));
            Config::default()
        }))
    }

    /// One that is there already has gone on since, and stays.
    fn transcripts(
        &self,
        staged: &Path,
        config: &Config,
        environment: &[(OsString, OsString)],
    ) -> io::Result<()> {
        let programs = settings::programs(config, &built_in_agents());
        for (runtime, dir) in transcript_dirs(&built_in_agents(), &programs, environment) {
            for name in
                files_under(&staged.join(&runtime))?.into_iter().filter(|name| !dir.join(name).exists())
            {
                place(&staged.join(&runtime).join(&name), &dir.join(name))?;
            }
        }
        Ok(())
    }

    /// The store goes first and comes last, so that none is ever there beside another's files.
    fn state(&mut self, staged: &Path, state_dir: &Path, config: &Config) -> io::Result<()> {
        self.set_aside(&state_dir.join(STORE_FILE))?;
        // Its sessions have the names that the restored tasks will use.
        self.set_aside(&runners_dir(state_dir))?;
        let mut names = files_under(staged)?;
        names.sort_by_key(|name| name == Path::new(STORE_FILE));
        for name in names {
            let to = match &config.sqlite_path {
                Some(own_place) if name == Path::new(TRACKER_FILE) => own_place.clone(),
                _ => state_dir.join(&name),
            };
            self.set_aside(&to)?;
            place(&staged.join(name), &to)?;
        }
        Ok(())
    }

    /// A database's log goes with it, under the name that SQLite will look for.
    fn set_aside(&mut self, path: &Path) -> io::Result<()> {
        for log in ["", "-wal", "-shm"] {
            let with = |ending: &str| OsString::from_iter([path.as_os_str(), ending.as_ref(), log.as_ref()]);
            let renamed = if_found(fs::rename(with(""), with(&self.suffix)));
            let renamed = renamed
                .map_err(|error| io::Error::other(format!("cannot rename {}: {error}", path.display())))?;
            self.restored.set_aside.extend(renamed.map(|()| with(&self.suffix).into()));
        }
        Ok(())
    }
}

fn place(from: &Path, to: &Path) -> io::Result<()> {
    let written = File::open(from).and_then(|original| write_durably(to, original));
    written.map(drop).map_err(|cause| io::Error::other(format!("cannot write {}: {cause}", to.display())))
}
