//! `hosts` and `remote`: agents elsewhere, and a daemon elsewhere.

use std::collections::BTreeMap;
use std::path::PathBuf;

use coli_protocol::LOCAL_HOST;
use serde_json::Value;

use super::error::Result;
use super::keys;
use super::node::{Fields, Node};
use super::runtimes::is_name;

const DEFAULT_CONCURRENCY: u32 = 4;
const DEFAULT_ROOT: &str = "~/coli";
const DEFAULT_STORAGE: &str = "20Gi";

/// A place other than the daemon's machine where tasks can run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HostConfig {
    /// How it is reached.
    pub kind: HostKind,
    /// Starts `coli` there: a name on its `PATH`, or a path.
    pub command: String,
    /// How many tasks run there at once. At least 1.
    pub concurrency: u32,
}

/// How a host is reached.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum HostKind {
    /// Through the user's own `ssh`.
    #[non_exhaustive]
    Ssh {
        /// As `ssh` takes it.
        destination: String,
        /// The directory there that holds the workplaces.
        root: PathBuf,
    },
    /// Through the user's own `kubectl`.
    Kubernetes(Box<KubernetesConfig>),
}

/// What a task's pod and volume claim are made from.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KubernetesConfig {
    /// By default, the current one.
    pub context: Option<String>,
    /// By default, the context's.
    pub namespace: Option<String>,
    /// The container's image, which has to have `coli`, git and the agents.
    pub image: String,
    /// The container's `resources`, as Kubernetes spells them.
    pub resources: Option<Value>,
    /// Such as `20Gi`.
    pub storage_size: String,
    /// By default, the cluster's.
    pub storage_class: Option<String>,
    /// The names of the Secrets whose keys become the pod's variables.
    pub secrets: Vec<String>,
    /// A pod's `metadata` and `spec`, which go over coli's own.
    pub pod_template: Option<Value>,
}

/// A daemon on another machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RemoteConfig {
    /// How it is reached.
    pub way: RemoteWay,
    /// Starts `coli` there.
    pub command: String,
    /// The context there.
    pub context: Option<String>,
    /// What the TUI calls it.
    pub label: Option<String>,
}

/// How a daemon on another machine is reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RemoteWay {
    /// A destination, as `ssh` takes it.
    Ssh(String),
    /// Commands that run their further arguments there.
    Exec {
        /// For everything that needs no terminal.
        piped: Vec<String>,
        /// For `attach`, `shell` and the editor.
        at_terminal: Vec<String>,
    },
}

pub(super) fn read(node: &Node) -> Result<BTreeMap<String, HostConfig>> {
    node.map(|name, node| match name {
        LOCAL_HOST => Err(node.error("cannot be a host's name, since it means this machine.")),
        _ if !is_name(name) => Err(node.error("is not a host's name. Use letters, digits, `-` and `_`.")),
        _ => host(node),
    })
}

fn host(node: &Node) -> Result<HostConfig> {
    let fields = node.fields(keys::HOST)?;
    let kind = match (
        fields.read("ssh", destination)?,
        fields.read("kubernetes", kubernetes)?,
        fields.get("root"),
    ) {
        (Some(destination), None, _) => HostKind::Ssh {
            destination,
            root: fields.read("root", path_there)?.unwrap_or(DEFAULT_ROOT.into()).into(),
        },
        (None, Some(_), Some(root)) => {
            return Err(root.error("is for an ssh host. A pod has its volume at /work."));
        }
        (None, Some(cluster), None) => HostKind::Kubernetes(Box::new(cluster)),
        _ => return Err(node.error("needs either `ssh` or `kubernetes`.")),
    };
    let concurrency = fields.read("concurrency", |node| node.count(1))?.unwrap_or(DEFAULT_CONCURRENCY);
    Ok(HostConfig { kind, command: command(&fields)?, concurrency })
}

fn kubernetes(node: &Node) -> Result<KubernetesConfig> {
    let fields = node.fields(keys::KUBERNETES)?;
    let verbatim =
        |name, known| fields.read(name, |node| node.fields_among(known).map(|_| node.value.clone()));
    let (size, storage_class) = fields.read("storage", storage)?.unwrap_or_default();
    Ok(KubernetesConfig {
        context: fields.read("context", Node::filled)?,
        namespace: fields.read("namespace", Node::filled)?,
        image: fields.read("image", Node::filled)?.ok_or_else(|| node.missing("image"))?,
        resources: verbatim("resources", &["requests", "limits", "claims"][..])?,
        storage_size: size.unwrap_or(DEFAULT_STORAGE.into()),
        storage_class,
        secrets: fields.read("secrets", |node| node.list(Node::filled))?.unwrap_or_default(),
        pod_template: verbatim("podTemplate", &["metadata", "spec"][..])?,
    })
}

/// A size, or a map of `size` and `class`.
fn storage(node: &Node) -> Result<(Option<String>, Option<String>)> {
    if !node.value.is_object() {
        return Ok((Some(node.filled()?), None));
    }
    let fields = node.fields(keys::STORAGE)?;
    Ok((fields.read("size", Node::filled)?, fields.read("class", Node::filled)?))
}

/// colinear's `forward` and `socket` are accepted, and not needed: no socket is forwarded.
pub(super) fn remote(node: &Node) -> Result<RemoteConfig> {
    let fields = node.fields(keys::REMOTE)?;
    let words = |node: &Node| {
        Some(node.list(Node::text)?)
            .filter(|words| !words.is_empty())
            .ok_or_else(|| node.error("must not be empty."))
    };
    let way = match (fields.read("ssh", destination)?, fields.read("exec", words)?) {
        (Some(destination), None) => RemoteWay::Ssh(destination),
        (None, Some(piped)) => RemoteWay::Exec {
            at_terminal: fields.read("execTerminal", words)?.unwrap_or(piped.clone()),
            piped,
        },
        _ => return Err(node.error("needs either `ssh` or `exec`.")),
    };
    let (context, label) = (fields.read("context", Node::filled)?, fields.read("label", Node::filled)?);
    Ok(RemoteConfig { way, command: command(&fields)?, context, label })
}

fn command(fields: &Fields) -> Result<String> {
    Ok(fields.read("command", path_there)?.unwrap_or("coli".into()))
}

fn path_there(node: &Node) -> Result<String> {
    let text = node.filled()?;
    if text.starts_with('$') || text.starts_with('~') && !text.starts_with("~/") {
        return Err(node.error(format!("is {text:?}, but only ~/ is expanded. Use that, or the full path.")));
    }
    Ok(text)
}

fn destination(node: &Node) -> Result<String> {
    let is_one = |text: &String| !text.starts_with('-') && !text.contains(char::is_whitespace);
    Some(node.filled()?).filter(is_one).ok_or_else(|| {
        node.error("must be a destination, such as \"vm\" or \"me@vm\". Put ssh's options in its own config.")
    })
}
