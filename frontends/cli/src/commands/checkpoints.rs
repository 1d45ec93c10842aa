//! `coli checkpoints` and `coli rewind`.

use coli_protocol::{Checkpoint, IssueKey, Status, command};

use crate::app::App;
use crate::args::Consent;
use crate::failure::Result;
use crate::terminal::{self, Text, confirm, style};
use crate::views::units;

pub async fn list(app: &App, key: &IssueKey) -> Result {
    let checkpoints = app.request(command::Checkpoints::new(key.clone())).await?.checkpoints;
    app.list(
        &checkpoints,
        table,
        &format!("{key} has no checkpoint yet. One is taken after each turn of its agent."),
    )
}

fn table(checkpoints: &[Checkpoint]) -> Text {
    let rows = checkpoints.iter().map(|it| {
        [
            Text::styled(style::STRONG, it.number),
            units::date_and_time(it.at).into(),
            Text::styled(style::QUIET, format!("{:.10}", it.commit)),
            Text::styled(style::QUIET, format!("{:.10}", it.head)),
            units::count(it.uncommitted_files as usize, "file").into(),
            it.reason.as_str().into(),
        ]
    });
    terminal::table(["N", "AT", "COMMIT", "HEAD", "UNCOMMITTED", "TAKEN"], rows)
}

pub async fn rewind(app: &App, key: IssueKey, number: u32, consent: Consent) -> Result {
    let mut client = app.client().await?;
    // With no such checkpoint there is nothing to confirm, and the engine says so.
    let checkpoints = command::Checkpoints::new(key.clone());
    if let Some(it) =
        client.request(checkpoints.clone()).await?.checkpoints.iter().find(|it| it.number == number)
    {
        let when = units::date_and_time(it.at);
        confirm(&format!("Put the worktree and the branch of {key} back to {when}?"), consent).await?;
    }
    client.request(command::Rewind::new(key.clone(), number)).await?;
    let task = client.request(command::GetTask::new(key)).await?.task;
    let undo = client.request(checkpoints).await?.checkpoints.pop();
    app.result(&task, || {
        let key = &task.key;
        let undo = undo.map(|it| (app.command(format!("rewind {key} {}", it.number)), "undo this"));
        let is_stopped = matches!(task.status, Status::Interrupted | Status::Error);
        let resume = is_stopped.then(|| (app.command(format!("resume {key}")), "carry on from there"));
        let steps = crate::views::next_steps(resume.into_iter().chain(undo));
        Text::lines([format!("{key} is back at checkpoint {number}.").into(), steps])
    })
}
