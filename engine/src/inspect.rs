//! What can be found out about this machine with no engine running.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use coli_actors::Agents;
use coli_protocol::{Error, ErrorCode};
use coli_providers::git::Git;
pub use coli_providers::git::{GitVersion, MINIMUM_VERSION as MINIMUM_GIT_VERSION, Repository};
use coli_providers::host::{Host, LocalHost};
pub use coli_providers::manifest::ImpliedCheck;
pub use coli_runtimes::Probe;
use coli_runtimes::{AGENT_KEY_VARIABLES, Claude};
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::{runner, settings};

/// Looks at things as an engine with the same environment would.
pub struct Inspector {
    host: Arc<LocalHost>,
    git: Git,
}

impl Inspector {
    pub fn new(environment: Vec<(OsString, OsString)>) -> Self {
        let host = Arc::new(LocalHost::new(environment));
        Self { git: Git::new(host.clone()), host }
    }

    /// The repository that `dir` is in.
    pub async fn repository(&self, dir: &Path) -> Result<Repository, Error> {
        Ok(self.git.discover(dir).await?)
    }

    /// The checks that the repository at `root` gets when none is configured.
    pub async fn implied_checks(&self, root: &Path) -> Result<Vec<ImpliedCheck>, Error> {
        Ok(coli_providers::manifest::implied_checks(&*self.host, root).await?)
    }

    pub async fn git_version(&self) -> Result<GitVersion, Error> {
        Ok(self.git.version().await?)
    }

    /// Starts the configured agent and asks for its version and its login. No model is called.
    pub async fn agent(&self, config: &Config) -> Result<Probe, Error> {
        let name = settings::resolve(config, &built_in_agents()).await?.agent;
        let program = config.runtimes.get(&name).map(settings::program).unwrap_or_default();
        let probe = Claude::probe(&program, self.host.environment()).await;
        probe.map_err(|cause| Error::new(ErrorCode::Refused, cause.to_string()))
    }

    /// Comparable with [`EngineStatus::agent_keys`](coli_protocol::EngineStatus), given that
    /// status's state directory as the salt.
    pub fn agent_key_digests(&self, salt: &Path) -> BTreeMap<String, String> {
        key_digests(&self.host.environment(), salt)
    }

    /// The features that depend on the agent, and whether the configured one has each.
    pub fn capabilities(&self, config: &Config) -> Vec<(String, bool)> {
        let agents = built_in_agents();
        let name = settings::runtime_name("agent", config.agent.as_deref(), &agents);
        let can = name.map(|name| agents.capabilities(&name)).unwrap_or_default();
        let features = [
            ("triage", can.read_only && can.structured_output),
            ("questions", can.questions),
            ("live messages", can.messaging),
            ("resume", can.resume),
            ("attach", can.attach),
            ("denyTools", can.deny_rules),
            ("cost", can.cost),
        ];
        features.into_iter().map(|(feature, is_on)| (feature.to_owned(), is_on)).collect()
    }
}

fn built_in_agents() -> Agents {
    Agents::new(Vec::new(), runner::built_in_runtimes())
}

/// Four bytes tell two keys apart, and are of no use in finding either.
pub(crate) fn key_digests(environment: &[(OsString, OsString)], salt: &Path) -> BTreeMap<String, String> {
    let digest = |value: &OsString| {
        let hash = Sha256::new()
            .chain_update(salt.as_os_str().as_encoded_bytes())
            .chain_update(value.as_encoded_bytes());
        hash.finalize().iter().take(4).map(|byte| format!("{byte:02x}")).collect()
    };
    let keys = environment.iter().filter(|(name, _)| AGENT_KEY_VARIABLES.iter().any(|key| name == key));
    keys.map(|(name, value)| (name.to_string_lossy().into_owned(), digest(value))).collect()
}
