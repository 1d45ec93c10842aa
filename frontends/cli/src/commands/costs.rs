//! `coli costs`.

use coli_client::present::costs::{self, Costs, Grouping, Sum};
use coli_client::present::{Text, Tone, layout, units};
use serde_json::{Value, json};

use crate::app::App;
use crate::failure::Result;
use crate::follow::Watch;
use crate::terminal;
use crate::views::clock;

pub async fn costs(app: &App, by: &str) -> Result {
    let place = Grouping::NAMES.iter().position(|name| *name == by).unwrap_or_default();
    let grouping = Grouping::ALL[place];
    let watch = Watch::start(app.client().await?).await?;
    let costs = Costs::of(watch.state(), grouping, clock(), |_| true, |_, _| true);
    let groups = costs.in_order(grouping);
    if groups.is_empty() && !app.json {
        return terminal::note(costs::NOTHING);
    }
    let each = Vec::from_iter(groups.iter().map(|(name, sum)| as_json(name, sum)));
    app.result(&json!({"groups": each, "total": as_json("Total", &costs.total)}), || {
        let row = |name: Text, sum: &Sum| [sum.cost().into(), units::tokens(sum.tokens).into(), name];
        let rows = groups.iter().map(|(name, sum)| row(name.as_str().into(), sum));
        let total = row(Tone::Strong.of("Total"), &costs.total);
        layout::table(["COST", "TOKENS", &by.to_uppercase()], rows.chain([total]))
    })
}

fn as_json(name: &str, sum: &Sum) -> Value {
    let mut json = json!({
        "name": name,
        "task": sum.task,
        "tokens": sum.tokens,
        "unpriced_tokens": sum.unpriced_tokens,
        "incomplete": sum.is_incomplete,
    });
    if let Some(cost) = sum.micro_usd {
        json["cost_micro_usd"] = cost.into();
    }
    json
}
