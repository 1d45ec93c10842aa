//! From the configuration that users write to the settings that actors read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use coli_actors::{
    Agents, Budget, Calendar, Declared, DeclaredSetup, ForKind, RepoFileReader, RepoOptions, RepoSettings,
    Settings, Signoff, TodoSettings,
};
use coli_providers::secrets::Secrets;
use coli_runtimes::runner::Check;
use coli_runtimes::{Collar, Program};
use jiff::tz::TimeZone;
use tokio::task::spawn_blocking;

use crate::accounts::Accounts;
use crate::config::experiments::COORDINATION;
use crate::config::{
    CheckConfig, CommandConfig, Config, ConfigError, ConfigSource, PerKind, RepoConfig, RuntimeConfig,
    SignoffScope, read_repo_file,
};

pub async fn load(source: &ConfigSource, agents: &Agents) -> Result<Config, ConfigError> {
    let (source, path) = (source.clone().with_runtimes(names(agents)), source.dir.clone());
    let loaded = spawn_blocking(move || source.load()).await;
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

/// Which runtimes this machine has.
pub struct Installed {
    pub missing: BTreeSet<String>,
    /// The configured runtime, or else the first that is installed.
    pub default: String,
}

pub async fn installed(config: &Config, agents: &Agents, environment: &[(OsString, OsString)]) -> Installed {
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
    let missing: BTreeSet<String> = looking.await.unwrap_or_default();
    let first = all.iter().find(|name| !missing.contains(*name)).or(all.first());
    Installed { default: config.agent.as_ref().or(first).cloned().unwrap_or_default(), missing }
}

pub async fn resolve(config: &Config, agents: &Agents, accounts: &Accounts) -> Result<Settings, ConfigError> {
    check_runtimes(config, agents)?;
    config
        .idle_experiments()
        .iter()
        .for_each(|reason| tracing::warn!("An experiment does not run: {reason}"));
    let installed = installed(config, agents, accounts.environment()).await;
    let (forges, names) = accounts.forges(config).await;
    let mut repos = Vec::new();
    for ((repo, forge), team) in config.repos.iter().zip(names).zip(accounts.teams_of_repos(config).await) {
        let (path, repo) = (accounts.root_of(repo).await, config.repo_defaults.apply_to(repo.clone()));
        let options = RepoOptions { forge, ..repo_options(&repo) };
        repos.push(RepoSettings { name: repo.name, path, description: repo.description, team, options });
    }
    Ok(Settings {
        concurrency: config.concurrency,
        hosts: accounts.hosts(config),
        check_retries: config.check_retries,
        question_park: config.question_park,
        poll_interval: config.poll_interval,
        state_sync: config.state_sync,
        ci_autofix: config.ci_autofix,
        auto_rebase: config.auto_rebase,
        address_reviews: config.address_reviews,
        auto_dispatch_subs: config.auto_dispatch_subs,
        auto_dispatch_labels: config.auto_dispatch_labels.clone(),
        max_open_prs: config.max_open_prs,
        verify: config.verify,
        min_free_disk_bytes: config.min_free_disk_bytes,
        retention: config.retention,
        worktree_retention: config.worktree_retention,
        secrets: secrets(config, accounts),
        forges,
        repos,
        unlisted_repos: repo_options(&config.repo_defaults.apply_to(RepoConfig::new(""))),
        repo_file: REPO_FILE_READER,
        agent: installed.default,
        missing_runtimes: installed.missing,
        routing: config.routing.clone(),
        runtime_concurrency: config
            .runtimes
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.concurrency?)))
            .collect(),
        stall: config.stall,
        context_bands: config.context_bands.clone(),
        budget: Budget {
            task_cost: config.budget.task_usd.map(micro_usd),
            task_tokens: config.budget.task_tokens,
            day_cost: config.budget.day_usd.map(micro_usd),
        },
        calendar: Calendar(spawn_blocking(TimeZone::system).await.unwrap_or(TimeZone::UTC)),
        model: for_kind(&config.model),
        fallback_models: for_kind(&config.fallback_model),
        guidance: for_kind(&config.guidance),
        programs: programs(config, agents),
        agent_permission_mode: config.agent_permission_mode,
        attach_permission_mode: config.attach_permission_mode,
        deny_tools: config.deny_tools.clone(),
        signoff: config
            .pr_signoff
            .clone()
            .map(|text| Signoff { text, is_for_body_only: config.pr_signoff_scope == SignoffScope::Body }),
        coordination: config.running_experiments().any(|name| name == COORDINATION),
        todo: TodoSettings {
            enabled: config.todo.enabled,
            prompt: config.todo.prompt.clone(),
            refresh: config.todo.refresh,
            stale: config.todo.stale,
        },
    })
}

fn names(agents: &Agents) -> Vec<String> {
    agents.names().map(String::from).collect()
}

fn micro_usd(usd: f64) -> u64 {
    (usd * 1e6).ceil() as u64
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

pub const REPO_FILE_READER: RepoFileReader = RepoFileReader(declared_in_file);

fn declared_in_file(file: &Path, text: &str) -> Result<Declared, String> {
    let (repo, guidance) = read_repo_file(file, text).map_err(|error| error.to_string())?;
    Ok(Declared { guidance, ..declared(&repo) })
}

/// But for its forge, which takes a look at its remotes.
pub fn repo_options(repo: &RepoConfig) -> RepoOptions {
    RepoOptions {
        default_branch: repo.default_branch.clone(),
        pr_base: repo.pr_base.clone(),
        forge: None,
        host: repo.host.clone(),
        worktree_root: repo.worktree_root.clone(),
        declared: declared(repo),
        copy: repo.copy.clone(),
    }
}

fn declared(repo: &RepoConfig) -> Declared {
    let check =
        |check: CheckConfig| named(&check.name, CommandConfig { cmd: check.cmd, timeout: check.timeout });
    let setup = repo.setup.clone().map(|setup| DeclaredSetup::Command(named("setup", setup)));
    Declared {
        setup: setup.or(repo.is_setup_off.then_some(DeclaredSetup::Off)),
        teardown: repo.teardown.clone().map(|teardown| named("teardown", teardown)),
        checks: repo.checks.clone().map(|checks| checks.into_iter().map(check).collect()),
        test_paths: repo.test_paths.clone(),
        guidance: None,
    }
}

fn named(name: &str, CommandConfig { cmd, timeout }: CommandConfig) -> Check {
    Check { name: name.to_owned(), command: cmd, timeout_ms: millis(timeout) }
}

fn millis(limit: Duration) -> u64 {
    u64::try_from(limit.as_millis()).unwrap_or(u64::MAX)
}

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

fn for_kind<T: Clone>(setting: &PerKind<T>) -> ForKind<T> {
    ForKind { general: setting.general.clone(), kinds: setting.kinds.clone() }
}
