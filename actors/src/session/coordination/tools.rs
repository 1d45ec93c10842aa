//! The tools that a seat has, and how a call of one is read. The field comments here are the descriptions that
//! the model reads in each schema.

use coli_protocol::Error;
use coli_runtimes::Tool;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::seat::{ChannelScope, Family, Role, Seat};
use crate::support::prompts::schema_of;
use crate::support::prompts::split::ProposedIssue;

#[derive(Deserialize)]
#[serde(tag = "tool", content = "input", rename_all = "snake_case")]
pub enum Request {
    ChannelRead(Read),
    ChannelPost(Post),
    ClaimResource(Claim),
    ReleaseResource(Release),
    FamilyStatus(Nothing),
    FamilyMessage(Message),
    FamilyCancel(Cancel),
    FamilyPropose(Propose),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    #[schemars(skip)]
    pub scope: Option<ChannelScope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Post {
    /// At most two lines.
    pub message: String,
    #[schemars(skip)]
    pub scope: Option<ChannelScope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// A short name that the others would use too, such as `test-database`.
    pub resource: String,
    /// How long to wait for it: 120 by default, and at most 540.
    pub wait_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub resource: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// The issue's key.
    pub key: String,
    /// Complete by itself: its reader has not seen this conversation.
    pub message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The issue's key.
    pub key: String,
    /// For the operator, in a sentence.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Propose {
    pub issues: Vec<ProposedIssue>,
}

impl Seat {
    pub fn tools(&self) -> Vec<Tool> {
        let scopes = self.scopes();
        let scoped = |mut tool: Tool| {
            let description = format!("Which of your channels. By default, {}.", json!(scopes.first()));
            tool.input_schema["properties"]["scope"] =
                json!({"type": "string", "enum": scopes, "description": description});
            tool
        };
        let channels = [
            tool::<Read>("channel_read", "Gives what the others have posted since you last read."),
            tool::<Post>("channel_post", "Posts to the other agents in your channel, and to the operator."),
        ];
        let own = match &self.role {
            Role::Triage => Vec::new(),
            Role::Worker { .. } => vec![
                tool::<Claim>(
                    "claim_resource",
                    "Waits for your turn with something that the agents in this repository share.",
                ),
                tool::<Release>("release_resource", "Gives back what you have claimed."),
            ],
            Role::Manager(family) => vec![
                tool::<Nothing>(
                    "family_status",
                    "Gives each issue's status, pull request, CI, blockers and last activity.",
                ),
                tool::<Message>(
                    "family_message",
                    "Sends an instruction to one issue's agent, and wakes it if it is idle.",
                ),
                tool::<Cancel>("family_cancel", "Stops one issue's agent. The operator can resume it."),
                tool::<Propose>(
                    "family_propose",
                    match family {
                        Family::SubIssuesOf(_) => {
                            "Offers the operator new sub-issues, in place of any that you offered before."
                        }
                        Family::Project(_) => {
                            "Files nothing. A plan proposes issues only in its draft's `plan` fence."
                        }
                    },
                ),
            ],
        };
        if scopes.is_empty() {
            return own;
        }
        channels.into_iter().map(scoped).chain(own).collect()
    }
}

fn tool<T: JsonSchema>(name: &str, description: &str) -> Tool {
    let mut schema = schema_of::<T>();
    // Some APIs refuse an object's schema that lacks this.
    if schema["properties"].is_null() {
        schema["properties"] = json!({});
    }
    Tool::builder().name(name).description(description).input_schema(schema).build()
}

impl Request {
    pub fn read(tool: &str, input: &Value) -> Result<Self, Error> {
        let input = if input.is_null() { &json!({}) } else { input };
        serde_json::from_value(json!({"tool": tool, "input": input}))
            .map_err(|cause| Error::bad_request(format!("{tool} was refused: {cause}.")))
    }
}
