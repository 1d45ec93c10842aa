//! A repository's `teardown` command, which runs before one of its worktrees is removed.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use coli_protocol::SessionId;
use coli_providers::git::Tenant;
use coli_providers::host::{HostCommand, RUNNER_VARIABLE};
use coli_providers::{ProviderError, Result};

use crate::Settings;
use crate::site::Site;
use crate::text::tail;

const QUOTED_CHARS: usize = 300;

/// Returns once all that it started is gone.
pub async fn tear_down(
    site: &Site,
    tenant: &Tenant,
    dir: &Path,
    variables: BTreeMap<String, String>,
    settings: &Settings,
) -> Result<()> {
    let Some(teardown) = &settings.repo_options(&tenant.repo).teardown else { return Ok(()) };
    // Should the worktree stay after all, it has to be set up again.
    site.git.void_cut(dir).await?;
    let secrets = site.git.secrets_at(dir, &settings.secrets).await?;
    let marker = site.dir_of(&SessionId::new(format!("{}.teardown", tenant.key)));
    let variables = site.variables(variables).into_iter().map(|(name, value)| (name.into(), value.into()));
    let command = HostCommand {
        program: "sh".into(),
        args: vec!["-c".into(), "--".into(), teardown.command.clone().into()],
        cwd: dir.to_owned(),
        env: variables.chain([(RUNNER_VARIABLE.into(), marker.clone().into())]).collect(),
        stdin: Vec::new(),
    };
    let running = async {
        site.host.end_runner(&marker).await?;
        let output = site.host.run(command, Duration::from_millis(teardown.timeout_ms)).await;
        site.host.end_runner(&marker).await?;
        output
    };
    let output: io::Result<_> = running.await;
    Err(ProviderError::Refused(match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => {
            let words = secrets.redact(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
            format!("`teardown` ended with {}. {}", output.status, tail(words.trim(), QUOTED_CHARS))
                .trim_end()
                .to_owned()
        }
        Err(cause) if cause.kind() == ErrorKind::TimedOut => "`teardown` ran out of time.".to_owned(),
        Err(cause) => format!("`teardown` could not be run: {cause}."),
    }))
}
