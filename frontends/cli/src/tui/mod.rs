//! `coli` alone: gives the TUI its client, its options and this machine.

mod custom_views;
mod desktop;
mod hangup;
mod notification;

use std::path::{Path, PathBuf};
use std::process::Command;

use coli_client::Client;
use coli_engine::config::Config;
use coli_tui::{Exit, Options};
use jiff::tz::TimeZone;

pub use self::desktop::ThisMachine;
use crate::app::App;
use crate::failure::{Context, Result};
use crate::remote::GiveUp;
use crate::{checks, programs};

pub async fn open(app: &App) -> Result {
    let (program, config, root) = (programs::own_path()?, app.config()?, app.cwd()?);
    if config.demo {
        // The demo reads no config.
        let mut demo = Command::new(program);
        demo.arg("demo").envs(config.editor.map(|editor| ("VISUAL", editor)));
        return programs::switch_to(demo);
    }
    let (views, warnings) = custom_views::read(&app.paths.config_dir.join("views"));
    let options = Options {
        repo: if app.remote.is_none() { repo_name(app, &config, &root).await } else { None },
        // A first start has none.
        place: std::fs::read_to_string(app.paths.tui_place()).ok(),
        views,
        warnings,
        label: app.remote.as_ref().map(|remote| format!("on {}", remote.label)),
        is_remote: app.remote.is_some(),
        ..options(app.paths.context_name(), root, &config)
    };
    app.paths.create_state_dir()?;
    let mut machine = ThisMachine::new(config, app.paths.config_source(), Some(app.paths.tui_place()));
    machine.remote.clone_from(&app.remote);
    leave(show(app.connect(GiveUp::Never).await?, options, machine).await?)
}

pub fn options(context: &str, root: PathBuf, config: &Config) -> Options {
    Options {
        context: context.to_owned(),
        root,
        repo: None,
        label: None,
        is_remote: false,
        place: None,
        views: Vec::new(),
        warnings: Vec::new(),
        color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        tick: config.tick,
        retention: Some(config.retention).filter(|window| !window.is_zero()),
        zone: TimeZone::system(),
    }
}

pub async fn show(client: Client, options: Options, machine: ThisMachine) -> Result<Exit> {
    let guard = hangup::watch().context("The TUI cannot start")?;
    let exit = coli_tui::run(client, options, &machine).await.context("The TUI cannot go on")?;
    drop(guard);
    machine.finish()?;
    Ok(exit)
}

pub fn leave(exit: Exit) -> Result {
    if exit == Exit::Quit {
        return Ok(());
    }
    let mut again = Command::new(programs::own_path()?);
    again.args(std::env::args_os().skip(1));
    programs::switch_to(again)
}

/// Outside all repositories, work goes to the first that is listed.
async fn repo_name(app: &App, config: &Config, dir: &Path) -> Option<String> {
    let Ok(repository) = app.inspector().repository(dir).await else {
        return config.repos.first().map(|repo| repo.name.clone());
    };
    let listed = checks::listed(config, &repository.root);
    Some(listed.map_or(repository.name, |repo| repo.name.clone()))
}
