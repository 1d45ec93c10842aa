//! A [`Config`] written back in the file's own spellings.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::read::{DAY, GB, GENERAL, MINUTE, SECOND};
use super::services::MASK;
use super::{
    ApiUrl, BudgetConfig, CheckConfig, CommandConfig, Config, HostConfig, HostKind, PerKind, Provider,
    RemoteConfig, RemoteWay, RepoConfig, RuntimeConfig, TodoConfig,
};

impl Config {
    /// The settings in effect, as a config file would give them, with secrets masked. What is
    /// not set, and has no fixed default, is left out.
    pub fn to_display_json(&self) -> Value {
        let runtimes: Map<_, _> =
            self.runtimes.iter().map(|(name, how)| (name.clone(), runtime(how))).collect();
        let places = json!({
            "provider": self.provider,
            "sqlitePath": self.sqlite_path.as_deref().map(Path::to_string_lossy),
            "team": (self.provider == Provider::Sqlite).then(|| self.key_prefix()).or(self.team.as_deref()),
            "linearApiKey": self.linear_api_key.as_ref().map(|_| MASK),
            "linearApiUrl": self.linear_api_url.as_ref().map(ApiUrl::as_str),
            "githubApiUrl": self.github_api_url.as_ref().map(ApiUrl::as_str),
            "stateSync": self.state_sync,
            "repos": self.repos.iter().map(repo).collect::<Value>(),
            "defaultBranch": self.repo_defaults.default_branch,
            "worktreeRoot": self.repo_defaults.worktree_root.as_deref().map(Path::to_string_lossy),
            "checks": self.repo_defaults.checks.as_deref().map(checks),
        });
        let agents = json!({
            "agent": self.agent,
            "model": per_kind(&self.model),
            "fallbackModel": per_kind(&self.fallback_model),
            "routing": self.routing,
            "guidance": per_kind(&self.guidance),
            "runtimes": runtimes,
            "agentPermissionMode": self.agent_permission_mode,
            "attachPermissionMode": self.attach_permission_mode,
            "denyTools": self.deny_tools,
            "concurrency": self.concurrency,
            "hosts": Map::from_iter(self.hosts.iter().map(|(name, it)| (name.clone(), host(it)))),
            "remote": self.remote.as_ref().map(remote),
            "checkRetries": self.check_retries,
            "questionParkMinutes": in_units(self.question_park, MINUTE),
            "stallMinutes": in_units(self.stall, MINUTE),
            "contextBands": self.context_bands,
            "budget": budget(&self.budget),
        });
        let upkeep = json!({
            "pollSeconds": in_units(self.poll_interval, SECOND),
            "ciAutofix": self.ci_autofix,
            "autoRebase": self.auto_rebase,
            "addressReviews": self.address_reviews,
            "autoDispatchSubs": self.auto_dispatch_subs,
            "autoDispatchLabels": self.auto_dispatch_labels,
            "maxOpenPrs": self.max_open_prs,
            "retentionDays": in_units(self.retention, DAY),
            "verify": self.verify,
            "prSignoff": self.pr_signoff,
            "prSignoffScope": self.pr_signoff_scope,
            "todo": todo(&self.todo),
            "minFreeDiskGb": number(self.min_free_disk_bytes as f64 / GB as f64),
            "worktreeRetentionDays": in_units(self.worktree_retention, DAY),
            "notifications": self.notifications,
            "editor": self.editor,
            "terminal": self.terminal,
            "tickMs": self.tick.as_millis(),
            "demo": self.demo,
            "experimental": self.experimental,
            "experiments": self.experiments,
        });
        let keys =
            [places, agents, upkeep].into_iter().filter_map(|part| part.as_object().cloned()).flatten();
        without_nulls(Value::Object(keys.collect()))
    }
}

fn repo(repo: &RepoConfig) -> Value {
    without_nulls(json!({
        "path": repo.path.to_string_lossy(),
        "name": repo.name,
        "description": repo.description,
        "host": repo.host,
        "defaultBranch": repo.default_branch,
        "prBase": repo.pr_base,
        "forge": repo.forge,
        "github": repo.github,
        "remote": repo.remote,
        "pushRemote": repo.push_remote,
        "worktreeRoot": repo.worktree_root.as_deref().map(Path::to_string_lossy),
        "checks": repo.checks.as_deref().map(checks),
        "setup": repo.setup.as_ref().map(command).or(repo.is_setup_off.then_some(false.into())),
        "teardown": repo.teardown.as_ref().map(command),
        "copy": Some(&repo.copy).filter(|paths| !paths.is_empty()),
        "testPaths": Some(&repo.test_paths).filter(|paths| !paths.is_empty()),
    }))
}

fn host(host: &HostConfig) -> Value {
    let mut keys = match &host.kind {
        HostKind::Ssh { destination, root } => json!({"ssh": destination, "root": root.to_string_lossy()}),
        HostKind::Kubernetes(cluster) => json!({"kubernetes": without_nulls(json!({
            "context": cluster.context,
            "namespace": cluster.namespace,
            "image": cluster.image,
            "resources": cluster.resources,
            "storage": without_nulls(json!({"size": cluster.storage_size, "class": cluster.storage_class})),
            "secrets": cluster.secrets,
            "podTemplate": cluster.pod_template.clone().map(without_values),
        }))}),
    };
    (keys["command"], keys["concurrency"]) = (json!(host.command), json!(host.concurrency));
    keys
}

/// A variable's `value` may be a secret.
fn without_values(mut template: Value) -> Value {
    let containers = ["containers", "initContainers"].map(|kind| format!("/spec/{kind}"));
    for pointer in containers {
        let containers = template.pointer_mut(&pointer).and_then(Value::as_array_mut).into_iter().flatten();
        let variables = containers.filter_map(|it| it.get_mut("env")?.as_array_mut()).flatten();
        variables.filter_map(|it| it.get_mut("value")).for_each(|value| *value = MASK.into());
    }
    template
}

fn remote(remote: &RemoteConfig) -> Value {
    let mut keys = match &remote.way {
        RemoteWay::Ssh(destination) => json!({"ssh": destination}),
        RemoteWay::Exec { piped, at_terminal } => json!({"exec": piped, "execTerminal": at_terminal}),
    };
    (keys["command"], keys["context"], keys["label"]) =
        (json!(remote.command), json!(remote.context), json!(remote.label));
    without_nulls(keys)
}

fn budget(budget: &BudgetConfig) -> Value {
    json!({
        "taskUsd": number(budget.task_usd.unwrap_or_default()),
        "taskTokens": budget.task_tokens.unwrap_or_default(),
        "dayUsd": number(budget.day_usd.unwrap_or_default()),
    })
}

fn todo(todo: &TodoConfig) -> Value {
    without_nulls(json!({
        "enabled": todo.enabled,
        "prompt": todo.prompt,
        "refreshMinutes": in_units(todo.refresh, MINUTE),
        "staleDays": in_units(todo.stale, DAY),
    }))
}

fn command(command: &CommandConfig) -> Value {
    json!({ "cmd": command.cmd, "timeoutMinutes": in_units(command.timeout, MINUTE) })
}

fn checks(checks: &[CheckConfig]) -> Value {
    let check = |check: &CheckConfig| json!({ "name": check.name, "cmd": check.cmd, "timeoutMinutes": in_units(check.timeout, MINUTE) });
    checks.iter().map(check).collect()
}

fn runtime(runtime: &RuntimeConfig) -> Value {
    let env: Map<_, _> = runtime.env.keys().map(|name| (name.clone(), MASK.into())).collect();
    without_nulls(
        json!({ "command": runtime.command, "args": runtime.args, "env": env, "concurrency": runtime.concurrency }),
    )
}

fn per_kind<T: Serialize>(setting: &PerKind<T>) -> Value {
    if setting.kinds.is_empty() {
        return json!(setting.general);
    }
    let mut by_kind = json!(setting.kinds);
    by_kind[GENERAL] = json!(setting.general);
    without_nulls(by_kind)
}

fn in_units(duration: Duration, unit: Duration) -> Value {
    number(duration.div_duration_f64(unit))
}

fn number(units: f64) -> Value {
    if units.fract() == 0.0 { json!(units as u64) } else { json!(units) }
}

fn without_nulls(mut map: Value) -> Value {
    if let Some(entries) = map.as_object_mut() {
        entries.retain(|_, value| !value.is_null());
    }
    map
}
