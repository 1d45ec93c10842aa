//! A repository's `teardown` command, which runs before one of its worktrees is removed.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use coli_providers::git::{Git, Tenant};
use coli_providers::host::{Host, HostCommand, RUNNER_VARIABLE};
use coli_providers::{ProviderError, Result};

use crate::Settings;
use crate::text::tail;

const QUOTED_CHARS: usize = 300;

pub struct Teardown<'a> {
    pub host: &'a dyn Host,
    pub git: &'a Git,
    pub settings: &'a Settings,
    pub runners_dir: &'a Path,
}

impl Teardown<'_> {
    /// Returns once all that it started is gone.
    pub async fn run(&self, tenant: &Tenant, dir: &Path, variables: BTreeMap<String, String>) -> Result<()> {
        let Some(teardown) = &self.settings.repo_options(&tenant.repo).teardown else { return Ok(()) };
        // Should the worktree stay after all, it has to be set up again.
        self.git.void_cut(dir).await?;
        let secrets = self.git.secrets_at(dir, &self.settings.secrets).await?;
        let marker = self.runners_dir.join(format!("{}.teardown", tenant.key));
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let command = HostCommand {
            program: "sh".into(),
            args: vec!["-c".into(), "--".into(), teardown.command.clone().into()],
            cwd: dir.to_owned(),
            env: variables.chain([(RUNNER_VARIABLE.into(), marker.clone().into())]).collect(),
            stdin: Vec::new(),
        };
        let running = async {
            self.host.end_runner(&marker).await?;
            let output = self.host.run(command, Duration::from_millis(teardown.timeout_ms)).await;
            self.host.end_runner(&marker).await?;
            output
        };
        let output: io::Result<_> = running.await;
        Err(ProviderError::Refused(match output {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                let words =
                    secrets.redact(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
                format!("`teardown` ended with {}. {}", output.status, tail(words.trim(), QUOTED_CHARS))
                    .trim_end()
                    .to_owned()
            }
            Err(cause) if cause.kind() == ErrorKind::TimedOut => "`teardown` ran out of time.".to_owned(),
            Err(cause) => format!("`teardown` could not be run: {cause}."),
        }))
    }
}
