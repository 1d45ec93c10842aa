//! The demo's issues. The script knows each by its title.

use coli_client::Client;
use coli_protocol::{IssueKey, NewIssue};

use crate::failure::Result;

/// Its first attempt fails the check.
pub const FAHRENHEIT: &str = "Convert Celsius to Fahrenheit";
/// Blocked by [`FAHRENHEIT`].
pub const README: &str = "Explain Fahrenheit in the README";
/// Its agent has a question.
pub const KILOBYTES: &str = "Convert bytes to kilobytes";
/// Triage splits it into [`MINUTES`] and [`HOURS`].
pub const DURATIONS: &str = "Convert durations";
pub const MINUTES: &str = "Convert seconds to minutes";
pub const HOURS: &str = "Convert seconds to hours";

pub async fn file(client: &mut Client) -> Result<Vec<IssueKey>> {
    let issue = |title: &str, description: &str| NewIssue::builder().title(title).description(description);
    let fahrenheit = client.create_issue(issue(FAHRENHEIT, "Water boils at 212.").build()).await?;
    let rest = [
        issue(README, "Show one example that works.").blocked_by(vec![fahrenheit.clone()]).build(),
        issue(KILOBYTES, "Round down.").build(),
        issue(DURATIONS, "From seconds to minutes, and to hours.").build(),
    ];
    let mut keys = vec![fahrenheit];
    for issue in rest {
        keys.push(client.create_issue(issue).await?);
    }
    Ok(keys)
}
