//! `coli audit`.

use coli_client::present::housekeeping;
use coli_protocol::command;

use crate::app::App;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

pub async fn print(app: &App) -> Result {
    let mut after = 0;
    loop {
        let page = app.request(command::Audit::new().after(after)).await?.audit;
        page.iter().try_for_each(terminal::print_json_line)?;
        let Some(last) = page.last() else { return Ok(()) };
        after = last.number;
    }
}

pub async fn verify(app: &App) -> Result {
    let verdict = app.request(command::VerifyAudit::new()).await?;
    let printed = app.result(&verdict, || housekeeping::audit_verdict(&verdict));
    if verdict.first_altered.is_some() { Err(Failure::quiet(Exit::Failed)) } else { printed }
}
