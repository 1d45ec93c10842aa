//! Answers the commands that are about the engine itself, and hands the rest to the actors.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use coli_actors::{Agents, Gateway};
use coli_protocol::{Command, ConfigReport, EngineStatus, Error, ErrorCode, Outcome, Timestamp};
use coli_providers::environment::Variables;
use coli_providers::host::LocalHost;
use coli_providers::tracker::TrackerCapabilities;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::accounts::Accounts;
use crate::config::{Config, ConfigSource};
use crate::{backup, inspect, report, settings};

pub struct Service {
    pub gateway: Gateway,
    pub host: Arc<LocalHost>,
    pub agents: Agents,
    pub accounts: Accounts,
    pub state_dir: PathBuf,
    pub config_source: Option<ConfigSource>,
    pub first_config: Config,
    /// Of the configuration in effect. A reload holds it throughout, so two cannot cross.
    pub config_report: Mutex<ConfigReport>,
    pub tracker_capabilities: TrackerCapabilities,
    pub log_file: Option<PathBuf>,
    pub started_at: Timestamp,
    pub stop_requested: CancellationToken,
}

impl Service {
    /// The command runs to its end even if the caller stops waiting.
    pub async fn execute(
        self: &Arc<Self>,
        command: Command,
        idempotency_key: Option<String>,
        shell: Option<Arc<Variables>>,
    ) -> Result<Outcome, Error> {
        let service = Arc::clone(self);
        let running =
            tokio::spawn(async move { Box::pin(service.route(command, idempotency_key, shell)).await });
        running
            .await
            .unwrap_or_else(|cause| Err(Error::unavailable(format!("The command was cut short: {cause}."))))
    }

    async fn route(
        &self,
        command: Command,
        idempotency_key: Option<String>,
        shell: Option<Arc<Variables>>,
    ) -> Result<Outcome, Error> {
        let done = |()| Outcome::Done {};
        let work: Pin<Box<dyn Future<Output = Result<Outcome, Error>> + Send>> = match command.clone() {
            Command::Status => return Ok(Outcome::Status(Box::new(self.status().await?))),
            Command::GetConfig => return Ok(Outcome::Config(self.config_report.lock().await.clone())),
            Command::DaemonLog { lines } => {
                return Ok(Outcome::Log { log: report::log(self.log_file.as_deref(), lines).await? });
            }
            Command::Backup { file } => {
                Box::pin(async { backup::write(self, file).await.map(Outcome::Backup) })
            }
            Command::ReloadConfig => Box::pin(async { self.reload().await.map(done) }),
            Command::Shutdown { keep_agents: true } => Box::pin(async { Ok(Outcome::Done {}) }),
            Command::Shutdown { keep_agents: false } => {
                Box::pin(async { self.gateway.suspend().await.map(done) })
            }
            _ => return self.gateway.in_shell(shell).execute(command, idempotency_key).await,
        };
        self.gateway.audited(&command, work).await
    }

    async fn status(&self) -> Result<EngineStatus, Error> {
        let (load, environment) = (self.gateway.load().await?, self.accounts.environment());
        let path = environment.iter().find(|(name, _)| name == "PATH");
        let count = |tasks: usize| u32::try_from(tasks).unwrap_or(u32::MAX);
        let status = EngineStatus::builder()
            .pid(std::process::id())
            .version(env!("CARGO_PKG_VERSION"))
            .state_dir(self.state_dir.clone())
            .started_at(self.started_at)
            .maybe_pause(load.schedule.pause)
            .maybe_curfew(load.schedule.curfew)
            .maybe_day_spent_until(load.schedule.day_spent_until)
            .limits(load.schedule.limits)
            .quota(load.schedule.quota)
            .concurrency(load.concurrency)
            .running(count(load.schedule.slots.len()))
            .queued(count(load.queued))
            .health(load.health)
            .maybe_path(path.map(|(_, path)| path.to_string_lossy()))
            .agent_keys(inspect::key_digests(environment, &self.state_dir));
        Ok(status.build())
    }

    /// A configuration that is refused changes nothing.
    async fn reload(&self) -> Result<(), Error> {
        let Some(source) = &self.config_source else {
            return Err(Error::new(
                ErrorCode::Unsupported,
                "This engine's configuration does not come from files.",
            ));
        };
        let mut in_effect = self.config_report.lock().await;
        let config = settings::load(source, &self.agents).await?;
        if config.needs_restart_after(&self.first_config) {
            return Err(Error::new(
                ErrorCode::Config,
                "`provider`, `sqlitePath`, `team`, `linearApiKey` and the API addresses cannot change while coli \
                 runs, nor can the repositories of the GitHub tracker. `coli daemon restart` applies them.",
            ));
        }
        let settings = settings::resolve(&config, &self.agents, &self.accounts).await?;
        let report =
            report::config(&config, Some(source), &self.agents, &settings, self.tracker_capabilities).await?;
        self.gateway.reconfigure(settings).await;
        *in_effect = report;
        Ok(())
    }
}
