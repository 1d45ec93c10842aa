//! `coli daemon start`, `status`, `restart`, `stop`, `socket` and `install`.

use std::path::PathBuf;

use coli_client::Client;
use coli_client::present::{Text, Tone, units};
use coli_protocol::{EngineStatus, Pause, Timestamp, command};
use serde_json::json;

use crate::app::App;
use crate::args::DaemonCommand;
use crate::daemon::{self, Installed, Stopped};
use crate::failure::{Exit, Failure, Result};
use crate::views::{details, health, routing};

pub async fn control(app: &App, command: DaemonCommand) -> Result {
    // A mistyped context has no daemon either, and "not running" would hide the mistake.
    if !app.paths.state_dir.is_dir() {
        app.paths.config_source().files()?;
    }
    match command {
        DaemonCommand::Start => show(app, app.client().await?).await,
        DaemonCommand::Restart => show(app, daemon::restart(&app.paths).await?).await,
        DaemonCommand::Status => match daemon::running(&app.paths).await? {
            Some(client) => show(app, client).await,
            None => {
                let words =
                    format!("The daemon is not running. `{}` starts it.", app.command("daemon start"));
                let printed = app.result(&json!({ "pid": null }), || words);
                Err(Failure {
                    exit: Exit::Failed,
                    message: printed.err().map(|failure| failure.message).unwrap_or_default(),
                })
            }
        },
        DaemonCommand::Stop => {
            let stopped = daemon::stop(&app.paths).await?;
            app.result(&json!({ "stopped": stopped.daemon, "interrupted": stopped.sessions }), || {
                farewell(app, &stopped)
            })
        }
        DaemonCommand::Install => {
            let installed = daemon::install(&app.paths)?;
            app.result(&installed, || advice(&installed))
        }
        DaemonCommand::Socket => {
            let socket = app.paths.socket().display().to_string();
            app.result(&json!({ "socket": socket }), || socket.as_str())
        }
    }
}

#[derive(serde::Serialize)]
struct Report {
    #[serde(flatten)]
    engine: EngineStatus,
    context: String,
    socket: PathBuf,
    log: PathBuf,
}

async fn show(app: &App, mut client: Client) -> Result {
    let engine = client.request(command::Status::new()).await?;
    let paths = &app.paths;
    let report =
        Report { engine, context: paths.context_name().to_owned(), socket: paths.socket(), log: paths.log() };
    app.result(&report, || view(app, &report))
}

fn view(app: &App, Report { engine, context, socket, log }: &Report) -> Text {
    let pause = engine.pause.map(|pause| match pause {
        Pause::DaemonStopped => {
            "since it was stopped, until the next run, dispatch, resume or unpause".to_owned()
        }
        _ => format!("until `{}`", app.command("unpause")),
    });
    let slots = format!("{} of {} taken, {} queued", engine.running, engine.concurrency, engine.queued);
    let facts = details([
        ("pid", engine.pid.to_string().into()),
        ("version", engine.version.as_str().into()),
        ("up for", units::age(engine.started_at, Timestamp::now()).into()),
        ("context", context.as_str().into()),
        ("slots", slots.into()),
        ("paused", pause.map(|pause| Tone::Attention.of(pause)).into()),
        ("held back", routing::holdups(engine)),
        ("quota", routing::quota(engine)),
        ("failing", health::lines(&engine.health)),
        ("socket", socket.display().to_string().into()),
        ("log", log.display().to_string().into()),
    ]);
    Text::lines(["The daemon is running.".into(), facts])
}

fn farewell(app: &App, stopped: &Stopped) -> String {
    match stopped {
        Stopped { daemon: false, sessions: 0 } => "The daemon was not running.".to_owned(),
        Stopped { sessions: 0, .. } => "Stopped the daemon.".to_owned(),
        Stopped { sessions, .. } => format!(
            "Stopped the daemon, and interrupted {}. `{}` carries on with a task.",
            units::count(*sessions, "session"),
            app.command("resume KEY")
        ),
    }
}

fn advice(Installed { file, left_out, environment_file }: &Installed) -> Text {
    let missing = (!left_out.is_empty()).then(|| {
        let remedy = match environment_file {
            Some(file) => {
                format!("Put them in {}, as NAME=value lines that only you can read.", file.display())
            }
            None => "After a reboot, `coli daemon restart` in your shell brings them in.".to_owned(),
        };
        Tone::Attention.of(format!("It stores no secret, and so lacks {}. {remedy}", left_out.join(", ")))
    });
    Text::lines([
        format!("Wrote {}. The daemon starts when you next log in.", file.display()).into(),
        environment_file
            .as_ref()
            .map(|_| "After `loginctl enable-linger`, it starts at boot instead.")
            .into(),
        Text::from(missing),
    ])
}
