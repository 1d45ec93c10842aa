//! Starts commands, and answers those that are about the engine itself.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use coli_actors::{Agents, Gateway};
use coli_protocol::command::handler::EngineHandler;
use coli_protocol::reply::{self, Done};
use coli_protocol::{
    Backup, Command, ConfigReport, EngineStatus, Error, ErrorCode, OperationId, Outcome, Timestamp, command,
};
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
    /// The command starts at once, and runs to its end even if nobody waits for its reply.
    pub fn execute(
        self: &Arc<Self>,
        command: Command,
        idempotency_key: Option<String>,
        shell: Option<Arc<Variables>>,
    ) -> impl Future<Output = Result<Outcome, Error>> + use<> {
        let service = Arc::clone(self);
        let gateway = self.gateway.in_shell(shell);
        let running = tokio::spawn(async move { gateway.execute(command, idempotency_key, &*service).await });
        async {
            running
                .await
                .map_err(|cause| Error::unavailable(format!("The command was cut short: {cause}.")))?
        }
    }
}

#[async_trait]
impl EngineHandler for Service {
    async fn backup(&self, _: &OperationId, command: command::Backup) -> Result<Backup, Error> {
        backup::write(self, command.file).await
    }

    async fn get_config(&self, _: &OperationId, _: command::GetConfig) -> Result<ConfigReport, Error> {
        Ok(self.config_report.lock().await.clone())
    }

    async fn daemon_log(&self, _: &OperationId, command: command::DaemonLog) -> Result<reply::Log, Error> {
        report::log(self.log_file.as_deref(), command.lines).await.map(reply::Log::new)
    }

    /// Whoever gives the reply asks for the stop, once that is on its way.
    async fn shutdown(&self, _: &OperationId, command: command::Shutdown) -> Result<Done, Error> {
        if !command.keep_agents {
            self.gateway.suspend().await?;
        }
        Ok(Done::default())
    }

    /// A connection answers this itself.
    async fn subscribe(&self, _: &OperationId, _: command::Subscribe) -> Result<Done, Error> {
        Err(Error::bad_request("That command is for a connection to the engine."))
    }

    async fn status(&self, _: &OperationId, _: command::Status) -> Result<EngineStatus, Error> {
        let load = self.gateway.load().await?;
        let environment = self.accounts.environment();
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
    async fn reload_config(&self, _: &OperationId, _: command::ReloadConfig) -> Result<Done, Error> {
        let Some(source) = &self.config_source else {
            return Err(Error::new(
                ErrorCode::Unsupported,
                "This engine's configuration does not come from files.",
            ));
        };
        let mut in_effect = self.config_report.lock().await;
        let (config, files) = settings::load(source, &self.agents).await?;
        if config.needs_restart_after(&self.first_config) {
            return Err(Error::new(
                ErrorCode::Config,
                "`provider`, `sqlitePath`, `team`, `linearApiKey` and the API addresses cannot change while coli \
                 runs, nor can the repositories of the GitHub tracker. `coli daemon restart` applies them.",
            ));
        }
        let settings = settings::resolve(&config, &self.agents, &self.accounts).await?;
        let report = report::config(&config, files, &self.agents, &settings, self.tracker_capabilities);
        self.gateway.reconfigure(settings).await;
        *in_effect = report;
        Ok(Done::default())
    }
}
