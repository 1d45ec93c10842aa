//! What can be done to a state directory that no engine is using.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_actors::{Collector, Site, Store};
use coli_os::FileLock;
use coli_protocol::{Call, Error, ErrorCode};
use coli_providers::git::Git;
use coli_providers::host::LocalHost;

use crate::accounts::Accounts;
use crate::backup::{self, Restored};
use crate::builder::{STORE_FILE, claim, open_shells, runners_dir};
use crate::config::{Config, ConfigSource};
use crate::inspect::built_in_agents;
use crate::{StartError, settings};

/// A state directory, locked so that no engine can start on it. No task moves meanwhile.
pub struct Offline {
    state_dir: PathBuf,
    environment: Vec<(OsString, OsString)>,
    _lock: FileLock,
}

impl Offline {
    /// `environment` is as for [`EngineBuilder::environment`](crate::EngineBuilder::environment).
    pub async fn open(
        state_dir: impl Into<PathBuf>,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Self, StartError> {
        let (state_dir, lock) = claim(state_dir.into()).await?;
        Ok(Self { state_dir, environment, _lock: lock })
    }

    /// Answers `ListWorktrees` or `RemoveWorktree`, as an engine with this `config` would.
    pub async fn request<C: Call>(&self, command: C, config: &Config) -> Result<C::Reply, Error> {
        let file = self.state_dir.join(STORE_FILE);
        if !tokio::fs::try_exists(&file).await.unwrap_or(true) {
            let words =
                format!("There is no store at {}, so no worktree is known to be coli's.", file.display());
            return Err(Error::not_found(words));
        }
        let store = Store::open(&file).await.map_err(|cause| {
            Error::new(
                ErrorCode::Refused,
                format!("{cause} Until it loads, no worktree is known to be unused."),
            )
        })?;
        let host = Arc::new(LocalHost::new(self.environment.clone()));
        let shells = open_shells(&self.state_dir, None, &host).await;
        let shells = shells.map_err(|cause| Error::new(ErrorCode::Refused, cause.to_string()))?;
        let git = Git::new(host.clone()).with_shells(Arc::clone(&shells));
        let accounts = Accounts::new(self.environment.clone(), host.clone(), git.clone());
        let settings = Arc::new(settings::resolve(config, &built_in_agents(), &accounts).await?);
        let here = Site::local(host, git, shells, runners_dir(&self.state_dir));
        C::reply_from(Collector::execute_alone(command.into(), store, here, settings).await?)
    }

    /// Puts a backup's store here, its config where `source` reads it, and its transcripts where their
    /// agents do. Whatever is in the way is renamed, and nothing is deleted.
    pub async fn restore(&self, file: &Path, source: &ConfigSource) -> Result<Restored, Error> {
        backup::restore(file, &self.state_dir, source, &self.environment).await
    }
}
