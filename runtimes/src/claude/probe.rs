//! Asks an installed CLI about itself.

use std::ffi::OsString;

use serde_json::Value;

use super::frames::Frame;
use super::{VERSIONS, launch, outgoing};
use crate::cli::probe::Inquiry;
use crate::{Login, Probe, ProbeError, Program};

/// The CLI prefers these to a subscription, and does not ask.
const BILLING_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];

pub async fn probe(program: &Program, environment: Vec<(OsString, OsString)>) -> Result<Probe, ProbeError> {
    let confinement = launch::no_configured_commands(None);
    let confinement = confinement.each_ref().map(String::as_str);
    let args = [&launch::STREAM_JSON[..], &confinement, &["--no-session-persistence"]].concat();
    let inquiry = Inquiry { command: program.command_or(launch::DEFAULT_COMMAND), program, environment };
    let version = VERSIONS.probe(&inquiry).await?;
    let login = inquiry.ask(&args, &[outgoing::initialize(false)], read_reply).await?;
    Ok(Probe { version, login, billing_keys: inquiry.set_variables(&BILLING_KEYS) })
}

fn read_reply(line: &str) -> Option<Login> {
    let Ok(Frame::ControlResponse { response }) = serde_json::from_str(line) else { return None };
    Some(login(&response.response["account"]).map_or(Login::None, Login::With))
}

fn login(account: &Value) -> Option<String> {
    let field = |name: &str| account[name].as_str().filter(|value| !["none", "firstParty"].contains(value));
    let ways = [
        ("apiProvider", "provider"),
        ("subscriptionType", "subscription"),
        ("apiKeySource", "API key from"),
        ("tokenSource", "token from"),
        ("email", "account of"),
    ];
    ways.into_iter().find_map(|(name, way)| Some(format!("{way} {}", field(name)?)))
}
