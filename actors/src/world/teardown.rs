//! A repository's `teardown` command, which runs before one of its worktrees is removed.

use std::io::{self, ErrorKind};
use std::time::Duration;

use coli_protocol::SessionId;
use coli_providers::host::{HostCommand, RUNNER_VARIABLE};
use coli_providers::{ProviderError, Result};
use coli_runtimes::runner::Check;

use crate::settings::Settings;
use crate::support::text::tail;
use crate::world::environment::Checkout;
use crate::world::site::Site;

const QUOTED_CHARS: usize = 300;

/// Returns once all that it started is gone.
pub async fn tear_down(
    site: &Site,
    checkout: &Checkout,
    teardown: Option<Check>,
    settings: &Settings,
) -> Result<()> {
    let Some(teardown) = teardown else { return Ok(()) };
    let dir = &checkout.dir;
    // Should the worktree stay after all, it has to be set up again.
    site.git.void_cut(dir).await?;
    let secrets = site.git.secrets_at(dir, &settings.secrets).await?;
    let name = dir.file_name().unwrap_or_default().display();
    let marker = site.dir_of(&SessionId::new(format!("{name}.teardown")));
    let command = HostCommand {
        program: "sh".into(),
        args: vec!["-c".into(), "--".into(), teardown.command.clone().into()],
        cwd: dir.to_owned(),
        inherits: checkout.outfit(site).await?.environment,
        env: vec![(RUNNER_VARIABLE.into(), marker.clone().into())],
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
