//! How the daemon is, and where it differs from the caller.

use std::collections::BTreeSet;

use coli_client::present::layout::comma_list;
use coli_engine::inspect::TOKEN_VARIABLES;
use coli_protocol::{EngineStatus, command};

use super::{Finding, Level};
use crate::app::App;
use crate::daemon;
use crate::failure::Result;
use crate::views::{health, routing};

const SUBJECT: &str = "daemon";

pub async fn examine(app: &App) -> Vec<Finding> {
    findings(app).await.unwrap_or_else(|failure| vec![Level::Problem.of(SUBJECT, failure.message)])
}

async fn findings(app: &App) -> Result<Vec<Finding>> {
    let Some(mut client) = daemon::running(&app.paths).await? else {
        return Ok(vec![Level::Ok.of(SUBJECT, "Not running. It starts when a command needs it.")]);
    };
    let status = client.request(command::Status::new()).await?;
    let restart = app.command("daemon restart");
    let differences = differences(app, &status)
        .into_iter()
        .map(|difference| format!("{difference} `{restart}` adopts yours, and leaves agents running."));
    let pause =
        status.pause.map(|_| format!("It is paused. `{}` lets agents start.", app.command("unpause")));
    let failing = status.health.iter().map(health::words).chain(routing::restraint_lines(&status));
    let warnings = differences.chain(pause).chain(failing).map(|warning| Level::Warning.of(SUBJECT, warning));
    let running = Level::Ok
        .of(SUBJECT, format!("Running as pid {}, logging to {}.", status.pid, app.paths.log().display()));
    Ok([running].into_iter().chain(warnings).collect())
}

fn differences(app: &App, status: &EngineStatus) -> Vec<String> {
    let mut differences = Vec::new();
    let version = env!("CARGO_PKG_VERSION");
    if status.version != version {
        differences.push(format!("It is coli {}, and yours is {version}.", status.version));
    }
    if status.path != std::env::var_os("PATH").map(|path| path.to_string_lossy().into_owned()) {
        differences.push("Its PATH differs from yours.".to_owned());
    }
    for (what, are_tokens) in [("agent keys", false), ("tracker and forge tokens", true)] {
        let names = other_keys(app, status, are_tokens);
        if !names.is_empty() {
            differences.push(format!("Its {what} differ from yours: {}.", comma_list(names)));
        }
    }
    differences
}

pub fn has_other_tokens(app: &App, status: &EngineStatus) -> bool {
    !other_keys(app, status, true).is_empty()
}

/// The variables in which the daemon and the caller differ.
fn other_keys(app: &App, status: &EngineStatus, are_tokens: bool) -> BTreeSet<String> {
    let (ours, theirs) = (app.inspector().agent_key_digests(&status.state_dir), &status.agent_keys);
    let names = ours
        .keys()
        .chain(theirs.keys())
        .filter(|name| TOKEN_VARIABLES.contains(&name.as_str()) == are_tokens);
    names.filter(|name| ours.get(*name) != theirs.get(*name)).cloned().collect()
}
