//! `coli gc`, through the daemon if one runs, and otherwise without starting one.

use std::path::PathBuf;

use coli_client::ClientError;
use coli_client::present::{Text, Tone, housekeeping, layout, units};
use coli_protocol::{Call, Error, ErrorCode, WorktreeReport, command};
use serde::Serialize;

use crate::app::App;
use crate::daemon::{self, Access};
use crate::failure::{Failure, Result};
use crate::terminal;

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    report: WorktreeReport,
    removed: bool,
    /// The directory that has the files which were kept from it.
    kept_in: Option<PathBuf>,
    /// Why its removal failed.
    error: Option<String>,
}

pub async fn collect(app: &App, is_for_real: bool, older_than_days: Option<u32>) -> Result {
    if !app.paths.state_dir.is_dir() {
        app.config()?;
        return app.list::<Entry>(&[], table, "There is no store, so no worktree is known to be coli's.");
    }
    let mut access = daemon::access(&app.paths).await?;
    let list = command::ListWorktrees::new().older_than_days(older_than_days);
    let worktrees = match request(app, &mut access, list).await? {
        Ok(reply) => reply.worktrees,
        Err(no_store) if no_store.code == ErrorCode::NotFound => {
            return app.list::<Entry>(&[], table, &no_store.message);
        }
        Err(refusal) => return Err(refusal.into()),
    };
    let mut entries: Vec<_> = worktrees
        .into_iter()
        .map(|report| Entry { report, removed: false, kept_in: None, error: None })
        .collect();
    if !app.json {
        app.list(&entries, table, housekeeping::NO_WORKTREE)?;
    }
    let count = entries.iter().filter(|entry| entry.report.removable).count();
    for (entry, place) in entries.iter_mut().filter(|entry| is_for_real && entry.report.removable).zip(1..) {
        let WorktreeReport { repo, path, .. } = entry.report.clone();
        terminal::note(Tone::Quiet.of(format!("[{place}/{count}] Removing {}", path.display())))?;
        let removal = command::RemoveWorktree::new(repo, path).older_than_days(older_than_days);
        match request(app, &mut access, removal).await? {
            Ok(kept) => entry.kept_in = kept.map(|kept| kept.kept_in),
            Err(refusal) => entry.error = Some(refusal.message),
        }
        entry.removed = entry.error.is_none();
        terminal::note_any(
            entry.error.as_ref().map(|why| Tone::Bad.of(format!("Not removed. {why}"))).into(),
        )?;
    }

    let total = |which: fn(&Entry) -> bool| {
        housekeeping::worktrees(entries.iter().filter(|it| which(it)).map(|it| &it.report))
    };
    let age = older_than_days.map(|days| format!(" --older-than {days}")).unwrap_or_default();
    if app.json || !entries.is_empty() {
        app.result(&entries, || match count {
            0 => format!("\n{}", housekeeping::NONE_REMOVABLE),
            _ if is_for_real => {
                let kept = entries.iter().filter_map(|it| Some((&it.report.path, it.kept_in.as_ref()?)));
                let kept = kept.map(|(path, dir)| {
                    format!("\nWhat only {} had is kept in {}.", path.display(), dir.display())
                });
                format!("\nRemoved {}. The branches stay.{}", total(|it| it.removed), String::from_iter(kept))
            }
            _ => format!(
                "\n`{}` would remove {}.",
                app.command(format!("gc{age} --yes")),
                total(|it| it.report.removable)
            ),
        })?;
    }
    match entries.iter().filter(|entry| entry.error.is_some()).count() {
        0 => Ok(()),
        left => Err(Failure::new(format!("{} could not be removed.", units::count(left, "worktree")))),
    }
}

/// The inner error is the engine's refusal.
async fn request<C: Call>(
    app: &App,
    access: &mut Access,
    command: C,
) -> Result<std::result::Result<C::Reply, Error>> {
    match access {
        Access::Daemon(client) => match client.request(command).await {
            Err(ClientError::Refused(refusal)) => Ok(Err(refusal)),
            reply => Ok(Ok(reply?)),
        },
        Access::Alone(offline, _) => Ok(offline.request(command, &app.config()?).await),
    }
}

fn table(entries: &[Entry]) -> Text {
    let rows = entries.iter().map(|Entry { report, .. }| {
        [
            if report.removable { Tone::Attention.of("remove") } else { "keep".into() },
            report.bytes.map(units::bytes).into(),
            report.path.display().to_string().into(),
            report.standing.to_string().into(),
            Tone::Quiet.of(&report.reason),
        ]
    });
    layout::table(["TO DO", "SIZE", "WORKTREE", "STANDING", "WHY"], rows)
}
