//! `coli checkpoints` and `coli rewind`.

use coli_client::present::{Text, checkpoint, layout};
use coli_protocol::{Checkpoint, IssueKey, Status, command};

use crate::app::App;
use crate::args::Consent;
use crate::failure::Result;
use crate::terminal::confirm;
use crate::views::clock;

pub async fn list(app: &App, key: &IssueKey) -> Result {
    let checkpoints = app.request(command::Checkpoints::new(key.clone())).await?.checkpoints;
    app.list(&checkpoints, table, &checkpoint::none(key))
}

fn table(checkpoints: &[Checkpoint]) -> Text {
    let rows = checkpoints.iter().map(|it| checkpoint::cells(it, clock()));
    layout::table(["N", "AT", "COMMIT", "HEAD", "UNCOMMITTED", "TAKEN"], rows)
}

pub async fn rewind(app: &App, key: IssueKey, number: u32, consent: Consent) -> Result {
    // With no such checkpoint there is nothing to confirm, and the engine says so.
    let checkpoints = command::Checkpoints::new(key.clone());
    if let Some(it) =
        app.request(checkpoints.clone()).await?.checkpoints.iter().find(|it| it.number == number)
    {
        confirm(&checkpoint::rewind_question(&key, it, clock()), consent).await?;
    }
    app.request(command::Rewind::new(key.clone(), number)).await?;
    let task = app.task(&key).await?;
    let undo = app.request(checkpoints).await?.checkpoints.pop();
    app.result(&task, || {
        let key = &task.key;
        let undo = undo.map(|it| (app.command(format!("rewind {key} {}", it.number)), "undo this"));
        let is_stopped = matches!(task.status, Status::Interrupted | Status::Error);
        let resume = is_stopped.then(|| (app.command(format!("resume {key}")), "carry on from there"));
        let has_landed = task.status == Status::Done && task.pr.is_some();
        let revert =
            has_landed.then(|| (app.command(format!("revert {key}")), "undo what has landed, which stays"));
        let steps = crate::views::next_steps(resume.into_iter().chain(undo).chain(revert));
        Text::lines([checkpoint::rewound(key, number).into(), steps])
    })
}
