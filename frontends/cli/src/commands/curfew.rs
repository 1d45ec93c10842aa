//! `coli curfew`.

use coli_client::curfew;
use coli_client::present::routing;
use coli_protocol::command;
use serde_json::json;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::views::clock;

pub async fn curfew(app: &App, when: Option<&str>) -> Result {
    let clock = clock();
    let wanted = when.map(|when| curfew::parse(when, clock.now, clock.zone)).transpose();
    let wanted = wanted.map_err(Failure::usage)?;
    if let Some(at) = wanted {
        app.request(command::Curfew::new().at(at)).await?;
    }
    let curfew = app.request(command::Status::new()).await?.curfew;
    app.result(&json!({ "curfew": curfew }), || routing::curfew(curfew, clock))
}
