//! `coli backup` and `coli restore`.

use std::path::{Path, PathBuf};

use coli_client::present::{Text, Tone, housekeeping, layout};
use coli_protocol::command;

use crate::app::App;
use crate::args::Consent;
use crate::daemon::{self, Access};
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, confirm};
use crate::views;

pub async fn backup(app: &App, file: &Path) -> Result {
    let backup = app.request(command::Backup::new(absolute(file)?)).await?;
    app.result(&backup, || housekeeping::backup(&backup))
}

pub async fn restore(app: &App, file: &Path, consent: Consent) -> Result {
    let file = absolute(file)?;
    file.metadata().context(format!("Cannot read {}", file.display()))?;
    if app.paths.state_dir.join("state.db").exists() {
        confirm("Set the present store aside, and put the backup's in its place?", consent).await?;
    }
    let Access::Alone(offline, _control) = daemon::access(&app.paths).await? else {
        let stop = app.command("daemon stop");
        return Err(Failure::new(format!(
            "The daemon is running, so nothing was restored. `{stop}` comes first."
        )));
    };
    let restored = offline.restore(&file, &app.paths.config_source()).await?;
    terminal::note_any(Text::lines(restored.warnings.iter().map(|it| Tone::Attention.of(it))))?;
    app.result(&restored, || {
        let what = housekeeping::contents(&restored.backup);
        let when = views::clock().date_and_time(restored.backup.created_at);
        let aside = Text::lines(restored.set_aside.iter().map(|path| path.display().to_string()));
        Text::paragraphs([
            format!("Restored {what}, as of {when}.").into(),
            layout::section("What was in the way", aside),
            views::next_steps([(app.command("ls"), "start the daemon, which carries on with the tasks")]),
        ])
    })
}

fn absolute(file: &Path) -> Result<PathBuf> {
    std::path::absolute(file).context(format!("Cannot resolve {}", file.display()))
}
