//! What each key means.

use std::collections::BTreeMap;
use std::time::Duration;

use coli_protocol::IssueKey;
use coli_runtimes::PermissionMode;
use serde_json::Value;

use super::error::Result;
use super::keys::{IGNORED, Key, Shape, TODO, TOP_LEVEL};
use super::node::{Fields, Layer, Node};
use super::{
    Config, PerKind, Provider, Secret, SignoffScope, budget, experiments, hosts, repos, runtimes, services,
    todo,
};

pub(super) const DAY: Duration = Duration::from_hours(24);
pub(super) const MINUTE: Duration = Duration::from_mins(1);
pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const GB: u64 = 1_000_000_000;

/// Faster than a screen refreshes, a tick would only burn the processor.
const SHORTEST_TICK_MS: u32 = 16;

pub(super) const GENERAL: &str = "general";

pub(super) const KINDS: &[&str] = &[
    GENERAL,
    "triage",
    "work",
    "maintenance",
    "verify",
    "coordinator",
    "review",
    "plan",
    "draft-issue",
    "draft-project",
    "todo",
];

/// colinear's, which have no effect: a kind of session, and the values of `terminal` that are no commands.
pub(super) const IGNORED_KIND: &str = "job";
const IGNORED_TERMINALS: [&str; 2] = ["ghostty", "terminal"];

const PROVIDERS: &[(&str, Provider)] =
    &[("sqlite", Provider::Sqlite), ("linear", Provider::Linear), ("github", Provider::Github)];

const SIGNOFF_SCOPES: &[(&str, SignoffScope)] = &[("all", SignoffScope::All), ("body", SignoffScope::Body)];

const PERMISSION_MODES: &[(&str, PermissionMode)] = &[
    ("auto", PermissionMode::Auto),
    ("acceptEdits", PermissionMode::AcceptEdits),
    ("default", PermissionMode::Default),
    ("plan", PermissionMode::Plan),
    ("bypassPermissions", PermissionMode::BypassPermissions),
];

/// The config that these files give, base first.
pub(super) fn config(layers: &[Layer], known: &[String], ambient_key: Option<&Secret>) -> Result<Config> {
    let keys = merge(layers)?;
    let default = Config::default();
    let hosts = keys.read("hosts", hosts::read)?.unwrap_or_default();
    let (repos, repo_defaults) = repos::read(&keys, &hosts)?;
    let runtimes = keys.read("runtimes", |node| runtimes::read(node, known))?.unwrap_or_default();
    let added = runtimes.keys().filter(|name| !known.contains(name));
    let agents: Vec<_> = known.iter().chain(added).map(|name| (name.as_str(), name.as_str())).collect();
    let mode = |name| keys.read(name, |node| node.choice(PERMISSION_MODES));
    let flag = |name, default| Ok(keys.read(name, Node::flag)?.unwrap_or(default));
    // A key that happens to be in the environment is no consent to write to Linear. A file is.
    let ambient_key = ambient_key.filter(|_| !layers.is_empty());
    let linear_api_key = keys.read("linearApiKey", services::api_key)?.flatten().or(ambient_key.cloned());
    let implied = if linear_api_key.is_some() { Provider::Linear } else { default.provider };
    Ok(Config {
        collars: default.collars.clone(),
        hosts,
        remote: keys.read("remote", hosts::remote)?,
        provider: keys.read("provider", |node| node.choice(PROVIDERS))?.unwrap_or(implied),
        sqlite_path: keys.read("sqlitePath", Node::path)?,
        // To colinear, that is every team.
        team: keys.read("team", team)?.filter(|team| team != "all"),
        ignored_keys: ignored_keys(&keys)?,
        linear_api_key,
        linear_api_url: keys.read("linearApiUrl", services::api_url)?,
        github_api_url: keys.read("githubApiUrl", services::api_url)?,
        state_sync: flag("stateSync", default.state_sync)?,
        repos,
        repo_defaults,
        agent: keys.read("agent", |node| node.choice(&agents))?.map(str::to_owned),
        model: keys.read("model", |node| per_kind(node, Node::trimmed))?.unwrap_or_default(),
        fallback_model: keys.read("fallbackModel", |node| per_kind(node, chain))?.unwrap_or_default(),
        guidance: keys.read("guidance", |node| per_kind(node, prose))?.unwrap_or_default(),
        routing: keys.read("routing", chain)?.unwrap_or_default(),
        runtimes,
        agent_permission_mode: mode("agentPermissionMode")?.unwrap_or(default.agent_permission_mode),
        attach_permission_mode: mode("attachPermissionMode")?.unwrap_or(default.attach_permission_mode),
        deny_tools: keys.read("denyTools", |node| node.list(Node::filled))?.unwrap_or_default(),
        concurrency: keys.read("concurrency", |node| node.count(1))?.unwrap_or(default.concurrency),
        check_retries: keys.read("checkRetries", |node| node.count(0))?.unwrap_or(default.check_retries),
        question_park: keys
            .read("questionParkMinutes", |node| node.duration(MINUTE))?
            .unwrap_or(default.question_park),
        stall: keys.read("stallMinutes", |node| node.duration(MINUTE))?.unwrap_or(default.stall),
        context_bands: keys
            .read("contextBands", |node| node.list(context_band))?
            .unwrap_or(default.context_bands),
        budget: keys.read("budget", budget::read)?.unwrap_or(default.budget),
        poll_interval: keys
            .read("pollSeconds", |node| node.nonzero_duration(SECOND))?
            .unwrap_or(default.poll_interval),
        ci_autofix: flag("ciAutofix", default.ci_autofix)?,
        auto_rebase: flag("autoRebase", default.auto_rebase)?,
        address_reviews: flag("addressReviews", default.address_reviews)?,
        auto_dispatch_subs: flag("autoDispatchSubs", default.auto_dispatch_subs)?,
        auto_dispatch_labels: keys.read("autoDispatchLabels", labels_by_team)?.unwrap_or_default(),
        max_open_prs: keys.read("maxOpenPrs", |node| node.count(1))?,
        retention: keys.read("retentionDays", |node| node.duration(DAY))?.unwrap_or(default.retention),
        verify: flag("verify", default.verify)?,
        pr_signoff: keys.read("prSignoff", prose)?.filter(|text| !text.is_empty()),
        pr_signoff_scope: keys
            .read("prSignoffScope", |node| node.choice(SIGNOFF_SCOPES))?
            .unwrap_or(default.pr_signoff_scope),
        todo: keys.read("todo", todo::read)?.unwrap_or(default.todo),
        min_free_disk_bytes: keys
            .read("minFreeDiskGb", Node::amount)?
            .map_or(default.min_free_disk_bytes, |gigabytes| (gigabytes * GB as f64) as u64),
        worktree_retention: keys
            .read("worktreeRetentionDays", |node| node.duration(DAY))?
            .unwrap_or(default.worktree_retention),
        notifications: flag("notifications", default.notifications)?,
        editor: keys.read("editor", Node::filled)?,
        terminal: keys.read("terminal", Node::filled)?.filter(|it| !IGNORED_TERMINALS.contains(&it.as_str())),
        tick: keys
            .read("tickMs", |node| node.count(SHORTEST_TICK_MS))?
            .map_or(default.tick, |millis| Duration::from_millis(millis.into())),
        demo: flag("demo", default.demo)?,
        experimental: flag("experimental", default.experimental)?,
        experiments: keys.read("experiments", experiments::read)?.unwrap_or_default(),
    })
}

fn ignored_keys(top_level: &Fields) -> Result<Vec<String>> {
    let set_in = |fields: &Fields, known: &[Key], prefix: &str| {
        let set = known.iter().filter(|key| key.default == IGNORED && fields.get(key.name).is_some());
        Vec::from_iter(set.map(|key| format!("{prefix}{}", key.name)))
    };
    let todo = top_level
        .get("todo")
        .filter(|node| node.value.is_object())
        .map(|node| node.fields(TODO))
        .transpose()?;
    let mut ignored =
        [set_in(top_level, TOP_LEVEL, ""), set_in(&todo.unwrap_or_default(), TODO, "todo.")].concat();
    for Key { name, shape, .. } in TOP_LEVEL {
        match (top_level.get(name).map(|node| node.value), shape) {
            (Some(kinds), Shape::ByKind(_)) if kinds.get(IGNORED_KIND).is_some() => {
                ignored.push(format!("{name}.{IGNORED_KIND}"))
            }
            (Some(value), _) if *name == "terminal" && IGNORED_TERMINALS.iter().any(|it| value == it) => {
                ignored.push("terminal".into())
            }
            _ => {}
        }
    }
    Ok(ignored)
}

/// Each top-level key comes, whole, from the last file that has it.
fn merge(layers: &[Layer]) -> Result<Fields<'_>> {
    let mut merged = Fields::default();
    for layer in layers {
        let above = layer.fields()?;
        repos::drop_replaced(&mut merged, &above)?;
        merged.0.extend(above.0);
    }
    Ok(merged)
}

fn team(node: &Node) -> Result<String> {
    let team = node.filled()?;
    match is_team_key(&team) {
        true => Ok(team),
        false => Err(node.error(format!(
            "cannot be {team:?}, because issue keys start with it. Use a few ASCII letters or digits, \
             such as \"ENG\"."
        ))),
    }
}

fn is_team_key(team: &str) -> bool {
    format!("{team}-{}", u32::MAX).parse::<IssueKey>().is_ok()
}

fn labels_by_team(node: &Node) -> Result<BTreeMap<String, Vec<String>>> {
    if !node.value.is_object() {
        return Err(node.expected(r#"a map from a team's key to labels, such as {"ENG": ["agent"]}"#));
    }
    node.map(|team, labels| match labels.value {
        _ if !is_team_key(team) => {
            Err(labels.error("is not a team's key. Use what its issues' keys start with, such as ENG."))
        }
        Value::String(_) => Ok(vec![labels.filled()?]),
        _ => labels.list(Node::filled),
    })
}

/// One value for every kind, or a map by kind.
fn per_kind<'a, T: Default + PartialEq>(
    node: &Node<'a>,
    read: impl Fn(&Node<'a>) -> Result<T>,
) -> Result<PerKind<T>> {
    let mut setting = PerKind::default();
    if node.value.is_object() {
        let fields = node.fields_among(&[KINDS, &[IGNORED_KIND]].concat())?;
        for kind in KINDS {
            setting.kinds.extend(fields.read(kind, &read)?.map(|value| (kind.to_string(), value)));
        }
        setting.general = setting.kinds.remove(GENERAL);
    } else {
        setting.general = Some(read(node)?);
    }
    setting.general.take_if(|general| *general == T::default());
    Ok(setting)
}

/// A name, names with commas between, or a list of either.
fn chain(node: &Node) -> Result<Vec<String>> {
    let lines = lines(node)?;
    let names = lines.iter().flat_map(|line| line.split(',')).map(str::trim);
    Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

pub(super) fn prose(node: &Node) -> Result<String> {
    Ok(lines(node)?.join("\n").trim().to_owned())
}

fn lines(node: &Node) -> Result<Vec<String>> {
    match node.value {
        Value::String(_) => Ok(vec![node.text()?]),
        Value::Array(_) => node.list(Node::text),
        _ => Err(node.expected("text or a list of texts")),
    }
}

fn context_band(node: &Node) -> Result<u8> {
    let percent = u8::try_from(node.count(1)?).ok().filter(|percent| *percent < 100);
    percent.ok_or_else(|| node.error("must be a percentage from 1 to 99."))
}
