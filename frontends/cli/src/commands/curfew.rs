//! `coli curfew`.

use coli_client::curfew;
use coli_client::restraints::Clock;
use coli_protocol::{Timestamp, command};
use jiff::tz::TimeZone;
use serde_json::json;

use crate::app::App;
use crate::failure::{Failure, Result};

pub async fn curfew(app: &App, when: Option<&str>) -> Result {
    let clock = Clock { now: Timestamp::now(), zone: &TimeZone::system() };
    let wanted = when.map(|when| curfew::parse(when, clock.now, clock.zone)).transpose();
    let wanted = wanted.map_err(|error| Failure::usage(error.to_string()))?;
    let mut client = app.client().await?;
    if let Some(at) = wanted {
        client.request(command::Curfew::new().at(at)).await?;
    }
    let curfew = client.request(command::Status::new()).await?.curfew;
    app.result(&json!({ "curfew": curfew }), || {
        curfew.map_or("There is no curfew.".to_owned(), |at| clock.curfew(at))
    })
}
