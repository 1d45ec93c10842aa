//! `hosts` and `remote`: agents elsewhere, and a daemon elsewhere.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smart_default::SmartDefault;

use super::services::MASK;
use crate::form::names::{Among, Destination, PathThere};
use crate::form::numbers::Count;
use crate::form::text::{Filled, Text};
use crate::form::{As, Form, Plain, Result};
use crate::schema::has;

/// A place other than the daemon's machine where tasks can run. It has either `ssh` and `root`, or `kubernetes`.
#[derive(Debug, Clone, PartialEq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HostConfig {
    /// A destination, as your own `ssh` knows it.
    #[serde(with = "As::<Option<Destination>>")]
    pub ssh: Option<String>,
    /// Where an ssh host keeps the workplaces. Default: `~/coli`.
    #[serde(with = "As::<Option<PathThere>>")]
    pub root: Option<String>,
    /// Instead of `ssh`.
    #[serde(with = "As::<Option<Plain<KubernetesConfig>>>")]
    pub kubernetes: Option<KubernetesConfig>,
    /// Starts `coli` there.
    #[default("coli")]
    #[serde(with = "As::<PathThere>")]
    pub command: String,
    /// How many tasks run there at once.
    #[default(4)]
    #[serde(with = "As::<Count<1>>")]
    pub concurrency: u32,
}

impl HostConfig {
    /// The `root` of an ssh host that sets none.
    pub const DEFAULT_ROOT: &str = "~/coli";
}

impl Form for HostConfig {
    type Written = Self;
    type Value = Self;

    fn read(host: Self) -> Result<Self> {
        match (&host.ssh, &host.kubernetes, &host.root) {
            (Some(_), None, None) => Ok(Self { root: Some(Self::DEFAULT_ROOT.into()), ..host }),
            (Some(_), None, Some(_)) | (None, Some(_), None) => Ok(host),
            (None, Some(_), Some(_)) => {
                Err("has a `root`, which is for an ssh host. A pod has its volume at /work.".into())
            }
            _ => Err("needs either `ssh` or `kubernetes`.".into()),
        }
    }

    fn limits() -> Value {
        json!({"oneOf": [has("ssh"), has("kubernetes")], "not": {"allOf": [has("kubernetes"), has("root")]}})
    }
}

/// What a task's pod and volume claim are made from.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct KubernetesConfig {
    /// A context of your kubeconfig. Default: kubectl's.
    #[serde(default, with = "As::<Option<Filled>>")]
    pub context: Option<String>,
    /// Where the pods and the claims go. Default: the context's.
    #[serde(default, with = "As::<Option<Filled>>")]
    pub namespace: Option<String>,
    /// It needs `coli`, git, `sh`, `sleep` and the agent.
    #[serde(with = "As::<Filled>")]
    pub image: String,
    /// The container's `requests` and `limits`.
    #[serde(default, with = "As::<Option<BTreeMap<Resource, Value>>>")]
    pub resources: Option<BTreeMap<String, Value>>,
    /// The size of each claim, or a map. Default: `20Gi`.
    #[serde(default, with = "As::<Storage>")]
    pub storage: StorageConfig,
    /// Secrets whose keys become variables, such as `ANTHROPIC_API_KEY`.
    #[serde(default, with = "As::<Vec<Filled>>")]
    pub secrets: Vec<String>,
    /// A pod's `metadata` and `spec`. Maps merge, and lists merge by `name`. coli's container is `agent`.
    #[serde(default, with = "As::<Option<BTreeMap<PodPart, Value>>>")]
    pub pod_template: Option<BTreeMap<String, Value>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Resource;

impl Among for Resource {
    const KEYS: &[&str] = &["requests", "limits", "claims"];
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PodPart;

impl Among for PodPart {
    const KEYS: &[&str] = &["metadata", "spec"];
}

/// A part of a manifest, which Kubernetes judges.
impl Form for Value {
    type Written = Self;
    type Value = Self;

    fn read(part: Self) -> Result<Self> {
        Ok(part)
    }

    /// The `value` of a container's variable may be a secret.
    fn show(part: &Self) -> Self {
        let mut shown = part.clone();
        for kind in ["containers", "initContainers"] {
            let containers = shown.get_mut(kind).and_then(Self::as_array_mut).into_iter().flatten();
            let variables = containers.filter_map(|it| it.get_mut("env")?.as_array_mut()).flatten();
            variables.filter_map(|it| it.get_mut("value")).for_each(|value| *value = MASK.into());
        }
        shown
    }
}

/// A pod's volume claim.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StorageConfig {
    /// Of each claim.
    #[default("20Gi")]
    #[serde(with = "As::<Filled>")]
    pub size: String,
    /// A storage class. Default: the cluster's.
    #[serde(with = "As::<Option<Filled>>")]
    pub class: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(untagged)]
enum Storage {
    Other(As<Filled>),
    Map(StorageConfig),
}

impl Form for Storage {
    type Written = Self;
    type Value = StorageConfig;

    fn read(written: Self) -> Result<StorageConfig> {
        Ok(match written {
            Self::Other(As(size)) => StorageConfig { size, class: None },
            Self::Map(storage) => storage,
        })
    }
}

/// A daemon on another machine. It has either `ssh`, or `exec` and `exec_terminal`.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RemoteConfig {
    /// A destination, as your own `ssh` knows it.
    #[serde(with = "As::<Option<Destination>>")]
    pub ssh: Option<String>,
    /// Instead of `ssh`, a command that runs its further arguments there.
    #[serde(with = "As::<Words>")]
    pub exec: Vec<String>,
    /// As `exec`, with a terminal, for `attach`, `shell` and the editor. Default: `exec`.
    #[serde(with = "As::<Words>")]
    pub exec_terminal: Vec<String>,
    /// Starts `coli` there.
    #[default("coli")]
    #[serde(with = "As::<PathThere>")]
    pub command: String,
    /// The context there. Default: `default`.
    #[serde(with = "As::<Option<Filled>>")]
    pub context: Option<String>,
    /// What the TUI calls it. Default: the destination.
    #[serde(with = "As::<Option<Filled>>")]
    pub label: Option<String>,
}

impl Form for RemoteConfig {
    type Written = Self;
    type Value = Self;

    fn read(mut remote: Self) -> Result<Self> {
        if remote.ssh.is_some() != remote.exec.is_empty() {
            return Err("needs either `ssh` or `exec`.".into());
        }
        if remote.exec_terminal.is_empty() {
            remote.exec_terminal = remote.exec.clone();
        }
        Ok(remote)
    }

    fn limits() -> Value {
        json!({"oneOf": [has("ssh"), has("exec")]})
    }
}

/// A program and its arguments.
struct Words;

impl Form for Words {
    type Written = As<Vec<Text>>;
    type Value = Vec<String>;

    fn read(As(words): Self::Written) -> Result<Vec<String>> {
        if words.is_empty() {
            return Err("must not be empty.".into());
        }
        Ok(words)
    }

    fn limits() -> Value {
        json!({"minItems": 1})
    }

    fn show(words: &Vec<String>) -> Value {
        if words.is_empty() { Value::Null } else { json!(words) }
    }
}
