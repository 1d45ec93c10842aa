//! What the `coli` program does on a host for a daemon, and how `doctor` asks it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::time::Duration;

use coli_providers::git::Git;
pub use coli_providers::host::serve as serve_host;
use coli_providers::host::{HostCommand, WorkplaceId, Workplaces};
use coli_runtimes::{Login, Program};
use serde::{Deserialize, Serialize};

use crate::inspect::built_in_agents;

const EXAMINATION_LIMIT: Duration = Duration::from_mins(2);

/// What a host has.
#[derive(Debug)]
#[non_exhaustive]
pub struct HostReport {
    /// Of `coli` there.
    pub version: String,
    /// The version of git there, or why that git will not do.
    pub git: Result<String, String>,
    /// The runtimes that were asked about.
    pub agents: Vec<AgentOnHost>,
}

/// One runtime, as it stands on a host.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentOnHost {
    /// The runtime's name, such as `claude`.
    pub name: String,
    /// Or why it cannot be started.
    pub version: Result<String, String>,
    /// Absent if it does not say.
    pub is_logged_in: Option<bool>,
}

/// `coli examine`, from its stdin to its stdout.
pub async fn examine_host(request: &str, environment: Vec<(OsString, OsString)>) -> io::Result<String> {
    let (programs, agents): (BTreeMap<String, Program>, _) =
        (serde_json::from_str(request)?, built_in_agents());
    let mut found = Vec::new();
    for (name, program) in programs {
        let Some(runtime) = agents.named(&name) else { continue };
        let probe = runtime.probe(&program, environment.clone()).await;
        let login = probe.as_ref().ok().map(|probe| &probe.login).filter(|login| **login != Login::Unknown);
        let is_logged_in = login.map(|login| *login != Login::None);
        let version = probe.map(|probe| probe.version).map_err(|error| error.to_string());
        found.push(AgentOnHost { name, version, is_logged_in });
    }
    Ok(serde_json::to_string(&found)?)
}

/// On a cluster this takes a pod, which is removed again.
pub async fn examine(
    workplaces: &dyn Workplaces,
    programs: &BTreeMap<String, Program>,
) -> io::Result<HostReport> {
    let id = WorkplaceId::scratch();
    let looking = async {
        workplaces.provision_patiently(&id).await?;
        let connected = workplaces.connect(&id).await?;
        let git = Git::new(connected.host.clone());
        let git = git.version().await.map(str::to_owned).map_err(|error| error.to_string());
        let (program, stdin) = (connected.program.into(), serde_json::to_vec(programs)?);
        let command = HostCommand { program, args: vec!["examine".into()], stdin, ..HostCommand::default() };
        let output = connected.host.run(command, EXAMINATION_LIMIT).await?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        }
        Ok(HostReport { version: connected.version, git, agents: serde_json::from_slice(&output.stdout)? })
    };
    let (report, rested) = (looking.await, workplaces.rest(&id).await);
    report.and_then(|report| rested.map(|()| report))
}
