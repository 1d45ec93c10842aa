//! `coli config` and `coli contexts`.

use std::path::PathBuf;

use coli_client::present::layout::{comma_list, table};
use coli_client::present::{Text, Tone};
use coli_protocol::command;
use serde::Serialize;

use crate::app::App;
use crate::failure::Result;
use crate::paths::Paths;
use crate::terminal;
use crate::{daemon, programs};

/// The settings are JSON either way, so that they can be pasted into a config file.
pub fn show(app: &App) -> Result {
    let config = app.config()?;
    let settings = config.to_display_json();
    if app.json {
        terminal::print_json(&settings)?;
    } else {
        terminal::note(Tone::Quiet.of(origin(app)?))?;
        terminal::print(format!("{settings:#}"))?;
    }
    let gaps = app.inspector().tracker_gaps(&config).into_iter();
    terminal::note_any(Text::lines(gaps.map(|gap| Tone::Quiet.of(gap))))
}

/// It opens a config that does not load, too, and says so afterwards if it still does not.
pub async fn edit(app: &App) -> Result {
    let file = programs::config_file(&app.paths.config_source())?;
    programs::editor_result(
        programs::outlive(programs::editor(&app.config().unwrap_or_default(), &file)).await?,
    )?;
    app.config()?;
    terminal::note(format!("`{}` applies it to a daemon that runs.", app.command("config reload")))
}

/// Where the settings come from.
pub(super) fn origin(app: &App) -> Result<String> {
    Ok(match app.paths.config_source().files()?.as_slice() {
        [] => format!("No file in {}, so the defaults apply.", app.paths.config_dir.display()),
        files => format!("From {}.", comma_list(files.iter().map(|file| file.display()))),
    })
}

#[derive(Default, Serialize)]
struct Listing {
    name: String,
    current: bool,
    /// Base first.
    files: Vec<PathBuf>,
    state_dir: PathBuf,
    /// The daemon's, if it runs.
    pid: Option<u32>,
    /// What kept this listing from being complete. One broken context does not hide the others.
    problem: Option<String>,
}

pub async fn contexts(app: &App) -> Result {
    let mut listings = Vec::new();
    for name in app.paths.config_source().contexts()? {
        let paths = app.paths.in_context(&name)?;
        let current = paths.context == app.paths.context;
        let mut listing = Listing { name, current, state_dir: paths.state_dir.clone(), ..Listing::default() };
        listing.problem = complete(&mut listing, &paths).await.err().map(|failure| failure.message);
        listings.push(listing);
    }
    app.result(&listings, || table(["", "CONTEXT", "DAEMON", "CONFIG", "PROBLEM"], listings.iter().map(row)))
}

async fn complete(listing: &mut Listing, paths: &Paths) -> Result {
    if let Some(mut client) = daemon::running(paths).await? {
        listing.pid = Some(client.request(command::Status::new()).await?.pid);
    }
    listing.files = paths.config_source().files()?;
    paths.config_source().load()?;
    Ok(())
}

fn row(listing: &Listing) -> [Text; 5] {
    [
        listing.current.then_some("*").into(),
        Tone::Strong.of(&listing.name),
        listing.pid.map_or("stopped".into(), |pid| Tone::Good.of("running").quiet(format!(" ({pid})"))),
        listing.files.last().map_or("none".into(), |file| file.display().to_string().into()),
        listing.problem.as_ref().map(|problem| Tone::Bad.of(problem)).into(),
    ]
}
