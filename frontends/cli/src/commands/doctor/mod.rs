//! `coli doctor`. It starts no daemon, and changes nothing.

mod agents;
mod daemon;
mod hosts;
mod services;
mod tools;

use std::fmt::Display;

use coli_client::present::{Text, Tone, layout, units};
use serde::Serialize;

pub use self::daemon::has_other_tokens;
use crate::app::App;
use crate::failure::{Exit, Failure, Result};

#[derive(Serialize)]
struct Finding {
    subject: &'static str,
    level: Level,
    /// For anything but `ok`, the cause and the next step.
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    /// Tasks will run, perhaps not as expected.
    Warning,
    /// Tasks will not run.
    Problem,
}

impl Level {
    fn of(self, subject: &'static str, detail: impl Display) -> Finding {
        Finding { subject, level: self, detail: detail.to_string() }
    }
}

pub async fn doctor(app: &App) -> Result {
    let mut findings = vec![tools::git(app).await];
    let config = app.config();
    match &config {
        Ok(config) => {
            findings.push(Level::Ok.of("config", super::config::origin(app)?));
            findings.extend(
                config.running_experiments().map(|name| Level::Ok.of("experiment", format!("{name} is on"))),
            );
            findings.extend(
                config.idle_experiments().iter().map(|reason| Level::Warning.of("experiment", reason)),
            );
            findings.extend(config.ignored_keys.iter().map(|key| {
                Level::Warning.of("config", format!("`{key}` is colinear's, and has no effect."))
            }));
            let runtimes = app.inspector().runtimes(config).await;
            findings.extend(runtimes.iter().flat_map(|it| agents::findings(it, !config.hosts.is_empty())));
            findings.extend(hosts::examine(app, config, &runtimes).await);
            findings.extend(services::tracker(app, config).await);
            findings.extend(tools::repositories(app, config).await);
            findings.extend(services::forges(app, config).await);
        }
        Err(failure) => findings.push(Level::Problem.of("config", &failure.message)),
    }
    findings.extend(daemon::examine(app).await);

    let printed = app.result(&findings, || view(&findings));
    match findings.iter().filter(|finding| finding.level == Level::Problem).count() {
        0 => printed,
        problems => Err(Failure {
            exit: if config.is_ok() { Exit::Failed } else { Exit::Usage },
            message: format!("Found {}.", units::count(problems, "problem")),
        }),
    }
}

fn view(findings: &[Finding]) -> Text {
    layout::labelled(findings.iter().map(|finding| {
        let level = match finding.level {
            Level::Ok => Tone::Good.of("ok       "),
            Level::Warning => Tone::Attention.of("warning  "),
            Level::Problem => Tone::Bad.of("problem  "),
        };
        (level.with(Tone::Strong, finding.subject), finding.detail.as_str().into())
    }))
}
