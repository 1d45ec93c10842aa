//! Wires an engine together from a state directory and a configuration.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_actors::{Agents, Parts, Site, Tree};
use coli_os::{FileLock, create_private_dir};
use coli_protocol::Timestamp;
use coli_providers::environment::{Shells, Vault, text_of};
use coli_providers::forge::LocalForge;
use coli_providers::git::Git;
use coli_providers::host::{Host, LocalHost};
use coli_providers::tracker::Tracker;
use coli_runtimes::Runtime;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::accounts::Accounts;
use crate::config::{Config, ConfigError, ConfigSource, Provider};
use crate::service::Service;
use crate::{Engine, report, runner, settings};

pub const STORE_FILE: &str = "state.db";

/// Why an engine did not start. Each message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// Another engine holds the state directory.
    #[error("Another coli engine is using {}. Stop it, or use another state directory.", state_dir.display())]
    #[non_exhaustive]
    Locked {
        /// The directory that was asked for.
        state_dir: PathBuf,
    },
    /// The configuration cannot be read, or is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The state directory cannot be made, locked or cleared of the last engine's git.
    #[error("Cannot use the state directory {}: {cause}.", state_dir.display())]
    #[non_exhaustive]
    StateDir {
        /// The directory that was asked for.
        state_dir: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A database is damaged, newer than this version, or out of reach. It is left as it was.
    #[error("{0}")]
    Store(String),
}

/// Made by [`Engine::builder`].
#[must_use]
pub struct EngineBuilder {
    state_dir: PathBuf,
    config: Config,
    config_source: Option<ConfigSource>,
    runner_program: Option<PathBuf>,
    log_file: Option<PathBuf>,
    environment: Option<Vec<(OsString, OsString)>>,
    runtimes: Vec<Arc<dyn Runtime>>,
    tracker: Option<Arc<dyn Tracker>>,
}

impl EngineBuilder {
    pub(crate) fn new(state_dir: PathBuf) -> Self {
        Self {
            state_dir,
            config: Config::default(),
            config_source: None,
            runner_program: None,
            log_file: None,
            environment: None,
            runtimes: Vec::new(),
            tracker: None,
        }
    }

    /// Replaces the defaults, which need no account but the agent's own login.
    pub fn config(self, config: Config) -> Self {
        Self { config, config_source: None, ..self }
    }

    /// Reads the configuration from files, at the start and on each `ReloadConfig`.
    pub fn config_source(self, source: ConfigSource) -> Self {
        Self { config_source: Some(source), ..self }
    }

    /// The `coli` binary, under which agents then run detached and outlive this process. Without it
    /// they end with the engine, and the next one resumes their conversations.
    pub fn runner_program(self, program: impl Into<PathBuf>) -> Self {
        Self { runner_program: Some(program.into()), ..self }
    }

    /// The file that this process logs to, whose end `DaemonLog` gives. The engine only reads it.
    pub fn log_file(self, file: impl Into<PathBuf>) -> Self {
        Self { log_file: Some(file.into()), ..self }
    }

    /// The environment of git, the agents and the checks, in a repository that has had none from
    /// [`Handle::in_shell`](crate::Handle::in_shell) or a client; by default, this process's own. The engine takes
    /// its tracker and forge tokens from it, and passes them on to none of those.
    pub fn environment(self, environment: Vec<(OsString, OsString)>) -> Self {
        Self { environment: Some(environment), ..self }
    }

    /// Adds an agent, which runs in this process. The first is the default, unless `agent` names another.
    pub fn runtime(mut self, runtime: impl Runtime + 'static) -> Self {
        self.runtimes.push(Arc::new(runtime));
        self
    }

    /// Replaces the configured tracker.
    pub fn tracker(self, tracker: impl Tracker + 'static) -> Self {
        Self { tracker: Some(Arc::new(tracker)), ..self }
    }

    /// Locks the state directory, and carries on with whatever the last engine there left.
    pub async fn start(self) -> Result<Engine, StartError> {
        let agents = Agents::new(self.runtimes, runner::built_in_runtimes());
        let environment = self.environment.unwrap_or_else(|| std::env::vars_os().collect());
        let config_source = self.config_source.map(|source| source.with_environment(&environment));
        let (config, files) = match &config_source {
            Some(source) => settings::load(source, &agents).await?,
            None => (self.config, Vec::new()),
        };
        // A configuration that is refused leaves no state directory behind.
        settings::check_runtimes(&config, &agents)?;
        let (state_dir, lock) = claim(self.state_dir).await?;

        let host = Arc::new(LocalHost::new(environment.clone()));
        let shells = open_shells(&state_dir, self.runner_program.clone(), &host).await?;
        let git = fresh_git(&host, &state_dir).await?.with_shells(Arc::clone(&shells));
        let accounts = Accounts::new(environment, host.clone(), git.clone());
        let settings = settings::resolve(&config, &agents, &accounts).await?;
        let tracker = match self.tracker {
            Some(tracker) => tracker,
            None => accounts.tracker(&config, &state_dir).await.map_err(|cause| match config.provider {
                // It has no store, so only its settings can be wrong.
                Provider::Github => ConfigError::Tracker(cause.to_string()).into(),
                _ => unusable_store(cause),
            })?,
        };
        let tracker_capabilities = tracker.capabilities();
        let report = report::config(&config, files, &agents, &settings, tracker_capabilities);
        let forge = LocalForge::open(&state_dir.join("forge.db"), git.clone()).await;
        let parts = Parts {
            lock: Box::new(lock),
            store: state_dir.join(STORE_FILE),
            here: Site::local(host.clone(), git, shells, runners_dir(&state_dir)),
            runner_program: self.runner_program,
            settings,
            agents: agents.clone(),
            tracker,
            forge: Arc::new(forge.map_err(unusable_store)?),
        };
        let tree = Tree::start(parts).await.map_err(unusable_store)?;
        let service = Service {
            gateway: tree.gateway(),
            host,
            agents,
            state_dir,
            accounts,
            config_source,
            first_config: config,
            config_report: report.into(),
            tracker_capabilities,
            log_file: self.log_file,
            started_at: Timestamp::now(),
            stop_requested: CancellationToken::new(),
        };
        Ok(Engine::new(tree, service))
    }
}

pub fn runners_dir(state_dir: &Path) -> PathBuf {
    state_dir.join("runners")
}

/// Gives the directory's canonical path, since a runner's processes are known by a path within it.
pub async fn claim(state_dir: PathBuf) -> Result<(PathBuf, FileLock), StartError> {
    let dir = state_dir.clone();
    let claiming = spawn_blocking(move || {
        create_private_dir(&dir)?;
        Ok((dir.canonicalize()?, FileLock::try_acquire(&dir.join("state.lock"))?))
    });
    match claiming.await.map_err(io::Error::from).flatten() {
        Ok((dir, Some(lock))) => Ok((dir, lock)),
        Ok((_, None)) => Err(StartError::Locked { state_dir }),
        Err(cause) => Err(StartError::StateDir { state_dir, cause }),
    }
}

/// With the `coli` binary as `program`, secrets outlive this process.
pub async fn open_shells(
    state_dir: &Path,
    program: Option<PathBuf>,
    host: &Arc<LocalHost>,
) -> Result<Arc<Shells>, StartError> {
    let vault = Vault { state_dir: state_dir.to_owned(), program, host: host.clone() };
    Shells::open(state_dir, vault, text_of(host.environment())).await.map(Arc::new).map_err(unusable_store)
}

/// A git that the last engine left running would write beside this one's, which repeats its work.
async fn fresh_git(host: &Arc<LocalHost>, state_dir: &Path) -> Result<Git, StartError> {
    let marker = runners_dir(state_dir).join("git");
    let ended = host.end_runner(&marker).await;
    ended.map_err(|cause| StartError::StateDir { state_dir: state_dir.to_owned(), cause })?;
    Ok(Git::new(host.clone()).marked(marker))
}

pub fn unusable_store(error: impl ToString) -> StartError {
    StartError::Store(error.to_string())
}
