//! The form that sets or clears the curfew.

use coli_client::curfew;
use coli_client::present;
use coli_protocol::command;

use super::{Field, Form, Submission};
use crate::cx::Cx;

pub fn curfew(cx: &Cx<'_>) -> Form {
    let opened_at = cx.now;
    let zone = cx.options.zone.clone();
    let field = Field::line("A time such as 17:30, a span such as 2h, or clear", "");
    Form::new("Curfew", field, [], move |fields| {
        let at = curfew::parse(&fields[0].typed(), opened_at, &zone)?;
        Ok(Submission::of(
            command::Curfew::new().at(at),
            if at.is_some() { "The curfew is set." } else { present::routing::NO_CURFEW },
        ))
    })
}
