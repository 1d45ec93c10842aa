//! `runtimes`: how each agent's program is started.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::error::Result;
use super::keys;
use super::node::{Node, nearest};

/// How to start one runtime's program.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuntimeConfig {
    /// Replaces the runtime's default command. Under a name that no runtime has, it is an ACP agent's.
    pub command: Option<String>,
    /// Go before the runtime's own arguments.
    pub args: Vec<String>,
    /// May hold secrets, so the values are never shown.
    pub env: BTreeMap<String, String>,
    /// How many tasks use it at once. At least 1.
    pub concurrency: Option<u32>,
}

impl fmt::Debug for RuntimeConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeConfig")
            .field("command", &self.command)
            .field("args", &self.args)
            .field("env", &self.env.keys())
            .field("concurrency", &self.concurrency)
            .finish()
    }
}

pub(super) fn read(node: &Node, known: &[String]) -> Result<BTreeMap<String, RuntimeConfig>> {
    node.map(|name, node| match runtime(node)? {
        runtime if known.iter().any(|known| known == name) => Ok(runtime),
        _ if let Some(collar) = name.strip_prefix(coli_runtimes::TERMINAL_PREFIX) => {
            Err(node.error(format!("has no collar. Put one in `collars/{collar}.toml`, beside the config.")))
        }
        _ if !is_name(name) => Err(node.error("is not a runtime's name. Use letters, digits, `-` and `_`.")),
        RuntimeConfig { command: None, .. } => Err(node.error(format!(
            "is not a known key. The nearest is `{}`. To add an ACP agent, give it a `command`.",
            nearest(name, known.iter().map(String::as_str))
        ))),
        runtime => Ok(runtime),
    })
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn runtime(node: &Node) -> Result<RuntimeConfig> {
    let fields = node.fields(keys::RUNTIME)?;
    Ok(RuntimeConfig {
        command: fields.read("command", command)?,
        args: fields.read("args", |node| node.list(word))?.unwrap_or_default(),
        env: fields.read("env", |node| node.map(variable))?.unwrap_or_default(),
        concurrency: fields.read("concurrency", |node| node.count(1))?,
    })
}

/// As in a shell, a command with a slash is a path, and any other is looked for on `PATH`.
fn command(node: &Node) -> Result<String> {
    let command = node.filled()?;
    Ok(if command.contains('/') { node.path()?.to_string_lossy().into_owned() } else { command })
}

fn variable(name: &str, node: &Node) -> Result<String> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(node.error("is not a variable's name. A name is not empty, and has no `=`."));
    }
    word(node)
}

/// An argument or a variable's value. A whole number needs no quotes; `1.10` does, to stay as it is.
fn word(node: &Node) -> Result<String> {
    match node.value {
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => node.text(),
    }
}
