//! From the configuration that users write to the settings that actors read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use coli_actors::{Agents, Calendar, RepoFileReader, RepoSettings, Settings};
use coli_providers::secrets::Secrets;
use coli_runtimes::{Collar, Program};
use jiff::tz::TimeZone;
use tokio::task::spawn_blocking;

use crate::accounts::Accounts;
use crate::config::{Config, ConfigError, ConfigSource, RepoConfig, RuntimeConfig, read_repo_file};

/// The config, and the files that it is from.
pub async fn load(source: &ConfigSource, agents: &Agents) -> Result<(Config, Vec<PathBuf>), ConfigError> {
    let (mut source, path) = (source.clone(), source.dir.clone());
    source.runtimes = names(agents);
    let loaded = spawn_blocking(move || Ok((source.load()?, source.files()?))).await;
    loaded.unwrap_or_else(|cause| Err(ConfigError::Unreadable { path, cause: cause.to_string() }))
}

/// Refuses a config that names a runtime which does not exist.
pub fn check_runtimes(config: &Config, agents: &Agents) -> Result<(), ConfigError> {
    let known = runtime_names(config, agents);
    let named = config.runtimes.keys().map(|name| (format!("runtimes.{name}"), name));
    match named
        .chain(config.agent.iter().map(|name| ("agent".to_owned(), name)))
        .find(|(_, name)| !known.contains(name))
    {
        Some((key, name)) => Err(ConfigError::NoSuchRuntime { key, name: name.clone(), known }),
        None => Ok(()),
    }
}

/// The engine's own, and then the ACP agents and the collars that the config adds.
pub fn runtime_names(config: &Config, agents: &Agents) -> Vec<String> {
    let mut all = names(agents);
    let acp_agents = config.runtimes.iter().filter(|(_, it)| it.command.is_some()).map(|(name, _)| name);
    for name in acp_agents.chain(config.collars.keys()) {
        if !all.contains(name) {
            all.push(name.clone());
        }
    }
    all
}

/// Settings that have only the runtimes: how each is started, which are missing, and the default, which is the
/// configured one or else the first that is installed.
pub async fn of_runtimes(config: &Config, agents: &Agents, environment: &[(OsString, OsString)]) -> Settings {
    let (all, path) = (runtime_names(config, agents), environment.iter().rfind(|(name, _)| name == "PATH"));
    let lookups = all.iter().filter_map(|name| {
        let (own, collar) =
            (config.runtime(name), config.collars.get(name).and_then(|it| Collar::parse(it).ok()));
        let command = own.and_then(|it| it.command.as_deref()).or(collar.as_ref().map(Collar::command));
        let command = command.or(agents.named(name)?.default_command())?;
        let path =
            own.and_then(|it| it.env.get("PATH")).map(OsString::from).or(path.map(|(_, path)| path.clone()));
        Some((name.clone(), command.to_owned(), path))
    });
    let lookups = Vec::from_iter(lookups);
    let looking = spawn_blocking(|| {
        let absent = lookups
            .into_iter()
            .filter(|(_, command, path)| which::which_in(command, path.as_ref(), "/").is_err());
        absent.map(|(name, ..)| name).collect()
    });
    let missing_runtimes: BTreeSet<String> = looking.await.unwrap_or_default();
    let first = all.iter().find(|name| !missing_runtimes.contains(*name)).or(all.first());
    let agent = config.agent.as_ref().or(first).cloned().unwrap_or_default();
    Settings { agent, missing_runtimes, programs: programs(config, agents), ..Settings::default() }
}

pub async fn resolve(config: &Config, agents: &Agents, accounts: &Accounts) -> Result<Settings, ConfigError> {
    check_runtimes(config, agents)?;
    config
        .idle_experiments()
        .iter()
        .for_each(|reason| tracing::warn!("An experiment does not run: {reason}"));
    let (forges, names) = accounts.forges(config).await;
    let mut repos = Vec::new();
    for ((repo, forge), team) in config.repos.iter().zip(names).zip(accounts.teams_of_repos(config).await) {
        let mut entry = config.with_repo_defaults(repo.clone());
        entry.path = accounts.root_of(repo).await;
        repos.push(RepoSettings { entry, forge, team });
    }
    let unlisted = config.with_repo_defaults(RepoConfig::default());
    Ok(Settings {
        config: config.clone(),
        hosts: accounts.hosts(config),
        secrets: secrets(config, accounts),
        forges,
        repos,
        unlisted_repos: RepoSettings { entry: unlisted, forge: None, team: None },
        repo_file: REPO_FILE_READER,
        calendar: Calendar(spawn_blocking(TimeZone::system).await.unwrap_or(TimeZone::UTC)),
        ..of_runtimes(config, agents, accounts.environment()).await
    })
}

fn names(agents: &Agents) -> Vec<String> {
    agents.names().map(String::from).collect()
}

/// How to start each runtime that the config says something of.
pub fn programs(config: &Config, agents: &Agents) -> BTreeMap<String, Program> {
    let is_described = |name: &String| config.runtime(name).is_some() || config.collars.contains_key(name);
    let programs = runtime_names(config, agents).into_iter().filter(is_described).map(|name| {
        let RuntimeConfig { command, args, env, .. } = config.runtime(&name).cloned().unwrap_or_default();
        let program = Program::builder().maybe_command(command).args(args).env(env);
        let program = program.maybe_collar(config.collars.get(&name).cloned()).build();
        (name, program)
    });
    programs.collect()
}

pub const REPO_FILE_READER: RepoFileReader =
    |file, text| read_repo_file(file, text).map_err(|error| error.to_string());

fn secrets(config: &Config, accounts: &Accounts) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in accounts.environment() {
        secrets.consider(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for (name, value) in config.runtimes.values().flat_map(|runtime| &runtime.env) {
        secrets.consider(name, value);
    }
    config.linear_api_key.iter().for_each(|key| secrets.consider("linearApiKey", key.expose()));
    secrets
}
